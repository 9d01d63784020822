"""Why do cases fail, and what should be fixed first?"""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.failures import analysis as failures
from ragjury._features.failures.analysis import Failures
from ragjury._features.failures.causes import CAUSES
from ragjury._features.results import cases as browsing
from ragjury._features.results import summary as results
from ragjury._records.run import RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.widgets import routes as links
from ragjury._ui.widgets.markup import heading, show

_TOPS = ["1", "3", "5", "10", "20"]
_CASES_A_PAGE = 10


def page(workspace: Workspace, run: RunInfo) -> None:
    words, depth, picker = st.columns([3.4, 1, 1])
    with picker:
        shell.pick_run(workspace, run)
    with depth:
        top = links.choice("Passages that count", "top", _TOPS, str(failures.USUAL_TOP))
    found = _cached(results.revision(workspace, run), int(top), workspace, run)
    with words:
        empty = "Give the cases references, gold passages or expected labels." * (not found.checked)
        heading(found.title, found.advice or empty)
    show("causes", failing=found, run=run)
    if not found.outputs:
        return
    words, picker = st.columns([4, 1.4], vertical_alignment="bottom")
    with picker:
        known = list(found.outputs)
        cause = links.choice("Cause", "cause", known, describe=lambda key: CAUSES[key].title)
    with words:
        heading(f"The cases of “{CAUSES[cause].title.lower()}”", CAUSES[cause].remedy, 2)
    outputs, number, pages = links.paged(found.outputs[cause], _CASES_A_PAGE)
    cases = browsing.cases_of(workspace, outputs).values()
    show("failing_cases", run=run, cases=cases, cause=cause, page=number, pages=pages)


@st.cache_data(max_entries=20, show_spinner=False)
def _cached(revision: str, top: int, _workspace: Workspace, _run: RunInfo) -> Failures:
    return failures.failures(_workspace, _run, top)
