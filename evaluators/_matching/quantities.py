"""Whether a number of the answer means what an equal number of the reference does."""

import re
from collections.abc import Collection
from functools import cached_property

from . import units
from .directions import Direction, directions_of
from .numerals import YEAR, amount
from .qualifiers import Qualifiers, qualifiers_of
from .symbols import symbol_of
from .terms import STOP_WORDS, Term

_LARGE_COUNT = 1_000
_RANGE = re.compile(" ?(?:[-–~]|to|and|or) ?")
_BEFORE_A_UNIT = ("to", "and", "or", "degree", "square", "sq", "cubic")
_IRREGULAR_PLURALS = ("people", "men", "women", "children")
# These end in s, and yet say nothing of what a number counts.
_NO_PLURALS = STOP_WORDS | {"degree", "seem", "appear", "sound", "look", "remain"}
_OR = re.compile(",? or ")
_RANGE_JOINT = re.compile(" ?[-–~] ?| to | and ")
_DECIMAL = re.compile(r"\d+\.\d+")
_VERSION_WORDS = ("v", "version", "release")
_ASKS_FOR_A_LIMIT = re.compile(
    r"\b(?:minimum|maximum|limit|threshold|at least|at most|(?:have|need) to be|must)\b"
    "|최소|최대|제한",
    re.IGNORECASE,
)
_NAMES_A_LIMIT = {
    "above": re.compile(r"\bminimum\b|최소", re.IGNORECASE),
    "below": re.compile(r"\bmaximum\b|최대", re.IGNORECASE),
}


class Quantity:
    """What a text says of the number that is its term at `index`.

    Each part is read when it is first needed, since most numbers match no other.
    """

    def __init__(self, text: str, text_terms: list[Term], index: int) -> None:
        self._text = text
        self._terms = text_terms
        self._index = index
        self.qualifiers = qualifiers_of(text_terms[index], text)

    @cached_property
    def units(self) -> frozenset[str]:
        """Its unit or currency. An ambiguous name gives several."""
        return self.qualifiers.currencies or _units(self._text, self._terms, self._index)

    @cached_property
    def per(self) -> frozenset[str]:
        """The second unit of a rate: the kg of "5 mg/kg" and of "5 mg per kg"."""
        for term in self._terms[self._index + 2 : self._index + 4]:
            if self._text.endswith(("/", " per "), 0, term.start):
                return units.named_by(term, self._text)
        return frozenset()

    @cached_property
    def directions(self) -> frozenset[Direction]:
        """The ways that it is said to go, such as up or north."""
        return directions_of(self._text, *self.qualifiers.extent(self._terms[self._index]))

    @cached_property
    def counted(self) -> Term | None:
        """The plural after a number that has no unit: the banks of "5 banks"."""
        if self.units or self.directions:
            return None
        return _counted(self._text, self._terms, self._index)

    @property
    def is_bare(self) -> bool:
        """Whether the text leaves open what the number measures or counts."""
        return not (self.units or self.counted)


def _counted(text: str, text_terms: list[Term], index: int) -> Term | None:
    if index + 1 == len(text_terms):
        return None
    number, word = text_terms[index : index + 2]
    if word.kind != "word" or word.value in _NO_PLURALS or text[number.end : word.start] != " ":
        return None
    has_plural_ending = text[word.end - 1] == "s" and not word.value.endswith("s")
    return word if has_plural_ending or word.value in _IRREGULAR_PLURALS else None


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
        if named := units.named_by(term, text):
            symbol = symbol_of(term, text)
            power = symbol.value if symbol and symbol.is_power else ""
            return frozenset(unit + power for unit in named)
        if term.kind != "number" and term.value not in _BEFORE_A_UNIT:
            break
    return frozenset()


def is_hedged(text: str, text_terms: list[Term], index: int) -> bool:
    """Whether a number is one of two guesses, or the start of a range: 5 or 6, 5 to 10.

    The end of a range is not hedged, since a reference often gives only the limit.
    """
    number = text_terms[index]
    if YEAR.fullmatch(number.value) or month_beside(text_terms, index):
        return False
    return any(
        _hedges(other, number, text)
        for other in text_terms[max(index - 3, 0) : index + 4]
        if other.kind == "number" and other.value != number.value
    )


def _hedges(other: Term, number: Term, text: str) -> bool:
    value, other_value = amount(number.value), amount(other.value)
    own, others = qualifiers_of(number, text), qualifiers_of(other, text)
    if value is None or other_value is None:
        return False
    first, second = sorted((own.extent(number), others.extent(other)))
    joint = text[first[1] : second[0]]
    if _OR.fullmatch(joint):
        # "$5 or €4" and "0.5, or 50%" give one value twice.
        return own.currencies == others.currencies
    if joint == " and " and not text.endswith(("between ", "Between "), 0, first[0]):
        return False
    # A score of 3-1 is no range.
    starts_low = number.start < other.start and value < other_value
    return starts_low and bool(_RANGE_JOINT.fullmatch(joint))


def follows_a_version_word(text_terms: list[Term], index: int) -> bool:
    """Whether the number at `index` is called a version."""
    return index > 0 and text_terms[index - 1].value in _VERSION_WORDS


def are_other_versions(first: str, second: str) -> bool:
    """Whether two spellings of one decimal would be two versions, as 3.10 and 3.1 are."""
    return first != second and all(_DECIMAL.fullmatch(digits) for digits in (first, second))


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
