"""The Runs page's tab that puts several runs side by side, case by case."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.compare import Leaderboard
from ragjury._features.experiments import (
    MAX_SIDE_BY_SIDE,
    Differing,
    shared_metrics,
    side_by_side,
    small_runs,
    varying_parameters,
)
from ragjury._records.run import RunInfo
from ragjury._render.experiments import side_by_side_heading, side_by_side_row
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.downloads import TableRows
from ragjury._ui.widgets.markup import heading, show

_CASES_PER_PAGE = 10
_NARROWINGS: dict[str, tuple[Differing | None, str]] = {
    "score": ("score", "With different scores"),
    "answer": ("answer", "With different answers"),
    "all": (None, "All"),
}


def tab(
    workspace: Workspace, leaderboard: Leaderboard, run: RunInfo, words: DeltaGenerator
) -> None:
    """Draw the chosen runs' answers in columns. `words` is the place of the heading."""
    peers = [peer.name for peer in reversed(leaderboard.runs)]
    linked = [workspace.run(name) for name in dict.fromkeys(routes.values_of("runs"))]
    chosen = linked[:MAX_SIDE_BY_SIDE] or _default_runs(leaderboard, run)
    names = [each.name for each in chosen]
    runs_column, metric_column, cases_column = st.columns([3, 1, 1.2])
    with runs_column:
        options = list(dict.fromkeys([*names, *peers]))
        label = f"Runs (at most {MAX_SIDE_BY_SIDE})"
        routes.choices(label, "runs", options, names, resets=["page"], maximum=MAX_SIDE_BY_SIDE)
    try:
        with metric_column:
            metric = routes.choice("Metric", "metric", shared_metrics(workspace, chosen))
        with cases_column:
            narrowing = routes.choice(
                "Cases", "differing", list(_NARROWINGS), describe=lambda key: _NARROWINGS[key][1]
            )
        view = side_by_side(workspace, chosen, metric, _NARROWINGS[narrowing][0])
    except InputError as error:
        with words:
            heading("These runs cannot be put side by side", str(error))
        return
    with words:
        heading(*side_by_side_heading(view))
    positions, page, pages = routes.paged(range(len(view.outputs)), _CASES_PER_PAGE)
    if positions:
        show(
            "experiments/side_by_side",
            TableRows("side-by-side", lambda: (side_by_side_row(view, row) for row in view.rows())),
            view=view,
            rows=list(view.rows(positions[0], positions[-1] + 1)),
            varying=varying_parameters(view.runs),
            page=page,
            pages=pages,
        )


def _default_runs(leaderboard: Leaderboard, run: RunInfo) -> list[RunInfo]:
    """The selected run, with the baseline and the best others, up to three in all."""
    metric = leaderboard.default_metric
    ranked = [peer for peer, _ in leaderboard.ranked(metric)] if metric else []
    baselines = [peer for peer in leaderboard.runs if peer.is_baseline]
    small = small_runs(leaderboard)
    candidates = [peer for peer in [*baselines, run, *ranked] if peer not in small] or [run]
    return list({peer.id: peer for peer in candidates}.values())[:3]
