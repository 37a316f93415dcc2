"""Branchable simulators, finite models, policies and couplings."""
