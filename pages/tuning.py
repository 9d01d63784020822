"""Tuning: a study's rounds, what was accepted or rolled back, and what the untouched cases say."""

import streamlit as st

from ragjury._demo import add_study
from ragjury._features.judges import study_checks
from ragjury._features.tuning import study_names, study_status
from ragjury._records.study import TUNING, VALIDATION
from ragjury._render.judges import check_notes
from ragjury._render.tuning import short_value, study_notes, study_summary, study_title
from ragjury._ui.frame import shell
from ragjury._ui.run import tuning, tuning_charts
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show

with shell.open_page("tuning") as workspace:
    if routes.in_demo():
        with st.spinner("Tuning the demo's assistant…"):
            add_study()
    names = study_names(workspace)
    if not names:
        show("tuning/connect_study")
        st.stop()
    name = st.query_params.get("study", names[-1])
    status = study_status(workspace, name)

    title_column, picker_column = st.columns([4.4, 1])
    with picker_column:
        routes.choice("Study", "study", names[::-1], name)
    with title_column:
        heading(study_title(status), study_summary(status))
    for note in study_notes(status.study):
        notice(note, "warn")
    for note in check_notes(study_checks(workspace, status.study)):
        notice(note)
    if status.state == "running":
        tuning.live_progress(workspace, status)
    show("tuning/study", status=status, short_value=short_value)

    # There is nothing to draw until the starting parameters are scored.
    if not status.study.start.decision:
        st.stop()
    left_column, right_column = st.columns(2)
    with left_column:
        tuning_charts.objective_by_round(status, TUNING)
    with right_column:
        if len(status.objectives) > 1:
            tuning_charts.pareto_front(status)
        else:
            tuning_charts.objective_by_round(status, VALIDATION)

    lead = "A candidate must gain beyond chance on the validation split, and pass the gate."
    heading("Every round", lead, 2)
    tuning.rounds_table(status)
