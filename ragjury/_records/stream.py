"""A stream of an application's answers, and what its users say of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from ragjury._records.case import CaseRow

# Among a stream's metrics, this stands for the quick ones that its records allow.
QUICK = "quick"
UP, DOWN = "up", "down"
# The key of a report's item in its queue is this and the report's id.
REPORT_KEY = "report "


@dataclass(frozen=True)
class StreamSettings:
    # What the worker scores. None means the quick ones.
    metrics: list[str] = field(default_factory=list)
    # The metrics that monitoring follows, each with its threshold if it was given one.
    tracked: dict[str, float | None] = field(default_factory=dict)
    # US dollars that the judge may spend on the stream in all.
    budget: float | None = None
    mask_pii: bool = False


@dataclass(frozen=True)
class StreamInfo:
    run_id: int
    name: str
    settings: StreamSettings
    # The last output that the worker has been through, and the last that there is.
    scored_to: int
    last_output: int
    # What keeps the worker from going on.
    problem: str

    @property
    def is_behind(self) -> bool:
        return self.scored_to < self.last_output

    @property
    def feedback_queue(self) -> str:
        return f"{self.name} feedback"

    @property
    def reports_queue(self) -> str:
        return f"{self.name} reports"


class Record(NamedTuple):
    golden: CaseRow
    output: Mapping[str, Any]
    time: datetime
    user: str | None


class Feedback(NamedTuple):
    """On the record whose id is `key`. An equal `token` marks a resent one."""

    key: str
    token: str
    kind: Literal["thumbs", "click", "report"]
    value: str
    created_at: datetime
