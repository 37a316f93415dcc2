"""Writing a policy to a file that runs without jdrl."""
