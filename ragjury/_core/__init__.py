"""The use cases. Commands, pages and the Python API all call these."""
