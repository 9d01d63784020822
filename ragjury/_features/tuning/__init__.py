"""Tuning a system's parameters against a golden set, with verification and rollback."""
