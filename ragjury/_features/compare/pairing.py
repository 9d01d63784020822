"""Matching the cases of two runs, and testing one metric on the matched pairs."""

import zlib
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from ragjury._features.compare.result import MetricDifference, Pairing
from ragjury._features.results import ScoreVector, load_score_vector
from ragjury._records.case import plain_question
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics import paired
from ragjury._statistics.intervals import Values
from ragjury._store import runs
from ragjury._store.database import Transaction

# Positions in a `Pairing`.
PairIndices = NDArray[np.intp]


def pair_cases(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    """Match the cases of two runs by their ids. The result is empty if they share none."""
    # Usually both runs refer to the same stored cases, and then their ids need not be looked up.
    base_outputs, candidate_outputs = runs.same_cases(tx, base, candidate)
    if len(base_outputs) == min(base.cases, candidate.cases):
        return Pairing(base_outputs, candidate_outputs, reworded=[])
    rows = runs.shared_outputs(tx, base, candidate)
    return Pairing(
        base_outputs=np.array([output for _, output, _, _ in rows], dtype=np.int64),
        candidate_outputs=np.array([output for _, _, output, _ in rows], dtype=np.int64),
        reworded=[case_id for case_id, _, _, is_reworded in rows if is_reworded],
    )


def pair_by_question(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    """Match the cases whose question each run asks exactly once, whatever their ids."""
    base_outputs, candidate_outputs = (_outputs_by_question(tx, run) for run in (base, candidate))
    shared = [question for question in base_outputs if question in candidate_outputs]
    return Pairing(
        base_outputs=np.array([base_outputs[text] for text in shared], dtype=np.int64),
        candidate_outputs=np.array([candidate_outputs[text] for text in shared], dtype=np.int64),
        reworded=[],
        is_by_question=True,
    )


def _outputs_by_question(tx: Transaction, run: RunInfo) -> dict[str, int]:
    rows = [(plain_question(text), output) for output, text in runs.output_questions(tx, run)]
    counts = Counter(question for question, _ in rows)
    return {question: output for question, output in rows if counts[question] == 1}


class PairedScores:
    """One metric's scores in two runs, lined up pair by pair. A missing value is NaN."""

    def __init__(self, base: ScoreVector, candidate: ScoreVector, pairing: Pairing) -> None:
        self.base = base
        self.candidate = candidate
        self.metric = candidate.source.metric
        self._base_values, self._base_patterns = base.at(pairing.base_outputs)
        self._candidate_values, self._candidate_patterns = candidate.at(pairing.candidate_outputs)
        self._is_complete = ~np.isnan(self._base_values + self._candidate_values)

    @property
    def has_unmatched_values(self) -> bool:
        """Whether some case has a value in one run only."""
        return bool((np.isnan(self._base_values) != np.isnan(self._candidate_values)).any())

    def gains(self) -> Values:
        """Each pair's difference, signed so that it is above 0 where the candidate did better."""
        deltas = paired.deltas_of(self._base_values, self._candidate_values)
        return deltas if self.metric.higher_is_better else -deltas

    def difference(self, among: PairIndices | None = None) -> MetricDifference:
        """Test the difference on the pairs that have both values: all of them, or `among` some."""
        if among is None:
            pairs = np.flatnonzero(self._is_complete)
        else:
            pairs = among[self._is_complete[among]]
        if not len(pairs):
            return MetricDifference(self.metric, None)
        deltas = paired.deltas_of(self._base_values[pairs], self._candidate_values[pairs])
        rises = int((deltas > 0).sum())
        falls = int((deltas < 0).sum())
        checksums = zlib.crc32(deltas.data), zlib.crc32(pairs.data)
        return MetricDifference(
            self.metric,
            self._delta(pairs),
            wins=rises if self.metric.higher_is_better else falls,
            ties=len(deltas) - rises - falls,
            losses=falls if self.metric.higher_is_better else rises,
            signature=hash((self.metric.reducer, checksums, rises, falls)),
        )

    def _delta(self, pairs: PairIndices) -> paired.Delta | None:
        reducer = self.metric.reducer
        if self.metric.counts_classes:
            return paired.of_classes(
                (self.base.tally, self._base_patterns[pairs]),
                (self.candidate.tally, self._candidate_patterns[pairs]),
                reducer,
            )
        base = self._base_values[pairs]
        candidate = self._candidate_values[pairs]
        bounds = self.base.bounds if self.base.bounds == self.candidate.bounds else (None, None)
        if reducer == "mean":
            return paired.of_means(base, candidate, bounds)
        return paired.of_percentiles(base, candidate, reducer, bounds)


def load_paired_scores(
    tx: Transaction,
    base: RunInfo,
    candidate: RunInfo,
    metric: tuple[RunMetric, RunMetric],
    pairing: Pairing,
) -> PairedScores:
    """Load a metric's scores in both runs. `metric` is as the base, then the candidate, has it."""
    base_metric, candidate_metric = metric
    return PairedScores(
        load_score_vector(tx, base, base_metric),
        load_score_vector(tx, candidate, candidate_metric),
        pairing,
    )
