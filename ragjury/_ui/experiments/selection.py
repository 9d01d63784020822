"""Which dataset and which run the Runs page is about, and the links between its tabs."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import default_run
from ragjury._records.run import RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import show

TABS = {
    "": "All runs",
    "parameters": "Which setting helped",
    "pareto": "Quality against cost",
    "cases": "Side by side",
    "run": "One run",
    "repeats": "Repeats",
}
# These parameters name things that another dataset may not have.
OF_DATASET = (
    "columns",
    "filter",
    "sort",
    "order",
    "against",
    "picked",
    "runs",
    "parameter",
    "outcome",
)


def selected_run(workspace: Workspace) -> tuple[RunInfo, list[RunInfo]]:
    """The run that the URL names, or else the latest on its dataset; and the runs on offer."""
    stored = workspace.runs(with_archived=bool(routes.value_of("archived")))
    if "run" in st.query_params or not stored:
        return shell.linked_run(workspace), stored
    on_dataset = [run for run in stored if run.dataset == routes.value_of("dataset")] or stored
    run = default_run([run for run in on_dataset if not run.is_archived] or on_dataset)
    routes.settle("run", run.name)
    return run, stored


def tabs(run: RunInfo) -> str:
    """Draw the tabs, and return the current one."""
    view = routes.one_of("Tab", "view", list(TABS), describe=TABS.__getitem__)
    params = {"run": run.name, **routes.kept("archived", "base")}
    has_repeats = run.later_repeats or view == "repeats"
    shown = {key: title for key, title in TABS.items() if key != "repeats" or has_repeats}
    show("widgets/tabs", page="runs", tabs=shown, current=view, params=params)
    return view


def pick_dataset(run: RunInfo, stored: list[RunInfo]) -> None:
    """Draw the drop-down of the datasets that have runs. It follows the selected run."""
    # Each study has splits of its own, which the Tuning page shows.
    names = [other.dataset for other in reversed(stored) if "study" not in other.provenance]
    routes.settle("dataset", run.dataset)
    resets = ("run", "base", "metric", "search", *OF_DATASET, *shell.RESET_BY_RUN)
    routes.choice("Dataset", "dataset", list(dict.fromkeys([*names, run.dataset])), resets=resets)
