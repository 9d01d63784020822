"""Runs as experiments, in words: their list, a parameter's effect, and the Pareto front."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.compare import Leaderboard
from ragjury._features.experiments import (
    CaseHistory,
    CaseRow,
    Column,
    ColumnKind,
    Effect,
    Experiment,
    ExperimentTable,
    Pareto,
    Point,
    SideBySide,
    distinct_labels,
    leading_prices,
    parameter_text,
    small_runs,
    varying_parameters,
)
from ragjury._features.runs import Removal
from ragjury._formatting import format_list, pluralize
from ragjury._records.metric import format_interval, format_value
from ragjury._records.run import Result, RunInfo
from ragjury._render.compare import difference_document, difference_interval, leaderboard_warnings
from ragjury._render.console import Document, line, plain, table
from ragjury._render.golden.datasets import marked
from ragjury._render.scoring import UNFINISHED_CAUSES, unfinished_json

_MAX_VALUE_WIDTH = 40
_MAX_LISTED_PARAMETERS = 6
_MAX_LISTED_METRICS = 3
_MAX_PRINTED_CASES = 20
_MAX_TEXT_WIDTH = 120


def clipped(text: str, width: int = _MAX_VALUE_WIDTH) -> str:
    """A text on one line, cut to a width."""
    flat = " ".join(text.split())
    return flat if len(flat) <= width else f"{flat[: width - 1]}…"


def told_apart(text: str, others: Iterable[str]) -> str:
    """A text that is `clipped` so that it still differs from the others."""
    if len(text) <= _MAX_VALUE_WIDTH:
        return clipped(text)
    return distinct_labels([*others, text], _MAX_VALUE_WIDTH)[text]


def value_label(run: RunInfo, name: str, among: Iterable[RunInfo] = ()) -> str:
    """A run's value of a parameter, short, but unlike the other values `among` some runs."""
    return told_apart(parameter_text(run, name), (parameter_text(other, name) for other in among))


def setting(run: RunInfo, name: str, among: Sequence[RunInfo] = ()) -> str:
    """One of a run's parameters, as in "top_k = 5"."""
    return f"{name} = {value_label(run, name, among) or 'not set'}"


def settings(run: RunInfo, names: Sequence[str], among: Sequence[RunInfo] = ()) -> str:
    """Those of several parameters that a run has."""
    given = [name for name in names if name in run.parameters] or names
    return ", ".join(setting(run, name, among) for name in given[:_MAX_LISTED_PARAMETERS])


def long_parameters(run: RunInfo) -> dict[str, str]:
    """The parameters that `setting` cuts short, such as a prompt, each with its whole text."""
    texts = {name: parameter_text(run, name) for name in run.parameters}
    return {name: text for name, text in texts.items() if clipped(text) != text}


def estimate_text(result: Result | None) -> str:
    """A value with its interval."""
    if result is None or result.aggregate.value is None:
        return "–"
    value = format_value(result.aggregate.value, result.metric)
    if result.aggregate.low is None:
        return value
    return f"{value} ({format_interval(result.aggregate, result.metric)})"


# Changing a run


def describe_details(run: RunInfo) -> list[str]:
    """The lines that give a run's parameters, its commit and its note."""
    lines = []
    if run.parameters:
        lines.append(f"Parameters: {', '.join(setting(run, name) for name in run.parameters)}")
    if commit := commit_text(run):
        lines.append(f"Commit: {commit}")
    if run.note:
        lines.append(f"Note on the run: {run.note}")
    if run.is_baseline:
        lines.append(f"It is the baseline of {run.dataset}.")
    if run.is_archived:
        lines.append("It is archived.")
    return lines


def commit_text(run: RunInfo) -> str:
    """The git commit that a run was made at, if one is recorded."""
    commit = run.provenance.get("commit") or ""
    changes = ", with uncommitted changes" if run.provenance.get("uncommitted_changes") else ""
    return commit and f"{commit[:8]}{changes}"


def details_to_dict(run: RunInfo) -> dict[str, Any]:
    """The keys of a run's JSON that a user can change."""
    return {
        "parameters": run.provenance.get("parameters") or {},
        "note": run.note,
        "archived": run.is_archived,
        "is_baseline": run.is_baseline,
    }


