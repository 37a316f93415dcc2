"""Policies that were made elsewhere: networks, tables and functions."""
