"""Diagnosing a database, and keeping the history of its health."""
