"""Importing uploaded files: a small one at once, and a large one as a job with progress."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NoReturn

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ragjury._core import uploads
from ragjury._core.workspace import Workspace
from ragjury._records.job import Job, Uploaded, UploadRequest, UploadResult
from ragjury._records.storable import storable
from ragjury._render.scoring import JOB_STATE_BADGES
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.markup import notice, show

# Less than this is imported in about a second.
_LARGE_BYTES = 250_000
# For each kind of upload, the page that shows its result and the parameter that names it.
_RESULT_PAGES: dict[Uploaded, tuple[str, str]] = {
    "run": ("scoring", "run"),
    "dataset": ("datasets", "dataset"),
    "ratings": ("agreement", "queue"),
    "documents": ("documents", "corpus"),
}
_AWAITED = "awaited uploads"


def import_now_or_as_job(
    workspace: Workspace,
    what: Uploaded,
    files: Sequence[UploadedFile],
    work: uploads.Import,
    on_disk: ExitStack,
    when_done: Callable[[], None] = lambda: None,
) -> NoReturn:
    """Do an import and go to its result, or start it and go to its progress.

    `work` must not use Streamlit. `on_disk` holds its temporary files. `when_done` may, and is
    called after a success, if the tab is still open.
    """
    if sum(file.size for file in files) < _LARGE_BYTES:
        with st.spinner("Storing…"):
            result = work(lambda *_: None)
            when_done()
        forms.succeed(result.outcome, _link_to(what, result))
    request = UploadRequest(what, [storable(file.name[-100:]) for file in files])
    job_id = uploads.start_upload(workspace, request, work, on_disk)
    # Until it is done the form keeps the files, so that a failure needs no new upload.
    st.session_state.setdefault(_AWAITED, {})[job_id] = when_done
    routes.go(link_to_list(what))


def link_to_list(what: Uploaded) -> str:
    """The view that lists this kind of upload."""
    return routes.link("documents" if what == "documents" else "import", view="uploads")


def _link_to(what: Uploaded, result: UploadResult) -> str:
    page, parameter = _RESULT_PAGES[what]
    return routes.link(page, **{parameter: result.name})


def reminder(workspace: Workspace) -> None:
    """Link to the uploads that are under way, or that have ended and were not dismissed."""
    listed = uploads.list_uploads(workspace)
    waiting = st.session_state.get(_AWAITED, {})
    for job in listed:
        if job.state == "done" and job.id in waiting:
            waiting.pop(job.id)()
    # Always one element, so that the rest keeps its place.
    href = link_to_list("run" if workspace.actor.may("manage") else "documents")
    show("uploads/reminder", states=[job.state for job in listed], href=href)


def listing(workspace: Workspace) -> None:
    """Show each upload's progress, result or error, with a button to cancel or dismiss it."""
    listed = uploads.list_uploads(workspace)
    states = [(job.id, job.state) for job in listed]

    def draw() -> bool:
        current = uploads.list_uploads(workspace)
        for job in current:
            _card(workspace, job)
        return [(job.id, job.state) for job in current] == states

    if any(job.is_open for job in listed):
        job_progress.follow(draw)
    elif listed:
        draw()
    else:
        notice(
            "A large upload is listed here while it is imported, and then until it is dismissed."
        )


def _card(workspace: Workspace, job: Job) -> None:
    request = job.request_as(UploadRequest)
    href = _link_to(request.what, job.result) if isinstance(job.result, UploadResult) else None
    show("uploads/job", job=job, badge=JOB_STATE_BADGES[job.state], href=href)
    label = "Cancel" if job.is_open else "Dismiss"
    if st.button(label, f"{label} upload {job.id}", disabled=job.is_open and job.cancelling):
        (uploads.cancel_upload if job.is_open else uploads.dismiss_upload)(workspace, job)
        st.rerun()
