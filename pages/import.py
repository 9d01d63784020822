"""Import: a run from files or from a live system, or ratings that were given elsewhere."""

import streamlit as st

from ragjury._ui import asking, importing, importing_ratings, shell
from ragjury._ui.markup import heading, show

TABS = {"": "From files", "live": "From a live system", "ratings": "People's ratings"}

with shell.open_page("import") as workspace:
    view = st.query_params.get("view", "")
    heading("Add a run", "From your own files, another tool's export, or a system that is running.")
    show("tabs", page="import", tabs=TABS, current=view, params={})
    {"live": asking, "ratings": importing_ratings}.get(view, importing).page(workspace)
