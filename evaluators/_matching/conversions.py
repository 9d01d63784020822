"""Values that have other digits in another notation: 3 pm and 15:00, 50 cents and $0.50."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from .numerals import amount
from .qualifiers import qualifiers_of
from .quantities import Quantity
from .terms import terms

_TIME = re.compile(
    r"(?<![\d:.])(?:(?P<hour>1[0-2]|0?[1-9])(?:[:.](?P<minute>[0-5]\d))? ?(?P<half>[ap])"
    r"(?:m\b|\.m\b\.?)|(?P<hour24>[01]\d|2[0-3]):(?P<minute24>[0-5]\d)(?!:?\d| ?[ap]\.?m\b))",
    re.IGNORECASE,
)
_MORNING_OR_EVENING = re.compile(r"1[0-2]:\d\d")
# One of two texts has such a mark if they can hold a value in two notations.
_NOTATION_MARKS = ("%", "¢", "cent", "penny", "pence")
_NOTATION_ENDING = re.compile(r"\d(?:K| ?[apAP]\.?[mM])\b")
_HUNDREDTHS = {
    "cent": frozenset({"usd", "cad", "aud", "nzd", "hkd", "sgd", "eur"}),
    "pence": frozenset({"gbp"}),
}
_SHARE = re.compile(r"0?\.\d+")


class _Value(NamedTuple):
    """An amount of one of several `measures`, and how and where a text writes it."""

    measures: frozenset[str]
    amount: Fraction
    notation: str
    start: int
    end: int


def in_notation_of(answer: str, reference: str, *, with_shares: bool = True) -> str:
    """The reference, with each value that the answer has in another notation written that way.

    `with_shares` lets 0.5 stand for 50%.
    """
    if not (_has_notation(reference) or _has_notation(answer)):
        return reference
    expected = [v for v in _values(reference) if with_shares or "share" not in v.measures]
    stated = list(_values(answer)) if expected else []
    # From the end, so that the places of the earlier values stay true.
    for value in sorted(expected, key=lambda value: value.start, reverse=True):
        if other := next((other for other in stated if _is_conversion(value, other)), None):
            spelling = answer[other.start : other.end]
            reference = reference[: value.start] + spelling + reference[value.end :]
    return reference


def _has_notation(text: str) -> bool:
    return any(mark in text for mark in _NOTATION_MARKS) or bool(_NOTATION_ENDING.search(text))


def times_by_position(text: str) -> dict[int, Fraction]:
    """The time of day, in minutes, at each position where the text has one beyond doubt."""
    return {
        position: time.amount
        for time in _times(text)
        if not _MORNING_OR_EVENING.fullmatch(time.notation)
        for position in range(time.start, time.end)
    }


def _is_conversion(first: _Value, second: _Value) -> bool:
    is_equal = first.amount == second.amount and bool(first.measures & second.measures)
    return is_equal and first.notation != second.notation


def _values(text: str) -> Iterator[_Value]:
    times = list(_times(text))
    yield from times
    for value in _amounts(text):
        if not any(time.start <= value.start < time.end for time in times):
            yield value


def _times(text: str) -> Iterator[_Value]:
    for time in _TIME.finditer(text):
        if time["hour24"]:
            hour = int(time["hour24"])
        else:
            hour = int(time["hour"]) % 12 + (12 if time["half"] in "pP" else 0)
        minutes = Fraction(hour * 60 + int(time["minute"] or time["minute24"] or 0))
        yield _Value(frozenset({"time"}), minutes, time[0], *time.span())


def _amounts(text: str) -> Iterator[_Value]:
    parsed = terms(text)
    for index, term in enumerate(parsed):
        if term.kind != "number" or (number := amount(term.value)) is None:
            continue
        qualifiers = qualifiers_of(term, text)
        if qualifiers.bound or "+" not in qualifiers.signs:
            continue
        codes, place = qualifiers.currencies, qualifiers.extent(term)
        if codes == {"percent"}:
            yield _Value(frozenset({"share"}), number / 100, "hundredths", *place)
        elif coin := next(iter(codes & _HUNDREDTHS.keys()), None):
            yield _Value(_HUNDREDTHS[coin], number / 100, "hundredths", *place)
        elif codes:
            yield _Value(codes, number, "plain", *place)
        elif text.startswith("K", term.end) and not text[term.end + 1 : term.end + 2].isalpha():
            yield _Value(frozenset({"count"}), number * 1000, "K", term.start, term.end + 1)
        elif not _SHARE.fullmatch(text, term.start, term.end):
            yield _Value(frozenset({"count"}), number, "plain", *place)
        elif Quantity(text, parsed, index).is_bare:
            yield _Value(frozenset({"share"}), number, "plain", *place)
