"""The larger parts of the Runs page."""

import math
import re
from collections.abc import Mapping, Sequence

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
from ragjury._records.metric import Metric
from ragjury._records.run import Result, RunInfo, RunMetric
from ragjury._render.html import axis
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import heading, show

_MAX_COLUMNS = 6
_MAX_HEAT_MAP_COLUMNS = 7
_MAX_SLICES = 30
_MAX_CHARTS = 8
_CHARTS_PER_ROW = 4


def leaderboard_table(leaderboard: Leaderboard, selected: RunInfo, ranked_by: str) -> None:
    """Show the runs in the order of one metric, and a link to compare the selected run."""
    ranked = [run for run, _ in leaderboard.ranked(ranked_by)]
    unranked = [run for run in leaderboard.runs if run not in ranked]
    others = [metric for metric in leaderboard.headlines(_MAX_COLUMNS) if metric.name != ranked_by]
    metrics = [leaderboard.metrics[ranked_by], *others][:_MAX_COLUMNS]
    show(
        "compare/leaderboard",
        results=leaderboard.results,
        runs=ranked + unranked,
        selected=selected,
        metrics=metrics,
        axes={metric.name: _shared_axis(leaderboard, metric) for metric in metrics},
    )
    rival = next((run for run in ranked if run.id != selected.id), None)
    if rival:
        text = f"Compare {selected.name} with {rival.name}, case by case"
        url = routes.link("compare", base=rival.name, run=selected.name, metric=ranked_by)
        show("widgets/onward", links={text: url})


def _shared_axis(leaderboard: Leaderboard, metric: Metric) -> tuple[float, float]:
    """A range that holds every run's interval of a metric."""
    numbers: list[float | None] = []
    for _, result in leaderboard.measured(metric.name):
        numbers += [result.aggregate.low, result.aggregate.value, result.aggregate.high]
    return axis(metric, *numbers)


def provenance(workspace: Workspace, run: RunInfo, results: Mapping[str, Result]) -> None:
    """Show how a live run was made, and what it loses under perturbed input."""
    leading = leading_results(results.values(), _MAX_COLUMNS)
    drops = robustness_drops(workspace, run)
    show(
        "results/provenance",
        run=run,
        drops={(drop.variation, drop.metric): drop for drop in drops},
        variations=list(dict.fromkeys(drop.variation for drop in drops)),
        metrics={result.metric.name: result.metric for result in leading},
    )


def distributions(workspace: Workspace, run: RunInfo, results: Mapping[str, Result]) -> None:
    """Chart the hit rate by rank, if it was measured, and the spread of each leading metric."""
    hit_rates = _hit_rates(results)
    curves = 1 if hit_rates else 0
    leading = leading_results(results.values(), _MAX_CHARTS - curves)
    rows = math.ceil((curves + len(leading)) / _CHARTS_PER_ROW)
    cells = [cell for _ in range(rows) for cell in st.columns(_CHARTS_PER_ROW)]
    if hit_rates:
        with cells.pop(0):
            charts.hit_curve(hit_rates, run)
    for cell, result in zip(cells, leading, strict=False):
        with cell:
            charts.distribution(result.metric, metric_values(workspace, run, result.source), run)


def _hit_rates(results: Mapping[str, Result]) -> dict[int, Result]:
    """The results of hit@k, in the order of k."""
    by_k = {}
    for name, result in results.items():
        match = re.fullmatch(r"hit@(\d+)", name)
        if match and result.aggregate.value is not None:
            by_k[int(match[1])] = result
    return dict(sorted(by_k.items()))


def heat_map(workspace: Workspace, run: RunInfo, results: Mapping[str, Result]) -> None:
    """Show the leading metrics in each slice of a tag."""
    value_counts = tag_value_counts(workspace, run)
    tags = [tag for tag, count in value_counts.items() if count <= _MAX_SLICES]
    heading_column, tag_column = st.columns([4.4, 1], vertical_alignment="bottom")
    title = "Where it is strong and weak"
    if not tags:
        with heading_column:
            heading(title, "Any extra column becomes a tag to slice by.", level=2)
        return
    with heading_column:
        heading(title, "The leading metrics by slice.", level=2)
    with tag_column:
        tag = routes.choice("Slice by", "tag", tags)
    leading = leading_results(results.values(), _MAX_HEAT_MAP_COLUMNS)
    metrics = [result.source for result in leading]
    slices = _cached_slices(results_revision(workspace, run), tag, metrics, workspace, run)
    show("results/heat_map", run=run, tag=tag, results=leading, slices=slices)


# Streamlit leaves arguments whose names start with an underscore out of the cache key.
@st.cache_data(max_entries=100, show_spinner=False)
def _cached_slices(
    revision: str, tag: str, metrics: Sequence[RunMetric], _workspace: Workspace, _run: RunInfo
) -> dict[str, Slice]:
    return load_slices(_workspace, _run, tag, metrics)


def links_to_metrics(run: RunInfo, results: Mapping[str, Result]) -> None:
    """Link to the views of the Metrics page that this run has."""
    views = {f"All {pluralize(len(results), 'metric')}": "", "Speed and cost": "operations"}
    if any(result.metric.counts_classes for result in results.values()):
        views["Confusion matrix"] = "labels"
    links = {text: routes.link("metrics", run=run.name, view=view) for text, view in views.items()}
    show("widgets/onward", links=links)
