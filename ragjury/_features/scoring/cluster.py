"""Spreading batches over Dask's workers. They only compute: this process alone stores scores."""

import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from ragjury._errors import InputError, ServiceError
from ragjury._features.scoring import pickling
from ragjury._features.scoring.batches import Batch, BatchScorer, ScoredBatch, Unscored
from ragjury._formatting import short_repr
from ragjury._store.scores import ScoreRows
from ragjury._version import __version__

_NO_WORKER_TIMEOUT_S = 30
_CONNECT_TIMEOUT_S = 10


class Cluster:
    """A connection to a Dask cluster, which scores batches."""

    def __init__(self, client: Any, display_name: str) -> None:
        self._client = client
        self._display_name = display_name

    @property
    def size(self) -> int:
        """The number of batches that can be scored at once."""
        return sum(self._client.nthreads().values())

    def score(
        self, scorer: BatchScorer, unscored: Unscored, tick: Callable[[], None]
    ) -> Iterator[ScoredBatch]:
        """Score the batches, and yield them in the order in which they finish.

        Dask gives a dead worker's batch to another. `tick` is called each second in which nothing
        finishes, and may raise to cancel.
        """
        import distributed

        pickled_scorer = pickling.dumps(scorer, with_source=True)
        running: dict[Any, Batch] = {}
        last_had_workers = time.monotonic()
        while True:
            # One batch waits behind each running one, so that memory does not grow with the run.
            size = self.size
            workers = max(size, 1)
            while len(running) < 2 * workers and (
                batch := unscored.take(unscored.share_for(workers))
            ):
                running[self._submit(pickled_scorer, batch)] = batch
            if not running:
                return
            if size:
                last_had_workers = time.monotonic()
            elif time.monotonic() - last_had_workers > _NO_WORKER_TIMEOUT_S:
                raise ServiceError(
                    f"{self._display_name} has had no worker for {_NO_WORKER_TIMEOUT_S} seconds."
                )
            try:
                finished = distributed.wait(list(running), 1, "FIRST_COMPLETED").done
            except TimeoutError:
                tick()
                continue
            for future in finished:
                yield running.pop(future), future.result()

    def _submit(self, pickled_scorer: bytes, batch: Batch) -> Any:
        # The batch travels as bytes, or Dask would search every case for tasks.
        return self._client.submit(
            _score_on_worker, __version__, pickled_scorer, pickle.dumps(batch), pure=False
        )


def _score_on_worker(version: str, pickled_scorer: bytes, pickled_batch: bytes) -> ScoreRows:
    if version != __version__:
        raise InputError(f"A worker has RagJury {__version__}, and this machine {version}.")
    return pickling.loads(pickled_scorer).score(pickle.loads(pickled_batch))


@contextmanager
def connected(scheduler: str) -> Iterator[Cluster]:
    """Connect to a scheduler. Dask's failures become `ServiceError`s."""
    import distributed
    from distributed.client import ClosedClientError

    name = f"The scheduler {short_repr(scheduler, 200)}"
    with ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(scheduler, timeout=_CONNECT_TIMEOUT_S))
        except (OSError, ValueError, RuntimeError) as error:
            raise ServiceError(f"{name} cannot be reached: {error}.") from None
        try:
            yield Cluster(client, name)
        except distributed.KilledWorker:
            raise ServiceError(
                "One batch ended every worker that took it. They may have too little memory."
            ) from None
        except ImportError as error:
            raise ServiceError(f"A worker lacks a package: {error}.") from None
        except (OSError, CancelledError, ClosedClientError) as error:
            raise ServiceError(f"{name} was lost: {type(error).__name__}.") from None
