"""Return laws as values."""
