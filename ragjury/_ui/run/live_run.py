"""Starting a run of a system that the settings name, and watching it."""

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._features.datasets import list_datasets
from ragjury._features.runs import submit_live_run
from ragjury._records.job import JobKind
from ragjury._ui.widgets import forms, job_progress
from ragjury._ui.widgets.markup import notice, show


def page(workspace: Workspace) -> None:
    if not (targets := list(workspace.settings.targets)):
        show("runs/connect_target")
        return
    if not (datasets := list(list_datasets(workspace))):
        notice("There are no questions to put yet. Bring some in with: ragjury dataset import FILE")
        return
    job = jobs.latest(workspace, JobKind.RUN)
    if job and job.is_open:
        job_progress.job(workspace, job, "runs/live_progress")
        return
    if job:
        show("runs/live_progress", job=job)
    with st.container(border=True):
        which, what, called = st.columns(3)
        target = which.selectbox("System", targets)
        dataset = what.selectbox("Questions", datasets[::-1])
        name = called.text_input("The run's name", placeholder="The system's", max_chars=100)
        robustness = st.checkbox(
            "Also test its robustness: typos, letter case and a spoiled corpus"
        )
        if st.button("Put the questions", type="primary"):
            with forms.attempt():
                submit_live_run(
                    workspace, target, dataset, name.strip() or None, robustness=robustness
                )
                st.rerun()
