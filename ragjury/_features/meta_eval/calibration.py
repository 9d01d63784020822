"""Calibration: refitting the fast grounding detector on a workspace's own labels."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.results import first_rows
from ragjury._features.review import (
    FinalLabels,
    ItemLabels,
    QueueLabels,
    final_labels_of,
    is_model_labelled,
    list_queues,
    load_queue_labels,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._grounding import calibration
from ragjury._grounding.agents import align_with_sources
from ragjury._grounding.calibration import Example
from ragjury._grounding.detector import in_force, shipped
from ragjury._records.metric import goodness
from ragjury._statistics import paired, ranks
from ragjury._statistics.intervals import Estimate, Values
from ragjury._statistics.ranks import Groups
from ragjury._store import calibrations

_MIN_ANSWERS = 40
# Of the answers that are wholly supported, and of those that are not.
_MIN_ANSWERS_PER_CLASS = 8
_MAX_AUROC_LOSS = 0.01
_SHIPPED_VERSION = 1

_FAITHFULNESS_NAME = re.compile(r"(?i)faithful|support|grounded|adheren")
_NEGATED_NAME = re.compile(r"(?i)un|not")


@dataclass(frozen=True)
class DetectorAgreement:
    """How well `context_adherence` agrees with the labels. The fields' names are stored."""

    spearman: Estimate
    auroc: Estimate
    # The Brier score: the mean squared difference between the metric and the labels.
    brier: float


@dataclass(frozen=True)
class CalibrationOutcome:
    """What refitting the detector achieved, and whether the result was kept."""

    answers: int
    # The answers in which a reviewer marked the unsupported text.
    with_spans: int
    before: DetectorAgreement
    after: DetectorAgreement
    saved: bool
    # The version of the grounding metrics that is now in use.
    version: int


def reset_calibration(workspace: Workspace) -> None:
    """Go back to the shipped weights. The refitted ones stay in the database."""
    with workspace.write() as tx:
        if calibrations.current(tx):
            calibrations.add(tx, {}, {}, workspace.actor.name)


def calibrate_grounding(
    workspace: Workspace, queue: str | None = None, criterion: str | None = None
) -> CalibrationOutcome:
    """Refit the detector on people's labels, and save it if cross-validation shows it is better.

    Args:
        queue: Use only this queue's labels. The default is every queue's.
        criterion: The criterion that measures faithfulness. The default is one with such a name.
    """
    with workspace.read("manage") as tx:
        in_use = calibrations.current(tx)
    examples = _load_examples(workspace, queue, criterion)
    _require_enough(examples, criterion)
    labels = 1 - np.array([example.badness for example in examples])
    _, groups = np.unique([example.group for example in examples], return_inverse=True)

    old_scores = calibration.adherences(examples, in_force(in_use))
    # Every refit starts from the shipped weights, so that no fold has seen its own labels.
    new_scores = calibration.cross_validated(examples, shipped())
    before = _agreement(old_scores, labels, groups)
    after = _agreement(new_scores, labels, groups)
    _, _, highest_auroc = before.auroc
    if (highest_auroc or 1) < 0.5:
        raise InputError(
            "The ratings run against the detector, as if a high one meant unsupported. Give the "
            "criterion higher_is_better = false in its rubric, or name another."
        )

    keeps_auroc = (after.auroc[0] or 0) >= (before.auroc[0] or 0) - _MAX_AUROC_LOSS
    is_better = keeps_auroc and _has_smaller_error(old_scores, new_scores, labels, groups)
    if is_better:
        parameters = calibration.refit(examples, shipped())
        summary = {"answers": len(examples), "before": asdict(before), "after": asdict(after)}
        with workspace.write() as tx:
            calibrations.add(tx, parameters, summary, workspace.actor.name)
            in_use = calibrations.current(tx)
    return CalibrationOutcome(
        answers=len(examples),
        with_spans=sum(bool(example.spans) for example in examples),
        before=before,
        after=after,
        saved=is_better,
        version=in_use.version if in_use else _SHIPPED_VERSION,
    )


def _agreement(scores: Values, labels: Values, groups: Groups) -> DetectorAgreement:
    return DetectorAgreement(
        spearman=ranks.spearman(scores, labels, groups),
        auroc=ranks.auroc(scores, labels == 1, groups),
        brier=float(np.mean((scores - labels) ** 2)),
    )


