"""A reference, as the terms that `answer_match` looks for."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

from . import choices
from .qualifiers import POSITIVE
from .quantities import Quantity, quantity_at
from .symbols import Symbol, symbol_of
from .terms import Term, plain, terms

STOP_WORDS = frozenset(
    term.value
    for term in terms(
        "a an the of in on at to for from by with and or as is are was were be been it its that "
        "this which who their his her he she they has have had into during about around "
        "approximately roughly nearly almost between than also when where what how does did do "
        "there s mr mrs dr sir jr st over after before until since within through up out not no "
        "inc ltd some all 년 일 개 명 약 年 日"
    )
)
# The A of vitamin A is no article, and counts as a number does.
_LAST_LETTERS = re.compile(
    r"(?:(?<=\S )|(?<=[\u3040-\u9fff]))[A-Z](?:(?:,? (?:and|or) |, )[A-Z]){0,9}$"
)
_ASIDE = re.compile(r"(?:\s|(?<!\b[A-Za-z]))\([^()]*\)")
_SUM_IN_BRACKETS = re.compile(r"(?:[$€£¥₩]|\b(?:of|is|was) )\([$€£¥₩]?\d")


class Reference:
    """A reference as terms, with what qualifies each of them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.terms = terms(text)
        self.places = {term: place for place, term in enumerate(self.terms)}
        self.quantities: dict[Term, Quantity] = {
            term: quantity_at(text, self.terms, place)
            for term, place in self.places.items()
            if term.kind == "number"
        }
        self.symbols: dict[Term, Symbol] = {
            term: symbol for term in self.terms if (symbol := symbol_of(term, text))
        }
        last = _LAST_LETTERS.search(text)
        self.letters = [t for t in self.terms if last and t.start >= last.start() and t.is_capital]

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


def forms_of(reference: str) -> Iterator[Reference]:
    """The reference as it is, and the other ways to give it."""
    text = plain(unicodedata.normalize("NFC", reference))
    yield Reference(text)
    # Brackets mostly hold an aside, but in O(n), $(40) and "(A) and (C)" they hold the answer.
    bare = _ASIDE.sub("", text).strip()
    has_aside = bare != text and any(map(str.isalnum, bare))
    if has_aside and not (choices.only_letters(text) or _SUM_IN_BRACKETS.search(text)):
        yield Reference(bare)
    if " out of " in text:
        yield Reference(re.sub(r"(?<=\d) out of (?=\d)", "/", text))
