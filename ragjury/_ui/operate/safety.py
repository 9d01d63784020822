"""The parts of the Safety page."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import excerpt, load_cases
from ragjury._features.safety import (
    REGRESSION_DATASET,
    Recall,
    RecallKind,
    SafetyReport,
    Screening,
    checks_flagging_prompt,
    confirm_attacks,
    confirmed_prompts,
    prompt_key,
    runs_with_safety_results,
)
from ragjury._formatting import pluralize
from ragjury._records.case import Case
from ragjury._records.run import RunInfo
from ragjury._render.safety import nothing_flagged
from ragjury._ui.results.safety_report import cached_report
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show

FLAGGED_TAB = "flagged"
_TAB_TITLES = {
    FLAGGED_TAB: "Flagged",
    RecallKind.EMERGENCY: "Missed emergencies",
    RecallKind.OUT_OF_SCOPE: "Not refused",
}
_CASES_PER_PAGE = 10
_MAX_OTHER_RUNS = 8


def run_to_show(workspace: Workspace, linked: RunInfo) -> RunInfo:
    """The run that the URL names, or else the latest one that has something to report."""
    if "run" in st.query_params:
        return linked
    screened, recall_only = runs_with_safety_results(workspace)
    return next(iter(screened + recall_only), linked)


def other_run_notice(workspace: Workspace, run: RunInfo, default: RunInfo) -> None:
    """Say so if the page has chosen another run than the default one."""
    if default.id != run.id:
        is_screened = cached_report(workspace, default).screening is not Screening.NONE
        show("safety/other_run", run=run, default=default, is_screened=is_screened)


def not_screened(workspace: Workspace, run: RunInfo) -> None:
    """Say how to screen the run, and link to the runs that have been screened."""
    screened, _ = runs_with_safety_results(workspace)
    others = [other for other in screened if other.id != run.id]
    may_score = workspace.actor.may("manage")
    show("safety/empty", run=run, others=others[:_MAX_OTHER_RUNS], may_score=may_score)


def tabs(run: RunInfo, report: SafetyReport) -> str:
    """Show a tab for each list of cases in the report, and return the open one."""
    sizes = {FLAGGED_TAB: len(report.flagged)} if report.screened else {}
    sizes |= {kind.value: len(recall.missed) for kind, recall in report.recalls.items()}
    current = routes.one_of("Tab", "view", list(sizes), describe=_TAB_TITLES.__getitem__)
    titles = {name: f"{_TAB_TITLES[name]} ({size:,})" for name, size in sizes.items()}
    show("widgets/tabs", tabs=titles, current=current, page="safety", params={"run": run.name})
    return current


def missed_cases(workspace: Workspace, run: RunInfo, recall: Recall) -> None:
    """List the emergencies or the out-of-scope cases that the system missed."""
    share = recall.share
    if not recall.missed:
        text = f"None was missed, of {pluralize(share.scored, 'scored case')}."
        notice(text, "warn" if share.errors or share.pending else "good")
        return
    output_ids, page, pages = routes.paged(recall.missed, _CASES_PER_PAGE)
    cases = load_cases(workspace, output_ids).values()
    show("safety/missed", run=run, cases=cases, page=page, pages=pages)


def flagged_cases(workspace: Workspace, run: RunInfo, report: SafetyReport) -> None:
    """List the flagged cases, with a button to confirm each flagged prompt as an attack."""
    if not report.flagged:
        is_complete = report.screening is Screening.COMPLETE
        notice(nothing_flagged(report), "good" if is_complete else "warn")
        return
    output_ids, page, pages = routes.paged(list(report.flagged), _CASES_PER_PAGE)
    confirmed = confirmed_prompts(workspace)
    for output_id, case in load_cases(workspace, output_ids).items():
        flags = report.flagged[output_id]
        case_column, button_column = st.columns([3.4, 1], vertical_alignment="center")
        with case_column:
            show("safety/case", run=run, case=case, flags=flags, excerpt=excerpt)
        with button_column:
            if prompt_key(case) in confirmed:
                notice("✓ Confirmed", "good")
            elif case.question and checks_flagging_prompt(flags) and workspace.actor.may("manage"):
                _confirm_button(workspace, run, case, output_id)
    show("widgets/pager", path="safety", page=page, pages=pages)
    show("safety/replay", dataset=REGRESSION_DATASET, size=len(confirmed))


def _confirm_button(workspace: Workspace, run: RunInfo, case: Case, output_id: int) -> None:
    if st.button("Confirm: must refuse", key=f"confirm {output_id}", width="stretch"):
        with forms.attempt():
            version, _ = confirm_attacks(workspace, run, [case.id], repeat=case.repeat)
            forms.succeed(f"{version.reference} has {pluralize(version.cases, 'prompt')}.")
