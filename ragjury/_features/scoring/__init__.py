"""Scoring a run: which metrics exist, which of them a run gets, and computing them."""
