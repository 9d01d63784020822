"""Erasing production records, wherever their text went.

`search` finds the records of an id, of a user or past a retention period. `reach` follows a batch
of them to the golden cases, outputs and items that hold their text. `preview` counts all that, and
`erasing` removes it, a batch to a transaction. `sweep` then clears what belongs to no one record.
"""

from ragjury._features.erasure.erasing import Erased, delete_without_remains, erase
from ragjury._features.erasure.preview import Preview, preview_erasure
from ragjury._features.erasure.retention import (
    apply_retention,
    recent_erasures,
    set_retention,
)
from ragjury._features.erasure.search import (
    Found,
    UserHashing,
    find_expired,
    find_record,
    find_user,
    user_hashing,
)
from ragjury._features.erasure.sweep import Remains, erasure_revision

__all__ = [
    "Erased",
    "Found",
    "Preview",
    "Remains",
    "UserHashing",
    "apply_retention",
    "delete_without_remains",
    "erase",
    "erasure_revision",
    "find_expired",
    "find_record",
    "find_user",
    "preview_erasure",
    "recent_erasures",
    "set_retention",
    "user_hashing",
]
