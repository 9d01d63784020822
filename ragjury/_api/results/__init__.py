"""The typed results of the Python API. `ragjury.types` makes them public."""
