"""The larger parts of the Judges page."""
