"""Folders that RL Zoo or a Stable-Baselines3 callback wrote. No code in them is run."""
