"""Signs in words: up or down 5%, a profit or a loss of $40, and 40° north or south."""

import re
from typing import NamedTuple


class Direction(NamedTuple):
    """One of the ways along an axis."""

    axis: str
    way: str


_WORDS = {
    Direction("change", "up"): """up increase increases increased increasing rise rises rose risen
        rising grow grows grew grown growth gain gains gained raised climbed jumped higher more""",
    Direction("change", "down"): """down decrease decreases decreased decreasing fall falls fell
        fallen falling drop drops dropped decline declines declined reduced reduction shrank cut
        lost lowered lower less fewer""",
    Direction("result", "profit"): "profit profits surplus gain gains",
    Direction("result", "loss"): "loss losses deficit",
    Direction("compass", "north"): "north",
    Direction("compass", "south"): "south",
    Direction("compass", "east"): "east",
    Direction("compass", "west"): "west",
}
_COMPASS_LETTERS = {"N": "north", "S": "south", "E": "east", "W": "west"}
_NAMES = {direction: words.split() for direction, words in _WORDS.items()}
_ANY_WORD = "|".join(name for names in _NAMES.values() for name in names)
_BEFORE = re.compile(
    # "Up to 5" is a bound.
    rf"\b(?!up to)({_ANY_WORD}):?(?: (?:of|by|to|is|was|were))?"
    r"(?: (?:about|around|roughly|approximately|nearly|almost))? \Z",
    re.IGNORECASE,
)
_AFTER = re.compile(rf"°?(?: degrees?| in| net| annual)? ?({_ANY_WORD})\b", re.IGNORECASE)
# Minutes and seconds may come between: 40°26′46″N.
_COMPASS_LETTER = re.compile(r"(?: ?[°º]| degrees?)(?: ?[\d.]{1,7}[′″'\"]){0,2} ?([NSEW])\b")
_REACH = 40


def directions_of(text: str, start: int, end: int) -> frozenset[Direction]:
    """The directions that the words around a number, from `start` to `end`, give it."""
    matches = _BEFORE.search(text, max(start - _REACH, 0), start), _AFTER.match(text, end)
    words = {match[1].lower() for match in matches if match}
    if letter := _COMPASS_LETTER.match(text, end):
        words.add(_COMPASS_LETTERS[letter[1]])
    return frozenset(way for way, names in _NAMES.items() if not words.isdisjoint(names))


def are_opposed(first: frozenset[Direction], second: frozenset[Direction]) -> bool:
    """Whether one number goes another way than the other, along the same axis."""
    return any(a.axis == b.axis for a in first - second for b in second - first)
