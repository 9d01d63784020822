"""Importing a large upload as a job, in a thread of the dashboard that received it.

The job does not need the browser's tab. It is not handed to a worker, because the files would have
to wait in the store, before their personal data is masked.
"""

import threading
import traceback
from collections.abc import Callable
from contextlib import ExitStack

from ragjury._core.job_lease import start_job
from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._records.job import (
    Job,
    JobEnding,
    JobKind,
    ProgressCallback,
    Uploaded,
    UploadRequest,
    UploadResult,
)
from ragjury._records.people import Right
from ragjury._store import jobs

Import = Callable[[ProgressCallback], UploadResult]

_MAX_LISTED = 20


def _right_for(what: Uploaded) -> Right:
    return "edit" if what == "documents" else "manage"


def start_upload(
    workspace: Workspace, request: UploadRequest, work: Import, files: ExitStack
) -> int:
    """Begin an import, and return its job's id. The job takes over `files`, and closes it."""
    with workspace.write(_right_for(request.what)) as tx:
        # An editor may upload documents, though not otherwise manage jobs.
        lease = start_job(workspace.acting_as("admin", workspace.actor.name), tx, request)
    taken_over = files.pop_all()

    def carry_out() -> None:
        try:
            with lease.working(), taken_over:
                lease.ending = JobEnding("done", result=work(lease.report))
        except RagJuryError:
            pass  # The lease has recorded the cause on the job.
        except Exception:
            traceback.print_exc()

    threading.Thread(target=carry_out, name=f"upload {lease.job_id}", daemon=True).start()
    return lease.job_id


def list_uploads(workspace: Workspace) -> list[Job]:
    """List the undismissed uploads of the kinds that the actor may make, newest first."""
    if not workspace.actor.may("edit"):
        return []
    with workspace.read("edit") as tx:
        latest = jobs.list_jobs(tx, kind=JobKind.UPLOAD, limit=_MAX_LISTED)
    return [
        job for job in latest if workspace.actor.may(_right_for(job.request_as(UploadRequest).what))
    ]


def cancel_upload(workspace: Workspace, job: Job) -> None:
    """Stop an upload's import, which then stores nothing, unless it is at its last step."""
    with workspace.write(_right_for(job.request_as(UploadRequest).what)) as tx:
        jobs.cancel(tx, job.id)


def dismiss_upload(workspace: Workspace, job: Job) -> None:
    """Take an upload that has ended off the list. What it has stored stays."""
    with workspace.write(_right_for(job.request_as(UploadRequest).what)) as tx:
        current = jobs.find(tx, job.id)
        if current and not current.is_open:
            jobs.remove(tx, job.id)
