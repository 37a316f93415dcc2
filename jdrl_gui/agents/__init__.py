"""The algorithms, by family, and their interface to the training loop."""
