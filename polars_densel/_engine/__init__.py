"""Sources of rows, lazy plans, row hashes and threads."""
