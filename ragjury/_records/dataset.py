"""Versions of golden data, and the changes between them."""

from dataclasses import dataclass
from datetime import datetime

from ragjury._records.case import CaseRow

# A tag, so that runs can be sliced by it and exports keep it.
STATUS_TAG = "review_status"
SILVER, APPROVED = "silver", "approved"


@dataclass(frozen=True)
class Version:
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

    @property
    def reference(self) -> str:
        return f"{self.dataset}@{self.number}"


@dataclass(frozen=True)
class Change:
    key: str
    action: str
    author: str
    created_at: datetime


def is_silver(golden: CaseRow) -> bool:
    return bool(golden.get("tags", {}).get(STATUS_TAG) == SILVER)


def with_status(golden: CaseRow, status: str) -> CaseRow:
    return golden | {"tags": golden.get("tags", {}) | {STATUS_TAG: status}}
