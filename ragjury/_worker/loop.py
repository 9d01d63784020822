"""The worker's main loop: it takes queued jobs one at a time, and tends streams in between."""

import time
import traceback
from collections.abc import Callable
from dataclasses import replace

from ragjury._core import job_lease
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError
from ragjury._features.erasure import apply_retention
from ragjury._features.monitoring import list_streams, pack_next_block, score_new_records
from ragjury._formatting import pluralize
from ragjury._records.job import DrillRequest, Job, LiveRunResult
from ragjury._store import jobs
from ragjury._worker import handlers

_POLL_INTERVAL_S = 0.3
# A stream's new records are scored in batches, this far apart.
_STREAM_INTERVAL_S = 2
# After a problem, the stream is left alone for longer.
_STREAM_RETRY_INTERVAL_S = 15
# Once all the streams' blocks are packed, they are looked at this far apart.
_PACKING_INTERVAL_S = 10
_RETENTION_INTERVAL_S = 5
_MAX_RESTARTS = 5


def work(
    open_workspace: Callable[[], Workspace], log: Callable[[str], None], idle_s: float | None
) -> None:
    """Work until there has been nothing to do for `idle_s` seconds, or forever if that is `None`.

    The workspace is opened anew for each piece of work, so that the current settings apply.
    """
    _Worker(open_workspace, log).run(idle_s)


class _Worker:
    def __init__(self, open_workspace: Callable[[], Workspace], log: Callable[[str], None]) -> None:
        self._open_workspace = open_workspace
        self._log = log
        # This one is only for polling.
        self._workspace = open_workspace()
        self._last_busy_at = time.monotonic()
        # A failure that persists is logged only once.
        self._last_logged_error = ""
        # When each stream is next due, by the id of its run.
        self._streams_due_at: dict[int, float] = {}
        self._packing_due_at = 0.0
        self._retention_due_at = 0.0

    def run(self, idle_s: float | None) -> None:
        while idle_s is None or time.monotonic() - self._last_busy_at < idle_s:
            try:
                self._apply_retention()
                if self._take_job():
                    continue
                self._score_streams()
                self._pack_streams()
            except RagJuryError as error:  # The database may come back.
                if str(error) != self._last_logged_error:
                    self._last_logged_error = str(error)
                    self._log(str(error))
            time.sleep(_POLL_INTERVAL_S)

    def _apply_retention(self) -> None:
        if time.monotonic() < self._retention_due_at:
            return
        self._retention_due_at = time.monotonic() + _RETENTION_INTERVAL_S
        if erased := apply_retention(self._workspace):
            self._log(f"Erased {pluralize(erased, 'record')} past a retention period.")
            self._last_busy_at = time.monotonic()

    def _take_job(self) -> bool:
        """Carry out the next job, and return whether there was one."""
        with self._workspace.read() as tx:
            if jobs.next_waiting(tx) is None:
                return False
        job = work_once(self._open_workspace())
        if job is None:
            return False
        detail = job.result.run if isinstance(job.result, LiveRunResult) else job.message
        self._log(f"Job {job.id} on {job.run or job.kind}: {job.state}. {detail}".strip())
        self._last_busy_at = time.monotonic()
        self._last_logged_error = ""
        return True

    def _score_streams(self) -> None:
        for stream in list_streams(self._workspace):
            is_due = self._streams_due_at.get(stream.run_id, 0) < time.monotonic()
            if not (stream.is_behind and is_due):
                continue
            problem = score_new_records(self._open_workspace(), stream)
            if problem and problem != stream.problem:
                self._log(f"Stream {stream.name}: {problem}")
            if not problem:
                self._last_busy_at = time.monotonic()
            interval_s = _STREAM_RETRY_INTERVAL_S if problem else _STREAM_INTERVAL_S
            self._streams_due_at[stream.run_id] = time.monotonic() + interval_s

    def _pack_streams(self) -> None:
        """Pack a little of each stream. The pause before the next round lets others write."""
        if time.monotonic() < self._packing_due_at:
            return
        streams = list_streams(self._workspace)
        if [stream for stream in streams if pack_next_block(self._workspace, stream)]:
            self._last_busy_at = time.monotonic()
        else:
            self._packing_due_at = time.monotonic() + _PACKING_INTERVAL_S


def work_once(workspace: Workspace) -> Job | None:
    """Take the oldest waiting job as far as it goes, and return it as it then stands."""
    claimed = job_lease.claim_next_job(workspace)
    if claimed is None:
        return None
    job, lease = claimed
    try:
        with lease.working(if_interrupted="queued"):
            if job.restarts > _MAX_RESTARTS:
                raise InputError(
                    f"The job's worker died {_MAX_RESTARTS} times without making any progress."
                )
            handlers.carry_out(workspace, job, lease)
    except RagJuryError:
        pass  # The lease has recorded the cause on the job.
    except Exception:
        traceback.print_exc()
    with workspace.write() as tx:
        if isinstance(job.request, DrillRequest):
            # A migration may set a password, so its text is kept no longer than it is needed.
            jobs.replace_ended_request(tx, job.id, replace(job.request, ddl=None))
        return jobs.find(tx, job.id)
