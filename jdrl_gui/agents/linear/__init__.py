"""The thesis's linear learners, which describe a state's return under a fixed policy."""
