"""Why do cases fail, and what should be fixed first?"""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.failures import (
    DEFAULT_TOP,
    FAILURE_CAUSES,
    FailureAnalysis,
    analyse_failures,
)
from ragjury._features.results import load_cases, results_revision
from ragjury._records.run import RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

_TOPS = ["1", "3", "5", "10", "20"]
_CASES_A_PAGE = 10


def page(workspace: Workspace, run: RunInfo) -> None:
    words, depth, picker = st.columns([3.4, 1, 1])
    with picker:
        shell.pick_run(workspace, run)
    with depth:
        top = routes.choice("Passages that count", "top", _TOPS, str(DEFAULT_TOP))
    found = _cached(results_revision(workspace, run), int(top), workspace, run)
    with words:
        empty = "Give the cases references, gold passages or expected labels." * (not found.checked)
        heading(found.title, found.advice or empty)
    show("failures/causes", failing=found, run=run)
    if not found.outputs:
        return
    words, picker = st.columns([4, 1.4], vertical_alignment="bottom")
    with picker:
        known = list(found.outputs)
        cause = routes.choice(
            "Cause", "cause", known, describe=lambda key: FAILURE_CAUSES[key].title
        )
    with words:
        heading(
            f"The cases of “{FAILURE_CAUSES[cause].title.lower()}”", FAILURE_CAUSES[cause].remedy, 2
        )
    outputs, number, pages = routes.paged(found.outputs[cause], _CASES_A_PAGE)
    cases = load_cases(workspace, outputs).values()
    show("failures/failing_cases", run=run, cases=cases, cause=cause, page=number, pages=pages)


@st.cache_data(max_entries=20, show_spinner=False)
def _cached(revision: str, top: int, _workspace: Workspace, _run: RunInfo) -> FailureAnalysis:
    return analyse_failures(_workspace, _run, top)