def describe_archiving(runs: Sequence[RunInfo], *, undo: bool) -> str:
    """Confirm that runs were archived, or brought back."""
    names = format_list(run.name for run in runs)
    if undo:
        return f"Brought back {names}."
    baselines = [f" {run.name} is still the baseline." for run in runs if run.is_baseline]
    return f"Archived {names}.{''.join(baselines)}"


def removal_notes(removal: Removal, successor: RunInfo | None = None) -> list[str]:
    """Say what went with a run that was deleted, or that a `successor` replaced."""
    notes = [f"Replaced the earlier run {removal.run.name}."] if successor else []
    notes += [
        f"Took its {pluralize(count, 'unlabelled item')} out of the queue {queue!r}."
        for queue, count in removal.unlabelled_items.items()
    ]
    if removal.kept_variants:
        notes.append(f"Its perturbed variants stay: {format_list(removal.kept_variants)}.")
    if removal.kept_samples:
        notes.append(
            f"Datasets keep the {pluralize(removal.kept_samples, 'case')} sampled from it."
        )
    if removal.run.is_baseline and not (successor and successor.is_baseline):
        notes.append(f"It was the baseline of {removal.run.dataset}, which now has none.")
    return notes


def describe_baseline(dataset: str, baseline: RunInfo | None) -> str:
    """Confirm a dataset's baseline."""
    if baseline is None:
        return f"{dataset} has no baseline."
    return f"The baseline of {dataset} is {baseline.name}."


# The list of runs


def experiments_document(experiments: Sequence[Experiment], hidden: int) -> Document:
    """The result of `ragjury runs`. `hidden` is the number of archived runs that it leaves out."""
    by_dataset: dict[str, list[Experiment]] = {}
    for experiment in experiments:
        by_dataset.setdefault(experiment.run.dataset, []).append(experiment)
    rows: dict[int, dict[str, Any]] = {}
    for group in by_dataset.values():
        # A run is also given the metrics that its neighbours lead with, so that they line up.
        names = _leading_metrics(group)
        rows |= {e.run.id: _experiment_to_dict(e, names) for e in group}
    parts = [_experiments_table(group) for group in by_dataset.values()]
    if hidden:
        parts.append(line(f"Left out {pluralize(hidden, 'archived run')}, which --archived lists."))
    elif not experiments:
        parts.append("No runs yet. Make one with: ragjury evaluate FILE")
    return Document({"runs": [rows[experiment.run.id] for experiment in experiments]}, parts)


def _leading_metrics(experiments: Sequence[Experiment]) -> list[str]:
    """The primary metrics of any of the runs, the newest run's first, and then time and cost."""
    primary = [name for experiment in reversed(experiments) for name in experiment.primary]
    results = (result for experiment in experiments for result in experiment.results.values())
    prices = leading_prices(result.metric for result in results if result.aggregate.scored)
    return list(dict.fromkeys([*primary, *(metric.name for metric in prices)]))


def _experiment_to_dict(experiment: Experiment, metrics: Sequence[str]) -> dict[str, Any]:
    run, comparison = experiment.run, experiment.against_baseline
    return {
        "run": run.name,
        "dataset": f"{run.dataset}@{run.dataset_version}",
        "dataset_withdrawn": run.is_version_withdrawn,
        "created": run.created_at.isoformat(timespec="seconds"),
        "cases": run.cases,
        "distinct_cases": run.distinct_cases,
        "unfinished": unfinished_json(experiment.unfinished),
        **details_to_dict(run),
        "commit": run.provenance.get("commit"),
        "uncommitted_changes": run.provenance.get("uncommitted_changes"),
        "primary": experiment.primary,
        "metrics": {
            name: asdict(experiment.results[name].aggregate)
            for name in metrics
            if name in experiment.results
        },
        "verdict": comparison.verdict if comparison else None,
    }


