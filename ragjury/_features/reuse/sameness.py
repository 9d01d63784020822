"""Whether two answers look the same to a reviewer."""

import json
from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Any

from ragjury._errors import not_found_error
from ragjury._features.results import load_grouping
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
    output_ids = list(output_ids)
    said_before = _earlier_turns(tx, output_ids)
    return {
        output_id: _appearance(case, said_before.get(output_id, ""), ignored)
        for batch in batches(output_ids)
        for output_id, case in runs.load_cases(tx, batch).items()
    }


def _earlier_turns(tx: Transaction, output_ids: list[int]) -> dict[int, str]:
    """By the id of each later turn of these outputs' conversations, a digest of those before it."""
    wanted = set(output_ids)
    digests = {}
    for name in set(runs.run_names(tx, output_ids).values()):
        run = runs.named(tx, name)
        grouping = load_grouping(tx, run) if run else None
        for turns in grouping.all_turns() if grouping else ():
            if turns[1:] and not wanted.isdisjoint(turns):
                so_far = ""
                for output_id, case in runs.load_cases(tx, turns).items():
                    digests[output_id] = so_far
                    so_far = digest(json.dumps([so_far, case.question, case.answer or ""]))
    return digests


def _appearance(case: Case, said_before: str, ignored: Collection[Part]) -> tuple[str, ...]:
    # Without its question, only the id tells what an answer answers.
    asked = plain_question(case.question) if case.question else {"id": case.id}
    exchange = [asked, case.history or said_before, case.answer or "", bool(case.error)]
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
