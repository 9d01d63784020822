"""The form on the Metrics page that names a dataset's primary metrics."""

from collections.abc import Mapping

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import PrimaryMetrics, PrimarySource
from ragjury._features.runs import set_primary_metrics
from ragjury._records.metric import MAX_PRIMARY_METRICS
from ragjury._records.run import Result, RunInfo
from ragjury._render.runs import primary_choice_summary
from ragjury._ui.widgets import forms


def form(
    workspace: Workspace, run: RunInfo, results: Mapping[str, Result], primary: PrimaryMetrics
) -> None:
    """Let an admin choose the primary metrics of the run's dataset, or go back to the default."""
    if not workspace.actor.may("manage"):
        return
    is_named = primary.source is PrimarySource.DATASET or bool(primary.missing)
    # Saving must not drop a named metric just because this run lacks it.
    current = [*primary.names, *primary.missing][:MAX_PRIMARY_METRICS]
    # The keys must not depend on the stored choice: if another tab has changed that since, the
    # form would be a new one, and what was submitted would be lost.
    key = f"primary {run.id}"
    if not st.session_state.get(f"{key} save"):
        st.session_state[f"{key} names"] = current
    with st.form(key, border=False):
        choice_column, save_column, reset_column = st.columns(
            [4, 0.7, 1.1], vertical_alignment="bottom"
        )
        names = choice_column.multiselect(
            "Primary metrics of every run on this dataset (at most five)",
            list(dict.fromkeys([*current, *results, *st.session_state[f"{key} names"]])),
            key=f"{key} names",
            max_selections=MAX_PRIMARY_METRICS,
        )
        saves = save_column.form_submit_button("Save", key=f"{key} save", width="stretch")
        resets = reset_column.form_submit_button(
            "Use the default", key=f"{key} reset", width="stretch", disabled=not is_named
        )
    if saves or resets:
        with forms.attempt():
            choice = set_primary_metrics(workspace, run.dataset, names if saves else [])
            forms.succeed(primary_choice_summary(choice))
