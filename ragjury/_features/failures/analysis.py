"""Why a run's cases fail, and in which slices they fail most."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.failures.causes import AGENT_CAUSES, FailureCause
from ragjury._features.failures.classifier import (
    CAUSES,
    UNCHECKED,
    FailureClassifier,
    deciding_metrics,
)
from ragjury._features.failures.faults import Fault, load_faults
from ragjury._features.results import load_data_shape, load_score_vector, run_metrics, slice_members
from ragjury._records.metric import WORD_SIGNALS, Aggregate, Role
from ragjury._records.run import RunInfo
from ragjury._statistics.intervals import share_aggregate
from ragjury._statistics.paired import LEVEL, holm
from ragjury._store import listing, runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

DEFAULT_TOP = 5
_MAX_TAG_VALUES = 200
_MIN_SLICE_SIZE = 5
# Without a metric of each of these roles, some failures of an answer go unseen.
_ANSWER_ROLES: tuple[Role, ...] = ("correctness", "faithfulness", "refusal")


@dataclass(frozen=True)
class WeakSlice:
    """A slice whose cases fail significantly more often than the others.

    `rate` is the share of its cases that fail, and `rest` that of all the other cases.
    """

    tag: str
    value: str
    rate: Aggregate
    rest: float
    adjusted_p: float
    commonest: FailureCause


@dataclass(frozen=True)
class FailureAnalysis:
    """A run's failing cases by cause, its weak slices, and what the analysis could not see.

    Attributes:
        top: A gold passage below this rank is ranked too low.
        checked: The number of cases on which some metric tells whether they fail.
        outputs: The failing output ids by cause, the commonest cause and its worst case first.
        faults: By output id, the fault in an agent's calls for which the case fails.
        causes: The causes that the run's cases could have.
        weak: The weak slices, the clearest first.
        tested_slices: The number of slices that were tested against the rest.
        metrics: The names of the metrics that the analysis went by.
        errors: By metric, the number of cases that it could not score, if there are any.
        missing_roles: The roles that the answers have no metric of.
        unbounded: The metrics that cannot tell a failure, because they lack a bound.
        has_long_references: Whether long references ruled out the metrics of word overlap.
        is_unfinished: Whether some of the metrics still have cases to score.
    """

    run: RunInfo
    top: int
    checked: int
    outputs: dict[FailureCause, list[int]]
    faults: dict[int, Fault]
    causes: list[FailureCause]
    weak: list[WeakSlice]
    tested_slices: int
    metrics: list[str]
    errors: dict[str, int]
    missing_roles: list[Role]
    unbounded: list[str]
    has_long_references: bool
    is_unfinished: bool

    @property
    def failing(self) -> int:
        """The number of cases that fail."""
        return sum(map(len, self.outputs.values()))

    @property
    def commonest_cause(self) -> FailureCause | None:
        """The cause to fix first, if any case fails."""
        return next(iter(self.outputs), None)

    @property
    def close_second(self) -> FailureCause | None:
        """The second commonest cause, if chance could explain its distance from the first."""
        if len(self.outputs) < 2:
            return None
        first, second, *_ = self.outputs
        more, fewer = len(self.outputs[first]), len(self.outputs[second])
        # Two counts of the same cases differ by chance by about the square root of their sum.
        return second if more - fewer < 2 * (more + fewer) ** 0.5 else None

    def tools(self, cause: FailureCause) -> dict[str, int]:
        """How many of a cause's cases each tool is at fault in, the commonest tool first."""
        faults = filter(None, map(self.faults.get, self.outputs.get(cause, ())))
        return dict(Counter(fault.tool for fault in faults if fault.cause is cause).most_common())

    def share(self, cause: FailureCause) -> Aggregate:
        """The share of the checked cases that fail by this cause."""
        return _rate(len(self.outputs.get(cause, ())), self.checked, self.run.cases)


