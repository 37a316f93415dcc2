"""Policy improvement by paired rollouts."""
