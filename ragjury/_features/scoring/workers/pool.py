"""Several worker processes that score batches. They only compute: this process stores scores."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Self

from ragjury._features.scoring.workers.process import WorkerLost, WorkerProcess, request

# How many workers may die on one call before it is given up.
_MAX_ATTEMPTS = 3


class WorkerPool:
    """Starts workers as calls need them, and gives a dead one's call to a new one."""

    def __init__(self, size: int) -> None:
        # Each thread does nothing but wait for one worker.
        self._threads = ThreadPoolExecutor(size, "scoring")
        self._lock = threading.Lock()
        self._workers: list[WorkerProcess] = []
        self._idle: list[WorkerProcess] = []
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._is_closed = True
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown(cancel_futures=True)

    def resize(self, size: int) -> None:
        """Wait for the calls so far, and then allow this many at once. The workers stay."""
        self._threads.shutdown()
        self._threads = ThreadPoolExecutor(size, "scoring")

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Have a worker call a function. The result is `WorkerLost` if none survives it."""
        return self._threads.submit(self._call, request(function, *arguments))

    def _call(self, packed_call: bytes) -> Any:
        for _ in range(_MAX_ATTEMPTS):
            worker = self._take_worker()
            try:
                result = worker.call(packed_call)
            except WorkerLost:
                worker.stop()
                continue
            self._idle.append(worker)
            return result
        raise WorkerLost

    def _take_worker(self) -> WorkerProcess:
        with self._lock:
            if self._is_closed:
                raise WorkerLost
            if self._idle:
                return self._idle.pop()
            self._workers.append(WorkerProcess())
            return self._workers[-1]


def result_of(future: Future[Any], tick: Callable[[], None]) -> Any:
    """Wait for a call's result. `tick` is called each second meanwhile, and may raise to cancel."""
    while not wait([future], timeout=1).done:
        tick()
    return future.result()