def _has_smaller_error(
    old_scores: Values, new_scores: Values, labels: Values, groups: Groups
) -> bool:
    """Whether the squared error falls significantly, by a paired test over the questions."""
    old_errors = np.bincount(groups, (old_scores - labels) ** 2).astype(float)
    new_errors = np.bincount(groups, (new_scores - labels) ** 2).astype(float)
    delta = paired.of_means(old_errors, new_errors, (0, None))
    return delta.difference < 0 and delta.is_significant(delta.p)


def _load_examples(workspace: Workspace, queue: str | None, criterion: str | None) -> list[Example]:
    """Load one example per answer that people labelled, from the newest queue that has it."""
    if queue:
        queue_names = [queue]
    else:
        queue_names = [
            listed.name
            for listed, progress in list_queues(workspace, with_archived=True)
            if listed.mode == "answers" and progress.done
        ]
    by_output: dict[int, Example] = {}
    rated_criteria: list[str] = []
    for name in queue_names:
        queue_labels = load_queue_labels(workspace, name)
        has_labels = any(item.labels for item in queue_labels.by_item.values())
        if is_model_labelled(queue_labels) or not has_labels:
            continue
        criteria = final_labels_of(queue_labels)
        rated_criteria += criteria
        for output_id, example in _examples_in(queue_labels, _faithfulness(criteria, criterion)):
            by_output.setdefault(output_id, example)
    if criterion and criterion.casefold() not in map(str.casefold, rated_criteria):
        raise not_found_error("criterion that people rated", criterion, rated_criteria)
    with workspace.read() as tx:
        firsts = first_rows(tx, list(by_output))
    # The repeats of a case and the turns of a conversation stay in one fold.
    group_by_unit: dict[int, str] = {}
    return [
        replace(example, group=group_by_unit.setdefault(firsts[output_id], example.group))
        for output_id, example in by_output.items()
    ]


def _faithfulness(criteria: Mapping[str, FinalLabels], name: str | None) -> FinalLabels | None:
    """Find the criterion of this name, or else the first whose name suggests faithfulness."""
    for labels in criteria.values():
        if name:
            if labels.name.casefold() == name.casefold():
                return labels
        elif _FAITHFULNESS_NAME.search(labels.name):
            # Where more of "unsupported" counts as better, the rubric's direction is in doubt.
            is_doubtful = _NEGATED_NAME.match(labels.name) and labels.metric.higher_is_better
            return None if is_doubtful else labels
    return None


def _examples_in(
    queue_labels: QueueLabels, faithfulness: FinalLabels | None
) -> Iterator[tuple[int, Example]]:
    """Make an example, with its output's id, of each answer that has a rating or marked text."""
    ratings = faithfulness.final if faithfulness else {}
    items = {
        item_id: item_labels
        for item_id, item_labels in queue_labels.by_item.items()
        if item_id in ratings or _marked_spans(item_labels)
    }
    for item_id, content in queue_labels.contents(items).items():
        case = content.case
        # An answer with marked text but no rating counts as wholly unsupported.
        badness = 1.0
        if faithfulness and item_id in ratings:
            badness = 1 - goodness(faithfulness.metric, ratings[item_id])
        spans = _marked_spans(items[item_id]) if badness else ()
        aligned = align_with_sources(case)
        if aligned.claims and any(aligned.passages):
            yield (
                content.item.output_ids[0],
                Example(aligned, badness, spans, case.question or case.id),
            )


def _marked_spans(item_labels: ItemLabels) -> list[tuple[int, int]]:
    """The start and end of whatever any reviewer marked in an answer."""
    return [
        (span.start, span.end)
        for stored in item_labels.labels + item_labels.adjudications
        for span in stored.label.spans
    ]


def _require_enough(examples: list[Example], criterion: str | None) -> None:
    unsupported = sum(example.badness > 0 for example in examples)
    supported = len(examples) - unsupported
    questions = len({example.group for example in examples})
    min_questions = 2 * calibration.FOLDS
    if (
        len(examples) < _MIN_ANSWERS
        or min(supported, unsupported) < _MIN_ANSWERS_PER_CLASS
        or questions < min_questions
    ):
        rated = short_repr(criterion) if criterion else "faithfulness (or name a --criterion)"
        raise InputError(
            f"Calibrating needs people's ratings of {rated} on {_MIN_ANSWERS} answers with "
            f"passages, to {min_questions} or more questions: at least {_MIN_ANSWERS_PER_CLASS} "
            f"wholly supported and {_MIN_ANSWERS_PER_CLASS} not. There are "
            f"{pluralize(len(examples), 'such answer')}, {unsupported:,} of them not wholly "
            "supported."
        )
