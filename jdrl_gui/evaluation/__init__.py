"""A policy's actual return distribution, by enumeration and by rollouts."""
