"""Erasing production records from the tables.

`marks` tells what is erased, for every writer that must not bring its text back. `log` has the
erasures themselves. The others each erase one subject's rows, and `file` clears SQLite's bytes.
"""
