"""Agents that train a network from a replay buffer."""
