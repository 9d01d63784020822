"""A run's terminal tables, and the notes on how a run was made."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.compare import RobustnessDrop
from ragjury._features.results import (
    Confusion,
    PrimaryMetrics,
    PrimarySource,
    Slice,
    against_whole_run,
)
from ragjury._features.runs import LiveRun, PrimaryChoice, RunOverview
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import (
    MAX_PRIMARY_METRICS,
    STAGE_TITLES,
    Aggregate,
    Metric,
    format_interval,
    format_value,
)
from ragjury._records.run import Result, RunInfo
from ragjury._render import repeats
from ragjury._render.console import plain, table
from ragjury._render.experiments import describe_details, details_to_dict
from ragjury._render.scoring import explain_skips, scoring_notes

_AGGREGATE_HEADERS = ("Value", "95% interval", "Scored", "Skipped", "Errors")
_MAX_SUBGROUPS = 200
_MAX_CLASSES = 8
_MAX_LISTED_RUNS = 20
SUBGROUP_MARKS = (
    'A subgroup is marked "better" or "worse" where its 95% interval excludes the value of the '
    "whole run. Each is judged alone, so about one in twenty is marked by chance. The analysis of "
    "failures compares the shares of failing cases instead, and allows for the number of subgroups."
)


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


def primary_note(run: RunInfo, primary: PrimaryMetrics) -> str:
    """Say what chose a run's primary metrics, and which of the named ones it lacks."""
    if not primary.results:
        text = "The run has no metric of quality, so it has no primary metric."
    else:
        chooser = {
            PrimarySource.DATASET: f"named for {run.dataset}",
            PrimarySource.SETTINGS: "named in ragjury.toml",
            PrimarySource.ROLES: "the best that the run has for each role",
        }[primary.source]
        text = f"The primary metrics are {chooser}."
    if primary.missing:
        text += f" The run has no value of {format_list(primary.missing)}, named as primary."
    return text


def picked_notes(metrics: Iterable[str]) -> list[str]:
    """Say that these ratings, if there are any, rest on cases that were picked."""
    names = list(dict.fromkeys(metrics))
    if not names:
        return []
    figures = "its figure is" if len(names) == 1 else "their figures are"
    return [
        f"Some or all of the cases with {format_list(names)} were picked, not drawn at random, "
        f"so {figures} not the run's."
    ]


def picked_result_notes(results: Iterable[Result]) -> list[str]:
    """The `picked_notes` on those of the results that need one."""
    return picked_notes(result.metric.name for result in results if result.rests_on_picked_cases)


def primary_choice_summary(choice: PrimaryChoice) -> str:
    """Confirm a dataset's primary metrics."""
    if not choice.names:
        return f"{choice.dataset} names no primary metrics, so the default ones apply."
    text = f"The primary metrics of {choice.dataset} are {', '.join(choice.names)}."
    if choice.unscored:
        text += f" No run on it has been scored with {format_list(choice.unscored)} yet."
    return text


def overview_to_dict(overview: RunOverview) -> dict[str, Any]:
    """The keys of `ragjury show --json` that the overview holds."""
    return {
        "run": overview.run.name,
        "cases": overview.run.cases,
        "distinct_cases": overview.run.distinct_cases,
        **details_to_dict(overview.run),
        "primary": overview.primary.names,
        "metrics": {name: asdict(result.aggregate) for name, result in overview.results.items()},
        "slices": {
            tag: {value: _slice_to_dict(tag_slice) for value, tag_slice in slices.items()}
            for tag, slices in overview.slices.items()
        },
        "labels": {confusion.label: confusion.to_dict() for confusion in overview.confusions},
        "robustness": [asdict(drop) for drop in overview.robustness],
        "repeats": {
            name: repeats.reliability_document(reliability, overview.flaky[name])
            for name, reliability in overview.reliability.items()
        },
    }


def _slice_to_dict(part: Slice) -> dict[str, Any]:
    # `asdict` is ten times as slow, and a tag may have thousands of values.
    metrics = {name: dict(vars(aggregate)) for name, aggregate in part.metrics.items()}
    return vars(part) | {"metrics": metrics}


def overview_tables(overview: RunOverview, chosen: Sequence[str] = ()) -> list[RenderableType]:
    """Draw a run's metrics, and then its repeats, its classes, its subgroups and its robustness.

    `chosen` metrics are drawn alone, in place of the primary ones.
    """
    leading = [overview.results[name] for name in chosen] or overview.primary.results
    parts = _summary(overview, leading, is_chosen=bool(chosen))
    repeated = [name for name in chosen if name in overview.reliability]
    for name in repeated if chosen else list(overview.reliability)[:1]:
        parts += repeats.reliability_tables(overview.reliability[name], overview.flaky[name])
    for confusion in overview.confusions:
        if not chosen or any(name.rpartition(".")[0] == confusion.label for name in chosen):
            parts += _classes(confusion)
    leading = leading or list(overview.results.values())[:MAX_PRIMARY_METRICS]
    if overview.slices:
        parts += _subgroups(overview, leading)
    return parts + _robustness(overview.robustness, leading)


