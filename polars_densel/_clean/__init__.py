"""Cleaning: a survey of each column, and the step that acts on it."""
