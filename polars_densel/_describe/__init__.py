"""Tables that describe columns without a target."""
