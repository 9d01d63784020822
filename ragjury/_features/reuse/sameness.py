"""Whether two answers look the same to a reviewer."""

import json
from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Any

from ragjury._errors import not_found_error
from ragjury._records.case import Case, plain_question
from ragjury._records.steps import INCIDENTAL_KEYS
from ragjury._store import runs
from ragjury._store.bulk import batches, digest
from ragjury._store.database import Transaction


class Part(StrEnum):
    """What a reviewer sees beside the question and the answer, and a criterion may depend on."""

    PASSAGES = "passages"
    REFERENCE = "reference"
    STEPS = "steps"


def parts_named(names: Iterable[str]) -> frozenset[Part]:
    """The parts with these names. Raises an `InputError` for any other name."""
    known = [part.value for part in Part]
    for name in (names := list(names)):
        if name not in known:
            raise not_found_error("part of a case", name, known)
    return frozenset(map(Part, names))


def appearances(
    tx: Transaction, output_ids: Iterable[int], ignored: Collection[Part] = ()
) -> dict[int, tuple[str, ...]]:
    """By output id, digests that are equal where answers look the same.

    The first is of the question and the answer. The others are of each `Part`, in its order.
    """
    return {
        output_id: _appearance(case, ignored)
        for batch in batches(output_ids)
        for output_id, case in runs.load_cases(tx, batch).items()
    }


def _appearance(case: Case, ignored: Collection[Part]) -> tuple[str, ...]:
    # Without its question, only the id tells what an answer answers.
    asked = plain_question(case.question) if case.question else {"id": case.id}
    exchange = [asked, case.history or [], case.answer or "", bool(case.error)]
    parts: dict[Part, Any] = {
        Part.PASSAGES: case.contexts or [],
        Part.REFERENCE: [case.reference or [], case.expected_calls],
        Part.STEPS: [
            {key: value for key, value in step.items() if key not in INCIDENTAL_KEYS}
            for step in case.steps or ()
        ],
    }
    shown = [exchange, *(None if part in ignored else parts[part] for part in Part)]
    return tuple(digest(json.dumps(value, sort_keys=True)) for value in shown)