def _aggregate_cells(aggregate: Aggregate, metric: Metric) -> list[str]:
    scored = f"{aggregate.scored:,}{repeats.basis(aggregate)}"
    if aggregate.pending:
        scored += f" (+{aggregate.pending:,} pending)"
    return [
        format_value(aggregate.value, metric),
        format_interval(aggregate, metric),
        scored,
        f"{aggregate.skipped:,}",
        f"{aggregate.errors:,}",
    ]


def _summary(
    overview: RunOverview, leading: Sequence[Result], *, is_chosen: bool
) -> list[RenderableType]:
    """Draw the leading metrics, and unless they were chosen, the others below them by stage."""
    others_by_stage: dict[str, list[Result]] = {}
    for result in () if is_chosen else overview.results.values():
        if result not in leading:
            others_by_stage.setdefault(result.metric.stage, []).append(result)

    header = "Metric" if is_chosen or not leading else "Primary metric"
    summary = table([header], _AGGREGATE_HEADERS, [])

    def add_rows(results: Sequence[Result], style: str = "") -> None:
        for result in results:
            cells = [result.metric.name, *_aggregate_cells(result.aggregate, result.metric)]
            summary.add_row(*map(plain, cells), style=style)

    add_rows(leading, "bold" if others_by_stage else "")
    for stage, results in others_by_stage.items():
        if summary.row_count:
            summary.add_row()
        summary.add_row(plain(STAGE_TITLES[stage], "dim underline"))
        add_rows(results)

    run = overview.run
    title = f"Run {run.name}: {repeats.run_size(run)} of {run.basis}"
    if any(result.aggregate.pending for result in overview.results.values()):
        title += ", not fully scored"
    parts: list[RenderableType] = [
        plain(title, "bold"),
        *map(plain, describe_details(run)),
        summary,
    ]
    if overview.primary.missing and not is_chosen:
        parts.append(plain(primary_note(run, overview.primary)))
    shown = {result.metric.name for result in leading} if is_chosen else overview.results
    names_by_reason: dict[str, list[str]] = {}
    for name, skips in overview.skips.items():
        if name in shown:
            names_by_reason.setdefault(explain_skips(skips), []).append(name)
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


def _subgroups(overview: RunOverview, results: Sequence[Result]) -> list[RenderableType]:
    """Draw a row for each subgroup and a column for each metric, in tables that fit a terminal."""
    whole_run = Slice(
        overview.run.cases,
        {r.metric.name: r.aggregate for r in results},
        overview.run.distinct_cases,
    )
    subgroups = [("All cases", whole_run)]
    left_out = []
    for tag, slices in overview.slices.items():
        shown = list(slices)[:_MAX_SUBGROUPS]
        if len(slices) > _MAX_SUBGROUPS:
            left_out.append(
                f"These are the {_MAX_SUBGROUPS} largest of the {len(slices):,} subgroups of "
                f"{tag}; --json has them all."
            )
        subgroups += [(f"{tag} = {value}", slices[value]) for value in shown]

    title = f"By {' and by '.join(overview.slices)}, with 95% intervals"
    parts: list[RenderableType] = [plain(title, "bold")]
    for start in range(0, len(results), MAX_PRIMARY_METRICS):
        columns = results[start : start + MAX_PRIMARY_METRICS]
        rows = [
            [name, subgroup_size(part), *(_subgroup_cell(part, result) for result in columns)]
            for name, part in subgroups
        ]
        # As text columns, these wrap in a narrow terminal instead of losing digits.
        parts.append(table(["Subgroup", "Cases", *(r.metric.name for r in columns)], [], rows))
    return [*parts, *map(plain, left_out), plain(SUBGROUP_MARKS, "dim")]


def subgroup_size(part: Slice | RunInfo) -> str:
    """Count a subgroup's cases, with their attempts if any was repeated."""
    if part.distinct_cases == part.cases:
        return f"{part.cases:,}"
    return f"{part.distinct_cases:,} ({part.cases:,} attempts)"


def _subgroup_cell(part: Slice, whole_run: Result) -> str:
    metric = whole_run.metric
    aggregate = part.metrics[metric.name]
    if aggregate.value is None:
        return "not scored"
    details = [format_interval(aggregate, metric)] if aggregate.low is not None else []
    if aggregate.scored != part.cases:
        details.append(f"n={aggregate.scored:,}")
    value = format_value(aggregate.value, metric)
    text = f"{value} ({', '.join(details)})" if details else value
    mark = against_whole_run(aggregate, whole_run)
    return f"{text} {mark}" if mark else text


def _robustness(drops: Sequence[RobustnessDrop], results: Sequence[Result]) -> list[RenderableType]:
    leading = {result.metric.name: result.metric for result in results}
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
