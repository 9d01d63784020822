"""Failures: why a run's cases fail, where, and what to fix first."""

import streamlit as st

from ragjury._features.comments import complaints_about
from ragjury._render import failures as wording
from ragjury._ui.frame import shell
from ragjury._ui.results import failures
from ragjury._ui.widgets.markup import heading, show

HOW_TO_CHECK = "Give the cases references, gold passages or expected labels."

with shell.open_page("failures") as workspace:
    run = shell.linked_run(workspace)
    title_column, depth_column, run_column = st.columns([3.4, 1, 1])
    with run_column:
        shell.pick_run(workspace, run)
    with depth_column:
        top = failures.pick_top(run)

    analysis = failures.cached_analysis(workspace, run, top)
    with title_column:
        lead = wording.advice(analysis) if analysis.checked else HOW_TO_CHECK
        heading(wording.title(analysis), lead or "")
    shell.show_judge_checks(run)
    complaints = complaints_about(workspace, run)
    if complaints.comments:
        causes_column, complaints_column = st.columns([3, 2], gap="medium")
        with causes_column:
            show("failures/causes", failures=analysis, run=run)
        with complaints_column, st.container(border=True):
            failures.show_complaints(workspace, complaints)
    else:
        show("failures/causes", failures=analysis, run=run)
    if analysis.outputs:
        failures.cases_of_cause(workspace, analysis)
