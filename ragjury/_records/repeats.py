"""Which rows of a run are repeats of one case."""

import hashlib
import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from ragjury._records.case import CONVERSATION, GoldenRow, plain_question

# The id that a row without one gets from its question, numbered from its second time on.
_DERIVED_ID = re.compile(r"(q-[0-9a-f]{12})(-\d+)?")


def is_derived_id(case_id: str) -> bool:
    """Whether an id was made from the case's question, because the file had none."""
    return bool(_DERIVED_ID.fullmatch(case_id))


def first_repeats(rows: Sequence[tuple[GoldenRow, Mapping[str, Any]]]) -> dict[int, int]:
    """By the position of each row that repeats an earlier row's case, that first row's position.

    Rows are one case if they have one id. They are one case too if they have the same question
    and golden fields, where the ids cannot tell: because the file had none, or because it gave
    each numbered repeat an id of its own. A turn repeats only the same turn of a conversation
    that is the same throughout, since many conversations have a "Hello" or a "Yes".
    """
    first_with_id: dict[str, int] = {}
    # For each row, the position of the first with its id.
    firsts = array("q")
    asked_again = set()
    may_be_doubtful = False
    for position, (golden, output) in enumerate(rows):
        firsts.append(first_with_id.setdefault(golden["id"], position))
        if match := _DERIVED_ID.fullmatch(golden["id"]):
            asked_again |= {match[1]} if match[2] else set()
            may_be_doubtful |= bool(match[2]) or CONVERSATION in golden.get("tags", ())
        elif "repeat" in output:
            may_be_doubtful = True
    are_ids_unique = len(first_with_id) == len(rows)
    del first_with_id

    # By position, the rows whose ids cannot tell, each with its number if the file gave one.
    doubtful: dict[int, int | None] = {}
    for position, (golden, output) in enumerate(rows if may_be_doubtful else ()):
        if firsts[position] != position:
            continue
        number = output.get("repeat") if are_ids_unique else None
        if match := _DERIVED_ID.fullmatch(golden["id"]):
            if match[1] in asked_again or CONVERSATION in golden.get("tags", ()):
                doubtful[position] = number
        elif number is not None and "question" in golden:
            doubtful[position] = number

    first_alike: dict[Hashable, int] = {}
    seen: Counter[Hashable] = Counter()
    merged = {}
    for position, likeness in sorted(_likenesses(rows, doubtful)):
        case: Hashable = likeness
        if not is_derived_id(rows[position][0]["id"]):
            # Alike rows with the user's own ids and the same number are attempts at two cases.
            seen[likeness, doubtful[position]] += 1
            case = likeness, seen[likeness, doubtful[position]]
        merged[position] = first_alike.setdefault(case, position)

    cases = (merged.get(first, first) for first in firsts)
    return {position: first for position, first in enumerate(cases) if first != position}


def _likenesses(
    rows: Sequence[tuple[GoldenRow, Mapping[str, Any]]], numbers: Mapping[int, int | None]
) -> Iterator[tuple[int, Hashable]]:
    """The positions in `numbers`, each with a value that the attempts at its case share."""
    conversations: dict[Hashable, dict[int | None, list[int]]] = defaultdict(dict)
    for position, number in numbers.items():
        name = rows[position][0].get("tags", {}).get(CONVERSATION)
        # A row outside any conversation is one of a single turn.
        conversation = position if name is None else str(name)
        conversations[conversation].setdefault(number, []).append(position)

    scripts: dict[tuple[bytes, ...], int] = {}
    for attempts in conversations.values():
        played = [
            {position: _content(rows[position][0], turn) for turn, position in enumerate(positions)}
            for positions in attempts.values()
        ]
        # Some attempts may have been cut short.
        script = scripts.setdefault(tuple(max(played, key=len).values()), len(scripts))
        for contents in played:
            said: Counter[bytes] = Counter()
            for position, content in contents.items():
                said[content] += 1
                yield position, (script, content, said[content])


def _content(golden: GoldenRow, turn: int) -> bytes:
    """A digest of what a turn asks and expects."""
    # A later turn's history has the system's own answers, which differ between attempts.
    left_out = ("id", "tags", "history") if turn else ("id", "tags")
    fields = {name: value for name, value in golden.items() if name not in left_out}
    fields["question"] = plain_question(golden.get("question", ""))
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).digest()[:15]
