"""A review of a policy: its episodes, how each went, and its mistakes."""
