"""Queues: their progress, and making one."""

import streamlit as st

from ragjury._ui.frame import shell
from ragjury._ui.review import queues

with shell.open_page("queues") as workspace:
    if "new" in st.query_params and workspace.actor.may("manage"):
        queues.new_queue(workspace)
    else:
        queues.overview(workspace)
