"""A stream over time: its tracked metrics, its traffic and its users' feedback, per period."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.gate import load_criteria
from ragjury._features.monitoring.streams import stream_named
from ragjury._features.monitoring.tracking import ThresholdStatus, TrackedMetric, choose_tracked
from ragjury._features.results import (
    Grouping,
    ScoreVector,
    load_grouping,
    run_metrics,
    share_of_rows,
)
from ragjury._formatting import short_repr
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.run import RunInfo, RunMetric
from ragjury._records.stream import StreamInfo
from ragjury._store import columns
from ragjury._store.blocks import parts
from ragjury._store.blocks.parts import EPOCH, MICROSECOND, Reaction
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

CLICK_THROUGH = Metric("click-through", "Share of the answers of which a source was clicked.")
THUMBS_UP = Metric("thumbs up", "Share of the rated answers that got a thumb up.")

# The length of a period is the shortest of these that gives fewer than `_MAX_PERIODS`.
_STEPS = {
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
}
_MAX_PERIODS = 62
# Periods are counted from a Monday, so that weeks begin on one.
_ORIGIN = datetime(2000, 1, 3, tzinfo=UTC)
# A quiet last period must not hide the ones before it, so an all-clear looks at this many records.
_MIN_RECENT_RECORDS = 20
_ERROR_RATE = "error_rate"
_NO_THUMB = -1


@dataclass(frozen=True)
class Period:
    """The traffic, feedback and tracked metrics of one span of time."""

    start: datetime
    records: int
    # The number of distinct users, or `None` if the application names none.
    users: int | None
    click_through: Aggregate
    thumbs_up: Aggregate
    reports: int
    metrics: dict[str, Aggregate]
    # The number of records on which the system failed.
    failed: int


class StreamHealth(StrEnum):
    """How a stream stands as a whole. The first member that applies is its health."""

    SILENT = "silent"
    CLEARLY_MISSES = "clearly_misses"
    FAILING = "failing"
    NARROWLY_MISSES = "narrowly_misses"
    TOO_FEW_SCORES = "too_few_scores"
    MEETS = "meets"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class TimeSeries:
    """A stream, or a window of it, cut into periods of equal length."""

    run: RunInfo
    stream: StreamInfo
    # The length of a period: "minute", "hour", "day" or "week".
    step: str
    tracked: list[TrackedMetric]
    # All the periods taken together.
    whole: Period
    # Oldest first, including those with no record.
    periods: list[Period]
    # The last period, with as many before it as it takes to have `_MIN_RECENT_RECORDS` records.
    recent: Period
    # The tracked metrics that have a threshold, but have scored no record of the stream.
    never_scored: list[str]
    # The share of a period's records on which the system may fail.
    max_error_rate: float
    # The name of the metric that the users' thumbs make, if there is any thumb.
    thumbs_metric: str | None

    @property
    def period_length(self) -> timedelta:
        """The step as a duration."""
        return _STEPS[self.step]

    @property
    def silent_days(self) -> int:
        """The whole days since the last period ended. It is 0 for a window with a fixed end."""
        if self.run.window and self.run.window.until:
            return 0
        last_end = self.periods[-1].start + self.period_length
        return max((datetime.now(UTC) - last_end).days, 0)

    @property
    def health(self) -> StreamHealth:
        """Whether records still arrive, and whether the latest values meet their thresholds."""
        if self.silent_days:
            return StreamHealth.SILENT
        if self.missed(clearly=True):
            return StreamHealth.CLEARLY_MISSES
        if self._is_failing:
            return StreamHealth.FAILING
        if self.missed():
            return StreamHealth.NARROWLY_MISSES
        if self.unverified:
            return StreamHealth.TOO_FEW_SCORES
        if any(tracked.threshold for tracked in self.tracked):
            return StreamHealth.MEETS
        return StreamHealth.UNCHECKED

    @property
    def _is_failing(self) -> bool:
        """Whether the system failed on too many of the latest records.

        The tracked metrics need not show that, since a failure can be quick and cheap.
        """
        # A threshold on the error rate is the team's own word on how many may fail.
        is_allowed = any(
            tracked.metric.name == _ERROR_RATE and self.status(tracked) == ThresholdStatus.MET
            for tracked in self.tracked
        )
        return not is_allowed and self.recent.failed > self.max_error_rate * self.recent.records

    @property
    def unverified(self) -> list[str]:
        """The metrics with too few recent scores to say that they meet a threshold."""
        lacking = (ThresholdStatus.NO_VALUE, ThresholdStatus.TOO_FEW_SCORES)
        names = [
            tracked.metric.name
            for tracked in self.tracked
            if tracked.threshold and self.status(tracked) in lacking
        ]
        return names + self.never_scored

    def status(self, tracked: TrackedMetric) -> ThresholdStatus:
        """How a metric stands now: by its latest value, and for a pass by the recent ones too."""
        name = tracked.metric.name
        period = self.latest(name) or self.periods[-1]
        status = tracked.status(period.metrics[name])
        if status == ThresholdStatus.MET and tracked.status(self.recent.metrics[name]) != status:
            return ThresholdStatus.TOO_FEW_SCORES
        return status

    def latest(self, metric_name: str) -> Period | None:
        """Return the last period in which the metric has a value."""
        for period in reversed(self.periods):
            if period.metrics[metric_name].value is not None:
                return period
        return None

    def missed(self, *, clearly: bool = False) -> list[str]:
        """Return the names of the metrics whose latest value misses their threshold."""
        names = []
        for tracked in self.tracked:
            name = tracked.metric.name
            period = self.latest(name)
            if period and tracked.is_missed(period.metrics[name], clearly=clearly):
                names.append(name)
        return names


def stream_timeseries(workspace: Workspace, run: RunInfo) -> TimeSeries:
    """Cut a stream or a window into periods, and aggregate each. It must have a record."""
    criteria, _ = load_criteria(workspace.settings)
    with workspace.read() as tx:
        stream = stream_named(tx, run.whole_name)
        scored_metrics = {metric.name: metric for metric in run_metrics(tx, run)}
        tracked_metrics, never_scored = choose_tracked(stream, scored_metrics, criteria)
        tracked_sources = [scored_metrics[tracked.metric.name] for tracked in tracked_metrics]
        timeline = parts.load_timeline(tx, run)
        traffic = _load_traffic(tx, run, timeline, tracked_sources)
    rated = [name for name, metric in scored_metrics.items() if metric.from_labels]
    times = timeline.times
    if not len(times):
        raise InputError(f"Nothing was logged to {short_repr(run.name, 100)}.")
    first_time, last_time = (EPOCH + int(end) * MICROSECOND for end in (times.min(), times.max()))
    step = _step_for(last_time - first_time)
    length = _STEPS[step]
    start = first_time - (first_time - _ORIGIN) % length
    numbers = (times - (start - EPOCH) // MICROSECOND) // (length // MICROSECOND)
    # The records' positions, period by period. Each period ends where the next begins.
    places = np.argsort(numbers, kind="stable")
    ends = [0, *np.bincount(numbers).cumsum().tolist()]
    periods = [
        traffic.period(start + number * length, places[begin:end])
        for number, (begin, end) in enumerate(pairwise(ends))
    ]
    first_recent = max(bisect_right(ends, len(places) - _MIN_RECENT_RECORDS) - 1, 0)
    return TimeSeries(
        run=run,
        stream=stream,
        step=step,
        tracked=tracked_metrics,
        whole=traffic.period(first_time, slice(None)),
        periods=periods,
        recent=traffic.period(periods[first_recent].start, places[ends[first_recent] :]),
        never_scored=never_scored,
        max_error_rate=criteria.max_error_rate,
        thumbs_metric=next((name for name in rated if name.endswith(".thumbs_up")), None),
    )


def _step_for(duration: timedelta) -> str:
    for step, length in _STEPS.items():
        if duration < length * _MAX_PERIODS:
            return step
    return "week"


@dataclass(frozen=True)
class _Traffic:
    """What is known about each record of a run, as parallel arrays."""

    output_ids: Ids
    # It is `None` if the application names no user.
    users: Ids | None
    failed: NDArray[np.bool_]
    clicked: NDArray[np.bool_]
    # The `Reaction` that its latest thumb is, or `_NO_THUMB`.
    thumbs: NDArray[np.int8]
    reports: Ids
    # By the name of a tracked metric.
    scores: dict[str, ScoreVector]
    grouping: Grouping | None

    def period(self, start: datetime, places: Ids | slice) -> Period:
        """Aggregate the records at these positions in the arrays."""
        output_ids = self.output_ids[places]
        thumbs = self.thumbs[places]
        rated = output_ids[thumbs != _NO_THUMB]
        liked = output_ids[thumbs == Reaction.THUMB_UP]
        unrated = len(output_ids) - len(rated)
        clicked = output_ids[self.clicked[places]]
        return Period(
            start=start,
            records=len(output_ids),
            users=None if self.users is None else _count_users(self.users[places]),
            click_through=share_of_rows(self.grouping, clicked, output_ids),
            thumbs_up=share_of_rows(self.grouping, liked, rated, skipped=unrated),
            reports=int(self.reports[places].sum()),
            metrics={name: scores.aggregate(output_ids) for name, scores in self.scores.items()},
            failed=int(np.count_nonzero(self.failed[places])),
        )


def _count_users(users: Ids) -> int:
    # Sorting is several times faster than `np.unique`.
    named = np.sort(users[users != parts.NO_USER])
    return int(np.count_nonzero(named[1:] != named[:-1])) + min(len(named), 1)


def _load_traffic(
    tx: Transaction, run: RunInfo, timeline: parts.Timeline, metrics: Sequence[RunMetric]
) -> _Traffic:
    output_ids, users, failed = timeline.load(tx, parts.USERS_AND_FAILURES)
    size = len(output_ids)
    reacted_to, reactions = timeline.load(tx, parts.REACTIONS)
    places = np.searchsorted(output_ids, reacted_to)
    is_thumb = np.isin(reactions, (Reaction.THUMB_UP, Reaction.THUMB_DOWN))
    is_latest = np.diff(places[is_thumb], append=size) > 0
    thumbs = np.full(size, _NO_THUMB, np.int8)
    thumbs[places[is_thumb][is_latest]] = reactions[is_thumb][is_latest]
    grouping = load_grouping(tx, run)
    return _Traffic(
        output_ids=output_ids,
        users=users if (users != parts.NO_USER).any() else None,
        failed=failed,
        clicked=np.bincount(places[reactions == Reaction.CLICK], minlength=size) > 0,
        thumbs=thumbs,
        reports=np.bincount(places[reactions == Reaction.REPORT], minlength=size),
        scores={
            metric.name: ScoreVector(
                metric, size, columns.load_on(tx, run, metric, timeline), grouping
            )
            for metric in metrics
        },
        grouping=grouping,
    )


def window_name(stream_name: str, since: datetime, until: datetime) -> str:
    """Return the name under which a span of a stream is opened as a run."""
    return f"{stream_name}@{since:%Y-%m-%dT%H:%M}..{until:%Y-%m-%dT%H:%M}"


def split_window(series: TimeSeries) -> tuple[str, str]:
    """Return the names of two windows: the earlier and the later half of a time series."""
    name = series.stream.name
    start = series.periods[0].start
    middle = series.periods[len(series.periods) // 2].start
    end = series.periods[-1].start + series.period_length
    if series.step == "day" and start < middle:
        return _window_of_days(name, start, middle), _window_of_days(name, middle, end)
    return window_name(name, start, middle), window_name(name, middle, end)


def _window_of_days(stream_name: str, since: datetime, until: datetime) -> str:
    # A range of dates includes its last day.
    last_day = until - timedelta(days=1)
    return f"{stream_name}@{since:%Y-%m-%d}..{last_day:%Y-%m-%d}"
