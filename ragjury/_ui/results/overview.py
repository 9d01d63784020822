"""The larger parts of the Overview page."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import streamlit as st

from ragjury._api import report
from ragjury._core.workspace import Workspace
from ragjury._features.compare import Leaderboard, NothingToPair
from ragjury._features.experiments import pinned_baseline
from ragjury._features.gate import GateOutcome, check_gate
from ragjury._records.metric import MAX_PRIMARY_METRICS
from ragjury._records.run import Result, RunInfo
from ragjury._render.compare import leaderboard_warnings, why_no_trend
from ragjury._ui.results import compare
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.downloads import download
from ragjury._ui.widgets.markup import heading, notice, show

# In UTF-8 this many characters fit the 255 bytes that file systems allow a name.
_MAX_FILE_STEM = 60


def pick_baseline(workspace: Workspace, run: RunInfo) -> RunInfo | None:
    """Draw the drop-down of the gate's baseline, and return the chosen run if there is one."""
    names = [other.name for other in compare.possible_bases(workspace, run)]
    pinned = pinned_baseline(workspace, run)
    none = routes.NO_BASELINE if pinned else ""
    titles = {none: "None"} | ({pinned.name: f"{pinned.name} (pinned)"} if pinned else {})
    name = routes.choice(
        "Gate's baseline",
        "base",
        [none, *names],
        pinned.name if pinned else none,
        describe=lambda name: titles.get(name, name),
        # Otherwise the sidebar would carry this pin along, even after another run is pinned.
        settles_default=False,
    )
    return None if name == none else workspace.run(name)


def checked_gate(
    workspace: Workspace, run: RunInfo, baseline: RunInfo | None
) -> tuple[GateOutcome, RunInfo | None]:
    """Check the gate, and return the baseline that it used: none, if that shares no case."""
    try:
        return check_gate(workspace, run, baseline=baseline), baseline
    except NothingToPair:
        assert baseline
        notice(
            f"The baseline {baseline.name} has no case in common with this run, so only the "
            "thresholds were checked. Choose another baseline, or pin one on the Runs page.",
            "warn",
        )
        return check_gate(workspace, run, baseline=None), None


def verdict(workspace: Workspace, outcome: GateOutcome) -> None:
    """Show the verdict against the gate's baseline; or with none, against the run before."""
    comparison = outcome.full_comparison
    if comparison:
        routes.settle("earlier", "")
    elif earlier := _earlier_run(workspace, outcome.run):
        with suppress(NothingToPair):
            comparison = compare.cached_verdict(workspace, earlier, outcome.run)
    if comparison:
        show("compare/verdict", comparison=comparison, outcome=outcome)


def _earlier_run(workspace: Workspace, run: RunInfo) -> RunInfo | None:
    """The older run on the same dataset that the URL names, or else the latest, if there is one."""
    names = [
        other.name
        for other in reversed(workspace.runs())
        if other.dataset == run.dataset and other.id < run.id
    ]
    name = routes.one_of(
        "Earlier run", "earlier", names or [""], describe=lambda name: name or "none"
    )
    return workspace.run(name) if name else None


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
        html_file, _ = report.write_report(workspace, run, path.parent, baseline=baseline)
        html_file.rename(path)

    download("Report", _report_file_name(run, baseline), write)


def _report_file_name(run: RunInfo, baseline: RunInfo | None) -> str:
    """Name a report after its run, with only the characters that every file system takes."""
    title = f"{run.name} vs {baseline.name}" if baseline else run.name
    stem = re.sub(r"[^\w.@+]+", "-", title).strip("-.")
    return f"{stem[:_MAX_FILE_STEM] or 'run'}-report.html"


def trend(leaderboard: Leaderboard, outcome: GateOutcome) -> None:
    """Chart the primary metrics across the runs on the same dataset, with their thresholds."""
    metrics = [
        result.metric
        for result in leaderboard.primary.results
        if len(leaderboard.measured(result.metric.name)) > 1
    ]
    if not metrics:
        heading("Across runs", why_no_trend(leaderboard), level=2)
        return
    heading(
        "Across runs",
        "Oldest to newest, on the same dataset. Bars are 95% intervals; a dotted line is a "
        "threshold.",
        level=2,
    )
    for warning in leaderboard_warnings(leaderboard):
        notice(warning, "warn")
    # Five charts are too narrow side by side, so they take two rows of three.
    is_one_row = len(metrics) < MAX_PRIMARY_METRICS
    cells = st.columns(len(metrics)) if is_one_row else [*st.columns(3), *st.columns(3)]
    for column, metric in zip(cells, metrics, strict=False):
        check = outcome.threshold_on(metric.name)
        limit = check.threshold.limit if check else None
        with column:
            charts.trend(metric, leaderboard.measured(metric.name), limit)
