"""What a policy really earns, by enumeration and by rollouts."""
