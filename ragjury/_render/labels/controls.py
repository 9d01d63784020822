"""A queue's controls and each reviewer's accuracy on them, in words, tables and JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.review import (
    Accuracy,
    ControlChange,
    ControlLabel,
    ControlReport,
    ReviewerAccuracy,
)
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.rubric import in_words
from ragjury._render.console import plain, table

MEANING = (
    "Controls are adjudicated items that every reviewer is given unmarked, among the others. "
    "Their labels count for nothing but each reviewer's accuracy."
)
_MAX_MISSES_PRINTED = 20


def describe_change(queue: str, change: ControlChange) -> str:
    """How many controls a queue now has."""
    count = pluralize(change.count, "control") if change.count else "no controls"
    return f"The queue {short_repr(queue)} mixes in {count}."


def change_notes(change: ControlChange) -> list[str]:
    """Why there are fewer controls than were asked for, and who will not get them all."""
    notes = []
    if change.count < change.requested:
        notes.append(f"Adjudicate more items to have {pluralize(change.requested, 'control')}.")
    if change.known_to:
        known = "; ".join(f"{name} has met {count}" for name, count in change.known_to.items())
        notes.append(f"Nobody is given a control that they have met before: {known}.")
    return notes


def accuracy_lead(report: ControlReport) -> str:
    """What the accuracy is measured on."""
    if not report.reviewers:
        return (
            f"The queue mixes in {pluralize(report.controls, 'control')}. Nobody has labelled one "
            "yet, so no accuracy is known."
        )
    adjudication = "a model's adjudication" if report.is_model_adjudicated else "the adjudication"
    lead = (
        f"How often a reviewer's label on an unmarked control is the same as {adjudication}, with "
        "Wilson's 95% interval. Adjudicated items tend to be the hard ones."
    )
    if report.unscored:
        lead += f" Not scored, for lack of an adjudication: {format_list(report.unscored)}."
    return lead


def interval_text(accuracy: Accuracy) -> str:
    """An accuracy's interval."""
    return "–" if accuracy.value is None else f"{accuracy.low:.0%} to {accuracy.high:.0%}"


def accuracy_text(accuracy: Accuracy) -> str:
    """An accuracy with its interval."""
    return "–" if accuracy.value is None else f"{accuracy.value:.0%} ({interval_text(accuracy)})"


def describe_accuracy(accuracy: ReviewerAccuracy) -> str:
    """On how many controls a reviewer gave the adjudicated answers."""
    overall = accuracy.overall
    skipped = f"Skipped {pluralize(accuracy.skips, 'control')}." if accuracy.skips else ""
    if not overall.items:
        return f"Has no label to compare yet. {skipped}".strip()
    where = " on every criterion" if len(accuracy.criteria) > 1 else ""
    return (
        f"Right{where} on {overall.right:,} of {pluralize(overall.items, 'control')} "
        f"(95% interval {interval_text(overall)}). {skipped}"
    ).strip()


def accuracy_to_dict(report: ControlReport) -> dict[str, Any]:
    """The part `controls` of the JSON of `review agreement`."""
    reviewers = {
        name: asdict(accuracy.overall)
        | {
            "skips": accuracy.skips,
            "criteria": {key: asdict(each) for key, each in accuracy.criteria.items()},
            "labels": [_label_to_dict(label) for label in accuracy.labels],
            "summary": describe_accuracy(accuracy),
        }
        for name, accuracy in report.reviewers.items()
    }
    return {
        "count": report.controls,
        "model_adjudicated": report.is_model_adjudicated,
        "reviewers": reviewers,
    }


def _label_to_dict(control: ControlLabel) -> dict[str, Any]:
    return {
        "queue": control.source,
        "item": control.content.id,
        "run": control.content.runs[0],
        "id": control.content.case.id,
        "answers": dict(control.label.answers),
        "adjudicated": control.expected,
        "right": control.is_right,
        "comment": control.label.comment,
        "flagged": control.label.flagged,
    }


def accuracy_tables(report: ControlReport) -> Iterator[RenderableType]:
    """What `review agreement` prints of the controls, if the queue has any."""
    if not (report.controls or report.reviewers):
        return
    yield plain(accuracy_lead(report))
    rows = []
    for name, accuracy in report.reviewers.items():
        shares = {"all criteria": accuracy.overall} if len(accuracy.criteria) > 1 else {}
        rows += [
            [name, criterion, accuracy_text(each), f"{each.right} of {each.items}", accuracy.skips]
            for criterion, each in [*shares.items(), *accuracy.criteria.items()]
        ]
    if rows:
        yield table(["Reviewer", "On"], ["Accuracy", "Right", "Skipped"], rows)

    misses = [
        [name, control.content.case.id, _describe_miss(control)]
        for name, accuracy in report.reviewers.items()
        for control in accuracy.labels
        if control.is_right is False
    ]
    if misses:
        yield table(["Reviewer", "Missed", "Their answer"], [], misses[:_MAX_MISSES_PRINTED])
    if rest := misses[_MAX_MISSES_PRINTED:]:
        who = format_list(dict.fromkeys(name for name, _, _ in rest))
        yield plain(f"--json has {len(rest):,} more, of {who}.")


def _describe_miss(control: ControlLabel) -> str:
    return "; ".join(
        f"{name} {in_words(control.label.answers[name])}, not {in_words(control.expected[name])}"
        for name, is_same in control.matches.items()
        if not is_same
    )
