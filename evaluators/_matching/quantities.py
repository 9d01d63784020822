"""Whether a number of the answer means what an equal number of the reference does."""

import re
from collections.abc import Collection
from typing import NamedTuple

from .numerals import YEAR, amount
from .qualifiers import Qualifiers, qualifiers_of
from .symbols import symbol_of
from .terms import Term, terms

# Each line holds the names of one unit.
_UNIT_NAMES = """
    km kilometer kilometre 킬로미터
    m meter metre 미터
    cm centimeter centimetre
    mm millimeter millimetre
    mile mi
    ft foot feet
    inch inches
    yard
    ton tonne
    kg kilogram
    g gram
    mg milligram
    lb lbs
    ml milliliter
    liter litre
    minute min 분
    hour hr 시간
    day 일
    week 주
    month 개월
    year 년
    century
    celsius c
    fahrenheit f
    bc bce
    ad ce
    am
    pm
"""
_UNITS = {term.value: line.split()[0] for line in _UNIT_NAMES.splitlines() for term in terms(line)}
_LARGE_COUNT = 1_000
_RANGE = re.compile(" ?(?:[-–~]|to|and|or) ?")
_BEFORE_A_UNIT = ("to", "and", "or", "degree", "square", "sq", "cubic")
_ASKS_FOR_A_LIMIT = re.compile(
    r"\b(?:minimum|maximum|limit|threshold|at least|at most|(?:have|need) to be|must)\b"
    "|최소|최대|제한",
    re.IGNORECASE,
)
_NAMES_A_LIMIT = {
    "above": re.compile(r"\bminimum\b|최소", re.IGNORECASE),
    "below": re.compile(r"\bmaximum\b|최대", re.IGNORECASE),
}


class Quantity(NamedTuple):
    """What a text says of one of its numbers. An ambiguous name gives several `units`."""

    qualifiers: Qualifiers
    units: frozenset[str]


def quantity_at(text: str, text_terms: list[Term], index: int) -> Quantity:
    """Read the number that is the text's term at `index`."""
    qualifiers = qualifiers_of(text_terms[index], text)
    return Quantity(qualifiers, qualifiers.currencies or _units(text, text_terms, index))


def _units(text: str, text_terms: list[Term], index: int) -> frozenset[str]:
    """The unit that follows a number, or the range that it starts. A date has none."""
    if YEAR.fullmatch(text_terms[index].value) or month_beside(text_terms, index):
        return frozenset()
    for other in text_terms[max(index - 1, 0) : index + 3]:
        # One currency serves both ends of a range: $5-10.
        first, second = sorted((text_terms[index], other), key=lambda term: term.start)
        is_range = other.kind == "number" and _RANGE.fullmatch(text, first.end, second.start)
        if is_range and (currencies := qualifiers_of(other, text).currencies):
            return currencies
    for term in text_terms[index + 1 : index + 5]:
        if term.value in _UNITS:
            symbol = symbol_of(term, text)
            power = symbol.value if symbol and symbol.is_power else ""
            return frozenset({_UNITS[term.value] + power})
        if term.kind != "number" and term.value not in _BEFORE_A_UNIT:
            break
    return frozenset()


def limited_sides(question: str, answer: str) -> set[str]:
    """The sides on which the question asks for a limit, or the answer says that it gives one."""
    if _ASKS_FOR_A_LIMIT.search(question):
        return set(_NAMES_A_LIMIT)
    return {side for side, name in _NAMES_A_LIMIT.items() if name.search(answer)}


def has_same_bound(
    number: Term, gold: Qualifiers, stated: Qualifiers, limited: Collection[str]
) -> bool:
    """Whether the answer's bound on a number, or its lack of one, fits the reference's."""
    if gold.bound and stated.bound:
        return gold.bound.agrees_with(stated.bound)
    bound = gold.bound or stated.bound
    if not bound or bound.includes_number is None:
        return True
    # A limit is given as well by "18" as by "18 or older".
    if bound.side in limited:
        return True
    if bound.is_symbol:
        return False
    if stated.bound and bound.includes_number:
        return True
    # Before a large count, "over" is a way of rounding, as "about" is.
    is_large_count = (amount(number.value) or 0) >= _LARGE_COUNT and not gold.currencies
    return bound.side == "above" and (is_large_count or stated.is_approximate)


def month_beside(text_terms: list[Term], index: int) -> str | None:
    """The month next to the term at `index`, ignoring "of" and "the"."""
    near = [t for t in text_terms[max(index - 2, 0) : index + 3] if t.value not in ("of", "the")]
    if text_terms[index] not in near:
        return None
    place = near.index(text_terms[index])
    return next((t.value for t in near[max(place - 1, 0) : place + 2] if t.kind == "month"), None)
