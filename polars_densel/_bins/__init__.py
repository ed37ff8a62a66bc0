"""Exact quantiles, and the step that bins by them."""
