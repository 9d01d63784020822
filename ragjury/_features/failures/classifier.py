"""Giving each case a cause of failure, from the scores of the metrics that have a role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ragjury._features.failures.causes import AGENT_CAUSES, FailureCause
from ragjury._features.failures.faults import Fault, harmless_faults, main_fault
from ragjury._features.results import ScoreVector, metrics_with_role
from ragjury._records.metric import Role, Signal, goodness
from ragjury._records.run import RunMetric
from ragjury._statistics.intervals import Values
from ragjury._store.bulk import Ids

# A case's outcome is the index of its cause in this list, or one of the two codes below.
CAUSES = list(FailureCause)
PASSES = -1
UNCHECKED = -2

# The verdict of a metric that outranks the others on a case, but has no bounds to read it by.
_CANNOT_TELL = -1
# An agent may get over these, so they do not fail a case that is known to be correct.
_MISHAPS = (FailureCause.LOOP, FailureCause.TOOL_ERROR)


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
    of_calls = [stored for stored in metrics if stored.metric.signal == "tool_calls"]
    if ranks:
        # The rank says all that a recall at some depth could.
        recalls = [stored for stored in recalls if stored.metric.depth is None]
    return [
        *with_pass_mark("correctness"),
        *with_pass_mark("faithfulness"),
        *ranks,
        *recalls,
        *with_pass_mark("refusal"),
        *(stored for stored in with_pass_mark("task") if stored not in of_calls),
        *of_calls,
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
        faults: What is wrong with an agent's calls, by output id.
    """

    scores: Sequence[ScoreVector]
    output_ids: Ids
    crashed_ids: Ids
    top: int
    faults: Mapping[int, list[Fault]]

    @cached_property
    def blamed(self) -> dict[int, Fault]:
        """By output id, the fault in its calls for which a case fails."""
        correct = self._passes(self._with_role("correctness"))
        reached = self._passes(self._with_signal("outcome"))
        harmless = harmless_faults(
            self.faults,
            self.output_ids[reached == 1].tolist(),
            self.output_ids[reached == 0].tolist(),
        )
        # An agent that reached its goal passes, by whichever calls it got there.
        may_fail = np.isin(self.output_ids, list(self.faults)) & ((reached != 1) | (correct == 0))
        blamed = {}
        for position in np.flatnonzero(may_fail):
            output_id = int(self.output_ids[position])
            faults = self.faults[output_id]
            is_excused = correct[position] == 1 and all(f.cause in _MISHAPS for f in faults)
            if not is_excused and (fault := main_fault(faults, harmless)):
                blamed[output_id] = fault
        return blamed

    def outcomes(self) -> Ids:
        """For each case, the index of its cause in `CAUSES`, or `PASSES`, or `UNCHECKED`."""
        correct = self._passes(self._with_role("correctness"))
        reached = self._passes(self._with_signal("outcome"))
        supported = self._supported(has_outcome=~np.isnan(reached))
        has_calls = ~np.isnan(self._first_known(map(self._values, self._with_signal("tool_calls"))))
        refused_as_expected, answered_as_expected = self._refusals()
        missed, ranked_low = self._retrieval()
        # Each task metric checks something else, such as another label, so all of them count.
        task_verdicts = [
            self._passes([scores])
            for scores in self._with_role("task")
            if scores.metric.signal != "tool_calls"
        ]
        tasks = np.array([self._unknown(), *task_verdicts])

        # A correct answer passes however it was found. An unsupported one fails by itself.
        may_blame_retrieval = (answered_as_expected == 0) | (correct != 1)
        is_checked = (tasks == 1).any(axis=0) | ~np.isnan([correct, supported, missed]).all(axis=0)
        is_agents = has_calls | ~np.isnan(reached)
        rules = [
            (np.isin(self.output_ids, self.crashed_ids), FailureCause.SYSTEM_ERROR),
            *self._blame_rules(),
            ((tasks == 0).any(axis=0), FailureCause.WRONG_TOOL_OR_LABEL),
            (refused_as_expected == 0, FailureCause.MISSED_REFUSAL),
            (refused_as_expected == 1, None),
            ((missed == 1) & may_blame_retrieval, FailureCause.RETRIEVAL_MISS),
            ((ranked_low == 1) & may_blame_retrieval, FailureCause.RANKED_TOO_LOW),
            (answered_as_expected == 0, FailureCause.NEEDLESS_REFUSAL),
            (supported == 0, FailureCause.UNSUPPORTED_ANSWER),
            ((correct == 0) & np.isnan(missed) & is_agents, FailureCause.WRONG_OUTCOME),
            ((correct == 0) & np.isnan(missed), FailureCause.WRONG_ANSWER),
            (correct == 0, FailureCause.WRONG_DESPITE_GOOD_PASSAGES),
            (is_checked | has_calls, None),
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
        elif cause in AGENT_CAUSES:
            keys.insert(0, self._goodness("task"))
        # The last key is the first that lexsort goes by. It is stable, and puts NaN last.
        return positions[np.lexsort([key[positions] for key in reversed(keys)])]

    def _blame_rules(self) -> list[tuple[NDArray[np.bool], FailureCause]]:
        by_cause: dict[FailureCause, list[int]] = {}
        for output_id, fault in self.blamed.items():
            by_cause.setdefault(fault.cause, []).append(output_id)
        return [(np.isin(self.output_ids, ids), cause) for cause, ids in by_cause.items()]

    def _supported(self, has_outcome: NDArray[np.bool]) -> Values:
        """Whether each answer is supported. Only people or a judge overrule an agent's outcome."""
        metrics = self._with_role("faithfulness")
        judged = [scores for scores in metrics if scores.source.from_labels or scores.source.judge]
        return np.where(has_outcome, self._passes(judged), self._passes(metrics))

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

    def _with_signal(self, signal: Signal) -> list[ScoreVector]:
        return [scores for scores in self.scores if scores.metric.signal == signal]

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
