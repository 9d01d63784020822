"""Which run is ahead, and what does one run look like inside?"""

import re
from collections.abc import Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.compare import Leaderboard, robustness_drops
from ragjury._features.results import (
    Slice,
    leading_results,
    load_slices,
    metric_values,
    results_revision,
    tag_value_counts,
)
from ragjury._formatting import pluralize
from ragjury._records.metric import format_value
from ragjury._records.run import Result, RunInfo, RunMetric
from ragjury._render.html import axis
from ragjury._ui.frame import shell
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import heading, notice, show

_MOST_COLUMNS = 6
_MOST_SLICES = 30


def leaderboard(workspace: Workspace, board: Leaderboard, chosen: RunInfo) -> None:
    words, picker, ranker = st.columns([3.4, 1, 1])
    with picker:
        shell.pick_run(workspace, chosen)
    if not board.metrics:
        with words:
            heading("These runs have no scores yet", "The Scoring page adds them.")
        return
    with ranker:
        default = board.usual_metric(chosen)
        by = routes.choice("Rank by", "metric", list(board.metrics), default)
    with words:
        _who_leads(board, by)
    for caution in board.cautions():
        notice(caution, "warn")

    ranked = [run for run, _ in board.ranked(by)]
    others = [metric for metric in board.headlines(_MOST_COLUMNS) if metric.name != by]
    metrics = [board.metrics[by], *others][:_MOST_COLUMNS]
    axes = {
        metric.name: axis(
            metric, *(end for _, r in board.measured(metric.name) for end in _ends(r))
        )
        for metric in metrics
    }
    runs = ranked + [run for run in board.runs if run not in ranked]
    show("compare/leaderboard", board=board, runs=runs, chosen=chosen, metrics=metrics, axes=axes)
    if rival := next((run for run in ranked if run.id != chosen.id), None):
        pairwise = routes.link("compare", base=rival.name, run=chosen.name, metric=by)
        show(
            "widgets/onward",
            targets={f"Compare {chosen.name} with {rival.name}, case by case": pairwise},
        )


def _ends(result: Result) -> tuple[float | None, ...]:
    return result.aggregate.low, result.aggregate.value, result.aggregate.high


def _who_leads(board: Leaderboard, by: str) -> None:
    (first, best), *rest = board.ranked(by)
    value = format_value(best.aggregate.value, best.metric)
    among = f"{pluralize(len(board.runs), 'run')} on {first.dataset}."
    if not rest:
        heading(f"{first.name} scores {value} on {by}", f"{among} No other has this metric.")
    elif board.lead_is_clear(by):
        heading(f"{first.name} leads on {by}", f"{among} Its interval is clear of the next run's.")
    else:
        second = rest[0][0].name
        is_tie = rest[0][1].aggregate.value == best.aggregate.value
        heading(
            f"{first.name} ties with {second} on {by}"
            if is_tie
            else f"{first.name} is ahead on {by}",
            among
            if is_tie
            else f"{among} Its interval overlaps that of {second}, so this may be chance.",
        )


def distributions(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> None:
    source = f"From {run.source}, on {run.basis}."
    heading(f"Inside {run.name}", f"How the cases spread on each leading metric. {source}", 2)
    for note in run.notes:
        notice(note, "warn")
    if run.provenance:
        metrics = {
            result.metric.name: result.metric for result in leading_results(found.values(), 6)
        }
        drops = {(d.variation, d.metric): d for d in robustness_drops(workspace, run)}
        variations = list(dict.fromkeys(variation for variation, _ in drops))
        show("results/provenance", run=run, drops=drops, variations=variations, metrics=metrics)
    hits = {
        int(match[1]): result
        for name, result in found.items()
        if (match := re.fullmatch(r"hit@(\d+)", name)) and result.aggregate.value is not None
    }
    shown = leading_results(found.values(), 7 if hits else 8)
    cells = [c for _ in range(0, len(shown) + bool(hits), 4) for c in st.columns(4)]
    if hits:
        with cells.pop(0):
            charts.hit_curve(dict(sorted(hits.items())), run)
    for cell, result in zip(cells, shown, strict=False):
        with cell:
            charts.distribution(result.metric, metric_values(workspace, run, result.source), run)


def heat_map(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> None:
    tags = [
        tag for tag, values in tag_value_counts(workspace, run).items() if values <= _MOST_SLICES
    ]
    words, picker = st.columns([4.4, 1], vertical_alignment="bottom")
    with words:
        lead = (
            "The leading metrics by slice."
            if tags
            else "Any extra column becomes a tag to slice by."
        )
        heading("Where it is strong and weak", lead, 2)
    if not tags:
        return
    with picker:
        tag = routes.choice("Slice by", "tag", tags)
    shown = leading_results(found.values(), _MOST_COLUMNS + 1)
    sources = [result.source for result in shown]
    slices = _slices(results_revision(workspace, run), tag, sources, workspace, run)
    show("results/heat_map", run=run, tag=tag, results=shown, slices=slices)


@st.cache_data(max_entries=100, show_spinner=False)
def _slices(
    revision: str, tag: str, metrics: Sequence[RunMetric], _workspace: Workspace, _run: RunInfo
) -> dict[str, Slice]:
    return load_slices(_workspace, _run, tag, metrics)


def onward(run: RunInfo, found: dict[str, Result]) -> None:
    views = {f"All {pluralize(len(found), 'metric')}": "", "Speed and cost": "operations"}
    if any(result.metric.counts_classes for result in found.values()):
        views["Confusion matrix"] = "labels"
    targets = {text: routes.link("metrics", run=run.name, view=v) for text, v in views.items()}
    show("widgets/onward", targets=targets)
