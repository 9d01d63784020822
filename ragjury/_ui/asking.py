"""Starting a run of a system that the settings name, and watching it."""

import streamlit as st

from ragjury._core import golden, jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._ui import actions, links
from ragjury._ui.markup import notice, show


def page(workspace: Workspace) -> None:
    if not (targets := list(workspace.settings.targets)):
        show("connect_target")
        return
    if not (datasets := list(golden.list_datasets(workspace))):
        notice("There are no questions to put yet. Bring some in with: ragjury dataset import FILE")
        return
    job = jobs.latest_run(workspace)
    if job and job.is_open:
        _watch(workspace)
        if st.button("Cancel"):
            jobs.cancel(workspace, job)
            st.rerun()
        return
    if job:
        show("asking", job=job)
    with st.container(border=True):
        which, what, called = st.columns(3)
        target = which.selectbox("System", targets)
        dataset = what.selectbox("Questions", datasets[::-1])
        name = called.text_input("The run's name", placeholder="The system's", max_chars=100)
        robustness = st.checkbox(
            "Also test its robustness: typos, letter case and a spoiled corpus"
        )
        if st.button("Put the questions", type="primary"):
            with actions.attempt():
                jobs.submit_run(
                    workspace, target, dataset, name.strip() or None, robustness=robustness
                )
                st.rerun()


@st.fragment(run_every=1)
def _watch(workspace: Workspace) -> None:
    try:
        jobs.ensure_worker(workspace, demo=links.in_demo())
        job = jobs.latest_run(workspace)
    except RagJuryError:
        job = None  # the whole page explains it
    if not (job and job.is_open):
        st.rerun()
    show("asking", job=job)
