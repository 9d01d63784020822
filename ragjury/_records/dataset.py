"""Versions of a golden set, and the changes between them."""

from dataclasses import dataclass
from datetime import datetime

from ragjury._records.case import GoldenRow

# A case's review status is a tag, so that runs can be sliced by it and exports keep it.
STATUS_TAG = "review_status"
SILVER = "silver"
UNKNOWN_AUTHOR = "unknown"
APPROVED = "approved"


@dataclass(frozen=True)
class Version:
    """One published version of a dataset. Its cases never change.

    The draft of a dataset that was started empty builds on a version 0, which is not stored.
    """

    id: int
    dataset_id: int
    dataset: str
    number: int
    cases: int
    note: str
    author: str | None
    created_at: datetime
    # Whether a tuning study split it off its golden set.
    is_study_split: bool
    withdrawn_at: datetime | None = None
    withdrawn_by: str | None = None

    @property
    def is_withdrawn(self) -> bool:
        """Whether it was taken back, so that the dataset's name alone never means it."""
        return self.withdrawn_at is not None

    @property
    def reference(self) -> str:
        """The version as users write it: `NAME@NUMBER`."""
        return f"{self.dataset}@{self.number}"


@dataclass(frozen=True)
class Change:
    """An entry in a dataset's history: who did what to the case with the id `key`.

    `action` is only ever shown, after the author's name.
    """

    key: str
    action: str
    author: str
    created_at: datetime

    def __str__(self) -> str:
        if self.author == UNKNOWN_AUTHOR:
            return f"{self.action} (no name was given)"
        return f"{self.author} {self.action}"


def is_silver(golden: GoldenRow) -> bool:
    """Whether nobody has verified this case yet."""
    return bool(golden.get("tags", {}).get(STATUS_TAG) == SILVER)


def is_approved(golden: GoldenRow) -> bool:
    """Whether someone has checked this case as it stands."""
    return bool(golden.get("tags", {}).get(STATUS_TAG) == APPROVED)


def without_status(golden: GoldenRow) -> GoldenRow:
    """A copy of the case with no review status."""
    tags = {name: value for name, value in golden.get("tags", {}).items() if name != STATUS_TAG}
    untagged = {name: value for name, value in golden.items() if name != "tags"}
    return untagged | {"tags": tags} if tags else untagged


def with_status(golden: GoldenRow, status: str) -> GoldenRow:
    """A copy of the case with this review status."""
    tags = golden.get("tags", {}) | {STATUS_TAG: status}
    return golden | {"tags": tags}
