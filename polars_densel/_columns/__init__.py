"""Finding columns, their roles, and reading their values."""
