"""Reading frames: batches of a source, column lookup, values as arrays, lazy plans."""
