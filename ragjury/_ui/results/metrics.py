"""The tabs of the Metrics page. Each draws itself, and returns the page's title and lead."""

from functools import partial
from itertools import groupby
from typing import NamedTuple

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import (
    FAILED_CLASS,
    Confusion,
    confusion_matrix,
    cost_by_model,
    metric_values,
    predicted_labels,
    primary_metrics,
)
from ragjury._features.scoring import commonest_skip, metric_availability
from ragjury._formatting import pluralize
from ragjury._records.metric import STAGE_TITLES, format_value
from ragjury._records.run import UNTAGGED, Result, RunInfo
from ragjury._render.scoring import explain_availability, explain_skips
from ragjury._ui.results import primary_form
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import show

_MAX_MATRIX_CLASSES = 12
_CLASSES_PER_PAGE = 15
# The table of costs shows these, so they get no card.
_COST_PARTS = ("input_cost_mean", "output_cost_mean")


class TabSummary(NamedTuple):
    """What a tab found, for the top of the page."""

    title: str
    lead: str


def all_metrics_tab(workspace: Workspace, run: RunInfo, results: dict[str, Result]) -> TabSummary:
    """Show every metric by stage, with its result or the reason that it has none."""
    entries = metric_availability(workspace, run)
    primary = primary_metrics(workspace, run, results)
    stages = {
        STAGE_TITLES[stage]: list(members)
        for stage, members in groupby(entries, key=lambda entry: entry.metric.stage)
    }
    show("results/primary", run=run, primary=primary, outcome=None)
    primary_form.form(workspace, run, results, primary)
    show(
        "results/metric_availability",
        run=run,
        stages=stages,
        stage_titles=STAGE_TITLES,
        explain=explain_availability,
    )
    lead = ["Choose any number to see its worst cases."]
    if primary.results:
        lead.insert(0, "The primary metrics, at the top, decide its comparisons.")
    if addable := [entry for entry in entries if entry.could_be_scored]:
        lead.append(f"The data allows {len(addable)} more, which the Scoring page adds.")
    title = f"{run.name} is measured on {pluralize(len(results), 'metric')}"
    return TabSummary(title, " ".join(lead))


def labels_tab(workspace: Workspace, run: RunInfo, results: dict[str, Result]) -> TabSummary:
    """Show one predicted label's metrics, its confusion matrix and its table of classes."""
    labels = predicted_labels(workspace, run)
    if not labels:
        return TabSummary(
            f"{run.name} has no label metrics",
            "Give each case a pair of columns such as expected_intent and predicted_intent. "
            "If the cases have them, the Scoring page adds the metrics.",
        )
    picker_column, figures_column = st.columns([1, 4.4], vertical_alignment="center")
    with picker_column:
        label = routes.choice("Label", "label", list(labels))
    with figures_column:
        of_label = [result for name, result in results.items() if name.rpartition(".")[0] == label]
        show("widgets/figures", run=run, results=of_label)

    confusion = confusion_matrix(workspace, run, label)
    cases_link = partial(routes.link, "cases", run=run.name, metric=confusion.source.name)
    rows, columns = confusion.axes(_MAX_MATRIX_CLASSES)
    classes, page, pages = routes.paged(confusion.classes, _CLASSES_PER_PAGE)
    show(
        "results/confusion",
        table=confusion,
        rows=rows,
        columns=columns,
        cell=lambda expected, predicted: cases_link(**_cell_filter(expected, predicted)),
        cases_of=cases_link,
        classes=classes,
        page=page,
        pages=pages,
    )
    scored = results[confusion.source.name].aggregate.scored
    return TabSummary(
        _main_mistake(confusion, scored, run.cases), "Choose a count to see its cases."
    )


def _cell_filter(expected: str, predicted: str) -> dict[str, str]:
    """The parameters of the Cases page that select one cell of a confusion matrix."""
    if predicted == FAILED_CLASS:
        return {"only": "failed", "failed": "" if expected == UNTAGGED else expected}
    if expected != predicted:
        return {"missed": expected, "false_alarm": predicted}
    if expected != UNTAGGED:
        return {"found": expected}
    # No class was expected and none was predicted, so the case has no verdict of any kind.
    return dict.fromkeys(("missed", "false_alarm", "found", "failed"), UNTAGGED)


def _main_mistake(confusion: Confusion, scored: int, cases: int) -> str:
    label = confusion.label
    if confusion.mistakes:
        expected, predicted, count = confusion.mistakes[0]
        mistake = f"{expected[:60]} taken for {predicted[:60]}, in {pluralize(count, 'case')}"
        return f"The commonest {label} mistake is {mistake}"
    if confusion.classes:
        weakest = confusion.classes[0]
        if weakest.missed or weakest.false_alarms:
            return f"The weakest class of {label} is {weakest.name}"
    if not scored:
        return f"No case has a score for {label}"
    return f"The predicted {label} is right in every scored case ({scored:,} of {cases:,})"


def speed_and_cost_tab(
    workspace: Workspace, run: RunInfo, results: dict[str, Result]
) -> TabSummary:
    """Show the operational metrics, the distribution of each time, and the cost by model."""
    measured = {
        name: result
        for name, result in results.items()
        if result.metric.stage == "operations" and result.aggregate.scored
    }
    cards = [result for name, result in measured.items() if name not in _COST_PARTS]
    show("widgets/figures", run=run, results=cards)
    _time_histograms(workspace, run, list(measured.values()))

    models = cost_by_model(workspace, run, results)
    cost = results.get("cost_mean")
    why_unknown = explain_skips(commonest_skip(workspace, cost)) if cost else ""
    show("results/cost", run=run, models=models, cost=cost, why_unknown=why_unknown)

    values = {
        name: format_value(result.aggregate.value, result.metric)
        for name, result in measured.items()
    }
    lead = f"A case costs {values['cost_mean']} on average." if "cost_mean" in values else ""
    if "latency_p50_ms" in values and "latency_p95_ms" in values:
        median, p95 = values["latency_p50_ms"], values["latency_p95_ms"]
        return TabSummary(f"Half of the answers came within {median}, and 95% within {p95}", lead)
    return TabSummary(
        f"The speed and cost of {run.name}", f"{lead} Record latency_ms to see how times spread."
    )


def _time_histograms(workspace: Workspace, run: RunInfo, results: list[Result]) -> None:
    """Draw a histogram per recorded time, with each metric of that time marked on it."""
    by_column: dict[str, list[Result]] = {}
    for result in results:
        if result.metric.unit == "ms" and result.metric.requires:
            by_column.setdefault(result.metric.requires[0], []).append(result)
    if not by_column:
        return
    widths = [2 if column == "latency_ms" else 1 for column in by_column]
    for cell, (column, marked) in zip(st.columns(widths), by_column.items(), strict=True):
        with cell:
            charts.times(column, metric_values(workspace, run, marked[0].source), marked, run)
