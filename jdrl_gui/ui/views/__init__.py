"""The views that respond to the pointer, one to a file."""
