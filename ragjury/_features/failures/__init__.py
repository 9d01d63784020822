"""Failure analysis: why a run's cases fail, where, and what to fix first."""
