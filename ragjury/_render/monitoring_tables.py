"""Streams and drift as text tables."""

from collections.abc import Iterator

from rich.console import RenderableType

from ragjury._features.monitoring import CLICK_THROUGH, THUMBS_UP, Drift, Period, TimeSeries
from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._render.console import plain, table


def _ranged(found: Aggregate, metric: Metric) -> str:
    within = f" ({format_interval(found, metric)})" * (found.low is not None)
    return format_value(found.value, metric) + within


def of_watch(found: TimeSeries) -> Iterator[RenderableType]:
    def row(title: str, period: Period) -> list[object]:
        return [
            *(title, f"{period.records:,}", "–" if period.users is None else f"{period.users:,}"),
            *(
                "✕ " * one.is_missed(own := period.metrics[one.metric.name])
                + _ranged(own, one.metric)
                for one in found.tracked
            ),
            format_value(period.click_through.value, CLICK_THROUGH),
            f"{format_value(period.thumbs_up.value, THUMBS_UP)} of {period.thumbs_up.scored:,}",
            period.reports,
        ]

    yield plain(found.title, "bold")
    if found.stream.problem:
        yield plain(f"The worker is held up. {found.stream.problem}", "yellow")
    elif found.stream.is_behind:
        yield plain("The newest records wait to be scored. `ragjury worker` does that.", "yellow")
    metrics = [f"{one.metric.name}\n{one.threshold or ''}".strip() for one in found.tracked]
    form = "%Y-%m-%d" + " %H:%M" * (found.step in ("minute", "hour"))
    rows = [row(period.start.strftime(form), period) for period in found.periods if period.records]
    numbers = ["Records", "Users", *metrics, "Clicked", "Thumbs up", "Reports"]
    yield table([f"{found.step.title()} (UTC)"], numbers, [*rows, row("All", found.whole)])


def of_drift(found: Drift) -> Iterator[RenderableType]:
    yield plain(found.title, "bold")
    yield plain(found)
    yield from (plain(f"Note: {note}", "yellow") for note in found.notes)
    if found.topics:
        rows = (
            [t.name, t.change, t.examples[0]["question"][:200]]
            + [f"{share:.1%}" for share in (t.base_share, t.current_share)]
            for t in found.topics
        )
        yield table(["Topic", "Change", "For example"], ["Before", "Now"], rows)
