"""A stream of an application's logged answers, and its users' feedback on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from ragjury._records.case import GoldenRow

# Among a stream's metrics, this name stands for the default metrics that its records allow.
QUICK = "quick"
# The two values of a thumb.
UP = "up"
DOWN = "down"
# The key of a problem report's item in its queue is this prefix and the report's id.
REPORT_KEY = "report "
# The tags of a golden case that was sampled from a stream: the stream's name, and its topic's.
SAMPLED_FROM = "sampled_from"
TOPIC = "topic"
_RETENTION_INTERVAL = timedelta(hours=1)

FeedbackKind = Literal["thumbs", "click", "report"]
ErasureCause = Literal["record", "user", "retention", "deletion"]


@dataclass(frozen=True)
class StreamSettings:
    """What is scored, tracked and masked on a stream. The fields' names are stored as JSON keys."""

    # The metrics that the worker scores. An empty list means the default metrics.
    metrics: list[str] = field(default_factory=list)
    # The metrics that monitoring follows, each with its threshold if it was given one.
    tracked: dict[str, float | None] = field(default_factory=dict)
    # The US dollars that the judge may spend over the stream's whole life.
    budget: float | None = None
    mask_pii: bool = False
    # Records that are older than this are erased.
    retention_days: int | None = None


@dataclass(frozen=True)
class StreamInfo:
    """A stream, which is a run that keeps growing, and how far the worker has scored it."""

    run_id: int
    name: str
    settings: StreamSettings
    # The id of the last output that the worker has been through.
    scored_to: int
    # The id of the last output that there is, or 0.
    last_output: int
    # The message of the error that stopped the worker, or "". It is only ever shown.
    problem: str
    # If the worker stopped because the judge's budget was spent, that budget in US dollars.
    spent_budget: float | None
    # When the records past the retention period were last looked for.
    retention_applied_at: datetime | None = None

    def is_retention_due(self, now: datetime) -> bool:
        """Whether it has a retention period that was not applied within the last hour."""
        if self.settings.retention_days is None:
            return False
        applied_at = self.retention_applied_at
        return applied_at is None or now - applied_at >= _RETENTION_INTERVAL

    @property
    def is_behind(self) -> bool:
        """Whether some records wait to be scored."""
        return self.scored_to < self.last_output

    @property
    def feedback_queue(self) -> str:
        """The name of the review queue that holds the users' thumbs as labels."""
        return f"{self.name} feedback"

    @property
    def reports_queue(self) -> str:
        """The name of the review queue that holds the users' problem reports."""
        return f"{self.name} reports"


class Record(NamedTuple):
    """One logged answer: its case, its output, and when and for whom it was given."""

    golden: GoldenRow
    output: Mapping[str, Any]
    time: datetime
    user: str | None

    @property
    def key(self) -> str:
        """The id that the application knows the record by."""
        return str(self.golden["id"])


class Feedback(NamedTuple):
    """A user's thumb, click or problem report. The fields' names are the table's columns."""

    # The id of the record that it is about.
    key: str
    # Feedback that is sent again has the same token.
    token: str
    kind: FeedbackKind
    # `UP` or `DOWN`, the source that was clicked, or the report's text.
    value: str
    created_at: datetime


class LoggedErasure(NamedTuple):
    """An entry in the log of erasures. Its `stream` is `None` if it went through all of them."""

    time: datetime
    cause: ErasureCause
    stream: str | None
    author: str | None
    # Fewer are erased than were found while it runs, or if it was interrupted.
    found: int
    erased: int
    is_swept: bool
