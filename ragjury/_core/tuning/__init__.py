"""Improving a system against a golden set: evaluate, diagnose, fix, verify, apply or roll back."""
