"""The Burt table, multiple correspondence analysis, and its step."""
