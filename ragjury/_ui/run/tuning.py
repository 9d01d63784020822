"""Did tuning make the system better?"""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._demo import add_study
from ragjury._features.tuning import (
    StudyStatus,
    short_value,
    study_named,
    study_names,
    study_status,
)
from ragjury._records.study import TUNING, VALIDATION
from ragjury._ui.run import tuning_charts
from ragjury._ui.widgets import job_progress, routes
from ragjury._ui.widgets.markup import heading, notice, show

_ROUNDS_A_PAGE = 25


def page(workspace: Workspace) -> None:
    if routes.in_demo():
        with st.spinner("Tuning the demo's assistant…"):
            add_study()
    if not (names := study_names(workspace)):
        show("tuning/connect_study")
        return
    name = st.query_params.get("study", names[-1])
    found = _progress(workspace, name)
    words, picker = st.columns([4.4, 1])
    with picker:
        routes.choice("Study", "study", names[::-1], name)
    with words:
        heading(found.title, str(found))
    for note in found.study.setup.notes:
        notice(note, "warn")
    if found.state == "running":

        def draw() -> bool:
            now = _progress(workspace, name)
            show("tuning/study_progress", progress=now)
            return (now.state, now.study.rounds) == ("running", found.study.rounds)

        job_progress.follow(draw)
    show("tuning/study", progress=found, study=found.study, shown=short_value)
    if not found.study.rounds[0].decision:
        return
    left, right = st.columns(2)
    with left:
        tuning_charts.rounds(found, TUNING)
    with right:
        if found.objectives[1:]:
            tuning_charts.front(found)
        else:
            tuning_charts.rounds(found, VALIDATION)
    lead = "A candidate must gain beyond chance on the validation part, and pass the gate."
    heading("Every round", lead, 2)
    rounds, number, pages = routes.paged(found.study.rounds, _ROUNDS_A_PAGE)
    show(
        "tuning/study_rounds",
        progress=found,
        rounds=rounds,
        shown=short_value,
        page=number,
        pages=pages,
    )


def _progress(workspace: Workspace, name: str) -> StudyStatus:
    return study_status(workspace, study_named(workspace, name))
