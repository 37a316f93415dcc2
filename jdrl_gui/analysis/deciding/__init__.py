"""From a distribution to a choice: paired episodes, advice, and policies that weigh risk."""
