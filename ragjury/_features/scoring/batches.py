"""A run's unscored cases in batches, and the scoring of one batch."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from ragjury._core.workspace import Workspace
from ragjury._features.scoring.apply import apply_by_metric
from ragjury._records.case import Case
from ragjury._records.evaluator import Evaluator
from ragjury._records.metric import Metric
from ragjury._store import runs, scores
from ragjury._store.scores import ScoreRows

BATCH_SIZE = 1_000
# A batch is stored under the write lock, so a run with many metrics gets smaller ones.
_MAX_SCORES_PER_BATCH = 40_000
_MIN_SHARE = 10
# Each worker gets several batches, so that a slow or dead one holds up little.
_BATCHES_PER_WORKER = 4


class Batch(NamedTuple):
    """Some cases of a run that are scored together."""

    # The key is the output's id.
    cases: dict[int, Case]
    # For each metric's id, the ids of the outputs that have its score already.
    already_scored: dict[int, set[int]]


ScoredBatch = tuple[Batch, ScoreRows]


class Unscored:
    """Hands out, in their order, those of a run's outputs that lack a score on any of some metrics.

    `case_at` gives a case by its position in the run, which saves reading it back.
    """

    def __init__(
        self,
        workspace: Workspace,
        metric_ids: Sequence[int],
        output_ids: Sequence[int],
        case_at: Callable[[int], Case] | None,
    ) -> None:
        # The outputs that were passed over, because they had all their scores.
        self.skipped = 0
        self._workspace = workspace
        self._metric_ids = metric_ids
        self._output_ids = output_ids
        self._case_at = case_at
        self._position = 0
        self._max_size = max(1, min(BATCH_SIZE, _MAX_SCORES_PER_BATCH // len(metric_ids)))

    @property
    def left(self) -> int:
        """The number of outputs that have not been looked at yet."""
        return len(self._output_ids) - self._position

    def share_for(self, workers: int) -> int:
        """The size of the next batch. It shrinks towards the end, so that all finish together."""
        return max(self.left // (_BATCHES_PER_WORKER * workers), _MIN_SHARE)

    def shares(self, workers: int) -> Iterator[Batch]:
        """Load the remaining batches one by one, each of the size `share_for` gives."""
        while batch := self.take(self.share_for(workers)):
            yield batch

    def take(self, max_size: int | None = None) -> Batch | None:
        """Load the next batch, which has at least one case. At the end there is none."""
        size = min(max_size or self._max_size, self._max_size)
        while self.left:
            output_ids = self._output_ids[self._position : self._position + size]
            batch = self._load(output_ids)
            self._position += len(output_ids)
            self.skipped += len(output_ids) - len(batch.cases)
            if batch.cases:
                return batch
        return None

    def _load(self, output_ids: Sequence[int]) -> Batch:
        with self._workspace.read() as tx:
            already_scored = scores.already_scored(tx, self._metric_ids, output_ids)
            finished = set.intersection(*(already_scored[key] for key in self._metric_ids))
            positions = {
                output_id: position
                for position, output_id in enumerate(output_ids, self._position)
                if output_id not in finished
            }
            if not self._case_at:
                return Batch(runs.load_cases(tx, list(positions)), already_scored)
        cases = {output_id: self._case_at(position) for output_id, position in positions.items()}
        return Batch(cases, already_scored)


@dataclass(frozen=True)
class BatchScorer:
    """Scores batches on a run's local metrics. It needs no database, so it can run anywhere."""

    # Each evaluator, with its metrics by their ids.
    evaluators: list[tuple[Evaluator, dict[int, Metric]]]
    columns: Collection[str]

    def by_evaluator(self) -> list[Self]:
        """Split it into one scorer for each evaluator."""
        return [replace(self, evaluators=[evaluator]) for evaluator in self.evaluators]

    def score(self, batch: Batch) -> ScoreRows:
        """Apply each evaluator to the cases that lack one of its scores."""
        rows = {}
        for evaluator, metrics in self.evaluators:
            finished = set.intersection(*(batch.already_scored[key] for key in metrics))
            output_ids = [output_id for output_id in batch.cases if output_id not in finished]
            cases = [batch.cases[output_id] for output_id in output_ids]
            by_name = apply_by_metric(evaluator, list(metrics.values()), cases, self.columns)
            for metric_id, metric in metrics.items():
                by_output = dict(zip(output_ids, by_name[metric.name], strict=True))
                rows[metric_id] = scores.rows_of(metric_id, by_output)
        return rows
