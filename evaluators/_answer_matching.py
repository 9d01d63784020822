"""Rules that decide whether an answer states a reference, for `answer_match`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ._normalisation import YEAR, Term, TermIndex, terms

_STOP_WORDS = frozenset(
    term.value
    for term in terms(
        "a an the of in on at to for from by with and or as is are was were be been it its that "
        "this which who their his her he she they has have had into during about around "
        "approximately roughly nearly almost between than also when where what how does did do "
        "there s mr mrs dr sir jr st over after before until since within through up out not no "
        "some all 년 일 개 명 약 年 日"
    )
)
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
    lb pound
    ml milliliter
    liter litre
    minute min 분
    hour hr 시간
    day 일
    week 주
    month 개월
    year 년
    century
    percent 퍼센트
    celsius c
    fahrenheit f
    bc bce
    ad ce
    dollar usd 달러
    euro eur 유로
    원
    am
    pm
"""
_UNITS = {term.value: line.split()[0] for line in _UNIT_NAMES.splitlines() for term in terms(line)}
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
    for group in ("north south east west", "left right", "upper lower", "오전 오후")
]
_IN_A_RANGE = ("to", "and", "or", "degree")
_NEGATIONS = ("not", "never", "nor", "neither")
# In Korean, the negation follows what it negates.
_KOREAN_NEGATION = re.compile("아[니닌닙]")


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
    parsed = _Answer(answer, terms(answer), terms(question))
    return max(parsed.states(form) for reference in references for form in _forms(reference))


def _forms(reference: str) -> Iterator[str]:
    """The reference as it is, and without what it puts in brackets, which is an aside."""
    reference = unicodedata.normalize("NFC", reference)
    yield reference
    bare = re.sub(r"\s*\([^()]*\)", "", reference).strip()
    if bare and bare != reference:
        yield bare


