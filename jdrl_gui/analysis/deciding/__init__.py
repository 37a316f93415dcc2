"""From a law to a choice: paired episodes, advice, and policies that weigh risk."""
