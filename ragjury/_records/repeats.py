"""Which rows of a run are repeats of one case."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._records.case import CONVERSATION, GoldenRow, plain_question

# The id that a row without one gets from its question, numbered from its second time on.
_DERIVED_ID = re.compile(r"(q-[0-9a-f]{12})(-\d+)?")


def first_repeats(rows: Sequence[tuple[GoldenRow, Mapping[str, Any]]]) -> dict[int, int]:
    """By the position of each row that repeats an earlier row's case, that first row's position.

    Rows are one case if they have one id. They are one case too if they have the same question
    and golden fields, where the ids cannot tell: because the file had none, or because it gave
    each numbered repeat an id of its own.
    """
    ids = [golden["id"] for golden, _ in rows]
    are_ids_unique = len(set(ids)) == len(ids)
    derived = [match for case_id in ids if (match := _DERIVED_ID.fullmatch(case_id))]
    asked_again = {match[1] for match in derived if match[2]}
    asked_again |= {match[0] for match in derived if match[1] in asked_again}

    positions_by_case: dict[object, list[int]] = defaultdict(list)
    for position, (golden, output) in enumerate(rows):
        case: object = golden["id"]
        # The same words twice in a conversation, such as "Yes", are two turns.
        if case in asked_again and CONVERSATION not in golden.get("tags", ()):
            case = (_content(golden),)
        elif are_ids_unique and "repeat" in output and "question" in golden:
            case = _content(golden), _conversation_of(golden)
        positions_by_case[case].append(position)

    firsts: dict[int, int] = {}
    for positions in positions_by_case.values():
        if len(positions) > 1 and not _are_separate_cases(rows, positions):
            firsts |= dict.fromkeys(positions[1:], positions[0])
    return firsts


def _content(golden: GoldenRow) -> str:
    fields = {name: value for name, value in golden.items() if name not in ("id", "tags")}
    fields["question"] = plain_question(golden.get("question", ""))
    return json.dumps(fields, sort_keys=True)


def _conversation_of(golden: GoldenRow) -> str:
    return str(golden.get("tags", {}).get(CONVERSATION))


def _are_separate_cases(
    rows: Sequence[tuple[GoldenRow, Mapping[str, Any]]], positions: Sequence[int]
) -> bool:
    """Whether alike rows with ids of the user's own have the same number, and so are no repeats."""
    if _DERIVED_ID.fullmatch(rows[positions[0]][0]["id"]):
        return False
    numbers = [rows[position][1].get("repeat") for position in positions]
    return len(set(numbers)) < len(numbers)
