"""Checks on a text: personal data and attacks on the system."""
