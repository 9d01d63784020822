"""Drills, which write only to scratch schemas and databases."""
