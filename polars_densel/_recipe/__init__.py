"""The step protocol, recipes and their file."""
