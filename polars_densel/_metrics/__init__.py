"""Judging predictions: outcome counts, the balanced error rate, the confusion table."""