def _experiments_table(experiments: Sequence[Experiment]) -> RenderableType:
    """The runs on one dataset. A column that would say nothing is left out."""
    runs = [experiment.run for experiment in experiments]
    columns: list[tuple[str, list[str]]] = [
        ("Run", [f"{run.name} (archived)" if run.is_archived else run.name for run in runs]),
        (
            "Dataset",
            [marked(f"{r.dataset}@{r.dataset_version}", r.is_version_withdrawn) for r in runs],
        ),
        ("Created (UTC)", [f"{run.created_at:%Y-%m-%d %H:%M}" for run in runs]),
        (
            "Cases",
            [
                f"{run.cases:,}"
                + (f" ({run.distinct_cases:,} distinct)" if run.later_repeats else "")
                for run in runs
            ],
        ),
    ]
    for name in varying_parameters(runs)[:_MAX_LISTED_PARAMETERS]:
        columns.append((name, [value_label(run, name, runs) for run in runs]))
    listed = _leading_metrics(experiments)[:_MAX_LISTED_METRICS]
    for name in listed:
        columns.append((name, [estimate_text(e.results.get(name)) for e in experiments]))
    declared = {r.metric.name: r.metric for e in experiments for r in e.results.values()}
    for price in leading_prices(declared.values()):
        if price.name in listed:
            continue
        results = (experiment.results.get(price.name) for experiment in experiments)
        values = [format_value(r.aggregate.value, price) if r else "" for r in results]
        columns.append((price.name, values))
    columns += [
        ("Against the baseline", list(map(_verdict_cell, experiments))),
        (
            "Scoring",
            [UNFINISHED_CAUSES[e.unfinished.cause] if e.unfinished else "" for e in experiments],
        ),
        ("Note", [clipped(run.note) for run in runs]),
    ]
    headers, cells = zip(*((header, cells) for header, cells in columns if any(cells)), strict=True)
    return table(headers, [], zip(*cells, strict=True))


def _verdict_cell(experiment: Experiment) -> str:
    verdict = "is the baseline" if experiment.run.is_baseline else ""
    if experiment.against_baseline:
        verdict = experiment.against_baseline.verdict
    return ", ".join(filter(None, [verdict, failed_share(experiment.results)]))


def failed_share(results: Mapping[str, Result]) -> str:
    """Say on how many cases the target itself failed, which a verdict on its answers hides."""
    rate = results["error_rate"].aggregate.value if "error_rate" in results else None
    return f"{max(rate, 0.01):.0%} of cases failed" if rate else ""


def small_runs_warnings(leaderboard: Leaderboard) -> list[str]:
    """Name the runs that a plot leaves out for their size."""
    names = format_list(run.name for run in small_runs(leaderboard))
    return [f"Left out {names}, with under half the cases of most runs."] if names else []


def column_title(experiments: ExperimentTable, column: Column) -> str:
    """The header of a column of the experiment table."""
    if column.kind in (ColumnKind.METRIC, ColumnKind.PARAMETER):
        return column.key
    if column.kind is ColumnKind.VERDICT and experiments.baseline:
        return f"Against {experiments.baseline.name}"
    return column.name.capitalize()


def table_rows(
    experiments: ExperimentTable, runs: Sequence[RunInfo], columns: Sequence[Column]
) -> Iterator[dict[str, Any]]:
    """The experiment table as rows to download. An interval's ends have columns of their own."""
    for run in runs:
        row: dict[str, Any] = {"run": run.name}
        for column in columns:
            row[column.key] = experiments.value(run, column)
            if column.kind is ColumnKind.METRIC:
                result = experiments.result(run, column)
                for part in ("low", "high", "scored"):
                    row[f"{column.key}_{part}"] = result and getattr(result.aggregate, part)
            elif column.kind is ColumnKind.VERDICT:
                row["against"] = experiments.baseline and experiments.baseline.name
        # The page shows these under the run's name.
        yield row | {
            key: experiments.value(run, experiments.columns[key]) for key in ("cases", "created")
        }


# A parameter's effect


