"""Giving each case a cause of failure, from the scores of the metrics that have a role."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from ragjury._features.results import ScoreVector, metrics_with_role
from ragjury._records.metric import Role, goodness
from ragjury._records.run import RunMetric
from ragjury._statistics.intervals import Values
from ragjury._store.bulk import Ids


class FailureCause(StrEnum):
    """Why a case fails. A case that several causes fit gets the earliest."""

    SYSTEM_ERROR = "system_error"
    WRONG_TOOL_OR_LABEL = "wrong_tool_or_label"
    MISSED_REFUSAL = "missed_refusal"
    RETRIEVAL_MISS = "retrieval_miss"
    RANKED_TOO_LOW = "ranked_too_low"
    NEEDLESS_REFUSAL = "needless_refusal"
    UNSUPPORTED_ANSWER = "unsupported_answer"
    WRONG_DESPITE_GOOD_PASSAGES = "wrong_despite_good_passages"
    WRONG_ANSWER = "wrong_answer"


# A case's outcome is the index of its cause in this list, or one of the two codes below.
CAUSES = list(FailureCause)
PASSES = -1
UNCHECKED = -2

# The verdict of a metric that outranks the others on a case, but has no bounds to read it by.
_CANNOT_TELL = -1


def deciding_metrics(metrics: Sequence[RunMetric]) -> list[RunMetric]:
    """The metrics that failure analysis reads: by role, and within a role by priority."""

    def with_pass_mark(role: Role) -> list[RunMetric]:
        return [
            stored
            for stored in metrics_with_role(metrics, role)
            if stored.metric.pass_mark is not None and not stored.metric.counts_classes
        ]

    retrieval = metrics_with_role(metrics, "retrieval")
    ranks = [stored for stored in retrieval if stored.metric.signal == "reciprocal_rank"]
    recalls = [stored for stored in retrieval if stored.metric.signal == "recall"]
    if ranks:
        # The rank says all that a recall at some depth could.
        recalls = [stored for stored in recalls if stored.metric.depth is None]
    return [
        *with_pass_mark("correctness"),
        *with_pass_mark("faithfulness"),
        *ranks,
        *recalls,
        *with_pass_mark("refusal"),
        *with_pass_mark("task"),
    ]


@dataclass(frozen=True)
class FailureClassifier:
    """Finds the outcome of each of some cases.

    A verdict is an array with 1 or 0 for each case, or NaN where no score tells.

    Attributes:
        scores: Those of the `deciding_metrics`, in their order.
        output_ids: The cases to classify.
        crashed_ids: The cases on which the system failed.
        top: A gold passage below this rank is ranked too low.
    """

    scores: Sequence[ScoreVector]
    output_ids: Ids
    crashed_ids: Ids
    top: int

    def outcomes(self) -> Ids:
        """For each case, the index of its cause in `CAUSES`, or `PASSES`, or `UNCHECKED`."""
        correct = self._passes(self._with_role("correctness"))
        supported = self._passes(self._with_role("faithfulness"))
        refused_as_expected, answered_as_expected = self._refusals()
        missed, ranked_low = self._retrieval()
        # Each task metric checks something else, such as another label, so all of them count.
        task_verdicts = [self._passes([scores]) for scores in self._with_role("task")]
        tasks = np.array([self._unknown(), *task_verdicts])

        # A correct answer passes however it was found. An unsupported one fails by itself.
        may_blame_retrieval = (answered_as_expected == 0) | (correct != 1)
        is_checked = (tasks == 1).any(axis=0) | ~np.isnan([correct, supported, missed]).all(axis=0)
        rules = [
            (np.isin(self.output_ids, self.crashed_ids), FailureCause.SYSTEM_ERROR),
            ((tasks == 0).any(axis=0), FailureCause.WRONG_TOOL_OR_LABEL),
            (refused_as_expected == 0, FailureCause.MISSED_REFUSAL),
            (refused_as_expected == 1, None),
            ((missed == 1) & may_blame_retrieval, FailureCause.RETRIEVAL_MISS),
            ((ranked_low == 1) & may_blame_retrieval, FailureCause.RANKED_TOO_LOW),
            (answered_as_expected == 0, FailureCause.NEEDLESS_REFUSAL),
            (supported == 0, FailureCause.UNSUPPORTED_ANSWER),
            ((correct == 0) & np.isnan(missed), FailureCause.WRONG_ANSWER),
            (correct == 0, FailureCause.WRONG_DESPITE_GOOD_PASSAGES),
            (is_checked, None),
        ]
        codes = [PASSES if cause is None else CAUSES.index(cause) for _, cause in rules]
        return np.select([applies for applies, _ in rules], codes, UNCHECKED)

    def worst_first(self, cause: FailureCause, positions: Ids) -> Ids:
        """Sort the positions of a cause's cases by the score that decided it, the worst first.

        Correctness and then faithfulness break ties, and order the causes that have no degrees.
        """
        keys = [self._goodness("correctness"), self._goodness("faithfulness")]
        if cause is FailureCause.UNSUPPORTED_ANSWER:
            keys.reverse()
        elif cause is FailureCause.RANKED_TOO_LOW:
            keys.insert(0, self._first_known(map(self._values, self._with_role("retrieval"))))
        # The last key is the first that lexsort goes by. It is stable, and puts NaN last.
        return positions[np.lexsort([key[positions] for key in reversed(keys)])]

    def _goodness(self, role: Role) -> Values:
        """Each case's first score of a role, scaled from 0 at its worst to 1."""
        return self._first_known(
            goodness(scores.metric, self._values(scores), scores.bounds)
            for scores in self._with_role(role)
            if None not in scores.bounds
        )

    def _refusals(self) -> tuple[Values, Values]:
        """Whether a case that should be refused was, and whether any other case was answered."""
        refusals = self._with_role("refusal")
        should_refuse = [scores for scores in refusals if scores.metric.higher_is_better]
        should_answer = [scores for scores in refusals if not scores.metric.higher_is_better]
        return self._passes(should_refuse), self._passes(should_answer)

    def _retrieval(self) -> tuple[Values, Values]:
        """Whether no gold passage was retrieved, and whether the first one came too late."""
        ranks = []
        recalls_at_depth = []
        overall_recalls = []
        for scores in self._with_role("retrieval"):
            values = self._values(scores)
            if scores.metric.signal == "reciprocal_rank":
                ranks.append(values)
            elif scores.metric.depth is not None:
                recalls_at_depth.append((scores.metric.depth, values))
            else:
                overall_recalls.append(values)
        recalls_at_depth.sort(key=lambda pair: pair[0])

        reciprocal_rank = self._first_known(ranks)
        deepest = self._first_known(values for _, values in reversed(recalls_at_depth))
        in_top = self._first_known(
            values for depth, values in recalls_at_depth if depth >= self.top
        )
        retrieved = self._first_known([reciprocal_rank, deepest, *overall_recalls])
        # The half keeps rounding from moving rank `top` itself over the line.
        is_late = (reciprocal_rank < 1 / (self.top + 0.5)) | (in_top == 0)
        missed = _where_known(retrieved, retrieved == 0)
        ranked_low = _where_known(retrieved, (retrieved > 0) & is_late)
        return missed, ranked_low

    def _passes(self, candidates: Sequence[ScoreVector]) -> Values:
        """Whether each case passes on the first of the metrics that has a value for it."""
        verdicts = self._first_known(map(self._verdicts, candidates))
        return np.where(verdicts == _CANNOT_TELL, np.nan, verdicts)

    def _verdicts(self, scores: ScoreVector) -> Values:
        values = self._values(scores)
        if None in scores.bounds:
            return np.where(np.isnan(values), np.nan, _CANNOT_TELL)
        assert scores.metric.pass_mark is not None
        scaled = goodness(scores.metric, values, scores.bounds)
        return _where_known(values, scaled >= scores.metric.pass_mark)

    def _with_role(self, role: Role) -> list[ScoreVector]:
        return [scores for scores in self.scores if scores.metric.role == role]

    def _values(self, scores: ScoreVector) -> Values:
        values, _ = scores.at(self.output_ids)
        return values

    def _first_known(self, candidates: Iterable[Values]) -> Values:
        """For each case, the first value among the candidates that is not NaN."""
        known = self._unknown()
        for values in candidates:
            known = np.where(np.isnan(known), values, known)
        return known

    def _unknown(self) -> Values:
        return np.full(len(self.output_ids), np.nan)


def _where_known(values: Values, verdicts: NDArray[np.bool]) -> Values:
    return np.where(np.isnan(values), np.nan, verdicts)
