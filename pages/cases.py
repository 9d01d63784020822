"""Cases: a run's cases, worst first, and one case with all its evidence."""

import streamlit as st

from ragjury._features.results import load_results
from ragjury._ui.frame import shell
from ragjury._ui.results import cases

with shell.open_page("cases") as workspace:
    run = shell.linked_run(workspace)
    found = load_results(workspace, run)
    listing = cases.linked_listing(workspace, run, found)
    if "case" in st.query_params:
        cases.one_case(listing, st.query_params["case"])
    else:
        cases.case_list(listing, found)
