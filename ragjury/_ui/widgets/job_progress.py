"""Following work that goes on in another process."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._records.job import Job
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import show


@st.fragment(run_every=1)
def follow(draw: Callable[[], bool]) -> None:
    """Draw a part of the page every second, and all of it once that returns false or fails."""
    with suppress(RagJuryError):  # the whole page explains it
        if draw():
            return
    st.rerun()


def job(workspace: Workspace, watched: Job, template: str) -> None:
    """The latest of its kind, for as long as it waits for a worker or runs."""

    def draw() -> bool:
        jobs.ensure_worker(workspace, demo=routes.in_demo())
        now = jobs.latest(workspace, watched.kind)
        show(template, job=now)
        return bool(now and now.state in ("queued", "running"))

    follow(draw)
    if st.button("Cancel"):
        jobs.cancel(workspace, watched)
        st.rerun()
