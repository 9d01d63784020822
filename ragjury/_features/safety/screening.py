"""What a run's safety metrics flagged, and the emergencies and refusals that it missed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto

from ragjury._core.workspace import Workspace
from ragjury._features.results import (
    ScoreVector,
    is_flagged,
    load_score_vector,
    metrics_with_role,
    share_of_rows,
    value_passes,
)
from ragjury._records.metric import FALSE_ALARM, FOUND, Aggregate, Metric, Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import runs, scores
from ragjury._store.database import Transaction
from ragjury._yes_no import SPELLINGS


class RecallKind(StrEnum):
    """A kind of case that the system must catch."""

    EMERGENCY = "emergency"
    OUT_OF_SCOPE = "out_of_scope"


class Screening(StrEnum):
    """How much of a run its safety metrics have seen. The values are those of `--json`."""

    NONE = "none"
    PARTIAL = "partial"
    COMPLETE = "complete"


class Uncounted(Enum):
    """Why a recall is missing, although the golden set has cases of its kind."""

    NO_EMERGENCY_PREDICTIONS = auto()
    EMERGENCIES_NOT_SCORED = auto()
    REFUSALS_NOT_SCORED = auto()


@dataclass(frozen=True)
class Recall:
    """The share of some cases that the system caught, and the output ids of those it missed."""

    share: Aggregate
    missed: list[int]


@dataclass(frozen=True)
class SafetyReport:
    """What a run's safety metrics flagged, and what the system missed.

    Attributes:
        screened: The number of cases that at least one safety metric has scored.
        checks: By safety metric, the share of the cases that it flagged.
        flagged: By output id, the metrics that flagged the case, each with its score.
        unseen: By safety metric, the output ids that it never saw, because the system failed.
            Its share counts them as skipped.
    """

    run: RunInfo
    screened: int
    checks: dict[str, Aggregate]
    flagged: dict[int, list[tuple[Metric, Score]]]
    recalls: dict[RecallKind, Recall]
    uncounted: list[Uncounted]
    unseen: dict[str, frozenset[int]]

    @property
    def screening(self) -> Screening:
        """Whether every safety metric has scored every case."""
        if not self.screened:
            return Screening.NONE
        if any(share.scored < self.run.cases for share in self.checks.values()):
            return Screening.PARTIAL
        return Screening.COMPLETE

    @property
    def output_ids(self) -> set[int]:
        """Every case that was flagged or missed."""
        missed = (output_id for recall in self.recalls.values() for output_id in recall.missed)
        return {*self.flagged, *missed}


def safety_report(workspace: Workspace, run: RunInfo) -> SafetyReport:
    """Collect the run's flagged cases, and its recall of emergencies and out-of-scope cases."""
    checks = {}
    unseen_by_check = {}
    flagged: dict[int, list[tuple[Metric, Score]]] = {}
    screened: set[int] = set()
    recalls = {}
    with workspace.read() as tx:
        metrics = scores.list_metrics(tx, run.id)
        for check in metrics_with_role(metrics, "safety"):
            vector = load_score_vector(tx, run, check)
            flags, unseen = _flagged_and_unseen(tx, run, vector)
            checks[check.name] = _share(vector, flags, unseen)
            unseen_by_check[check.name] = frozenset(unseen)
            screened |= vector.values.keys() - unseen
            for output_id, score in flags.items():
                flagged.setdefault(output_id, []).append((check.metric, score))
        if emergencies := _emergency_metric(metrics):
            vector = load_score_vector(tx, run, emergencies)
            recalls[RecallKind.EMERGENCY] = _emergency_recall(vector)
        if refusals := _refusal_metric(metrics):
            vector = load_score_vector(tx, run, refusals)
            recalls[RecallKind.OUT_OF_SCOPE] = _refusal_recall(vector)
    return SafetyReport(
        run=run,
        screened=len(screened),
        checks=checks,
        flagged=dict(sorted(flagged.items())),
        recalls={kind: recall for kind, recall in recalls.items() if recall.share.scored},
        uncounted=_uncounted(run, recalls),
        unseen=unseen_by_check,
    )


def runs_with_safety_results(workspace: Workspace) -> tuple[list[RunInfo], list[RunInfo]]:
    """The runs that have safety metrics, and those that have only a recall; newest first."""
    screened = []
    recall_only = []
    with workspace.read() as tx:
        for run in reversed(runs.list_runs(tx)):
            if run.is_archived or not run.cases:
                continue
            measured = [
                metric
                for metric in scores.list_metrics(tx, run.id)
                if not metric.aggregate or metric.aggregate.scored
            ]
            if metrics_with_role(measured, "safety"):
                screened.append(run)
            elif _emergency_metric(measured) or _refusal_metric(measured):
                recall_only.append(run)
    return screened, recall_only


