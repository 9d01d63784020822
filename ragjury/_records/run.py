"""Runs and their results, as the store hands them out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from ragjury._records.metric import Aggregate, Metric
from ragjury._records.window import Window


@dataclass(frozen=True)
class RunInfo:
    """A stored run, stream or window of a stream.

    `revision` changes whenever a score does, so it can key a cache.
    """

    id: int
    name: str
    created_at: datetime
    source: str
    cases: int
    columns: tuple[str, ...]
    notes: tuple[str, ...]
    revision: int
    version_id: int
    dataset: str
    dataset_version: int
    # How it was made: its parameters and the git commit, and for a live system the target.
    provenance: dict[str, Any] = field(compare=False)
    # A stream grows, so it has no stored aggregates. A window of one shares its id.
    is_stream: bool = False
    window: Window | None = None
    is_version_withdrawn: bool = False
    # The user's own words. `notes` are those of the import.
    note: str = ""
    is_archived: bool = False
    is_baseline: bool = False
    # The fields of its `DataShape`, if they are stored.
    shape: dict[str, Any] | None = field(default=None, compare=False)
    # How many of its `cases`, which count rows, repeat the case of an earlier row.
    later_repeats: int = 0

    @property
    def distinct_cases(self) -> int:
        """The number of its cases, each counted once however often it was repeated."""
        return self.cases - self.later_repeats

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """Its parameters. A nested one has a dotted name, such as `retriever.top_k`."""
        return dict(flattened(self.provenance.get("parameters") or {}))

    @property
    def basis(self) -> str:
        """The dataset that its cases come from, with the version unless it is a stream."""
        if self.is_stream:
            return self.dataset
        state = ", withdrawn" if self.is_version_withdrawn else ""
        return f"{self.dataset} (version {self.dataset_version}{state})"

    @property
    def lasting_name(self) -> str:
        """A name that will mean the same later: for a window, one with fixed times."""
        if not self.window:
            return self.name
        ends = (end.isoformat() if end else "" for end in (self.window.since, self.window.until))
        return f"{self.whole_name}@{'..'.join(ends)}"

    @property
    def whole_name(self) -> str:
        """The name of the whole run: for a window, that of its stream."""
        return self.name.rpartition("@")[0] if self.window else self.name


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each of some nested settings under its dotted name."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


@dataclass(frozen=True)
class RunMetric:
    """A metric of one run. Its values are stored scores, or the final labels on a `measure`."""

    id: int
    metric: Metric
    fingerprint: str
    aggregate: Aggregate | None = None
    from_labels: bool = False
    by_models: bool = False
    # The model that judged it, if one did.
    judge: str | None = None
    # The name and the version of the named judge that did.
    judge_version: tuple[str, int] | None = None
    # Whether its stored aggregate took repeats or turns for independent cases.
    is_aggregate_outdated: bool = False
    # Whether it is a blend that was fitted to labels. Its `version` is then the blend's.
    is_blend: bool = False

    @property
    def name(self) -> str:
        return self.metric.name


@dataclass(frozen=True)
class Result:
    """A metric and how a run did on it."""

    source: RunMetric
    aggregate: Aggregate
    # Whether only some cases have a label, and not all of those were drawn at random.
    rests_on_picked_cases: bool = False

    @property
    def metric(self) -> Metric:
        return self.source.metric


@dataclass(frozen=True)
class CaseFilter:
    """Which cases to list.

    `only` is "failed", "rated", "unrated" or "marked", for a wrong step; or, on the metric that
    sorts the list, "pending" or one of `SCORE_STATUSES`.
    """

    search: str = ""
    tag: str | None = None
    value: str | None = None
    only: str | None = None
    best_first: bool = False
    # The (class, verdict) pairs that a case must have, where the sorting metric counts classes.
    verdicts: tuple[tuple[str, str], ...] = ()
    # The range that the sorting metric's score must lie in.
    at_least: float | None = None
    below: float | None = None
    # The output ids to choose from, where SQL cannot tell them, as for a cause of failure.
    among: frozenset[int] | None = None

    @property
    def has_range(self) -> bool:
        """Whether the filter limits the sorting metric's score."""
        return self.at_least is not None or self.below is not None

    @property
    def reads_scores(self) -> bool:
        """Whether the filter has a condition on the sorting metric."""
        return bool(self.verdicts) or self.only in ("pending", *SCORE_STATUSES) or self.has_range

    @property
    def narrows(self) -> bool:
        """Whether the filter can leave any case out."""
        has_condition = self.search.strip() or self.only or self.value or self.reads_scores
        return bool(has_condition) or self.among is not None


# The values of `CaseFilter.only` that ask for a score's status, each with that status.
SCORE_STATUSES = {"scored": "ok", "skipped": "skipped", "error": "error"}
# The slice of cases that lack the tag.
UNTAGGED = "(none)"
