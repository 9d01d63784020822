"""Import: a run from files or from a live system, or ratings that were given elsewhere."""

import streamlit as st

from ragjury._ui.frame import shell
from ragjury._ui.review import import_ratings
from ragjury._ui.run import import_files, live_run
from ragjury._ui.widgets.markup import heading, show

TABS = {"": "From files", "live": "From a live system", "ratings": "People's ratings"}

with shell.open_page("import") as workspace:
    view = st.query_params.get("view", "")
    heading("Add a run", "From your own files, another tool's export, or a system that is running.")
    show("widgets/tabs", page="import", tabs=TABS, current=view, params={})
    {"live": live_run, "ratings": import_ratings}.get(view, import_files).page(workspace)
