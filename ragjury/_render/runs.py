"""A run's terminal tables, and the notes on how a run was made."""

from collections.abc import Mapping, Sequence

from rich.console import RenderableType

from ragjury._features.compare import RobustnessDrop
from ragjury._features.results import Confusion, Slice, leading_results
from ragjury._features.runs import LiveRun, RunOverview
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import STAGE_TITLES, Aggregate, Metric, format_interval, format_value
from ragjury._records.run import Result
from ragjury._render.console import plain, table
from ragjury._render.scoring import explain_skips, scoring_notes

_AGGREGATE_HEADERS = ("Value", "95% interval", "Scored", "Skipped", "Errors")
# With more metrics than this, the leading ones come first, and only they are sliced.
_MAX_UNGROUPED_METRICS = 10
_MAX_CLASSES = 8
_MAX_LISTED_RUNS = 20


def several_runs_note(names: Sequence[str]) -> str:
    """Name the runs of a file that held more than one."""
    return f"The file holds {len(names)} runs: {format_list(names, _MAX_LISTED_RUNS)}."


def live_run_notes(live_run: LiveRun) -> list[str]:
    """Say how collecting and scoring a target's outputs went."""
    notes = []
    for outputs in live_run.rounds:
        if outputs.resumed_answers:
            notes.append(
                f"Resumed from {pluralize(outputs.resumed_answers, 'answer')} of an interrupted "
                "attempt; if the system has changed since, run it again."
            )
        if outputs.unmatched_fields:
            fields = format_list(outputs.unmatched_fields)
            notes.append(f"The path for {fields} matched nothing in any reply.")
    for outcome in live_run.scorings:
        notes += scoring_notes(outcome)
    if live_run.varied_only_questions:
        notes.append("The target was given no corpus, so only the questions were varied.")
    return notes


def overview_tables(overview: RunOverview) -> list[RenderableType]:
    """Draw a run's metrics, and then its classes, its slices and its robustness."""
    parts = _summary(overview)
    for confusion in overview.confusions:
        parts += _classes(confusion)
    for tag, slices in overview.slices.items():
        parts += _slices(tag, slices, overview.results)
    return parts + _robustness(overview.robustness, overview.results)


def _aggregate_cells(aggregate: Aggregate, metric: Metric) -> list[str]:
    scored = f"{aggregate.scored:,}"
    if aggregate.pending:
        scored += f" (+{aggregate.pending:,} pending)"
    return [
        format_value(aggregate.value, metric),
        format_interval(aggregate, metric),
        scored,
        f"{aggregate.skipped:,}",
        f"{aggregate.errors:,}",
    ]


def _main_results(results: Mapping[str, Result]) -> list[Result]:
    """Keep all results of a short list, and the leading ones of a long list."""
    if len(results) > _MAX_UNGROUPED_METRICS:
        return list(leading_results(results.values()))
    return list(results.values())


def _summary(overview: RunOverview) -> list[RenderableType]:
    """Draw every metric. A long list has the leading ones first, and then the others by stage."""
    main_results = _main_results(overview.results)
    others_by_stage: dict[str, list[Result]] = {}
    for result in overview.results.values():
        if result not in main_results:
            others_by_stage.setdefault(result.metric.stage, []).append(result)

    summary = table(["Metric"], _AGGREGATE_HEADERS, [])

    def add_rows(results: list[Result], style: str = "") -> None:
        for result in results:
            cells = [result.metric.name, *_aggregate_cells(result.aggregate, result.metric)]
            summary.add_row(*map(plain, cells), style=style)

    add_rows(main_results, "bold" if others_by_stage else "")
    for results in others_by_stage.values():
        summary.add_row()
        summary.add_row(plain(STAGE_TITLES[results[0].metric.stage], "dim underline"))
        add_rows(results)

    run = overview.run
    title = plain(f"Run {run.name}: {pluralize(run.cases, 'case')} of {run.basis}", "bold")
    parts: list[RenderableType] = [title, summary]
    names_by_reason: dict[str, list[str]] = {}
    for name, skips in overview.skips.items():
        reason = explain_skips(skips)
        names_by_reason.setdefault(reason, []).append(name)
    for reason, names in names_by_reason.items():
        parts.append(plain(f"Skipped on every case: {format_list(names)}. {reason}"))
    return parts


def _classes(confusion: Confusion) -> list[RenderableType]:
    metric = confusion.source.metric
    rows = [
        [
            row.name,
            f"{row.found:,}",
            f"{row.missed:,}",
            f"{row.false_alarms:,}",
            format_value(row.precision.value, metric),
            format_value(row.recall.value, metric),
            format_value(row.f1.value, metric),
            format_interval(row.f1, metric),
        ]
        for row in confusion.classes[:_MAX_CLASSES]
    ]
    title = f"Classes of {confusion.label}, weakest first"
    if len(confusion.classes) > _MAX_CLASSES:
        title += f" (of {len(confusion.classes)}; --json has them all)"
    headers = ["Found", "Missed", "False alarms", "Precision", "Recall", "F1", "95% interval"]
    return [plain(title, "bold"), table(["Class"], headers, rows)]


def _slices(
    tag: str, slices: Mapping[str, Slice], results: Mapping[str, Result]
) -> list[RenderableType]:
    rows = []
    for result in _main_results(results):
        metric = result.metric
        for index, (value, tag_slice) in enumerate(slices.items()):
            name = metric.name if index == 0 else ""
            rows.append([name, value, *_aggregate_cells(tag_slice.metrics[metric.name], metric)])
    title = f"By {tag}"
    if len(results) > _MAX_UNGROUPED_METRICS:
        title += " (the leading metrics; --json has them all)"
    return [plain(title, "bold"), table(["Metric", tag], _AGGREGATE_HEADERS, rows)]


def _robustness(
    drops: Sequence[RobustnessDrop], results: Mapping[str, Result]
) -> list[RenderableType]:
    leading = {result.metric.name: result.metric for result in leading_results(results.values())}
    rows = []
    for drop in drops:
        if metric := leading.get(drop.metric):
            interval = Aggregate(drop.drop, drop.low, drop.high, drop.pairs, 0, 0)
            values = [format_value(value, metric) for value in (drop.clean, drop.varied, drop.drop)]
            rows.append([drop.variation, drop.metric, *values, format_interval(interval, metric)])
    if not rows:
        return []
    title = plain("Robustness (a drop above 0 is a loss; --json has every metric)", "bold")
    headers = ["Clean", "Varied", "Drop", "95% interval"]
    return [title, table(["Variation", "Metric"], headers, rows)]
