"""How a user says that their files are to be read, and the column mappings that they save."""

from ragjury._features.mappings.options import Reading, ReadOptions, reading_with
from ragjury._features.mappings.saved import (
    delete_mapping,
    list_mappings,
    offered_mappings,
    save_mapping,
)

__all__ = [
    "ReadOptions",
    "Reading",
    "delete_mapping",
    "list_mappings",
    "offered_mappings",
    "reading_with",
    "save_mapping",
]
