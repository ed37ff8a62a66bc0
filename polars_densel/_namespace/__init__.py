"""The `.densel` namespace: thin methods, with the documentation that users read."""