def effect_heading(effect: Effect) -> tuple[str, str]:
    """Say whether a parameter helped: a title, and the sentences below it."""
    best_run, best = effect.best
    metric, parameter = effect.metric.name, effect.parameter

    def values(verdicts: Sequence[str]) -> str:
        chosen = [
            n.run for n in effect.neighbours if n.difference and n.difference.verdict in verdicts
        ]
        return ", ".join(dict.fromkeys(value_label(run, parameter, effect.runs) for run in chosen))

    best_setting = setting(best_run, parameter, effect.runs)
    worse, unclear = values(["worse"]), values(["inconclusive", "better"])
    lead = f"{best_run.name} scores best on {metric}: {estimate_text(best)}."
    if not (worse or unclear):
        return (
            f"{metric} is best at {best_setting}, but the cause is open",
            f"{lead} No run that is scored in the same way, on the same version of the dataset, "
            f"differs from it in {parameter} alone.",
        )
    others = f"With {settings(best_run, effect.others, effect.runs)}, it" if effect.others else "It"
    findings = [f"clearly better than at {worse}"] if worse else []
    findings += [f"not clearly different from {unclear}"] if unclear else []
    lead += f" {others} is {', and '.join(findings)}."
    if effect.untested_neighbours:
        lead += f" {pluralize(effect.untested_neighbours, 'run')} in between went untested."
    if len(effect.points) > 2:
        lead += (
            f" The best of {len(effect.points)} runs is partly luck, so confirm it on new cases."
        )
    if not worse:
        return f"{parameter} has no clear effect on {metric}", lead
    title = f"{best_setting} gives the best {metric}"
    return f"{title}, but not clearly over {unclear}" if unclear else title, lead


# Quality against cost


def pareto_heading(pareto: Pareto) -> tuple[str, str]:
    """Say which run gives the most for its cost: a title, and the sentences below it."""
    quality, cost = pareto.quality.name, pareto.cost.name
    best, choice, loss = pareto.best, pareto.choice, pareto.loss
    count = f"{len(pareto.front):,} of {pluralize(len(pareto.points), 'run')}"
    front = f"On the Pareto front: {count}. No other run beats one of them on both measures."
    if len(pareto.points) == 1:
        return f"Only {best.run.name} has both {quality} and {cost}", _figures(best)
    if loss is None:
        is_cheapest = best.price == pareto.front[0].price
        title = f"{best.run.name} has the best {quality}"
        if is_cheapest:
            title += f" and the lowest {cost}"
        elif pareto.next_is_untested:
            title += ", and there are too few shared cases to tell if a cheaper run keeps up"
        else:
            title += ", and no cheaper run keeps up"
        return title, f"{_figures(best)} {front}"
    saving = f"{1 - choice.price / best.price:.0%}"
    return (
        f"{choice.run.name} has {saving} less {cost} than {best.run.name}, "
        f"with no clear loss in {quality}",
        f"{_figures(choice)} {_figures(best)} The difference in {quality} could be chance, but "
        f"could also be anywhere from {difference_interval(loss)} (95% interval). {front}",
    )


def _figures(point: Point) -> str:
    quality, cost = point.quality, point.cost
    return (
        f"{point.run.name} scores {format_value(quality.aggregate.value, quality.metric)} "
        f"at {format_value(cost.aggregate.value, cost.metric)}."
    )


def pareto_warnings(pareto: Pareto) -> list[str]:
    """Word the reasons to doubt a Pareto front, and name the runs that are not on the chart."""
    warnings = leaderboard_warnings(pareto.leaderboard)
    warnings += small_runs_warnings(pareto.leaderboard)
    small = small_runs(pareto.leaderboard)
    if unfit := [run.name for run in pareto.left_out if run not in small]:
        warnings.append(
            f"Left out {format_list(unfit)}. A run needs finished "
            "scores on both metrics, and must not be perturbed or a copy of the references."
        )
    return warnings


def pareto_document(pareto: Pareto) -> Document:
    """The result of `ragjury pareto`."""
    title, lead = pareto_heading(pareto)
    on_front = {point.run.id for point in pareto.front}
    content = {
        "dataset": pareto.best.run.dataset,
        "quality": pareto.quality.name,
        "cost": pareto.cost.name,
        "summary": f"{title}. {lead}",
        "best": pareto.best.run.name,
        "choice": pareto.choice.run.name,
        "loss": difference_document(pareto.loss) if pareto.loss else None,
        "front": [point.run.name for point in pareto.front],
        "runs": [
            {
                "run": point.run.name,
                "on_front": point.run.id in on_front,
                "parameters": point.run.provenance.get("parameters") or {},
                "metrics": {
                    r.metric.name: asdict(r.aggregate) for r in (point.quality, point.cost)
                },
            }
            for point in pareto.points
        ],
        "warnings": pareto_warnings(pareto),
    }
    varying = varying_parameters([point.run for point in pareto.points])[:_MAX_LISTED_PARAMETERS]
    rows = (
        [
            point.run.name,
            *(value_label(point.run, name, pareto.leaderboard.runs) for name in varying),
            estimate_text(point.quality),
            estimate_text(point.cost),
        ]
        for point in pareto.front
    )
    front = table(["On the front", *varying], [pareto.quality.name, pareto.cost.name], rows)
    parts: list[RenderableType] = [plain(title, "bold"), plain(lead), front]
    return Document(content, parts, warnings=pareto_warnings(pareto))