@dataclass(frozen=True)
class _Answer:
    """An answer and its question as terms, ready to be matched with references."""

    text: str
    answer_terms: list[Term]
    question_terms: list[Term]

    @cached_property
    def _answer_index(self) -> TermIndex:
        return TermIndex(self.answer_terms)

    @cached_property
    def _question_index(self) -> TermIndex:
        return TermIndex(self.question_terms)

    @cached_property
    def _has_negation(self) -> bool:
        return any(term.value in _NEGATIONS for term in self.answer_terms)

    @cached_property
    def _units(self) -> set[str | None]:
        return {
            _unit(self.answer_terms, at)
            for at, term in enumerate(self.answer_terms)
            if term.kind == "number"
        }

    def states(self, reference: str) -> Match:
        """Decide whether the answer states this reference."""
        gold = terms(reference)
        if not gold:
            is_there = reference.strip() in self.text.split()
            return Match(is_there, 0, f"“{reference}” is {'' if is_there else 'not '}there.")
        if [term.value for term in gold] in (["yes"], ["no"]):
            starts = bool(self.answer_terms) and self.answer_terms[0].value == gold[0].value
            return Match(starts, 0, f"It does {'' if starts else 'not '}start with {reference}.")
        # The A of vitamin A is no article, and counts as a number does.
        letter = gold[-1] if gold[1:] and re.search(r" [A-Z]$", reference) else None
        content = [t for t in gold if t.value not in _STOP_WORDS or t == letter] or gold
        # Repeating the question is no answer.
        new = [term for term in content if not self._question_index.find(term)] or content
        places_by_term = {term: self._places(term, gold) for term in new}
        if letter in places_by_term:
            places_by_term[letter] = [
                at for at in places_by_term[letter] if at and self.answer_terms[at].is_capital
            ]
        if not all(places_by_term.values()) and (whole := self._respelled(gold)):
            return Match(True, 1, f"It states “{reference}”, in another spelling.", [whole])

        def quoted(missing: Iterable[Term]) -> str:
            return ", ".join(dict.fromkeys(f"“{reference[t.start : t.end]}”" for t in missing))

        missing = [term for term in new if not places_by_term[term]]
        share = 1 - len(missing) / len(new)
        # A missing word may be forgiven, but a number, a letter or an opposite may not.
        wrong = [t for t in missing if t.kind != "word" or t == letter or self._has_opposite(t)]
        if wrong:
            if not (share and self._is_vaguer_date(gold, wrong)):
                return Match(False, share, f"It lacks {quoted(wrong)} of “{reference}”.")
            share = max(share, 0.5)
        has_letter_case = reference.lower() != reference.upper()
        min_share = 0.5 if has_letter_case or wrong else 0.6
        if share < min_share:
            return Match(False, share, f"It lacks {quoted(missing)} of “{reference}”.")
        if missing and self._is_another_name(content, places_by_term):
            return Match(False, share, f"It gives a different name from “{reference}”.")
        matched = [self.answer_terms[indexes[0]] for indexes in places_by_term.values() if indexes]
        places = sorted({(term.start, term.end) for term in matched})
        exception = f", apart from {quoted(missing)}" if missing else ""
        return Match(True, share, f"It states “{reference}”{exception}.", self._joined(places))

    def _places(self, term: Term, gold: list[Term]) -> list[int]:
        """Where the answer has the term: not negated, in the same unit, and in the same date."""
        return [
            index
            for index in self._answer_index.find(term) or self._footnoted(term, gold)
            if not self._is_negated(index, gold)
            if term.kind != "number" or self._has_same_unit_and_date(index, gold.index(term), gold)
        ]

    def _is_negated(self, index: int, gold: list[Term]) -> bool:
        """Whether the answer negates its term at `index`, and the reference does not."""
        following = self.answer_terms[index + 1 : index + 2]
        if following and _KOREAN_NEGATION.match(following[0].value):
            return not any(_KOREAN_NEGATION.match(term.value) for term in gold)
        if not self._has_negation:
            return False
        before = reversed(self.answer_terms[max(index - 3, 0) : index])
        negation = next(
            (t for t in before if t.value in _NEGATIONS or t.value not in _STOP_WORDS), None
        )
        return (
            negation is not None
            and negation.value in _NEGATIONS
            and not re.search(r"[,.;:]", self.text[negation.end : self.answer_terms[index].start])
            and not any(term.value in _NEGATIONS for term in gold)
        )

    def _has_opposite(self, term: Term) -> bool:
        return any(
            term.value in group and other.value in group
            for group in _OPPOSITES
            for other in self.answer_terms
        )

    def _has_same_unit_and_date(self, index: int, place: int, gold: list[Term]) -> bool:
        """Whether the answer's number at `index` means what the reference's at `place` does."""
        unit = _unit(gold, place)
        answer_unit = _unit(self.answer_terms, index)
        # A bare number will do, unless another in the answer has the unit.
        if unit and answer_unit != unit and (answer_unit or unit in self._units):
            return False
        month = _month_beside(gold, place)
        is_day = month and len(gold[place].value) <= 2
        return not is_day or _month_beside(self.answer_terms, index) == month

    def _footnoted(self, term: Term, gold: list[Term]) -> list[int]:
        """Find a year that copying from a page joined to a footnote's number: 19831 for 1983."""
        if not YEAR.fullmatch(term.value) or not any(
            t.kind == "month" or t.value in ("when", "year") for t in gold + self.question_terms
        ):
            return []
        joined = re.compile(rf"{term.value}[1-9]{{1,3}}\.(?!\d)")
        return [
            at for at, other in enumerate(self.answer_terms) if joined.match(self.text, other.start)
        ]

    def _is_vaguer_date(self, gold: list[Term], missing: list[Term]) -> bool:
        """Whether the year is right, and the rest of the date is left out rather than different."""
        years = [term for term in gold if YEAR.fullmatch(term.value)]
        dated = {t for at, t in enumerate(gold) if t.kind == "month" or _month_beside(gold, at)}
        if len(years) != 1 or years[0] in missing or not dated.issuperset(missing):
            return False
        lacks_month = any(term.kind == "month" for term in missing)
        for index in self._places(years[0], gold):
            near = range(max(index - 3, 0), min(index + 4, len(self.answer_terms)))
            months = [
                self.answer_terms[at].value for at in near if self.answer_terms[at].kind == "month"
            ]
            has_day = any(
                self.answer_terms[at].kind == "number"
                and at != index
                and _month_beside(self.answer_terms, at)
                for at in near
            )
            if has_day or (months and (lacks_month or months[0] not in {t.value for t in dated})):
                return False
        return True

    def _is_another_name(self, name: list[Term], places_by_term: dict[Term, list[int]]) -> bool:
        """Whether the answer always joins its part of the name to another name.

        Otherwise, part of a name is enough.
        """
        if not all(term.is_capital for term in name if term.kind == "word"):
            return False
        if places_by_term.get(name[0]) and places_by_term.get(name[-1]):
            return False
        step = -1 if places_by_term.get(name[-1], True) else 1
        anchors = [places_by_term[term] for term in name[::-step] if places_by_term.get(term)]
        return all(self._has_other_name_beside(index, step, name) for index in anchors[0])

    def _has_other_name_beside(self, index: int, step: int, name: list[Term]) -> bool:
        if not 0 <= index + step < len(self.answer_terms):
            return False
        other = self.answer_terms[index + step]
        first, second = sorted((self.answer_terms[index], other), key=lambda term: term.start)
        return (
            other.is_capital
            and other.value not in _STOP_WORDS | _TITLES
            and self.text[first.end : second.start] == " "
            # A short form, such as Greg for Gregory or an initial, is the same name.
            and not any(t.value[:3].startswith(other.value[:3]) for t in name)
            and not self._question_index.find(other)
        )

    @cached_property
    def _letters(self) -> tuple[str, list[Term]]:
        """The words end to end, and the term of each letter."""
        owners = [term for term in self.answer_terms for _ in term.value]
        return "".join(term.value for term in self.answer_terms), owners

    def _respelled(self, gold: list[Term]) -> tuple[int, int] | None:
        """Find the reference with other spacing, as initials, or spelled out from its initials."""
        words = [term for term in gold if term.value not in ("the", "of", "and")]
        if not 0 < len(words) <= 6 or any(term.kind != "word" for term in words):
            return None
        letters, owners = self._letters
        joined = "".join(term.value for term in gold if term.value != "the")
        for start, end in (m.span() for m in re.finditer(re.escape(joined), letters)):
            starts = start == 0 or owners[start - 1] != owners[start]
            # A Korean name that is spaced otherwise may still have its ending.
            is_respaced = not joined.isascii() and (gold[1:] or owners[start] != owners[end - 1])
            ends = end == len(letters) or owners[end] != owners[end - 1] or is_respaced
            is_negated = self._is_negated(self.answer_terms.index(owners[start]), gold)
            if starts and ends and not is_negated:
                return owners[start].start, owners[end - 1].end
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


def _unit(text_terms: list[Term], index: int) -> str | None:
    """The unit of the number at `index`, or of the range that it starts. A date has none."""
    if currency := text_terms[index].currency:
        return _UNITS[currency]
    if YEAR.fullmatch(text_terms[index].value) or _month_beside(text_terms, index):
        return None
    after = (t for t in text_terms[index + 1 : index + 5] if t.kind != "number")
    return next((_UNITS.get(t.value) for t in after if t.value not in _IN_A_RANGE), None)


def _month_beside(text_terms: list[Term], index: int) -> str | None:
    """The month next to the term at `index`, ignoring "of" and "the"."""
    near = [t for t in text_terms[max(index - 2, 0) : index + 3] if t.value not in ("of", "the")]
    if text_terms[index] not in near:
        return None
    place = near.index(text_terms[index])
    return next((t.value for t in near[max(place - 1, 0) : place + 2] if t.kind == "month"), None)
