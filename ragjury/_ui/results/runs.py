"""The parts of the Runs page that rank the runs, and that show one of them in depth."""

import math
import re
from collections.abc import Mapping, Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.compare import Comparison, Leaderboard, robustness_drops
from ragjury._features.results import (
    PrimaryMetrics,
    Slice,
    common_tags,
    load_subgroups,
    metric_values,
    results_revision,
    subgroup_tags,
)
from ragjury._formatting import pluralize
from ragjury._records.run import Result, RunInfo
from ragjury._ui.results import compare
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import heading, show

_MAX_SLICES = 30
_CHARTS_PER_ROW = 3


def top_two(workspace: Workspace, leaderboard: Leaderboard, ranked_by: str) -> Comparison | None:
    """The comparison of the run that ranks first with the second, if there can be one."""
    ranked = [run for run, _ in leaderboard.ranked(ranked_by)]
    return compare.cached_verdict(workspace, ranked[1], ranked[0]) if ranked[1:] else None


def default_ranking(workspace: Workspace, leaderboard: Leaderboard) -> str | None:
    """The metric to rank by. The default must not put first a run that is worse than the second."""
    metric = leaderboard.default_metric
    comparison = top_two(workspace, leaderboard, metric) if metric else None
    if comparison and comparison.verdict == "worse" and comparison.main_difference:
        return comparison.main_difference.metric.name
    return metric


def distributions(
    workspace: Workspace, run: RunInfo, results: Mapping[str, Result], primary: PrimaryMetrics
) -> None:
    """Chart the spread of each primary metric, and the hit rate by rank if it was measured."""
    measured = [result for result in primary.results if result.aggregate.scored]
    hit_rates = _hit_rates(results, primary.depth)
    rows = math.ceil((len(measured) + (1 if hit_rates else 0)) / _CHARTS_PER_ROW)
    if rows:
        heading("How the cases spread", level=2)
    cells = iter([cell for _ in range(rows) for cell in st.columns(_CHARTS_PER_ROW)])
    for result in measured:
        with next(cells):
            charts.distribution(result.metric, metric_values(workspace, run, result.source), run)
    if hit_rates:
        with next(cells):
            charts.hit_curve(hit_rates, run)


def _hit_rates(results: Mapping[str, Result], depth: int) -> dict[int, Result]:
    """The results of hit@k in the order of k, as deep as the system returns passages."""
    by_k = {}
    for name, result in results.items():
        match = re.fullmatch(r"hit@(\d+)", name)
        if match and int(match[1]) <= depth and result.aggregate.value is not None:
            by_k[int(match[1])] = result
    return dict(sorted(by_k.items()))


def subgroups(
    workspace: Workspace, run: RunInfo, results: Mapping[str, Result], primary: PrimaryMetrics
) -> None:
    """Show the primary metrics, or another, in the subgroups of all the run's tags or of one."""
    value_counts = common_tags(workspace, run)
    tags = [tag for tag, count in value_counts.items() if count <= _MAX_SLICES]
    heading_column, tag_column, metric_column = st.columns([3.4, 1, 1], vertical_alignment="bottom")
    title = f"Subgroups of {run.name}"
    if not tags or not results:
        with heading_column:
            heading(title, "Any extra column becomes a tag that makes subgroups.", level=2)
        return
    with heading_column:
        heading(title, "Each metric in each subgroup, against the whole run.", level=2)
    default_tags = subgroup_tags(workspace, run)
    with tag_column:
        options = ["", *tags] if default_tags else tags
        tag = routes.choice("Slice by", "tag", options, describe=lambda tag: tag or "Every tag")
    with metric_column:
        options = ["", *primary.lead(results)] if primary.results else list(results)
        name = routes.choice(
            "Show", "show", options, describe=lambda name: name or "Primary metrics"
        )
    shown = [results[name]] if name else primary.results
    slices_by_tag = _cached_subgroups(
        results_revision(workspace, run), [tag] if tag else default_tags, shown, workspace, run
    )
    show("results/subgroups", run=run, results=shown, slices_by_tag=slices_by_tag)


# Streamlit leaves arguments whose names start with an underscore out of the cache key.
@st.cache_data(max_entries=100, show_spinner=False)
def _cached_subgroups(
    revision: str, tags: list[str], results: Sequence[Result], _workspace: Workspace, _run: RunInfo
) -> dict[str, dict[str, Slice]]:
    return load_subgroups(_workspace, _run, tags, results)


def robustness(workspace: Workspace, run: RunInfo, primary: PrimaryMetrics) -> None:
    """Show what a live run loses under perturbed input, if that was tested."""
    drops = robustness_drops(workspace, run)
    if not drops:
        return
    varied_runs = {
        other.provenance["variation"]: other.name
        for other in workspace.runs(with_archived=True)
        if other.provenance.get("clean_run") == run.id
    }
    show(
        "results/robustness",
        run=run,
        drops={(drop.variation, drop.metric): drop for drop in drops},
        variations=list(dict.fromkeys(drop.variation for drop in drops)),
        varied_runs=varied_runs,
        metrics={result.metric.name: result.metric for result in primary.results},
    )


def links_onward(run: RunInfo, results: Mapping[str, Result], *, is_in_depth: bool) -> None:
    """Link to the run's own tab or to its gate, and to its views of the Metrics page."""
    if is_in_depth:
        links = {"Does it pass?": routes.link("", run=run.name)}
    else:
        links = {
            f"Rename, describe or archive {run.name}": routes.link("runs", view="run", run=run.name)
        }
    views = {f"All {pluralize(len(results), 'metric')}": "", "Speed and cost": "operations"}
    if any(result.metric.counts_classes for result in results.values()):
        views["Confusion matrix"] = "labels"
    links |= {text: routes.link("metrics", run=run.name, view=view) for text, view in views.items()}
    show("widgets/onward", links=links)
