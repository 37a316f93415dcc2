"""Settings, the training loop and checkpoints."""
