"""Comparing the classes' distributions, one column at a time."""
