"""Generating a silver test set from documents, with a language model."""
