"""Spreading batches over Dask's workers. They only compute: this process alone stores scores."""

import logging
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ragjury._errors import InputError, ServiceError
from ragjury._features.scoring import cluster_pickle
from ragjury._features.scoring.apply import Task, Work, Worked
from ragjury._formatting import short_repr
from ragjury._version import __version__

_PATIENCE_S = 30


class Cluster:
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name

    @property
    def size(self) -> int:
        """How many batches can be worked on at once."""
        return sum(self._client.nthreads().values())

    def work(
        self, work: Work, tasks: Iterable[Task], tick: Callable[[], None]
    ) -> Iterator[tuple[Task, Worked]]:
        """In the order in which they finish. Dask gives a dead worker's batch to another."""
        import distributed

        parcel, waiting = cluster_pickle.pack(work), iter(tasks)
        under_way: dict[Any, Task] = {}
        manned_at = time.monotonic()
        while True:
            # One ready behind each, and no more, so that memory does not grow with the run.
            size = self.size
            while len(under_way) < 2 * max(size, 1) and (task := next(waiting, None)):
                sent = pickle.dumps(task)  # as bytes, or Dask would search every case for tasks
                future = self._client.submit(_on_worker, __version__, parcel, sent, pure=False)
                under_way[future] = task
            if not under_way:
                return
            manned_at = time.monotonic() if size else manned_at
            if time.monotonic() - manned_at > _PATIENCE_S:
                raise ServiceError(f"{self._name} has had no worker for {_PATIENCE_S} seconds.")
            try:
                done = distributed.wait(list(under_way), 1, "FIRST_COMPLETED").done
            except TimeoutError:
                tick()  # it may raise, to cancel
                continue
            yield from ((under_way.pop(future), future.result()) for future in done)


def _on_worker(version: str, parcel: bytes, task: bytes) -> Worked:
    if version != __version__:
        raise InputError(f"A worker has RagJury {__version__}, and this machine {version}.")
    return cluster_pickle.unpack(parcel).on(pickle.loads(task))


@contextmanager
def connected(workers: int | None, scheduler: str | None) -> Iterator[Cluster]:
    import distributed

    name = f"The scheduler {short_repr(scheduler, 200)}" if scheduler else "The local cluster"
    with ExitStack() as stack:
        try:
            place = scheduler or stack.enter_context(_local(workers or 1))
            client = stack.enter_context(distributed.Client(place, timeout=10))
        except (OSError, ValueError, RuntimeError) as error:
            script = " A script needs `if __name__ == '__main__':`." * (not scheduler)
            raise ServiceError(f"{name} cannot be reached: {error}.{script}") from None
        try:
            yield Cluster(client, name)
        except distributed.KilledWorker:
            cause = "One batch ended every worker that took it. They may have too little memory."
            raise ServiceError(cause) from None
        except ImportError as error:
            raise ServiceError(f"A worker lacks a package: {error}.") from None
        except _losses() as error:
            raise ServiceError(f"{name} was lost: {type(error).__name__}.") from None


def _losses() -> tuple[type[BaseException], ...]:
    from concurrent.futures import CancelledError

    from distributed.client import ClosedClientError

    return OSError, CancelledError, ClosedClientError


def _local(workers: int) -> Any:
    import distributed

    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
