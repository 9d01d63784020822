"""Parts of a page that refresh themselves, to show work that goes on in another process."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._records.job import Job
from ragjury._render.scoring import JOB_STATE_BADGES, time_left
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import show


@st.fragment(run_every=1)
def follow(draw: Callable[[], bool]) -> None:
    """Call `draw` every second, and rerun the whole page once it returns false or fails."""
    with suppress(RagJuryError):  # The rerun shows the error.
        if draw():
            return
    st.rerun()


def job(workspace: Workspace, watched: Job, template: str) -> None:
    """Show the latest job of `watched`'s kind while it is queued or runs, with a Cancel button."""

    def draw() -> bool:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
        latest = jobs.latest(workspace, watched.kind)
        show(template, job=latest)
        return latest is not None and latest.state in ("queued", "running")

    follow(draw)
    if st.button("Cancel"):
        jobs.cancel(workspace, watched)
        st.rerun()


def watch(workspace: Workspace, open_job: Job, title: Callable[[Job], str]) -> None:
    """Show a job that waits for its estimate to be accepted, or runs, with its buttons."""

    def draw() -> bool:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
        current = jobs.latest(workspace, open_job.kind)
        if current is None:
            return False
        show(
            "scoring/job",
            job=current,
            title=title(current),
            badges=JOB_STATE_BADGES,
            time_left=time_left(current.seconds_left),
        )
        return current.id == open_job.id and current.state == open_job.state

    follow(draw)
    start_or_cancel(workspace, open_job)


def start_or_cancel(workspace: Workspace, open_job: Job) -> None:
    """Draw the buttons that accept a job's estimate, and that cancel it."""
    with st.container(horizontal=True):
        is_started = open_job.state == "ready" and st.button("Start", type="primary")
        is_cancelled = st.button("Cancel", disabled=open_job.cancelling)
    if is_started or is_cancelled:
        with forms.attempt():
            if is_started:
                jobs.accept(workspace, open_job)
            else:
                jobs.cancel(workspace, open_job)
            st.rerun()
