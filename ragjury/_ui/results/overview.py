"""The larger parts of the Overview page."""

from collections.abc import Mapping
from pathlib import Path

import streamlit as st

from ragjury._api import report
from ragjury._core.workspace import Workspace
from ragjury._features.compare import Leaderboard
from ragjury._features.gate import GateCriteria
from ragjury._features.results import headline_metrics
from ragjury._records.run import Result, RunInfo
from ragjury._render.compare import leaderboard_warnings
from ragjury._ui.widgets import charts, forms
from ragjury._ui.widgets.markup import heading, notice, show

_MAX_TREND_CHARTS = 4


def human_ratings(run: RunInfo, results: Mapping[str, Result]) -> None:
    """Show how people rated the run's answers, if they did."""
    ratings = [
        result
        for result in results.values()
        if result.metric.stage == "people" and result.metric.headline
    ]
    if ratings:
        heading("What people say", "These figures cover the answers that they rated.", level=2)
        show("widgets/figures", run=run, results=ratings)


def report_button(workspace: Workspace, run: RunInfo, baseline: RunInfo | None = None) -> None:
    """Show a button that downloads the run's HTML report."""

    def write(path: Path) -> None:
        report.write_report(workspace, run, path.parent, baseline=baseline)

    forms.download("Report", report.HTML_FILE, write)


def trend(leaderboard: Leaderboard, criteria: GateCriteria) -> None:
    """Chart the headline metrics across the runs on the same dataset, with their thresholds."""
    metrics = [
        metric
        for name, metric in leaderboard.metrics.items()
        if len(leaderboard.measured(name)) > 1
    ]
    if not metrics:
        lead = "Evaluate another run on the same questions to see a trend."
        heading("Across runs", lead, level=2)
        return
    heading(
        "Across runs",
        "Oldest to newest, on the same dataset. Bars are 95% intervals; a dotted line is a "
        "threshold.",
        level=2,
    )
    for warning in leaderboard_warnings(leaderboard):
        notice(warning, "warn")
    limits = {
        threshold.metric: threshold.limit
        for criterion in criteria.criteria
        if not criterion.slice
        for threshold in criterion.any_of
    }
    charted = headline_metrics(metrics, _MAX_TREND_CHARTS)
    for column, metric in zip(st.columns(len(charted)), charted, strict=True):
        with column:
            charts.trend(metric, leaderboard.measured(metric.name), limits.get(metric.name))
