"""The public Python API. `ragjury/__init__.py` loads each name from here on first use."""
