"""The experiment table on the Runs page, with its controls and what can be done to picked runs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.compare import Comparison, Leaderboard
from ragjury._features.experiments import (
    MAX_SIDE_BY_SIDE,
    Column,
    ColumnKind,
    ExperimentTable,
    baseline_of,
    parameter_text,
    verdict_against,
)
from ragjury._features.results import results_revisions
from ragjury._formatting import pluralize
from ragjury._records.metric import Metric
from ragjury._records.run import RunInfo
from ragjury._render import experiments as wording
from ragjury._render.html import axis
from ragjury._ui.experiments import actions
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.downloads import TableRows
from ragjury._ui.widgets.markup import notice, show

_RUNS_PER_PAGE = 20
_ARCHIVED_CHOICES = {"": "Leave out", "too": "Show too", "only": "Show only these"}


def section(
    workspace: Workspace, leaderboard: Leaderboard, run: RunInfo, ranked_by: str | None
) -> None:
    """Draw the controls, and the runs that they choose."""
    search_column, filter_column, against_column, archived_column, columns_column = st.columns(
        [2, 2, 1.5, 1.1, 0.8], vertical_alignment="bottom"
    )
    with against_column:
        baseline = _pick_baseline(workspace, leaderboard)
    table = ExperimentTable(leaderboard, baseline, _verdicts(workspace, leaderboard, baseline))
    with search_column:
        search = routes.typed("Search", "search", "A word, or a condition such as top_k>=5")
    with filter_column:
        filters = [name for name in routes.values_of("filter") if name in table.filters]
        routes.choices("Filter", "filter", list(table.filters), filters, resets=["page"])
    with archived_column:
        archived = routes.choice(
            "Archived runs",
            "archived",
            list(_ARCHIVED_CHOICES),
            describe=_ARCHIVED_CHOICES.__getitem__,
        )
    with columns_column, st.popover("Columns", width="stretch"):
        columns = _pick_columns(table, ranked_by)

    by_state = [peer for peer in leaderboard.runs if archived != "only" or peer.is_archived]
    with forms.attempt():
        sorted_by, descending = _order(table, ranked_by)
        # Filtering or sorting by the verdict takes a comparison of every run.
        with st.spinner("Comparing the runs…"):
            listed = table.filtered(table.searched(by_state, search), filters)
            listed = table.sorted(listed, sorted_by, descending=descending)
        picked = [peer for peer in leaderboard.runs if peer.name in routes.values_of("picked")]
        _picked_bar(workspace, picked)
        if not listed:
            notice("No run matches. Clear the search or a filter.")
            return
        on_page, page, pages = routes.paged(listed, _RUNS_PER_PAGE)
        # A download runs outside the page's script, where Streamlit's cache is not to be used.
        uncached = replace(table, compare=partial(_verdict, workspace, baseline))
        show(
            "experiments/table",
            TableRows("runs", partial(wording.table_rows, uncached, listed, columns)),
            table=table,
            runs=on_page,
            count=len(listed),
            columns=columns,
            kinds=ColumnKind,
            selected=run,
            sorted_by=sorted_by,
            descending=descending,
            picked=[peer.name for peer in picked],
            joined=routes.joined,
            parameter_text=parameter_text,
            axes={
                column.name: _shared_axis(leaderboard, leaderboard.metrics[column.name])
                for column in columns
                if column.kind is ColumnKind.METRIC
            },
            page=page,
            pages=pages,
        )


def _pick_baseline(workspace: Workspace, leaderboard: Leaderboard) -> RunInfo | None:
    """The run that the verdicts are against: the chosen one, the pinned one, or else the first."""
    peers = {run.name: run for run in leaderboard.runs}
    pinned = baseline_of(workspace, leaderboard.runs[0].dataset)
    ordinary = (run for run in peers.values() if run.name not in leaderboard.copied_runs)
    default = pinned or next(ordinary, leaderboard.runs[0])
    default_title = f"{default.name} ({'the baseline' if pinned else 'the first run'})"
    name = routes.choice(
        "Verdict against",
        "against",
        ["", *(name for name in reversed(peers) if name != default.name)],
        describe=lambda name: name or default_title,
    )
    baseline = peers[name] if name else default
    return baseline if list(peers) != [baseline.name] else None


def _verdicts(
    workspace: Workspace, leaderboard: Leaderboard, baseline: RunInfo | None
) -> "partial[Comparison | None]":
    revisions = results_revisions(workspace, [*leaderboard.runs, *filter(None, [baseline])])
    return partial(_looked_up_verdict, workspace, revisions, baseline)


def _looked_up_verdict(
    workspace: Workspace, revisions: dict[str, str], baseline: RunInfo | None, run: RunInfo
) -> Comparison | None:
    key = f"{revisions[baseline.name] if baseline else ''} {revisions[run.name]}"
    return _cached_verdict(key, workspace, baseline, run)


# Streamlit leaves arguments whose names start with an underscore out of the cache key.
@st.cache_resource(max_entries=2_000, show_spinner=False)
def _cached_verdict(
    revisions: str, _workspace: Workspace, _baseline: RunInfo | None, _run: RunInfo
) -> Comparison | None:
    comparison = _verdict(_workspace, _baseline, _run)
    return comparison and comparison.without_cases()


def _verdict(workspace: Workspace, baseline: RunInfo | None, run: RunInfo) -> Comparison | None:
    return verdict_against(workspace, baseline, run) if baseline else None


def _pick_columns(table: ExperimentTable, ranked_by: str | None) -> list[Column]:
    """The columns that the URL names, or else the default ones.

    The default stays out of the URL, so that a reload shows the parameters of newer runs too.
    """
    options = [key for key in table.columns if key != "run"]
    keys = [key for key in dict.fromkeys(routes.values_of("columns")) if key in options]
    keys = keys or [column.key for column in table.default_columns(ranked_by)]
    routes.choices("Columns to show", "columns", options, keys, resets=[], settles=False)
    show(
        "widgets/onward",
        links={"Use the default": routes.link("runs", **routes.here(columns=None))},
    )
    return [table.columns[key] for key in keys]


def _order(table: ExperimentTable, ranked_by: str | None) -> tuple[Column, bool]:
    """The column to sort by, and whether from high to low."""
    default = (
        table.column_of(ColumnKind.METRIC, ranked_by) if ranked_by else table.columns["created"]
    )
    column = table.columns.get(routes.value_of("sort"), default)
    order = routes.value_of("order")
    return column, order == "down" if order in ("up", "down") else table.sorts_descending(column)


def _shared_axis(leaderboard: Leaderboard, metric: Metric) -> tuple[float, float]:
    """A range that holds every run's interval of a metric."""
    numbers: list[float | None] = []
    for _, result in leaderboard.measured(metric.name):
        numbers += [result.aggregate.low, result.aggregate.value, result.aggregate.high]
    return axis(metric, *numbers)


def _picked_bar(workspace: Workspace, picked: Sequence[RunInfo]) -> None:
    """Offer what can be done to the picked runs."""
    # One container, so that the table keeps its place when the bar comes or goes.
    with st.container(horizontal=True, vertical_alignment="center"):
        if not picked:
            return
        cleared = routes.link("runs", **routes.here(picked=None))
        show(
            "experiments/picked",
            picked=picked,
            cleared=cleared,
            maximum=MAX_SIDE_BY_SIDE,
            joined=routes.joined,
        )
        if not workspace.actor.may("manage"):
            return
        in_use = [run for run in picked if not run.is_archived]
        put_away = [run for run in picked if run.is_archived]
        if in_use and st.button(f"Archive {pluralize(len(in_use), 'run')}"):
            actions.archive(workspace, in_use)
        if put_away and st.button(f"Bring back {pluralize(len(put_away), 'run')}"):
            actions.archive(workspace, put_away, undo=True)
