"""Why a run's cases fail, and in which slices they fail most."""

from collections import Counter
from dataclasses import dataclass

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
from ragjury._features.failures.weak_slices import WeakSlice, find_weak_slices
from ragjury._features.results import (
    Grouping,
    load_data_shape,
    load_grouping,
    load_score_vector,
    run_metrics,
    share_of_rows,
)
from ragjury._records.metric import WORD_SIGNALS, Aggregate, Role
from ragjury._records.run import RunInfo
from ragjury._store import listing, runs
from ragjury._store.bulk import Ids

DEFAULT_TOP = 5
# Without a metric of each of these roles, some failures of an answer go unseen.
_ANSWER_ROLES: tuple[Role, ...] = ("correctness", "faithfulness", "refusal")


@dataclass(frozen=True)
class FailureAnalysis:
    """A run's failing cases by cause, its weak slices, and what the analysis could not see.

    Attributes:
        top: A gold passage below this rank is ranked too low.
        checked: The number of rows on which some metric tells whether they fail.
        outputs: The failing output ids by cause, the commonest cause and its worst case first.
        distinct_cases: By cause, the number of cases among those, each once however often it fails.
        faults: By output id, the fault in an agent's calls for which the case fails.
        shares: For each cause that the run's cases could have, its share of the checked ones.
        close_second: The second commonest cause, if chance could explain its being second.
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
    distinct_cases: dict[FailureCause, int]
    faults: dict[int, Fault]
    shares: dict[FailureCause, Aggregate]
    close_second: FailureCause | None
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

    def tools(self, cause: FailureCause) -> dict[str, int]:
        """How many of a cause's cases each tool is at fault in, the commonest tool first."""
        faults = filter(None, map(self.faults.get, self.outputs.get(cause, ())))
        return dict(Counter(fault.tool for fault in faults if fault.cause is cause).most_common())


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
        checked_ids = output_ids[is_checked]
        grouping = load_grouping(tx, run)
        weak, tested_slices = find_weak_slices(tx, run, checked_ids, outcomes[is_checked], grouping)

    outputs = _group_by_cause(classifier, outcomes)
    unchecked = run.cases - len(checked_ids)
    measured = [scores.metric for scores in vectors if len(scores.numbers)]
    is_agent = any(stored.metric.signal in ("tool_calls", "outcome") for stored in metrics)
    missing_roles = []
    if "answer" in run.columns:
        measured_roles = {metric.role for metric in measured}
        missing_roles = [role for role in _ANSWER_ROLES if role not in measured_roles]
    return FailureAnalysis(
        run=run,
        top=top,
        checked=len(checked_ids),
        outputs=outputs,
        distinct_cases={
            cause: len(ids) if grouping is None else grouping.count_cases(np.array(ids))
            for cause, ids in outputs.items()
        },
        faults=classifier.blamed,
        shares={
            cause: share_of_rows(grouping, outputs.get(cause, ()), checked_ids, skipped=unchecked)
            for cause in CAUSES
            if is_agent or cause not in AGENT_CAUSES or cause in outputs
        },
        close_second=_close_second(outputs, grouping),
        weak=weak,
        tested_slices=tested_slices,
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


def _close_second(
    outputs: dict[FailureCause, list[int]], grouping: Grouping | None
) -> FailureCause | None:
    """The second commonest cause, if chance could explain its distance from the first."""
    if len(outputs) < 2:
        return None
    first, second, *_ = outputs
    output_ids = np.array(outputs[first] + outputs[second])
    signs = np.repeat([1, -1], [len(outputs[first]), len(outputs[second])])
    units = output_ids if grouping is None else grouping.units_of(output_ids)
    leads = np.bincount(np.unique(units, return_inverse=True)[1], signs)
    # By chance, each independent unit would lean either way.
    return second if leads.sum() < 2 * np.sqrt(leads @ leads) else None
