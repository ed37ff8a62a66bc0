"""The tidy tables that the namespace returns."""
