"""What was measured, what does it mean, and what was not?"""

from itertools import groupby

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import (
    FAILED_CLASS,
    confusion_matrix,
    cost_by_model,
    leading_results,
    metric_values,
    predicted_labels,
)
from ragjury._features.scoring import metric_availability, why_skipped
from ragjury._formatting import pluralize
from ragjury._records.metric import STAGE_TITLES, format_value
from ragjury._records.run import UNTAGGED, Result, RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import heading, show

_VIEWS = {"": "All metrics", "labels": "Predicted labels", "operations": "Speed and cost"}
_MOST_CLASSES = 12
_CLASSES_A_PAGE = 15


def page(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> None:
    view = asked if (asked := st.query_params.get("view", "")) in _VIEWS else ""
    words, picker = st.columns([4, 1])
    with picker:
        shell.pick_run(workspace, run)
    show("widgets/tabs", page="metrics", params={"run": run.name}, tabs=_VIEWS, current=view)
    title, lead = {"": _all, "labels": _labels, "operations": _operations}[view](
        workspace, run, found
    )
    with words:
        heading(title, lead)


# Each view draws itself, and returns the page's title and lead.


def _all(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> tuple[str, str]:
    entries = metric_availability(workspace, run)
    leading = leading_results(found.values())
    stages = {
        STAGE_TITLES[stage]: list(members)
        for stage, members in groupby(entries, key=lambda entry: entry.metric.stage)
    }
    show(
        "results/metric_availability", run=run, leading=leading, stages=stages, titles=STAGE_TITLES
    )
    more = sum(entry.could_be_scored for entry in entries)
    return (
        f"{run.name} is measured on {pluralize(len(found), 'metric')}",
        f"Start with the {len(leading)} at the top, and choose any to see its worst cases. "
        * (len(leading) > 1)
        + f"The data allows {more} more, which the Scoring page adds." * bool(more),
    )


def _labels(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> tuple[str, str]:
    if not (known := predicted_labels(workspace, run)):
        return (
            f"{run.name} has no label metrics",
            "Give each case a pair of columns such as expected_intent and predicted_intent. "
            "If it has them, the Scoring page adds the metrics.",
        )
    picker, numbers = st.columns([1, 4.4], vertical_alignment="center")
    with picker:
        label = routes.choice("Label", "label", list(known))
    with numbers:
        own = [r for name, r in found.items() if name.rpartition(".")[0] == label]
        show("widgets/figures", run=run, results=own)
    table = confusion_matrix(workspace, run, label)

    def cases_of(**verdicts: str) -> str:
        return routes.link("cases", run=run.name, metric=table.source.name, **verdicts)

    def cell(expected: str, predicted: str) -> str:
        if predicted == FAILED_CLASS:
            return cases_of(only="failed", failed=expected * (expected != UNTAGGED))
        if expected == predicted != UNTAGGED:
            return cases_of(found=expected)
        others = {"found": UNTAGGED, "failed": UNTAGGED} if expected == predicted else {}
        return cases_of(missed=expected, false_alarm=predicted, **others)

    rows, columns = table.axes(_MOST_CLASSES)
    classes, number, pages = routes.paged(table.classes, _CLASSES_A_PAGE)
    show(
        "results/confusion",
        table=table,
        rows=rows,
        columns=columns,
        cell=cell,
        cases_of=cases_of,
        classes=classes,
        page=number,
        pages=pages,
    )
    lead = "Choose a count to see its cases."
    if table.mistakes:
        expected, predicted, size = table.mistakes[0]
        what = f"{expected[:60]} taken for {predicted[:60]}, in {pluralize(size, 'case')}"
        return f"The commonest {label} mistake is {what}", lead
    if table.classes and (worst := table.classes[0]).missed + worst.false_alarms:
        return f"The weakest class of {label} is {worst.name}", lead
    return f"Every scored {label} is right", lead


def _operations(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> tuple[str, str]:
    own = {n: r for n, r in found.items() if r.metric.stage == "operations" and r.aggregate.scored}
    parts = {name: own[name] for name in own if not name.endswith("put_cost_mean")}
    show("widgets/figures", run=run, results=list(parts.values()))
    by_column: dict[str, list[Result]] = {}
    for result in own.values():
        if result.metric.unit == "ms" and result.metric.needs:
            by_column.setdefault(result.metric.needs[0], []).append(result)
    widths = [2 if column == "latency_ms" else 1 for column in by_column]
    for cell, (column, marks) in zip(st.columns(widths or 1), by_column.items(), strict=False):
        with cell:
            charts.times(column, metric_values(workspace, run, marks[0].source), marks, run)
    models = cost_by_model(workspace, run, found)
    why = why_skipped(workspace, found["cost_mean"]) if models else ""
    show("results/cost", run=run, models=models, cost=found.get("cost_mean"), why=why)

    said = {name: format_value(r.aggregate.value, r.metric) for name, r in own.items()}
    lead = f"A case costs {said['cost_mean']} on average." if "cost_mean" in said else ""
    if {"latency_p50_ms", "latency_p95_ms"} <= said.keys():
        half, most = said["latency_p50_ms"], said["latency_p95_ms"]
        return f"Half of the answers came within {half}, and 95% within {most}", lead
    return f"The speed and cost of {run.name}", f"{lead} Record latency_ms to see how times spread."
