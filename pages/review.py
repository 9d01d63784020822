"""Review: rate a run's answers one by one, without seeing their scores."""

import streamlit as st

from ragjury._core import browsing
from ragjury._records.run import CaseFilter
from ragjury._ui import cases, rating, shell
from ragjury._ui.markup import heading

with shell.open_page("review") as workspace:
    run = shell.linked_run(workspace)
    unrated = browsing.Listing(workspace, run, None, CaseFilter(only="unrated"))
    heading(f"{run.cases - unrated.count():,} of {run.cases:,} answers of {run.name} are rated")
    for case, _ in unrated.page(0, 1, []):
        content, side = st.columns([2.6, 1])
        with content:
            cases.texts(case)
        with side:
            shell.pick_run(workspace, run)
            rating.form(workspace, run, browsing.case_detail(workspace, run, case.id))
