"""A stream over time: its tracked metrics, its traffic and its users' feedback."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features.gate import Threshold, load_criteria
from ragjury._features.monitoring.streams import stream_named
from ragjury._features.results import ScoreVector, load_score_vector, run_metrics
from ragjury._formatting import pluralize
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.run import RunInfo, RunMetric
from ragjury._records.stream import UP, StreamInfo
from ragjury._statistics.intervals import share_of
from ragjury._store import feedback, streams

_STEPS = {
    "minute": timedelta(minutes=1),
    "hour": timedelta(hours=1),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
}
_MOST_STEPS = 62
# A Monday, so that weeks begin on one.
_ORIGIN = datetime(2000, 1, 3, tzinfo=UTC)
_USUALLY_TRACKED = ("faithfulness", "context_adherence", "error_rate", "latency_p95_ms")
CLICK_THROUGH = Metric("click-through", "Share of the answers of which a source was clicked.")
THUMBS_UP = Metric("thumbs up", "Share of the rated answers that got a thumb up.")


@dataclass(frozen=True)
class Period:
    """`users` is `None` where the application names none."""

    start: datetime
    records: int
    users: int | None
    click_through: Aggregate
    thumbs_up: Aggregate
    reports: int
    metrics: dict[str, Aggregate]


@dataclass(frozen=True)
class Tracked:
    metric: Metric
    threshold: Threshold | None

    def is_missed(self, found: Aggregate, *, clearly: bool = False) -> bool:
        """`clearly` asks that of its whole interval."""
        best = found.high if self.metric.higher_is_better else found.low
        value = best if clearly else found.value
        return bool(self.threshold and value is not None and not self.threshold.admits(value))


@dataclass(frozen=True)
class TimeSeries:
    run: RunInfo
    stream: StreamInfo
    step: str
    tracked: list[Tracked]
    whole: Period
    # Oldest first. Those with no record are among them.
    periods: list[Period]

    @property
    def span(self) -> timedelta:
        return _STEPS[self.step]

    def latest(self, name: str) -> Period | None:
        return next((p for p in self.periods[::-1] if p.metrics[name].value is not None), None)

    def missed(self, *, clearly: bool = False) -> list[str]:
        """The metrics that miss their threshold in the last period that has a value."""
        return [
            one.metric.name
            for one in self.tracked
            if (period := self.latest(one.metric.name))
            if one.is_missed(period.metrics[one.metric.name], clearly=clearly)
        ]

    @property
    def title(self) -> str:
        name, when = self.stream.name, f"in its latest {self.step}"
        silent = datetime.now(UTC) - self.periods[-1].start - self.span
        if silent.days > 0 and not (self.run.window and self.run.window.until):
            return f"Nothing has been logged to {name} for {pluralize(silent.days, 'day')}"
        if missed := self.missed(clearly=True):
            return f"{name} misses its threshold for {' and '.join(missed)} {when}"
        if missed := self.missed():
            return f"{name} may be missing its threshold for {' and '.join(missed)} {when}"
        if any(one.threshold and self.latest(one.metric.name) for one in self.tracked):
            return f"{name} meets its thresholds {when}"
        return (
            f"{name} has {pluralize(self.whole.records, 'record')}, "
            "and no threshold to hold them to"
        )

    def to_dict(self) -> dict[str, Any]:
        def document(period: Period) -> dict[str, Any]:
            return asdict(period) | {"start": period.start.isoformat()}

        return {
            "stream": self.run.name,
            "summary": self.title,
            "step": self.step,
            "thresholds": {
                one.metric.name: one.threshold
                and one.threshold.model_dump(include={"at_least", "at_most"})
                for one in self.tracked
            },
            "missed": self.missed(),
            "whole": document(self.whole),
            "periods": [document(period) for period in self.periods],
            "problem": self.stream.problem or None,
        }


def stream_timeseries(workspace: Workspace, run: RunInfo) -> TimeSeries:
    with workspace.read() as tx:
        stream = stream_named(tx, run.whole_name)
        known = {metric.name: metric for metric in run_metrics(tx, run)}
        tracked = _tracked(workspace, stream, known)
        samples = {t.metric.name: load_score_vector(tx, run, known[t.metric.name]) for t in tracked}
        timeline = streams.timeline(tx, run)
        traffic = _Traffic(
            {output_id: user for output_id, _, user in timeline},
            {row.output_id for row in feedback.of_run(tx, run, "click")},
            {row.output_id: row.value == UP for row in feedback.of_run(tx, run, "thumbs")},
            Counter(row.output_id for row in feedback.of_run(tx, run, "report")),
            samples,
        )
    first, last = timeline[0][1], timeline[-1][1]
    step = next((name for name, s in _STEPS.items() if last - first < s * _MOST_STEPS), "week")
    members = defaultdict(list)
    for output_id, time, _ in timeline:
        members[(time - _ORIGIN) // _STEPS[step]].append(output_id)
    periods = [
        traffic.period(_ORIGIN + number * _STEPS[step], members.get(number, []))
        for number in range(min(members), max(members) + 1)
    ]
    return TimeSeries(run, stream, step, tracked, traffic.period(first, traffic.users), periods)


@dataclass(frozen=True)
class _Traffic:
    """By output id."""

    users: dict[int, str | None]
    clicked: set[int]
    thumbs: dict[int, bool]
    reports: Counter[int]
    samples: dict[str, ScoreVector]

    def period(self, start: datetime, ids: Collection[int]) -> Period:
        return Period(
            start,
            len(ids),
            len({self.users[o] for o in ids} - {None}) if any(self.users.values()) else None,
            _share([o in self.clicked for o in ids], len(ids)),
            _share([self.thumbs[o] for o in ids if o in self.thumbs], len(ids)),
            sum(self.reports.get(o, 0) for o in ids),
            {name: sample.aggregate(ids) for name, sample in self.samples.items()},
        )


def _share(outcomes: Sequence[bool], cases: int) -> Aggregate:
    found = share_of(sum(outcomes), len(outcomes))
    return Aggregate(*found, scored=len(outcomes), skipped=cases - len(outcomes), errors=0)


def _tracked(
    workspace: Workspace, stream: StreamInfo, known: Mapping[str, RunMetric]
) -> list[Tracked]:
    """A threshold is the stream's own, or else that of the acceptance criteria."""
    criteria = load_criteria(workspace.settings)[0].criteria
    usual = {t.metric: t for c in criteria if not (c.slice or c.each) for t in c.any_of}
    likely = [name for name in dict.fromkeys([*_USUALLY_TRACKED, *known]) if name in known]
    tracked = []
    for name, limit in (stream.settings.tracked or dict.fromkeys(likely[:3])).items():
        if name in known:
            metric = known[name].metric
            threshold = usual.get(name) if limit is None else Threshold.on(metric, limit)
            tracked.append(Tracked(metric, threshold))
    return tracked


def window_name(stream: str, since: datetime, until: datetime) -> str:
    return f"{stream}@{since:%Y-%m-%dT%H:%M}..{until:%Y-%m-%dT%H:%M}"


def split_window(found: TimeSeries) -> tuple[str, str]:
    """The names of the earlier and the later half, by time."""
    start, end = found.periods[0].start, found.periods[-1].start + found.span
    middle = found.periods[len(found.periods) // 2].start
    if found.step == "day" and start < middle:
        day = timedelta(days=1)
        spans = ((start, middle - day), (middle, end - day))
        first, second = (f"{found.stream.name}@{a:%Y-%m-%d}..{b:%Y-%m-%d}" for a, b in spans)
        return first, second
    return window_name(found.stream.name, start, middle), window_name(
        found.stream.name, middle, end
    )
