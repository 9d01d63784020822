"""Rules that decide whether an answer states a reference, for `answer_match`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from . import choices, conversions, directions, quantities, spelling, units, unspaced
from .numerals import YEAR, amount
from .quantities import Quantity, has_same_bound, limited_sides, month_beside
from .reference import Reference, forms_of
from .spelling import TermIndex
from .symbols import Symbol, symbols_in
from .terms import STOP_WORDS, Term, non_ascii, plain, terms

_TITLES = frozenset(
    term.value
    for term in terms(
        "president king queen prince princess emperor pope saint lord lady general captain admiral "
        "senator governor minister chancellor professor judge justice coach actor actress singer"
    )
)
# One of a group in place of another makes the answer wrong, whatever else it has.
_OPPOSITES = [
    frozenset(group.split())
    for group in (
        "north south east west",
        "left right",
        "upper lower",
        "오전 오후",
        "above below",
        "positive negative",
        "minimum maximum",
    )
]
_NEGATIONS = ("not", "never", "nor", "neither")
# How many terms after it a negation can reach.
_NEGATION_REACH = 3
# In Korean, the negation follows what it negates.
_KOREAN_NEGATION = re.compile("아[니닌닙]")
# "In" and "a" are not among these, because they also make a word's opposite.
_JOINED_BY_COPYING = ("the", "is", "was", "are", "were", "of", "by", "and", "from", "called")
_HEDGING_WORDS = frozenset(["answer", "either", "maybe", "probably", "i", "think"])
_RATIO_WORDS = (" out of ", " in ", " of ", " over ", " divided by ")


class Match(NamedTuple):
    """How an answer compares with one reference. A better match sorts higher.

    `share` is the part of the reference's terms that the answer has, at `places`.
    """

    holds: bool
    share: float
    reason: str
    places: Sequence[tuple[int, int]] = ()


def best_match(question: str, answer: str, references: Iterable[str]) -> Match:
    """Match the answer with each reference, and return the best match."""
    parsed = _Answer(plain(answer), plain(question))
    return max(
        parsed.states(form)
        for reference in references
        for form in forms_of(reference, parsed.question, parsed.text)
    )


def _names_a_unit_of(shared_units: set[str], term: Term, gold: Reference) -> bool:
    named = ("celsius", "fahrenheit") if term.value == "degree" else units.named_by(term, gold.text)
    return not shared_units.isdisjoint(named)


class _Places:
    """Where an answer has some of a reference's terms, as indexes of its own.

    Most rules need only the first place. To find them all would take quadratic time on long texts.
    """

    def __init__(self, sought: list[Term], find: Callable[[Term], Iterator[int]]) -> None:
        self.first = {term: next(find(term), None) for term in sought}
        self._find = find

    def of(self, term: Term) -> Iterable[int]:
        """All the places of a term. One that was not sought has none."""
        return () if self.first.get(term) is None else self._find(term)


@dataclass(frozen=True)
class _Answer:
    """An answer and its question as terms, ready to be matched with references."""

    text: str
    question: str
    _quantities: dict[int, Quantity] = field(default_factory=dict)

    @cached_property
    def answer_terms(self) -> list[Term]:
        return terms(self.text)

    @cached_property
    def question_terms(self) -> list[Term]:
        return terms(self.question)

    @cached_property
    def _answer_index(self) -> TermIndex:
        return TermIndex(self.answer_terms)

    @cached_property
    def _question_index(self) -> TermIndex:
        return TermIndex(self.question_terms)

    @cached_property
    def _symbols(self) -> dict[Term, Symbol]:
        return symbols_in(self.answer_terms, self.text)

    @cached_property
    def _negations(self) -> list[int]:
        return [at for at, term in enumerate(self.answer_terms) if term.value in _NEGATIONS]

    @cached_property
    def _marked(self) -> set[int]:
        """The indexes of the terms whose meaning may depend on a mark, a symbol or a negation."""
        marked = {at + step for at in self._negations for step in range(1, _NEGATION_REACH + 1)}
        if self._symbols:
            marked.update(at for at, term in enumerate(self.answer_terms) if term in self._symbols)
        for at in non_ascii(self.answer_terms, self.text):
            # A Korean negation follows its term.
            marked.update((at - 1, at))
        return marked

    @cached_property
    def _content_words(self) -> set[str]:
        words = {term.value for term in self.answer_terms if term.kind == "word"}
        return words - STOP_WORDS - _HEDGING_WORDS

    @cached_property
    def _times(self) -> dict[int, Fraction]:
        return conversions.times_by_position(self.text)

    @cached_property
    def _is_tonal(self) -> bool:
        return spelling.is_tonal(self.text)

    @cached_property
    def _limited_sides(self) -> set[str]:
        return limited_sides(self.question, self.text)

    def _quantity(self, index: int) -> Quantity:
        if index not in self._quantities:
            self._quantities[index] = Quantity(self.text, self.answer_terms, index)
        return self._quantities[index]

    @cached_property
    def _units(self) -> set[str]:
        return {
            unit
            for at, term in enumerate(self.answer_terms)
            if term.kind == "number"
            for unit in self._quantity(at).units
        }

    def states(self, gold: Reference) -> Match:
        """Decide whether the answer states this reference."""
        reference = gold.text
        if not gold.terms:
            is_there = reference.strip() in self.text.split()
            return Match(is_there, 0, f"“{reference}” is {'' if is_there else 'not '}there.")
        if [term.value for term in gold.terms] in (["yes"], ["no"]):
            starts = bool(self.answer_terms) and self.answer_terms[0].value == gold.terms[0].value
            return Match(starts, 0, f"It does {'' if starts else 'not '}start with {reference}.")
        if letters := choices.only_letters(reference):
            return self._chooses(letters, reference)
        if choices.has_another_label(self.text, reference):
            return Match(False, 0, f"It chooses another letter than “{reference}”.")
        # Repeating the question is no answer.
        new = [
            term
            for term in gold.content
            if gold.is_qualified(term) or not self._question_index.find(term)
        ] or gold.content
        places = _Places(new, partial(self._places, gold=gold, candidates={}))
        missing = [term for term in new if places.first[term] is None]
        # A missing word may be forgiven, but a number, a letter or a near miss may not.
        near_misses = {term for term in missing if self._has_near_miss(term, gold)}
        wrong = [
            term
            for term in missing
            if gold.is_essential(term) or term in near_misses or self._has_opposite(term)
        ]
        may_be_respelled = missing and not (near_misses or gold.symbols)
        if may_be_respelled and (whole := self._respelled(gold.terms)):
            return Match(True, 1, f"It states “{reference}”, in another spelling.", [whole])

        def quoted(missing: Iterable[Term]) -> str:
            return ", ".join(dict.fromkeys(f"“{gold.spelling_of(term)}”" for term in missing))

        shared_units = self._shared_units(gold, places) if missing else set()
        missing = [
            term
            for term in missing
            if not self._spells_out(term, gold, places)
            if not (shared_units and _names_a_unit_of(shared_units, term, gold))
        ]
        share = 1 - len(missing) / len(new)
        if wrong:
            if not (share and self._is_vaguer_date(gold, wrong)):
                return Match(False, share, f"It lacks {quoted(wrong)} of “{reference}”.")
            share = max(share, 0.5)
        has_letter_case = reference.lower() != reference.upper()
        min_share = 0.5 if has_letter_case or wrong else 0.6
        if share < min_share:
            return Match(False, share, f"It lacks {quoted(missing)} of “{reference}”.")
        if missing and self._is_another_name(gold.content, places):
            return Match(False, share, f"It gives a different name from “{reference}”.")
        matched = [self.answer_terms[at] for at in places.first.values() if at is not None]
        spans = sorted({(term.start, term.end) for term in matched})
        exception = f", apart from {quoted(missing)}" if missing else ""
        return Match(True, share, f"It states “{reference}”{exception}.", self._joined(spans))

    def _chooses(self, letters: frozenset[str], reference: str) -> Match:
        chosen, places = choices.chosen(self.text, letters)
        if chosen == letters:
            return Match(True, 1, f"It states “{reference}”.", places)
        instead = ", ".join(sorted(chosen)) or "no letter"
        return Match(False, 0, f"It chooses {instead}, and the reference is “{reference}”.")

    def _places(
        self, term: Term, gold: Reference, candidates: dict[tuple[str, str, bool], list[int]]
    ) -> Iterator[int]:
        """Where the answer has the term, with the same meaning and not negated.

        `candidates` remembers what was found for each term, since a long reference repeats many.
        """
        if (key := (term.kind, term.value, term.is_capital)) not in candidates:
            candidates[key] = (
                self._answer_index.find(term)
                or self._footnoted(term, gold.terms)
                or self._spelled_ratios(term)
                or self._run_together(term)
            )
        means_the_same = self._is_same_number if term.kind == "number" else self._is_same_word
        for index in candidates[key]:
            is_plain = term not in gold.marked and index not in self._marked
            if is_plain or (
                means_the_same(index, term, gold) and not self._is_negated(index, gold.terms)
            ):
                yield index

    def _spells_out(self, term: Term, gold: Reference, places: _Places) -> bool:
        """Whether the term is an initial, and the answer has the full name before the surname."""
        if len(term.value) > 1 or not gold.text.startswith(".", term.end):
            return False
        return any(
            name.is_capital and name.value.startswith(term.value)
            for index in places.of(gold.terms[-1])
            for name in self.answer_terms[max(index - len(gold.terms) + 1, 0) : index]
        )

    def _has_near_miss(self, term: Term, gold: Reference) -> bool:
        """Whether the answer has the word only with another symbol or tone, or in another word."""
        found = self._answer_index.find(term) if term.kind == "word" else []
        return bool(found) and not any(self._is_same_word(at, term, gold) for at in found)

    def _is_same_word(self, index: int, term: Term, gold: Reference) -> bool:
        """Whether the answer's word at `index`, a form of the reference's term, means the same."""
        word = self.answer_terms[index]
        if unspaced.is_unspaced(term.value):
            return gold.touches_a_number(term) or unspaced.holds_word(word.value, term.value)
        if term in gold.letters and not (index and word.is_capital):
            return False
        symbol = self._symbols.get(word)
        if expected := gold.symbols.get(term):
            return symbol is not None and symbol.value == expected.value
        if symbol and not symbol.is_spelled:
            return False
        written, sought = self.text[word.start : word.end], gold.text[term.start : term.end]
        if written.isascii() and sought.isascii():
            return True
        is_among_marked_words = (
            self._is_tonal if written.isascii() else spelling.is_tonal(gold.text)
        )
        # A name or a phrase is known without its tones, but a lone syllable is not.
        is_lone = len(gold.terms) == 1 and not term.is_capital
        are_marks_written = is_among_marked_words or (
            is_lone and spelling.has_only_tones(written + sought)
        )
        return not spelling.differs_in_tone(written, sought, are_marks_written=are_marks_written)

    def _is_same_number(self, index: int, term: Term, gold: Reference) -> bool:
        """Whether the answer's number at `index` has the reference's sign, bound, unit and date."""
        expected = gold.quantities[term]
        stated = self._quantity(index)
        if not expected.qualifiers.signs & stated.qualifiers.signs:
            return False
        if not has_same_bound(term, expected.qualifiers, stated.qualifiers, self._limited_sides):
            return False
        if directions.are_opposed(expected.directions, stated.directions):
            return False
        if expected.per and stated.per and expected.per.isdisjoint(stated.per):
            return False
        if not self._has_unit(index, expected.units, gold):
            return False
        if self._is_other_version(index, term, gold) or self._only_hedges(index, gold):
            return False
        if self._is_other_time(index, term, gold):
            return False
        place = gold.places[term]
        # The order matters in a ratio or a time.
        if place and gold.text[gold.terms[place - 1].end : term.start] == ":":
            first = gold.terms[place - 1]
            preceding = [other.value for other in self.answer_terms[max(index - 3, 0) : index]]
            if first.kind == "number" and first.value not in preceding:
                return False
        month = month_beside(gold.terms, place)
        is_day = month and len(term.value) <= 2
        return not is_day or month_beside(self.answer_terms, index) == month

    def _has_unit(self, index: int, expected: frozenset[str], gold: Reference) -> bool:
        """Whether the answer's number at `index` has the expected unit, or may be taken to."""
        stated = self._quantity(index)
        if not expected or expected & stated.units:
            return True
        # A bare number will do, unless another in the answer has the unit.
        if stated.units or expected & self._units:
            return False
        if not stated.counted or gold.index.find(stated.counted):
            return True
        # The unit may come a little later: 30 business days.
        following = self.answer_terms[index + 2 : index + 4]
        return any(expected & units.named_by(term, self.text) for term in following)

    def _shared_units(self, gold: Reference, places: _Places) -> set[str]:
        """The units that both texts give a matched number, perhaps by different names: 20°C."""
        shared: set[str] = set()
        for number, quantity in gold.quantities.items():
            if not quantity.units <= shared:
                for index in places.of(number):
                    shared |= quantity.units & self._quantity(index).units
        return shared

    def _only_hedges(self, index: int, gold: Reference) -> bool:
        """Whether the answer says no more than "5 or 6" or "5 to 10" for the reference's 5.

        People accept a range in a fuller sentence.
        """
        if len(gold.quantities) > 1:
            return False
        says_more = not self._content_words <= {term.value for term in gold.terms}
        return not says_more and quantities.is_hedged(self.text, self.answer_terms, index)

    def _is_other_time(self, index: int, term: Term, gold: Reference) -> bool:
        """Whether an equal number is part of another time of day: 03:00 or 3:30 pm for 3 pm."""
        expected = gold.times.get(term.start)
        if expected is None:
            return False
        return self._times.get(self.answer_terms[index].start, expected) != expected

    def _is_other_version(self, index: int, term: Term, gold: Reference) -> bool:
        """Whether an equal decimal names another version: Python 3.1 for Python 3.10."""
        number = self.answer_terms[index]
        written, sought = self.text[number.start : number.end], gold.text[term.start : term.end]
        return quantities.are_other_versions(written, sought) and (
            gold.is_version(term)
            or quantities.follows_a_version_word(self.answer_terms, index)
            or any(word.value == "version" for word in self.question_terms)
        )

    def _run_together(self, term: Term) -> list[int]:
        """Find a word that copying from a page joined to the one before: "ismining"."""
        if len(term.value) < 5 or term.value not in self._letters:
            return []
        alike = self._after_joined_words.get(term.value[:5], ())
        return [at for at, rest in alike if rest.startswith(term.value)]

    @cached_property
    def _after_joined_words(self) -> dict[str, list[tuple[int, str]]]:
        """The index and the rest of each term that begins like a joined word, by five letters."""
        by_letters: dict[str, list[tuple[int, str]]] = {}
        for at, term in enumerate(self.answer_terms):
            if term.value.startswith(_JOINED_BY_COPYING):
                rest = term.value.removeprefix(
                    next(filter(term.value.startswith, _JOINED_BY_COPYING))
                )
                by_letters.setdefault(rest[:5], []).append((at, rest))
        return by_letters

    def _spelled_ratios(self, term: Term) -> list[int]:
        """Find a fraction as two numbers with words between them: 4 out of 5."""
        if term.kind != "number" or not re.search("[/:]", term.value):
            return []
        return self._ratios.get(term.value, [])

    @cached_property
    def _ratios(self) -> dict[str, list[int]]:
        numbers = [(at, t) for at, t in enumerate(self.answer_terms) if t.kind == "number"]
        places: dict[str, list[int]] = {}
        for (at, first), (_, second) in pairwise(numbers):
            if self.text[first.end : second.start] in _RATIO_WORDS:
                top, bottom = amount(first.value), amount(second.value)
                if top and bottom:
                    for value in (str(top / bottom), f"{top}:{bottom}"):
                        places.setdefault(value, []).append(at)
        return places

    def _is_negated(self, index: int, gold: list[Term]) -> bool:
        """Whether the answer negates its term at `index`, and the reference does not."""
        following = self.answer_terms[index + 1 : index + 2]
        if following and _KOREAN_NEGATION.match(following[0].value):
            return not any(_KOREAN_NEGATION.match(term.value) for term in gold)
        if not self._negations:
            return False
        before = reversed(self.answer_terms[max(index - _NEGATION_REACH, 0) : index])
        negation = next(
            (t for t in before if t.value in _NEGATIONS or t.value not in STOP_WORDS), None
        )
        return (
            negation is not None
            and negation.value in _NEGATIONS
            and not re.search(r"[,.;:]", self.text[negation.end : self.answer_terms[index].start])
            and not any(term.value in _NEGATIONS for term in gold)
        )

    def _has_opposite(self, term: Term) -> bool:
        return any(term.value in group and group & self._values for group in _OPPOSITES)

    @cached_property
    def _values(self) -> set[str]:
        return {term.value for term in self.answer_terms}

    def _footnoted(self, term: Term, gold: list[Term]) -> list[int]:
        """Find a year that copying from a page joined to a footnote's number: 19831 for 1983."""
        if not (YEAR.fullmatch(term.value) and term.value in self.text) or not any(
            t.kind == "month" or t.value in ("when", "year") for t in gold + self.question_terms
        ):
            return []
        joined = re.compile(rf"{term.value}[1-9]{{1,3}}\.(?!\d)")
        return [
            at for at, other in enumerate(self.answer_terms) if joined.match(self.text, other.start)
        ]

    def _is_vaguer_date(self, reference: Reference, missing: list[Term]) -> bool:
        """Whether the year is right, and the rest of the date is left out rather than different."""
        gold = reference.terms
        years = [term for term in reference.quantities if YEAR.fullmatch(term.value)]
        if len(years) != 1 or years[0] in missing:
            return False
        dated = {t for at, t in enumerate(gold) if t.kind == "month" or month_beside(gold, at)}
        if not dated.issuperset(missing):
            return False
        lacks_month = any(term.kind == "month" for term in missing)
        for index in self._places(years[0], reference, {}):
            near = range(max(index - 3, 0), min(index + 4, len(self.answer_terms)))
            months = [
                self.answer_terms[at].value for at in near if self.answer_terms[at].kind == "month"
            ]
            has_day = any(
                self.answer_terms[at].kind == "number"
                and at != index
                and month_beside(self.answer_terms, at)
                for at in near
            )
            if has_day or (months and (lacks_month or months[0] not in {t.value for t in dated})):
                return False
        return True

    def _is_another_name(self, name: list[Term], places: _Places) -> bool:
        """Whether the answer always joins its part of the name to another name.

        Otherwise, part of a name is enough.
        """
        if not all(term.is_capital for term in name if term.kind == "word"):
            return False
        found = {term for term, at in places.first.items() if at is not None}
        if name[0] in found and name[-1] in found:
            return False
        step = 1 if name[-1] in places.first and name[-1] not in found else -1
        anchor = next(term for term in name[::-step] if term in found)
        return all(self._has_other_name_beside(index, step, name) for index in places.of(anchor))

    def _has_other_name_beside(self, index: int, step: int, name: list[Term]) -> bool:
        if not 0 <= index + step < len(self.answer_terms):
            return False
        other = self.answer_terms[index + step]
        first, second = sorted((self.answer_terms[index], other), key=lambda term: term.start)
        return (
            other.is_capital
            and other.value not in STOP_WORDS | _TITLES
            and self.text[first.end : second.start] == " "
            # A short form, such as Greg for Gregory or an initial, is the same name.
            and not any(t.value[:3].startswith(other.value[:3]) for t in name)
            and not self._question_index.find(other)
        )

    @cached_property
    def _letters(self) -> str:
        """The words end to end."""
        return "".join(term.value for term in self.answer_terms)

    @cached_property
    def _owners(self) -> list[int]:
        """For each of the `_letters`, the index of its term."""
        return [at for at, term in enumerate(self.answer_terms) for _ in term.value]

    def _respelled(self, gold: list[Term]) -> tuple[int, int] | None:
        """Find the reference with other spacing, as initials, or spelled out from its initials."""
        words = [term for term in gold if term.value not in ("the", "of", "and")]
        if not 0 < len(words) <= 6 or any(term.kind != "word" for term in words):
            return None
        joined = "".join(term.value for term in gold if term.value != "the")
        for start, end in unspaced.occurrences(joined, self._letters):
            owners = self._owners
            starts = start == 0 or owners[start - 1] != owners[start]
            # A Korean name that is spaced otherwise may still have its ending.
            is_respaced = not joined.isascii() and (gold[1:] or owners[start] != owners[end - 1])
            ends = end == len(owners) or owners[end] != owners[end - 1] or is_respaced
            is_negated = self._is_negated(owners[start], gold)
            if starts and ends and not is_negated:
                return self.answer_terms[owners[start]].start, self.answer_terms[
                    owners[end - 1]
                ].end
        if len(words) > 1 and all(term.is_capital for term in words):
            initials = r"\.?".join(re.escape(term.value[0].upper()) for term in words)
            if (match := re.search(rf"\b{initials}\b", self.text)) and not any(
                term.value == match[0].lower().replace(".", "") for term in self.question_terms
            ):
                return match.span()
        if len(words) == 1 and 2 <= len(joined) <= 5 and joined.isascii() and words[0].is_capital:
            spelled = r"[a-z]+ (?:of |and )?".join(map(re.escape, joined.upper()))
            if match := re.search(rf"\b{spelled}[a-z]+", self.text):
                return match.span()
        return None

    def _joined(self, places: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Merge places that only spaces, commas or hyphens separate."""
        spans: list[tuple[int, int]] = []
        for start, end in places:
            if spans and not self.text[spans[-1][1] : start].strip(" ,-"):
                start = spans.pop()[0]
            spans.append((start, end))
        return spans
