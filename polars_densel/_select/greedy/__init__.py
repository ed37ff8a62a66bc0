"""Choosing k columns, each for what it adds to those before it."""
