"""Rubrics: what reviewers are asked, version by version."""

import streamlit as st

from ragjury._ui.frame import shell
from ragjury._ui.review import rubrics

with shell.open_page("rubrics") as workspace:
    rubric, version = rubrics.chosen(workspace)
    if "edit" in st.query_params and workspace.actor.may("manage"):
        rubrics.editor(workspace, rubric, version)
    else:
        rubrics.reader(workspace, rubric)
