"""Results as text tables, for a terminal and for printing a run."""

from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from ragjury._features.compare import RobustnessDrop
from ragjury._features.results import Confusion, Slice, leading_results
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import STAGE_TITLES, Aggregate, Metric, format_interval, format_value
from ragjury._records.run import Result, RunInfo
from ragjury._render.console import plain, table

_NUMBERS = ("Value", "95% interval", "Scored", "Skipped", "Errors")
_MOST_SLICED_METRICS = 10
_MOST_CLASSES = 8


def _numbers(found: Aggregate, metric: Metric) -> list[str]:
    scored = f"{found.scored:,}" + (f" (+{found.pending:,} pending)" if found.pending else "")
    value, interval = format_value(found.value, metric), format_interval(found, metric)
    return [value, interval, scored, f"{found.skipped:,}", f"{found.errors:,}"]


def summary(
    run: RunInfo, results: Mapping[str, Result], why_skipped: Mapping[str, str]
) -> list[RenderableType]:
    """A long list starts with the leading metrics, and then gives the others by stage."""
    first = (
        leading_results(results.values())
        if len(results) > _MOST_SLICED_METRICS
        else results.values()
    )
    groups = {"": list(first)}
    for result in results.values():
        if result not in first:
            groups.setdefault(STAGE_TITLES[result.metric.stage], []).append(result)
    built = table(["Metric"], _NUMBERS, [])
    for title, members in groups.items():
        if title:
            built.add_row()
            built.add_row(plain(title, "dim underline"))
        for result in members:
            cells = [result.metric.name, *_numbers(result.aggregate, result.metric)]
            built.add_row(*map(plain, cells), style="bold" * (not title and len(groups) > 1))
    unscored: dict[str, list[str]] = {}
    for name, why in why_skipped.items():
        unscored.setdefault(why, []).append(name)
    return [
        plain(f"Run {run.name}: {pluralize(run.cases, 'case')} of {run.basis}", "bold"),
        built,
        *(
            plain(f"Skipped on every case: {format_list(names)}. {why}")
            for why, names in unscored.items()
        ),
    ]


def by_class(found: Confusion) -> list[RenderableType]:
    metric, shown = found.source.metric, found.classes[:_MOST_CLASSES]
    rows = (
        [
            *(row.name, f"{row.found:,}", f"{row.missed:,}", f"{row.false_alarms:,}"),
            *(format_value(part.value, metric) for part in (row.precision, row.recall, row.f1)),
            format_interval(row.f1, metric),
        ]
        for row in shown
    )
    more = f" (of {len(found.classes)}; --json has them all)" * (shown != found.classes)
    numbers = ["Found", "Missed", "False alarms", "Precision", "Recall", "F1", "95% interval"]
    title = plain(f"Classes of {found.label}, weakest first{more}", "bold")
    return [title, table(["Class"], numbers, rows)]


def by_slice(
    tag: str, slices: Mapping[str, Slice], results: Mapping[str, Result]
) -> list[RenderableType]:
    is_brief = len(results) > _MOST_SLICED_METRICS
    shown = leading_results(results.values()) if is_brief else list(results.values())
    rows = (
        [metric.name if index == 0 else "", value, *_numbers(part.metrics[metric.name], metric)]
        for metric in (result.metric for result in shown)
        for index, (value, part) in enumerate(slices.items())
    )
    title = f"By {tag}" + (" (the leading metrics; --json has them all)" if is_brief else "")
    return [plain(title, "bold"), table(["Metric", tag], _NUMBERS, rows)]


def robustness(
    drops: Sequence[RobustnessDrop], results: Mapping[str, Result]
) -> list[RenderableType]:
    shown = {result.metric.name: result.metric for result in leading_results(results.values())}
    rows = [
        [
            *(drop.variation, drop.metric),
            *(format_value(value, metric) for value in (drop.clean, drop.varied, drop.drop)),
            format_interval(Aggregate(drop.drop, drop.low, drop.high, drop.pairs, 0, 0), metric),
        ]
        for drop in drops
        if (metric := shown.get(drop.metric))
    ]
    title = plain("Robustness (a drop above 0 is a loss; --json has every metric)", "bold")
    return (
        [title, table(["Variation", "Metric"], ["Clean", "Varied", "Drop", "95% interval"], rows)]
        if rows
        else []
    )
