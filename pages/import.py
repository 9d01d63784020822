"""Import: a run from files or from a live system, or ratings that were given elsewhere."""

import streamlit as st

from ragjury._ui.frame import shell
from ragjury._ui.review import import_ratings as importing_ratings
from ragjury._ui.run import import_files as importing
from ragjury._ui.run import live_run as asking
from ragjury._ui.widgets.markup import heading, show

TABS = {"": "From files", "live": "From a live system", "ratings": "People's ratings"}

with shell.open_page("import") as workspace:
    view = st.query_params.get("view", "")
    heading("Add a run", "From your own files, another tool's export, or a system that is running.")
    show("tabs", page="import", tabs=TABS, current=view, params={})
    {"live": asking, "ratings": importing_ratings}.get(view, importing).page(workspace)
