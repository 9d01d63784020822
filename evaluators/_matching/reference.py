"""A reference, as the terms that `answer_match` looks for."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property

from . import choices
from .conversions import in_notation_of, times_by_position
from .qualifiers import POSITIVE
from .quantities import Quantity, follows_a_version_word
from .spelling import TermIndex
from .symbols import symbols_in
from .terms import STOP_WORDS, Term, non_ascii, plain, terms

# The A of vitamin A is no article, and counts as a number does.
_LAST_LETTERS = re.compile(
    r"(?:(?<=\S )|(?<=[\u3040-\u9fff]))[A-Z](?:(?:,? (?:and|or) |, )[A-Z]){0,9}$"
)
# These last letters may be spelt out: 5 W, 40° N.
_UNIT_OR_COMPASS_POINT = re.compile(r"\d [WVJ]$|\d° [NSEW]$")
_ASIDE = re.compile(r"(?:\s|(?<!\b[A-Za-z]))\([^()]*\)")
_PERCENT = re.compile("%|per ?cent", re.IGNORECASE)
_SUM_IN_BRACKETS = re.compile(r"(?:[$€£¥₩]|\b(?:of|is|was) )\([$€£¥₩]?\d")


class Reference:
    """A reference as terms, with what qualifies each of them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = terms(text)
        self.places = {term: place for place, term in enumerate(self.terms)}
        self.quantities: dict[Term, Quantity] = {
            term: Quantity(text, self.terms, place)
            for term, place in self.places.items()
            if term.kind == "number"
        }
        self.symbols = symbols_in(self.terms, text)
        self.letters = _last_letters(self.terms, text)
        # The terms that are not simply there wherever an answer has their letters.
        self.marked = {*self.quantities, *self.symbols, *self.letters}
        self.marked.update(self.terms[place] for place in non_ascii(self.terms, text))

    @cached_property
    def index(self) -> TermIndex:
        """Where the reference has each term."""
        return TermIndex(self.terms)

    @cached_property
    def times(self) -> dict[int, Fraction]:
        """The time of day at each position that has one."""
        return times_by_position(self.text)

    @cached_property
    def content(self) -> list[Term]:
        """The terms to look for. Words that only qualify another term are checked with it."""
        spans = [span for number in self.quantities.values() for span in number.qualifiers.spans]
        spans += [(symbol.start, symbol.end) for symbol in self.symbols.values()]
        qualifying = {position for span in spans for position in range(*span)}
        return [
            term
            for term in self.terms
            if term.start not in qualifying
            if term.value not in STOP_WORDS or term in self.letters or term in self.symbols
        ] or self.terms

    def is_qualified(self, term: Term) -> bool:
        """Whether a symbol, a sign or a bound makes the term say more than it would alone."""
        if quantity := self.quantities.get(term):
            return bool(quantity.qualifiers.bound) or quantity.qualifiers.signs != POSITIVE
        return term in self.symbols

    def is_essential(self, term: Term) -> bool:
        """Whether the term is a number, a letter or a name with a symbol, and no ordinary word."""
        symbol = self.symbols.get(term)
        return term.kind != "word" or term in self.letters or bool(symbol and not symbol.is_power)

    def is_version(self, number: Term) -> bool:
        """Whether the number has no unit, and follows a name or "version": Python 3.10."""
        place = self.places[number]
        if not place or self.quantities[number].units:
            return False
        name = self.terms[place - 1]
        is_name = name.is_capital and name.value not in STOP_WORDS
        is_beside = not self.text[name.end : number.start].strip(" -")
        return is_beside and (is_name or follows_a_version_word(self.terms, place))

    def spelling_of(self, term: Term) -> str:
        """The term as the reference writes it, with its symbol, sign, bound and currency."""
        spans = [(term.start, term.end)]
        if quantity := self.quantities.get(term):
            spans += quantity.qualifiers.spans
        elif symbol := self.symbols.get(term):
            spans.append((symbol.start, symbol.end))
        return self.text[min(start for start, _ in spans) : max(end for _, end in spans)]

    def touches_a_number(self, term: Term) -> bool:
        """Whether a number cut the word short, as in 30天内 or 四川."""
        place = self.places[term]
        return any(other.kind != "word" for other in self.terms[max(place - 1, 0) : place + 2])


def _last_letters(text_terms: list[Term], text: str) -> list[Term]:
    """The capital letters that a text ends in, unless they are a unit or a point of the compass."""
    last = text.rstrip()[-1:].isupper() and _LAST_LETTERS.search(text)
    if not last or _UNIT_OR_COMPASS_POINT.search(text):
        return []
    return [term for term in text_terms if term.start >= last.start() and term.is_capital]


def forms_of(reference: str, question: str, answer: str) -> Iterator[Reference]:
    """The reference as it is, and the other ways in which this answer may give it."""
    text = plain(unicodedata.normalize("NFC", reference))
    yield Reference(text)
    # Where the question asks for a percentage, 0.5 may well mean 0.5%.
    converted = in_notation_of(answer, text, with_shares=not _PERCENT.search(question))
    if converted != text:
        yield Reference(converted)
    # With another letter chosen, the "(B)" of "(B) Paris" is no aside.
    if choices.has_another_label(answer, text):
        return
    # Brackets mostly hold an aside, but in O(n), $(40) and "(A) and (C)" they hold the answer.
    bare = (_ASIDE.sub("", text) if "(" in text else text).strip()
    has_aside = bare != text and any(map(str.isalnum, bare))
    if has_aside and not (choices.only_letters(text) or _SUM_IN_BRACKETS.search(text)):
        yield Reference(bare)
    if " out of " in text:
        yield Reference(re.sub(r"(?<=\d) out of (?=\d)", "/", text))
