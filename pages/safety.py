"""Safety: what was flagged, and which emergencies and out-of-scope cases were missed."""

import streamlit as st

from ragjury._features.safety import RecallKind
from ragjury._render import safety as wording
from ragjury._ui.frame import shell
from ragjury._ui.operate import safety
from ragjury._ui.results.safety_report import cached_report
from ragjury._ui.widgets.markup import heading, notice, show

CAUTION = "The checks miss things and raise false alarms, so read the cases."

with shell.open_page("safety") as workspace:
    linked_run = shell.linked_run(workspace)
    run = safety.run_to_show(workspace, linked_run)
    title_column, run_column = st.columns([4.4, 1])
    with run_column:
        shell.pick_run(workspace, run)

    report = cached_report(workspace, run)
    with title_column:
        heading(wording.title(report), CAUTION if report.screened else "")
    safety.other_run_notice(workspace, run, linked_run)
    if not report.screened:
        safety.not_screened(workspace, run)
    for note in wording.notes(report):
        notice(note, "warn")

    if report.screened or report.recalls:
        show("safety/figures", run=run, report=report)
        tab = safety.tabs(run, report)
        if tab == safety.FLAGGED_TAB:
            safety.flagged_cases(workspace, run, report)
        else:
            safety.missed_cases(workspace, run, report.recalls[RecallKind(tab)])
