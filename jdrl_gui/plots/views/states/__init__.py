"""The environment and its states."""
