"""Scoring a run's batches on this machine: in this process, and on all cores once that pays.

Where nobody asked for workers, they must change nothing but the time. So an evaluator moves to
them only after a trial, and comes back to this process as soon as it fails there.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from ragjury._errors import InputError, RagJuryError, ServiceError, describe_error
from ragjury._features.scoring import pickling
from ragjury._features.scoring.batches import Batch, BatchScorer, ScoredBatch, Unscored
from ragjury._features.scoring.plugins import is_built_in
from ragjury._features.scoring.workers import user_modules
from ragjury._features.scoring.workers.pool import WorkerPool, result_of
from ragjury._features.scoring.workers.process import ModelRefused, WorkerLost, refuse_models
from ragjury._store.scores import ScoreRows

T = TypeVar("T")

# Starting a worker takes most of a second, so each must get this much work.
MIN_CPU_SECONDS_PER_WORKER = 3.0
# The size of the first batches, which show what a case costs, and of the trial.
SAMPLE_SIZE = 100
# An evaluator that pickles to more holds a model or a corpus, of which one copy is enough.
_MAX_EVALUATOR_BYTES = 20_000_000
# An evaluator that takes this many times its CPU time, and this long per case, waits for a service.
# More cores would not help it, and the service may limit the calls or charge for them.
_WAITING_RATIO = 10
_WAITING_SECONDS = 0.005


def score_here(scorer: BatchScorer, unscored: Unscored) -> Iterator[ScoredBatch]:
    """Score every batch in this process."""
    while batch := unscored.take():
        yield batch, scorer.score(batch)


def score_on_workers(
    scorer: BatchScorer, unscored: Unscored, workers: int, tick: Callable[[], None]
) -> Iterator[ScoredBatch]:
    """Score every batch in as many workers as the user asked for."""
    pickled = pickling.dumps(scorer)
    with WorkerPool(workers) as pool:
        calls = ((batch, pool.submit(_score, pickled, batch)) for batch in unscored.shares(workers))
        for batch, call in _read_ahead(calls, workers):
            try:
                rows = result_of(call, tick)
            except WorkerLost:
                raise ServiceError(
                    "One batch ended every worker that took it. They may have too little memory."
                ) from None
            yield batch, rows


def _read_ahead(calls: Iterator[T], workers: int) -> Iterator[T]:
    """Keep one call waiting behind each running one, and no more, so that memory stays flat."""
    started: deque[T] = deque()
    for call in calls:
        started.append(call)
        if len(started) == 2 * workers:
            yield started.popleft()
    yield from started


@dataclass(eq=False)
class _Part:
    """One evaluator, with the time that a case took it when it last scored in this process."""

    scorer: BatchScorer
    cpu_seconds: float = 0.0
    elapsed_seconds: float = 0.0

    @property
    def is_built_in(self) -> bool:
        return all(is_built_in(evaluator) for evaluator, _ in self.scorer.evaluators)

    def score(self, batch: Batch) -> ScoreRows:
        cpu_before, began = time.thread_time(), time.perf_counter()
        rows = self.scorer.score(batch)
        self.cpu_seconds = (time.thread_time() - cpu_before) / len(batch.cases)
        self.elapsed_seconds = (time.perf_counter() - began) / len(batch.cases)
        return rows

    def pickled(self) -> bytes | None:
        """The evaluator as a worker would get it, unless it should not or cannot be sent."""
        if self.elapsed_seconds > max(_WAITING_RATIO * self.cpu_seconds, _WAITING_SECONDS):
            return None
        with suppress(InputError):
            return pickling.dumps(self.scorer, max_bytes=_MAX_EVALUATOR_BYTES)
        return None


class AllCores:
    """Scores the first batches in this process, and the others in workers if there are enough."""

    def __init__(self, scorer: BatchScorer, unscored: Unscored, max_workers: int | None) -> None:
        self._parts = [_Part(part) for part in scorer.by_evaluator()]
        self._unscored = unscored
        self._max_workers = max_workers
        # The evaluators that the workers run, with their pickles.
        self._moved: dict[_Part, bytes] = {}
        # The CPU time in which a case is loaded, scored and stored by this process alone.
        self._seconds_per_case = 0.0

    def score(self, tick: Callable[[], None]) -> Iterator[ScoredBatch]:
        """Score every batch. `tick` is called each second of waiting for a worker."""
        yield from self._score_until_workers_pay()
        if self._unscored.left and (cores := self._max_workers or _core_count()) > 1:
            with WorkerPool(1) as pool:
                yield from self._trial(pool)
                if workers := min(cores, self._useful_workers()):
                    pool.resize(workers)
                    yield from self._score_on(pool, workers, tick)
        while batch := self._unscored.take():
            yield batch, self._score_here(batch)

    def _score_here(self, batch: Batch) -> ScoreRows:
        return _merged([part.score(batch) for part in self._parts])

    def _score_until_workers_pay(self) -> Iterator[ScoredBatch]:
        # The first batch says little, since evaluators load what they need in it.
        is_tiny = self._unscored.left <= 4 * SAMPLE_SIZE
        if batch := self._unscored.take(None if is_tiny else SAMPLE_SIZE):
            yield batch, self._score_here(batch)
        size: int | None = SAMPLE_SIZE
        cpu_before = time.thread_time()
        while batch := self._unscored.take(size):
            yield batch, self._score_here(batch)
            self._seconds_per_case = (time.thread_time() - cpu_before) / len(batch.cases)
            scoring_seconds = sum(part.cpu_seconds for part in self._parts)
            # The time of a sample that was over in a blink is mostly noise.
            is_timed = not size or scoring_seconds * size > MIN_CPU_SECONDS_PER_WORKER / 30
            if is_timed and self._workers_with_enough_work(scoring_seconds) >= 2:
                return
            size = None
            cpu_before = time.thread_time()

    def _workers_with_enough_work(self, seconds_per_case: float) -> int:
        return int(seconds_per_case * self._unscored.left / MIN_CPU_SECONDS_PER_WORKER)

    def _useful_workers(self) -> int:
        """The number of workers that have enough to do, and that this process can keep busy."""
        moved_seconds = sum(part.cpu_seconds for part in self._moved)
        # The two times are of different batches, so their difference could be nothing.
        own_seconds = max(self._seconds_per_case - moved_seconds, self._seconds_per_case / 100)
        kept_busy = math.ceil(2 * moved_seconds / own_seconds)
        return min(self._workers_with_enough_work(moved_seconds), kept_busy)

    def _trial(self, pool: WorkerPool) -> Iterator[ScoredBatch]:
        """Move the evaluators that give the same scores in a worker as here.

        One may depend on something that only this process has, such as a setting that was made in
        a library. This process goes on scoring while the worker starts.
        """
        batch = self._unscored.take(SAMPLE_SIZE)
        if not batch:
            return
        pickles = {part: pickled for part in self._parts if (pickled := part.pickled())}
        rows_here = {part: part.score(batch) for part in self._parts}
        yield batch, _merged(list(rows_here.values()))
        # Skipped cases prove nothing.
        tried = {part: pickled for part, pickled in pickles.items() if _has("ok", rows_here[part])}
        if not tried:
            return
        trial = pool.submit(_try_each, list(tried.values()), batch)
        while not trial.done():
            if not (batch := self._unscored.take(SAMPLE_SIZE)):
                return
            yield batch, self._score_here(batch)
        try:
            results, modules, fingerprint = trial.result()
        except WorkerLost:
            return
        # A difference in the user's modules may show on only a few cases, and not on the trial's.
        has_same_modules = fingerprint and fingerprint == user_modules.fingerprint(modules)
        for (part, pickled), rows_there in zip(tried.items(), results, strict=True):
            is_alike = rows_there == rows_here[part] and (part.is_built_in or has_same_modules)
            # It may have changed on the batches since.
            if is_alike and part.pickled() == pickled:
                self._moved[part] = pickled

    def _score_on(
        self, pool: WorkerPool, workers: int, tick: Callable[[], None]
    ) -> Iterator[ScoredBatch]:
        def calls() -> Iterator[tuple[Batch, list[_Part], Future[Any]]]:
            for batch in self._unscored.shares(workers):
                pickles = list(self._moved.values())
                yield batch, list(self._moved), pool.submit(_score_each, pickles, batch)
                if not self._moved:
                    return

        for batch, sent, call in _read_ahead(calls(), workers):
            rows = _results(sent, call, tick)
            for part in self._parts:
                # One that has come back may have changed since this batch was sent.
                if part not in rows or part not in self._moved:
                    self._moved.pop(part, None)
                    rows[part] = part.score(batch)
            yield batch, _merged(list(rows.values()))


def _results(
    sent: Sequence[_Part], call: Future[Any], tick: Callable[[], None]
) -> dict[_Part, ScoreRows]:
    """Wait for a call of `_score_each`, and return the scores of the evaluators that succeeded."""
    try:
        results = result_of(call, tick)
    except WorkerLost:
        return {}
    return {part: rows for part, rows in zip(sent, results, strict=True) if rows is not None}


def _merged(parts: Sequence[ScoreRows]) -> ScoreRows:
    return {metric_id: rows for part in parts for metric_id, rows in part.items()}


def _has(status: str, rows: ScoreRows) -> bool:
    return any(metric_rows.has(status) for metric_rows in rows.values())


def _core_count() -> int:
    # Unlike the standard library's count, this one respects a container's limit.
    from joblib import cpu_count

    return int(cpu_count())


# The functions below run in a worker.


def _score(pickled: bytes, batch: Batch) -> ScoreRows:
    try:
        scorer = pickling.loads(pickled)
    except RagJuryError:
        raise
    except Exception as error:
        raise InputError(f"A worker cannot load an evaluator: {describe_error(error)}") from None
    return scorer.score(batch)


def _try_each(
    pickles: Sequence[bytes], batch: Batch
) -> tuple[list[ScoreRows | None], list[str], str | None]:
    """Do as `_score_each`, and add which of the user's modules that took, and their fingerprint."""
    results = _score_each(pickles, batch)
    modules = user_modules.loaded()
    return results, modules, user_modules.fingerprint(modules)


def _score_each(pickles: Sequence[bytes], batch: Batch) -> list[ScoreRows | None]:
    refuse_models()
    return [_score_cleanly(pickled, batch) for pickled in pickles]


def _score_cleanly(pickled: bytes, batch: Batch) -> ScoreRows | None:
    """Score a batch, or give nothing if the main process might have come to another result."""
    try:
        scorer = pickling.loads(pickled)
        state_before = pickling.dumps(scorer)
        rows = scorer.score(batch)
        # An evaluator that changes as it scores, such as by counting, must do so where it is seen.
        has_changed = pickling.dumps(scorer) != state_before
    except (Exception, ModelRefused):
        return None
    return None if has_changed or _has("error", rows) else rows
