"""Cases: a run's cases, worst first, and one case with all its evidence."""

import streamlit as st

from ragjury._features.results import case_detail, load_results, primary_metrics
from ragjury._ui.experiments import history
from ragjury._ui.frame import shell
from ragjury._ui.results import case_filters, cases, rate_case
from ragjury._ui.results.unfinished import warn_if_unfinished
from ragjury._ui.widgets.markup import notice
from ragjury._ui.widgets.wordings import explain_wordings_of_runs

with shell.open_page("cases") as workspace:
    run = shell.linked_run(workspace)
    results = load_results(workspace, run)
    primary = primary_metrics(workspace, run, results)
    group = case_filters.linked_group(workspace, run)
    listing = cases.linked_listing(workspace, run, results, primary, group)

    if "case" in st.query_params:
        detail = case_detail(workspace, run, st.query_params["case"], case_filters.linked_repeat())
        cases.case_bar(listing, detail, group)
        scores = cases.scores_in_order(listing, detail, primary)
        explained = cases.score_to_explain(scores, detail.timeline)
        own_marks = rate_case.step_marks(workspace, run, detail)
        texts_column, scores_column = st.columns([2.6, 1])
        with texts_column:
            turns = cases.related(listing, detail, results, primary)
            cases.marked_texts(detail, explained, turns, own_marks)
        with scores_column:
            rate_case.form(workspace, run, detail)
            cases.score_list(run, detail, scores, explained)
            cases.erasure_link(workspace, run, detail.case)
        explain_wordings_of_runs(workspace, run)
        history.section(workspace, run, detail.case, primary)
    else:
        matching = listing.count()
        cases.list_heading(listing, matching)
        warn_if_unfinished(workspace, run)
        explain_wordings_of_runs(workspace, run)
        cases.filters(listing, results, primary, group)
        if matching:
            cases.case_table(listing, primary, matching)
        else:
            notice("No case matches. Clear the search or a filter.")