# One case, and several runs side by side


def history_rows(history: CaseHistory, metrics: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A case's attempts as flat rows, oldest first. They have a `repeat` if any run has several."""
    has_repeats = any(of_run.attempts[1:] for of_run in history.runs)
    for of_run in history.runs:
        for place, attempt in enumerate(of_run.attempts):
            row: dict[str, Any] = {"run": of_run.run.name}
            if has_repeats:
                row["repeat"] = place if attempt.case.repeat is None else attempt.case.repeat
            values = {name: score.value for name, score in attempt.scores.items()}
            yield (
                row | {"answer": attempt.case.answer} | {name: values.get(name) for name in metrics}
            )


def side_by_side_heading(view: SideBySide) -> tuple[str, str]:
    """Say on how many cases some runs differ: a title, and the sentence below it."""
    listed, runs = len(view.outputs), f"The {len(view.runs)} runs"
    shared = pluralize(view.shared, "shared case")
    if view.differing == "score":
        title = f"{runs} differ in {view.metric.name} on {listed:,} of {shared}"
        lead = "The widest gap comes first."
    elif view.differing == "answer":
        title = f"{runs} give different answers on {listed:,} of {shared}"
        lead = f"Each answer has its {view.metric.name}."
    else:
        title = f"{runs} have {shared}"
        lead = f"Each answer has its {view.metric.name}."
    if view.shared < max(run.distinct_cases for run in view.runs):
        lead += " The cases that only some of the runs have are left out."
    return title, lead


def side_by_side_row(view: SideBySide, row: CaseRow) -> dict[str, Any]:
    """One case as a flat row, with two columns for each run."""
    first = row.cases[0]
    cells: dict[str, Any] = {
        "id": first.id,
        "question": first.question,
        "reference": " / ".join(first.reference or ()) or None,
    }
    for run, case, score in zip(view.runs, row.cases, row.scores, strict=True):
        cells[f"{run.name}: answer"] = case.answer
        cells[f"{run.name}: {view.metric.name}"] = score.value if score else None
    return cells


def side_by_side_document(view: SideBySide) -> Document:
    """The result of `ragjury side-by-side`."""
    title, lead = side_by_side_heading(view)
    cases = []
    printed = table(["Case", *(run.name for run in view.runs)], [], [])
    for row in view.rows():
        first = row.cases[0]
        values = [score.value if score else None for score in row.scores]
        answers = {
            run.name: {"answer": case.answer, "error": case.error, "score": value}
            for run, case, value in zip(view.runs, row.cases, values, strict=True)
        }
        cases.append({"id": first.id, "question": first.question, "runs": answers})
        if len(cases) <= _MAX_PRINTED_CASES:
            cells = [
                f"{format_value(value, view.metric)}\n{clipped(case.answer or '', _MAX_TEXT_WIDTH)}"
                for case, value in zip(row.cases, values, strict=True)
            ]
            question = clipped(first.question or "", _MAX_TEXT_WIDTH)
            printed.add_row(*map(plain, [f"{first.id}\n{question}", *cells]))
    content = {
        "runs": [run.name for run in view.runs],
        "metric": view.metric.name,
        "differing": view.differing,
        "shared": view.shared,
        "summary": f"{title}.",
        "cases": cases,
    }
    parts: list[RenderableType] = [plain(title, "bold"), plain(lead), *([printed] if cases else [])]
    if len(cases) > _MAX_PRINTED_CASES:
        parts.append(plain(f"These are the first {_MAX_PRINTED_CASES}. The JSON has them all."))
    return Document(content, parts)
