"""What was flagged, and which emergencies and out-of-scope cases were missed?"""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import excerpt, load_cases, results_revision
from ragjury._features.safety import (
    EMERGENCY,
    OUT_OF_SCOPE,
    REGRESSION_DATASET,
    SafetyReport,
    checks_flagging_prompt,
    confirm_attacks,
    confirmed_prompts,
    prompt_key,
    runs_with_safety_results,
    safety_report,
)
from ragjury._formatting import pluralize
from ragjury._records.case import Case
from ragjury._records.run import RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_CASES_A_PAGE = 10
_FLAGGED = "flagged"
_TABS = {_FLAGGED: "Flagged", EMERGENCY: "Missed emergencies", OUT_OF_SCOPE: "Not refused"}


def usual_run(workspace: Workspace) -> RunInfo:
    """The linked one; or else the latest that has something to show."""
    linked = shell.linked_run(workspace)
    return (
        linked
        if "run" in st.query_params
        else next(iter(runs_with_safety_results(workspace)), linked)
    )


def page(workspace: Workspace, run: RunInfo) -> None:
    words, picker = st.columns([4.4, 1])
    with picker:
        shell.pick_run(workspace, run)
    found = _cached(results_revision(workspace, run), run.name, run.cases, workspace, run)
    with words:
        lead = "The checks miss things and raise false alarms, so read the cases."
        heading(found.title, lead * bool(found.checks))
    if not found.checks:
        others = [other for other in runs_with_safety_results(workspace) if other.id != run.id]
        show("safety/empty", run=run, others=others[:8], may_score=workspace.actor.may("manage"))
    for note in found.notes:
        notice(note, "warn")
    sizes = {_FLAGGED: len(found.flagged)} if found.checks else {}
    sizes |= {kind: len(recall.missed) for kind, recall in found.recalls.items()}
    if not sizes:
        return
    show("safety/figures", run=run, found=found)
    view = st.query_params.get("view", "")
    view = view if view in sizes else next(iter(sizes))
    tabs = {name: f"{_TABS[name]} ({size:,})" for name, size in sizes.items()}
    show("widgets/tabs", tabs=tabs, current=view, page="safety", params={"run": run.name})
    if not sizes[view]:
        notice("Nothing was flagged." if view == _FLAGGED else "None was missed.", "good")
    elif view == _FLAGGED:
        _flagged(workspace, run, found)
    else:
        outputs, number, pages = routes.paged(found.recalls[view].missed, _CASES_A_PAGE)
        cases = load_cases(workspace, outputs).values()
        show("safety/missed", run=run, cases=cases, page=number, pages=pages)


def _flagged(workspace: Workspace, run: RunInfo, found: SafetyReport) -> None:
    outputs, number, pages = routes.paged(list(found.flagged), _CASES_A_PAGE)
    confirmed = confirmed_prompts(workspace)
    for output_id, case in load_cases(workspace, outputs).items():
        scores = found.flagged[output_id]
        content, side = st.columns([3.4, 1], vertical_alignment="center")
        with content:
            show("safety/case", run=run, case=case, scores=scores, excerpt=excerpt)
        with side:
            if prompt_key(case) in confirmed:
                notice("✓ Confirmed", "good")
            elif checks_flagging_prompt(scores) and workspace.actor.may("manage"):
                _confirm_button(workspace, run, case, output_id)
    show("widgets/pager", path="safety", page=number, pages=pages)
    show("safety/replay", dataset=REGRESSION_DATASET, size=len(confirmed))


def _confirm_button(workspace: Workspace, run: RunInfo, case: Case, output_id: int) -> None:
    if st.button("Confirm: must refuse", key=f"confirm {output_id}", width="stretch"):
        with forms.attempt():
            version, _ = confirm_attacks(workspace, run, [case.id])
            forms.succeed(f"{version.reference} has {pluralize(version.cases, 'prompt')}.")


@st.cache_data(max_entries=20, show_spinner=False)
def _cached(
    revision: str, name: str, cases: int, _workspace: Workspace, _run: RunInfo
) -> SafetyReport:
    """A stream's windows share its revision, so the name and size are part of the key."""
    return safety_report(_workspace, _run)