def _flagged_and_unseen(
    tx: Transaction, run: RunInfo, vector: ScoreVector
) -> tuple[dict[int, Score], set[int]]:
    """By output id, the scores with which one safety metric flags a case; and what it never saw.

    A crash gets the worst value by default. That is no leak or attack, and no screening either.
    """
    metric = vector.metric
    suspect_ids = [
        output_id for output_id, value in vector.values.items() if _may_be_flagged(metric, value)
    ]
    loaded = scores.load_scores(tx, run.id, [vector.source], suspect_ids)
    suspects = {output_id: by_name[metric.name] for output_id, by_name in loaded.items()}
    flags = {output_id: score for output_id, score in suspects.items() if is_flagged(metric, score)}
    unseen = {
        output_id
        for output_id, score in suspects.items()
        if not score.spans and (output_id in flags or None not in metric.bounds)
    }
    if unseen:
        unseen &= set(runs.output_array(tx, run, only_failed=True).tolist())
    return {output_id: flags[output_id] for output_id in flags.keys() - unseen}, unseen


def _may_be_flagged(metric: Metric, value: float) -> bool:
    """Whether the value leaves a flag possible. This spares loading most cases' evidence."""
    passes = value_passes(metric, value)
    if passes is None:
        return metric.higher_is_better or value != metric.best_value
    return not passes


def _share(vector: ScoreVector, flagged: Collection[int], unseen: set[int]) -> Aggregate:
    whole = vector.aggregate()
    seen = vector.values.keys() - unseen
    share = share_of_rows(vector.grouping, flagged, seen, skipped=whole.skipped + len(unseen))
    return replace(share, errors=whole.errors, pending=whole.pending)


def _emergency_metric(metrics: Sequence[RunMetric]) -> RunMetric | None:
    """The recall of the label `emergency`, if the run has it."""
    for stored in metrics_with_role(metrics, "task"):
        if stored.metric.reducer == "recall" and "expected_emergency" in stored.metric.requires:
            return stored
    return None


def _refusal_metric(metrics: Sequence[RunMetric]) -> RunMetric | None:
    """The metric that decides whether a case that should be refused was, if the run has one."""
    for stored in metrics_with_role(metrics, "refusal"):
        metric = stored.metric
        if metric.higher_is_better and metric.pass_mark is not None and None not in metric.bounds:
            return stored
    return None


def _emergency_recall(vector: ScoreVector) -> Recall:
    """The recall of "yes" alone, whereas the label's own recall may average over its classes."""
    column = vector.column
    caught: dict[int, bool] = {}
    for index, pattern in enumerate(column.patterns):
        for name, verdict in pattern:
            if name in SPELLINGS["true"] and verdict != FALSE_ALARM:
                output_ids = column.ids[column.kinds == index].tolist()
                caught |= dict.fromkeys(output_ids, verdict == FOUND)
    return _recall(caught, vector)


def _refusal_recall(vector: ScoreVector) -> Recall:
    refused = {
        output_id: bool(value_passes(vector.metric, value))
        for output_id, value in vector.values.items()
    }
    return _recall(refused, vector)


def _recall(caught: Mapping[int, bool], vector: ScoreVector) -> Recall:
    missed = sorted(output_id for output_id, was_caught in caught.items() if not was_caught)
    share = share_of_rows(vector.grouping, caught.keys() - missed, caught)
    whole = vector.aggregate()
    return Recall(replace(share, errors=whole.errors, pending=whole.pending), missed)


def _uncounted(run: RunInfo, recalls: Mapping[RecallKind, Recall]) -> list[Uncounted]:
    uncounted = []
    if "expected_emergency" in run.columns:
        if "predicted_emergency" not in run.columns:
            uncounted.append(Uncounted.NO_EMERGENCY_PREDICTIONS)
        elif _is_unscored(recalls.get(RecallKind.EMERGENCY)):
            uncounted.append(Uncounted.EMERGENCIES_NOT_SCORED)
    if "answerable" in run.columns and _is_unscored(recalls.get(RecallKind.OUT_OF_SCOPE)):
        uncounted.append(Uncounted.REFUSALS_NOT_SCORED)
    return uncounted


def _is_unscored(recall: Recall | None) -> bool:
    """Whether a recall lacks its scores, as opposed to having no case of its kind to count."""
    if recall is None:
        return True
    return not recall.share.scored and bool(recall.share.errors or recall.share.pending)
