"""Return distributions as values."""
