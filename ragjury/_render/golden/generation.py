"""The sentences, terminal tables and JSON of a generated test set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.generation import (
    DETAIL_LEVELS,
    MAX_ATTEMPTS,
    DroppedQuestion,
    DropReason,
    GenerationResult,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._records.llm import dollars
from ragjury._render.console import Document, note_lines, plain, table

# Each follows a number of questions.
DROP_REASONS = {
    DropReason.NEAR_DUPLICATE: "near-duplicates",
    DropReason.UNSUPPORTED: "not supported by their source",
    DropReason.IN_SCOPE: "meant as out of scope, but answered by the corpus",
    DropReason.LANGUAGE: "not in their source's language",
    DropReason.NO_FIT: "with a source that fits no such question",
    DropReason.UNUSABLE: "unusable replies",
}
ESTIMATE_WARNING = (
    f"Dropped questions are written again, so the cost may be up to {MAX_ATTEMPTS} times the "
    "estimate."
)
_MAX_DROPPED_ROWS = 20
_MAX_DETAIL_LENGTH = 200


def generation_document(result: GenerationResult, notes: Sequence[str]) -> Document:
    """Build the result of `ragjury dataset generate`."""
    return Document(generation_json(result), _tables(result), notes)


def generation_json(result: GenerationResult) -> dict[str, Any]:
    """Build what `--json` prints, which is also what a generation job keeps for its page."""
    return {
        "dataset": result.dataset,
        "asked_for": result.config.size,
        "documents": result.documents,
        "version": result.version,
        "cases": result.kept,
        "added": result.added,
        "documents_covered": result.documents_covered,
        "mix": _mix(result),
        "dropped": [
            {
                "reason": dropped.reason.value,
                "document": dropped.document,
                "question": dropped.question,
                "detail": _detail(dropped),
            }
            for dropped in result.dropped
        ],
        "judge": asdict(result.usage),
        "notes": _notes(result),
        "summary": _summary(result),
    }


def _tables(result: GenerationResult) -> Iterator[RenderableType]:
    yield plain(_summary(result), "bold")
    yield table(["Kind"], ["Cases"], _mix(result).items())
    if result.dropped:
        rows = [
            [
                dropped.reason,
                dropped.document,
                dropped.question,
                _detail(dropped)[:_MAX_DETAIL_LENGTH],
            ]
            for dropped in result.dropped[:_MAX_DROPPED_ROWS]
        ]
        yield table(["Dropped as", "Document", "Question", "Why"], [], rows)
    if len(result.dropped) > _MAX_DROPPED_ROWS:
        yield plain("--json lists all the dropped questions.")
    yield from note_lines(_notes(result))
    yield plain(f"The judge: {result.usage}. Approve the cases on the Datasets page.")


def _summary(result: GenerationResult) -> str:
    counts = Counter(dropped.reason for dropped in result.dropped).most_common()
    reasons = ", ".join(f"{count:,} {DROP_REASONS[reason]}" for reason, count in counts)
    short = f", of {result.config.size:,} asked for" if result.added < result.config.size else ""
    return (
        f"Added {pluralize(result.added, 'model-written silver case')} to {result.dataset}{short}. "
        f"The {result.kept:,} kept cover {result.documents_covered:,} of "
        f"{pluralize(result.documents, 'document')}. Dropped: {reasons or 'none'}."
    )


def _notes(result: GenerationResult) -> list[str]:
    notes = []
    if result.added and result.previous_cases is not None:
        notes.append(f"The dataset had {pluralize(result.previous_cases, 'case')} before these.")
    if result.spent_budget is not None:
        notes.append(
            f"Stopped at the budget of {dollars(result.spent_budget)}. "
            "The same request resumes from here, and pays only for the rest."
        )
    elif result.missing_by_kind:
        missing = ", ".join(
            f"{count} {_kind_title(result, kind)}" for kind, count in result.missing_by_kind.items()
        )
        notes.append(f"After {MAX_ATTEMPTS} attempts each, these are missing: {missing}.")
    if result.added < result.kept:
        repeated = pluralize(result.kept - result.added, "case")
        notes.append(
            f"Left out {repeated} that the dataset has, or once had. "
            "Another seed gives other questions."
        )
    return notes


def _mix(result: GenerationResult) -> dict[str, int]:
    return {_kind_title(result, kind): result.kept_by_kind[kind] for kind in result.config.quotas()}


def _kind_title(result: GenerationResult, kind: str) -> str:
    """Name a kind of question. These names are also keys in the JSON, so they must not change."""
    return f"{kind} detail" if kind in DETAIL_LEVELS else result.config.kind_name(kind)


def _detail(dropped: DroppedQuestion) -> str:
    if dropped.duplicate_of is not None:
        return f"It resembles {short_repr(dropped.duplicate_of, _MAX_DETAIL_LENGTH)}."
    return dropped.explanation
