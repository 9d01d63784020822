"""Review: pick a queue, and judge its items by keyboard or mouse."""

import streamlit as st

from ragjury._ui.frame import auth, shell
from ragjury._ui.review import annotate
from ragjury._ui.widgets.markup import heading

with shell.open_page("review") as workspace:
    if workspace.actor.name is None:
        shell.runs_or_welcome(workspace)
        heading("Who is judging?")
        auth.has_name(workspace, "your labels")
    elif "queue" in st.query_params:
        annotate.desk(workspace, st.query_params["queue"])
    else:
        annotate.choose_queue(workspace)
