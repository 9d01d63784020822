"""Asking a language model: its address, the calls, their checking, their cache and their cost."""
