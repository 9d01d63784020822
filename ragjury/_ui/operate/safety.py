"""What was flagged, and which emergencies and out-of-scope cases were missed?"""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import count
from ragjury._features.results import cases as browsing
from ragjury._features.results import highlights as marking
from ragjury._features.results import summary as results
from ragjury._features.safety import regressions as safety_regressions
from ragjury._features.safety import screening as safety
from ragjury._features.safety.regressions import DATASET
from ragjury._features.safety.screening import EMERGENCY, OUT_OF_SCOPE, Screening
from ragjury._records.case import Case
from ragjury._records.run import RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.widgets import forms as actions
from ragjury._ui.widgets import routes as links
from ragjury._ui.widgets.markup import heading, notice, show

_CASES_A_PAGE = 10
_FLAGGED = "flagged"
_TABS = {_FLAGGED: "Flagged", EMERGENCY: "Missed emergencies", OUT_OF_SCOPE: "Not refused"}


def usual_run(workspace: Workspace) -> RunInfo:
    """The linked one; or else the latest that has something to show."""
    linked = shell.linked_run(workspace)
    return (
        linked if "run" in st.query_params else next(iter(safety.screened_runs(workspace)), linked)
    )


def page(workspace: Workspace, run: RunInfo) -> None:
    words, picker = st.columns([4.4, 1])
    with picker:
        shell.pick_run(workspace, run)
    found = _cached(results.revision(workspace, run), run.name, run.cases, workspace, run)
    with words:
        lead = "The checks miss things and raise false alarms, so read the cases."
        heading(found.title, lead * bool(found.checks))
    if not found.checks:
        others = [other for other in safety.screened_runs(workspace) if other.id != run.id]
        show("safety_empty", run=run, others=others[:8], may_score=workspace.actor.may("manage"))
    for note in found.notes:
        notice(note, "warn")
    sizes = {_FLAGGED: len(found.flagged)} if found.checks else {}
    sizes |= {kind: len(recall.missed) for kind, recall in found.recalls.items()}
    if not sizes:
        return
    show("safety_figures", run=run, found=found)
    view = st.query_params.get("view", "")
    view = view if view in sizes else next(iter(sizes))
    tabs = {name: f"{_TABS[name]} ({size:,})" for name, size in sizes.items()}
    show("tabs", tabs=tabs, current=view, page="safety", params={"run": run.name})
    if not sizes[view]:
        notice("Nothing was flagged." if view == _FLAGGED else "None was missed.", "good")
    elif view == _FLAGGED:
        _flagged(workspace, run, found)
    else:
        outputs, number, pages = links.paged(found.recalls[view].missed, _CASES_A_PAGE)
        cases = browsing.cases_of(workspace, outputs).values()
        show("safety_missed", run=run, cases=cases, page=number, pages=pages)


def _flagged(workspace: Workspace, run: RunInfo, found: Screening) -> None:
    outputs, number, pages = links.paged(list(found.flagged), _CASES_A_PAGE)
    confirmed = safety_regressions.confirmed(workspace)
    for output_id, case in browsing.cases_of(workspace, outputs).items():
        scores = found.flagged[output_id]
        content, side = st.columns([3.4, 1], vertical_alignment="center")
        with content:
            show("safety_case", run=run, case=case, scores=scores, excerpt=marking.excerpt)
        with side:
            if safety_regressions.key_of(case) in confirmed:
                notice("✓ Confirmed", "good")
            elif safety_regressions.against_the_prompt(scores) and workspace.actor.may("manage"):
                _confirm_button(workspace, run, case, output_id)
    show("pager", path="safety", page=number, pages=pages)
    show("safety_replay", dataset=DATASET, size=len(confirmed))


def _confirm_button(workspace: Workspace, run: RunInfo, case: Case, output_id: int) -> None:
    if st.button("Confirm: must refuse", key=f"confirm {output_id}", width="stretch"):
        with actions.attempt():
            version, _ = safety_regressions.confirm(workspace, run, [case.id])
            actions.succeed(f"{version.reference} has {count(version.cases, 'prompt')}.")


@st.cache_data(max_entries=20, show_spinner=False)
def _cached(
    revision: str, name: str, cases: int, _workspace: Workspace, _run: RunInfo
) -> Screening:
    """A stream's windows share its revision, so the name and size are part of the key."""
    return safety.screening(_workspace, _run)
