"""Review: pick a queue, and judge its items by keyboard or mouse."""

import streamlit as st

from ragjury._ui.frame import auth as identity
from ragjury._ui.frame import shell
from ragjury._ui.review import annotate as judging
from ragjury._ui.widgets.markup import heading

with shell.open_page("review") as workspace:
    if workspace.actor.name is None:
        shell.runs_or_welcome(workspace)
        heading("Who is judging?")
        identity.has_name(workspace, "your labels")
    elif "queue" in st.query_params:
        judging.desk(workspace, st.query_params["queue"])
    else:
        judging.choose_queue(workspace)
