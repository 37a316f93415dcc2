"""Views of a review: an episode, a mistake, and the mistake beside its fix."""
