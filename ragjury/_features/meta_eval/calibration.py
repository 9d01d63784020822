"""Teaching the fast grounding tier with a workspace's own labels."""

import re
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import (
    ItemLabels,
    final_labels_of,
    is_model_labelled,
    list_queues,
    load_queue_labels,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._grounding import calibration
from ragjury._grounding.calibration import Example
from ragjury._grounding.claim_features import align
from ragjury._grounding.detector import in_force, shipped
from ragjury._records.metric import goodness
from ragjury._statistics import paired, ranks
from ragjury._statistics.intervals import Estimate, Values
from ragjury._store import calibrations
from ragjury._store.calibrations import current

FEWEST_ANSWERS, _FEWEST_OF_A_KIND = 40, 8
_ABOUT_SUPPORT = re.compile(r"(?i)faithful|support|grounded|adheren")
_AUROC_MAY_LOSE = 0.01


@dataclass(frozen=True)
class DetectorAgreement:
    """Of `context_adherence` with the labels. `brier` is the mean squared gap."""

    spearman: Estimate
    auroc: Estimate
    brier: float


@dataclass(frozen=True)
class CalibrationOutcome:
    answers: int
    with_spans: int
    before: DetectorAgreement
    after: DetectorAgreement
    saved: bool
    # Of the grounding metrics, as it now is.
    version: int

    def __str__(self) -> str:
        if not self.saved:
            return f"The refitted detector is not clearly better, so version {self.version} stays."
        return (
            f"The refitted detector is better, and is saved as version {self.version}. "
            "Stored runs keep their scores until `ragjury score RUN --metrics grounding`."
        )

    def to_dict(self) -> dict[str, Any]:
        def numbers(found: DetectorAgreement) -> dict[str, float | None]:
            return {
                f"{name}{end}": value
                for name, ranged in (("spearman", found.spearman), ("auroc", found.auroc))
                for end, value in zip(("", "_low", "_high"), ranged, strict=True)
            } | {"brier": found.brier}

        sides = {"before": numbers(self.before), "after": numbers(self.after)}
        return asdict(self) | sides | {"summary": str(self)}


def reset_calibration(workspace: Workspace) -> None:
    """Go back to the shipped weights. The refitted ones stay in the database."""
    with workspace.write() as tx:
        if current(tx):
            calibrations.add(tx, {}, {}, workspace.actor.name)


def calibrate_grounding(
    workspace: Workspace, queue: str | None = None, criterion: str | None = None
) -> CalibrationOutcome:
    with workspace.read("manage") as tx:
        before = current(tx)
    examples = _examples(workspace, queue, criterion)
    good = 1 - np.array([example.badness for example in examples])
    _, groups = np.unique([example.group for example in examples], return_inverse=True)
    # Every refit starts from the shipped weights, so that no fold has seen its own labels.
    scores = (
        calibration.adherences(examples, in_force(before)),
        calibration.cross_validated(examples, shipped()),
    )

    def agreement(found: Values) -> DetectorAgreement:
        auroc = ranks.auroc(found, good == 1, groups)
        return DetectorAgreement(
            ranks.spearman(found, good, groups), auroc, float(np.mean((found - good) ** 2))
        )

    old, new = map(agreement, scores)
    if (old.auroc[2] or 1) < 0.5:
        raise InputError(
            "The ratings run against the detector, as if a high one meant unsupported. Give the "
            "criterion higher_is_better = false in its rubric, or name another."
        )
    errors = [np.bincount(groups, (found - good) ** 2).astype(float) for found in scores]
    gap = paired.of_means(errors[0], errors[1], (0, None))
    keeps_order = (new.auroc[0] or 0) >= (old.auroc[0] or 0) - _AUROC_MAY_LOSE
    is_better = gap.difference < 0 and gap.is_significant(gap.p) and keeps_order
    marked = sum(bool(example.spans) for example in examples)
    if is_better:
        parameters = calibration.refit(examples, shipped())
        with workspace.write() as tx:
            summary = {"answers": len(examples), "before": asdict(old), "after": asdict(new)}
            calibrations.add(tx, parameters, summary, workspace.actor.name)
            before = current(tx)
    return CalibrationOutcome(
        len(examples), marked, old, new, is_better, before.version if before else 1
    )


def _examples(workspace: Workspace, queue: str | None, criterion: str | None) -> list[Example]:
    """People's, one an answer, from the newest queue that has it."""
    listed = [q.name for q, done in list_queues(workspace) if q.mode == "answers" and done.done]
    found: dict[int, Example] = {}
    known: list[str] = []
    for name in [queue] if queue else listed:
        ledger = load_queue_labels(workspace, name)
        if is_model_labelled(ledger) or not any(d.labels for d in ledger.by_item.values()):
            continue
        criteria = final_labels_of(ledger)
        known += criteria
        wanted = re.compile(f"(?i)^{re.escape(criterion)}$") if criterion else _ABOUT_SUPPORT
        labels = next((c for c in criteria.values() if wanted.search(c.name)), None)
        if labels and not criterion and re.match("(?i)un|not", labels.name):
            labels = None if labels.metric.higher_is_better else labels
        final = labels.final if labels else {}
        dockets = {i: d for i, d in ledger.by_item.items() if i in final or _spans(d)}
        for item_id, subject in ledger.contents(dockets).items():
            case, spans = subject.case, _spans(dockets[item_id])
            badness = (
                1 - goodness(labels.metric, final[item_id]) if labels and item_id in final else 1
            )
            aligned = align(case.question or "", case.answer or "", case.contexts or ())
            if aligned.claims and any(aligned.passages):
                example = Example(
                    aligned, badness, spans if badness else (), case.question or case.id
                )
                found.setdefault(subject.item.output_id, example)
    if criterion and criterion.casefold() not in map(str.casefold, known):
        raise not_found_error("criterion that people rated", criterion, known)
    _require_enough(list(found.values()), criterion)
    return list(found.values())


def _spans(docket: ItemLabels) -> list[tuple[int, int]]:
    """Whatever any reviewer marked."""
    return [
        (s.start, s.end) for said in docket.labels + docket.adjudications for s in said.label.spans
    ]


def _require_enough(examples: list[Example], criterion: str | None) -> None:
    flawed = sum(example.badness > 0 for example in examples)
    if (
        len(examples) < FEWEST_ANSWERS
        or min(flawed, len(examples) - flawed) < _FEWEST_OF_A_KIND
        or len({example.group for example in examples}) < 2 * calibration.FOLDS
    ):
        what = short_repr(criterion) if criterion else "faithfulness (or name a --criterion)"
        raise InputError(
            f"Calibrating needs people's ratings of {what} on {FEWEST_ANSWERS} answers with "
            f"passages, to ten or more questions: at least {_FEWEST_OF_A_KIND} wholly supported "
            f"and {_FEWEST_OF_A_KIND} not. There are {pluralize(len(examples), 'such answer')}, "
            f"{flawed:,} of them not wholly supported."
        )
