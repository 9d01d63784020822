"""Corpora: their passages, and the postings that a search reads."""
