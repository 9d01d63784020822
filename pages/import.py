"""Import: a run from files, or from a live system."""

import streamlit as st

from ragjury._ui import asking, importing, shell
from ragjury._ui.markup import heading, show

with shell.open_page("import") as workspace:
    is_live = st.query_params.get("view") == "live"
    heading("Add a run", "From your own files, another tool's export, or a system that is running.")
    show("import_tabs", is_live=is_live)
    (asking if is_live else importing).page(workspace)
