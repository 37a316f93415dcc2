"""Views that explain an outcome, or help to choose."""
