"""Holding a job while working on it: the heartbeat, the progress, and how it ended."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError, ServiceError, describe_error
from ragjury._formatting import short_repr
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._store import jobs, runs
from ragjury._store.database import Transaction

_BEAT_S = 1
# The time left goes by the pace over this many of the latest beats.
_PACE_BEATS = 60


class Cancelled(RagJuryError):
    pass


class JobLease:
    def __init__(self, workspace: Workspace, job_id: int, token: str) -> None:
        self.job_id, self._workspace, self._token = job_id, workspace, token
        self.ending: dict[str, Any] = {"state": "done"}
        self._progress: dict[str, int] = {}
        self._pace: deque[tuple[float, int]] = deque(maxlen=_PACE_BEATS)
        self._may_go_on = True

    def report(self, done: int, total: int) -> None:
        self._progress = {"done": done, "total": total}
        if done < total:
            self.check()

    def check(self) -> None:
        """Raises `Cancelled` once the job is cancelled, or another process has taken it over."""
        if not self._may_go_on:
            raise Cancelled("The scoring was cancelled. `ragjury score RUN` goes on from here.")

    def change(self, tx: Transaction, **values: Any) -> bool:
        self._may_go_on = jobs.change_held(tx, self.job_id, self._token, **values)
        return self._may_go_on

    def _beat(self) -> None:
        values: dict[str, Any] = dict(self._progress)
        if values:
            if self._pace and values["done"] < self._pace[-1][1]:
                self._pace.clear()  # the judge's turn has come
            self._pace.append((time.monotonic(), values["done"]))
            (start, before), (end, done) = self._pace[0], self._pace[-1]
            values["seconds_left"] = None
            if done > before:
                left = (values["total"] - done) * (end - start) / (done - before)
                values |= {"seconds_left": left, "restarts": 0}
        # The work itself reports a database that has failed.
        with suppress(ServiceError), self._workspace.write() as tx:
            self.change(tx, **values)

    @contextmanager
    def working(self, if_interrupted: str = "interrupted") -> Iterator[None]:
        ended = threading.Event()

        def beat() -> None:
            while not ended.wait(_BEAT_S):
                self._beat()

        (heart := threading.Thread(target=beat, daemon=True)).start()
        try:
            yield
        except Cancelled:
            self.ending = {"state": "cancelled"}
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, RagJuryError) else describe_error(error)
            self.ending = {"state": "failed", "message": storable(cause)}
            raise
        except BaseException:
            self.ending = {"state": if_interrupted}
            raise
        finally:
            ended.set()
            heart.join()
            with suppress(ServiceError), self._workspace.write() as tx:
                if not self.change(tx) and self.ending["state"] in ("ready", "queued"):
                    self.ending["state"] = "cancelled"
                self.change(tx, **self._progress, **self.ending, holder=None, restarts=0)


def new_token() -> str:
    return secrets.token_hex(8)


def require_free(tx: Transaction, run: RunInfo, *, queued_too: bool = False) -> None:
    """Two jobs on one run would pay for the same calls. This locks the run until commit."""
    runs.touch(tx, run.id)
    for job in jobs.list_jobs(tx, run_id=run.id, most=1):
        if job.state == "running" or (queued_too and job.state == "queued"):
            raise _busy(run)


def wait_until_free(workspace: Workspace, run: RunInfo) -> None:
    with workspace.read() as tx:
        latest = jobs.list_jobs(tx, run_id=run.id, most=1)
    if latest:
        wait_for_job(workspace, latest[0].id, _busy(run))


def wait_for_job(workspace: Workspace, job_id: int, if_alive: InputError) -> None:
    """A process that was killed looks alive until its lease ends. One that beats is alive."""
    beats = set()
    while True:
        with workspace.read() as tx:
            latest = jobs.list_jobs(tx, job_id=job_id)
        if not latest or latest[0].state != "running":
            return
        beats.add(latest[0].beat_at)
        if len(beats) > 1:
            raise if_alive
        time.sleep(0.2)


def _busy(run: RunInfo) -> InputError:
    return InputError(
        f"{short_repr(run.name)} is being scored already. The Scoring page shows it, "
        "and can cancel it."
    )
