"""Selecting columns, by threshold or together."""
