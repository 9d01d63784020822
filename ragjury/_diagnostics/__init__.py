"""Checks and drills on a PostgreSQL database, and checks on our own SQLite store."""
