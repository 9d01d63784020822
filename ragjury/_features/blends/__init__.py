"""Blends: a team's own metrics, each a weighted sum of other metrics that was fitted to labels.

This package keeps their versions, and gives their cross-fitted scores. `meta_eval` fits them, and
`scoring` scores runs with them.
"""

from ragjury._features.blends.cross_fitting import load_cross_fitted, question_key
from ragjury._features.blends.definition import PREFIX, Blend, BlendInput, Definition
from ragjury._features.blends.versions import (
    add_version,
    blend_name,
    delete_blend,
    find_blend,
    list_versions,
    newest_versions,
)

__all__ = [
    "PREFIX",
    "Blend",
    "BlendInput",
    "Definition",
    "add_version",
    "blend_name",
    "delete_blend",
    "find_blend",
    "list_versions",
    "load_cross_fitted",
    "newest_versions",
    "question_key",
]
