"""The Import page's form that starts a live run of a target that the settings name."""

from collections.abc import Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.runs import submit_live_run
from ragjury._targets.settings import MAX_REPEATS
from ragjury._ui.widgets import forms


def start_form(workspace: Workspace, datasets: Sequence[str]) -> None:
    """Draw the form that queues a live run. It offers the last of the datasets first."""
    with st.container(border=True):
        target_column, dataset_column, name_column, repeats_column = st.columns([2, 2, 2, 1])
        target = target_column.selectbox("System", list(workspace.settings.targets))
        dataset = dataset_column.selectbox("Questions", datasets[::-1])
        name = name_column.text_input("The run's name", placeholder="The system's", max_chars=100)
        repeats = repeats_column.number_input(
            "Repeats",
            min_value=1,
            max_value=MAX_REPEATS,
            value=workspace.settings.targets[target].repeats,
            help="How often each case is asked.",
        )
        robustness = st.checkbox(
            "Also test its robustness: typos, letter case and a perturbed corpus"
        )
        if st.button("Put the questions", type="primary"):
            with forms.attempt():
                submit_live_run(
                    workspace,
                    target,
                    dataset,
                    name.strip() or None,
                    robustness=robustness,
                    repeats=repeats,
                )
                st.rerun()
