"""Targets, the systems under test: calling a function or an endpoint, and reading its reply."""