def analyse_failures(workspace: Workspace, run: RunInfo, top: int = DEFAULT_TOP) -> FailureAnalysis:
    """Give each failing case of the run a cause, and find the slices that fail most."""
    if top < 1:
        raise InputError("The number of passages that count as the top must be at least 1.")
    with workspace.read() as tx:
        metrics = run_metrics(tx, run)
        output_ids = runs.output_array(tx, run)
        has_long_references = load_data_shape(tx, run).has_long_references
        if has_long_references:
            metrics = [stored for stored in metrics if stored.metric.signal not in WORD_SIGNALS]
        vectors = [load_score_vector(tx, run, stored) for stored in deciding_metrics(metrics)]
        crashed_ids = runs.output_array(tx, run, only_failed=True)
        classifier = FailureClassifier(
            vectors, output_ids, crashed_ids, top, load_faults(tx, metrics)
        )
        outcomes = classifier.outcomes()
        is_checked = outcomes != UNCHECKED
        slices = _count_slices(tx, run, output_ids[is_checked], outcomes[is_checked])

    measured = [scores.metric for scores in vectors if len(scores.numbers)]
    is_agent = any(stored.metric.signal in ("tool_calls", "outcome") for stored in metrics)
    missing_roles = []
    if "answer" in run.columns:
        measured_roles = {metric.role for metric in measured}
        missing_roles = [role for role in _ANSWER_ROLES if role not in measured_roles]
    return FailureAnalysis(
        run=run,
        top=top,
        checked=int(is_checked.sum()),
        outputs=_group_by_cause(classifier, outcomes),
        faults=classifier.blamed,
        causes=[cause for cause in CAUSES if is_agent or cause not in AGENT_CAUSES],
        weak=_weak_slices(slices, outcomes[is_checked]),
        tested_slices=len(slices),
        metrics=[metric.name for metric in measured],
        errors={scores.metric.name: scores.errors for scores in vectors if scores.errors},
        missing_roles=missing_roles,
        unbounded=[
            scores.metric.name
            for scores in vectors
            if len(scores.numbers) and None in scores.bounds
            if scores.metric.role != "retrieval" and scores.metric.signal != "tool_calls"
        ],
        has_long_references=has_long_references,
        is_unfinished=any(
            len(scores.column.ids) < run.cases and not scores.source.from_labels
            for scores in vectors
        ),
    )


def failing_case_ids(
    workspace: Workspace, analysis: FailureAnalysis
) -> dict[FailureCause, list[str]]:
    """By cause, the ids that the failing cases have in the user's data, in the run's order."""
    with workspace.read() as tx:
        return {
            cause: listing.case_ids_of(tx, sorted(ids)) for cause, ids in analysis.outputs.items()
        }


def _group_by_cause(classifier: FailureClassifier, outcomes: Ids) -> dict[FailureCause, list[int]]:
    """The causes that occur, the commonest first."""
    groups = {}
    for index, cause in enumerate(CAUSES):
        if len(positions := np.flatnonzero(outcomes == index)):
            groups[cause] = classifier.output_ids[classifier.worst_first(cause, positions)].tolist()
    commonest_first = sorted(groups, key=lambda cause: -len(groups[cause]))
    return {cause: groups[cause] for cause in commonest_first}


def _rate(failing: int, checked: int, cases: int) -> Aggregate:
    return share_aggregate(failing, checked, skipped=cases - checked)


class _SliceCounts(NamedTuple):
    tag: str
    value: str
    cases: int
    checked: int
    failing: int
    commonest: FailureCause


def _weak_slices(slices: list[_SliceCounts], outcomes: Ids) -> list[WeakSlice]:
    """Test each slice against all the other cases: Fisher's exact test, with Holm's correction."""
    if not slices:
        return []
    from scipy.stats import hypergeom

    checked = len(outcomes)
    failing = int(np.sum(outcomes >= 0))
    p_values = hypergeom.sf(
        [counts.failing - 1 for counts in slices],
        checked,
        failing,
        [counts.checked for counts in slices],
    )
    weak = [
        WeakSlice(
            tag=counts.tag,
            value=counts.value,
            rate=_rate(counts.failing, counts.checked, counts.cases),
            rest=(failing - counts.failing) / (checked - counts.checked),
            adjusted_p=adjusted_p,
            commonest=counts.commonest,
        )
        for counts, adjusted_p in zip(slices, holm(p_values.tolist()), strict=True)
        if adjusted_p < LEVEL
    ]
    return sorted(weak, key=lambda weak_slice: weak_slice.adjusted_p)


def _count_slices(
    tx: Transaction, run: RunInfo, checked_ids: Ids, outcomes: Ids
) -> list[_SliceCounts]:
    """Count the failures in each slice that is large enough to test."""
    # If no case fails, or all do, then no slice can differ.
    if not 0 < np.sum(outcomes >= 0) < len(outcomes):
        return []
    slices = []
    seen = set()
    for tag, value_count in runs.tags(tx, run.id).items():
        if value_count > _MAX_TAG_VALUES:
            continue
        for value, output_ids in slice_members(tx, run, tag).items():
            members = np.flatnonzero(np.isin(checked_ids, output_ids))
            # Two tags that pick out the same cases are one finding.
            if not _MIN_SLICE_SIZE <= len(members) < len(outcomes) or members.tobytes() in seen:
                continue
            seen.add(members.tobytes())
            in_slice = outcomes[members]
            by_cause = np.bincount(in_slice[in_slice >= 0], minlength=len(CAUSES))
            slices.append(
                _SliceCounts(
                    tag,
                    value,
                    cases=len(output_ids),
                    checked=len(members),
                    failing=int(by_cause.sum()),
                    commonest=CAUSES[int(by_cause.argmax())],
                )
            )
    return slices
