"""Scoring columns against a target: summaries in, ratios and choices out."""
