"""Results as text tables, for a terminal and for printing a run."""

import re
from collections.abc import Iterable, Mapping, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from ragjury._core.results import Slice, leading
from ragjury._core.robustness import Drop
from ragjury._errors import count
from ragjury._records.metric import Aggregate, Metric, format_interval, format_value
from ragjury._records.run import Result, RunInfo

_NUMBERS = ("Value", "95% interval", "Scored", "Skipped", "Errors")
_MOST_SLICED_METRICS = 10


def plain(text: object, style: str = "") -> Text:
    """Users' text, with neither markup nor terminal escapes taking effect."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "\ufffd", str(text)), style)


def table(left: Sequence[str], right: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Text columns, then number columns."""
    built = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in left:
        built.add_column(plain(header), overflow="fold")
    for header in right:
        built.add_column(plain(header), justify="right", no_wrap=True)
    for row in rows:
        built.add_row(*map(plain, row))
    return built


def _numbers(found: Aggregate, metric: Metric) -> list[str]:
    scored = f"{found.scored:,}" + (f" (+{found.pending:,} pending)" if found.pending else "")
    value, interval = format_value(found.value, metric), format_interval(found, metric)
    return [value, interval, scored, f"{found.skipped:,}", f"{found.errors:,}"]


def summary(run: RunInfo, results: Mapping[str, Result]) -> list[RenderableType]:
    dataset = f"{run.dataset} (version {run.dataset_version})"
    rows = ([name, *_numbers(r.aggregate, r.metric)] for name, r in results.items())
    return [
        plain(f"Run {run.name}: {count(run.cases, 'case')} of {dataset}", "bold"),
        table(["Metric"], _NUMBERS, rows),
        *(
            plain(f"{name} was skipped on every case: it needs {' and '.join(r.metric.needs)}.")
            for name, r in results.items()
            if r.aggregate.skipped == run.cases and r.metric.needs
        ),
    ]


def by_slice(
    tag: str, slices: Mapping[str, Slice], results: Mapping[str, Result]
) -> list[RenderableType]:
    is_brief = len(results) > _MOST_SLICED_METRICS
    shown = leading(results.values()) if is_brief else list(results.values())
    rows = (
        [metric.name if index == 0 else "", value, *_numbers(part.metrics[metric.name], metric)]
        for metric in (result.metric for result in shown)
        for index, (value, part) in enumerate(slices.items())
    )
    title = f"By {tag}" + (" (the leading metrics; --json has them all)" if is_brief else "")
    return [plain(title, "bold"), table(["Metric", tag], _NUMBERS, rows)]


def robustness(drops: Sequence[Drop], results: Mapping[str, Result]) -> list[RenderableType]:
    shown = {result.metric.name: result.metric for result in leading(results.values())}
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


def as_text(parts: Iterable[RenderableType]) -> str:
    console = Console(width=120, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        console.print(*parts, sep="\n")
    return "\n".join(line.rstrip() for line in captured.get().splitlines()).rstrip()
