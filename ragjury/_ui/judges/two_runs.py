"""The Judges page's tab in which a judge of pairs compares two runs."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.judges import JudgeReport, stored_preference, version_check
from ragjury._features.results import load_cases
from ragjury._render.judges import check_notes, preference_heading
from ragjury._ui.frame import shell
from ragjury._ui.judges import work
from ragjury._ui.results import compare
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_PER_PAGE = 10
_SAMPLES = {"": "All", "50": "A random 50", "200": "A random 200", "1000": "A random 1,000"}
_OUTCOMES = {"": "All", "A": "The candidate won", "B": "The base won", "Tie": "Tied"}


def tab(workspace: Workspace, report: JudgeReport) -> None:
    """Show the candidate's win rate and the verdicts behind it, and offer to get them."""
    candidate = shell.linked_run(workspace)
    bases = compare.possible_bases(workspace, candidate)
    if not bases:
        notice("A comparison needs two runs.")
        return
    base_column, candidate_column, sample_column, outcome_column = st.columns(4)
    with base_column:
        default = compare.default_base(bases, candidate).name
        base = workspace.run(routes.choice("Base", "base", [run.name for run in bases], default))
    with candidate_column:
        routes.choice("Candidate", "run", shell.run_names(workspace, candidate), candidate.name)
    with sample_column:
        sample = routes.choice(
            "Cases to judge", "sample", list(_SAMPLES), describe=_SAMPLES.__getitem__
        )
    with outcome_column:
        outcome = routes.choice("Show", "outcome", list(_OUTCOMES), describe=_OUTCOMES.__getitem__)

    with forms.attempt():
        judge, version = report.judge, report.version
        preference = stored_preference(workspace, judge, version, base, candidate)
        title, lead = preference_heading(preference)
        checked = check_notes({judge.name: version_check(workspace, judge.name, version.number)})
        heading(title, " ".join([lead, *checked]), 2)
        rate = preference.win_rate.rate
        if rate.skipped or rate.errors:
            runs, size = (
                [base.lasting_name, candidate.lasting_name],
                int(sample) if sample else None,
            )
            work.buttons(workspace, report, {"pairwise": "Compare them"}, runs, size)
        listed = [pair for pair in preference.verdicts.items() if outcome in ("", pair[1].answer)]
        on_page, page, pages = routes.paged(listed, _PER_PAGE)
        cases = load_cases(workspace, [output for item, _ in on_page for output in item.output_ids])
        show(
            "judges/preferences",
            verdicts=on_page,
            cases=cases,
            base=base,
            candidate=candidate,
            page=page,
            pages=pages,
        )
