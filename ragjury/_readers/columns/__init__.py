"""Deciding what each column of a file holds.

The user's own mapping comes first. Then come what the file's format declares, RagJury's field
names, other tools' names for them, and what a column's name and content suggest. Any other column
is kept as a tag.
"""
