"""Values stored as text: a small parser for each kind."""
