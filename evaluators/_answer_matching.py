"""Whether an answer states a reference."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ._normalisation import YEAR, Index, Term, terms

_EMPTY = frozenset(
    term.value
    for term in terms(
        "a an the of in on at to for from by with and or as is are was were be been it its that "
        "this which who their his her he she they has have had into during about around "
        "approximately roughly nearly almost between than also when where what how does did do "
        "there s mr mrs dr sir jr st over after before until since within through up out not no "
        "some all 년 일 개 명 약 年 日"
    )
)
_UNITS = {
    term.value: group.split()[0]
    for group in (
        *("km kilometer kilometre 킬로미터", "m meter metre 미터", "cm centimeter centimetre"),
        *(
            "mm millimeter millimetre",
            "mile mi",
            "ft foot feet",
            "inch inches",
            "yard",
            "ton tonne",
        ),
        *("kg kilogram", "g gram", "mg milligram", "lb pound", "ml milliliter", "liter litre"),
        *("minute min 분", "hour hr 시간", "day 일", "week 주", "month 개월", "year 년", "century"),
        *("percent 퍼센트", "celsius c", "fahrenheit f", "bc bce", "ad ce", "dollar usd 달러"),
        *("euro eur 유로", "원", "am", "pm"),
    )
    for term in terms(group)
}
_TITLES = frozenset(
    term.value
    for term in terms(
        "president king queen prince princess emperor pope saint lord lady general captain admiral "
        "senator governor minister chancellor professor judge justice coach actor actress singer"
    )
)
# One of a group in place of another makes the answer wrong, whatever else it has.
_RIVALS = [
    frozenset(group.split())
    for group in ("north south east west", "left right", "upper lower", "오전 오후")
]
_IN_A_RANGE = ("to", "and", "or", "degree")
_DENIALS = ("not", "never", "nor", "neither")


class Finding(NamedTuple):
    holds: bool
    share: float
    reason: str
    places: Sequence[tuple[int, int]] = ()


def best(question: str, answer: str, references: Iterable[str]) -> Finding:
    said = _Answer(answer, terms(answer), terms(question))
    return max(said.states(form) for reference in references for form in _forms(reference))


def _forms(reference: str) -> Iterator[str]:
    """What a reference puts in brackets is an aside."""
    yield (reference := unicodedata.normalize("NFC", reference))
    if (bare := re.sub(r"\s*\([^()]*\)", "", reference).strip()) and bare != reference:
        yield bare


@dataclass(frozen=True)
class _Answer:
    text: str
    said: list[Term]
    asked: list[Term]

    @cached_property
    def _answer(self) -> Index:
        return Index(self.said)

    @cached_property
    def _question(self) -> Index:
        return Index(self.asked)

    @cached_property
    def _denies(self) -> bool:
        return any(term.value in _DENIALS for term in self.said)

    @cached_property
    def _units(self) -> set[str | None]:
        return {_unit(self.said, at) for at, term in enumerate(self.said) if term.kind == "number"}

    def states(self, reference: str) -> Finding:
        wanted = terms(reference)
        if not wanted:
            is_there = reference.strip() in self.text.split()
            return Finding(is_there, 0, f"“{reference}” is {'' if is_there else 'not '}there.")
        if [term.value for term in wanted] in (["yes"], ["no"]):
            starts = bool(self.said) and self.said[0].value == wanted[0].value
            return Finding(starts, 0, f"It does {'' if starts else 'not '}start with {reference}.")
        # The A of vitamin A is no article, and counts as a number does.
        letter = wanted[-1] if wanted[1:] and re.search(r" [A-Z]$", reference) else None
        content = [t for t in wanted if t.value not in _EMPTY or t == letter] or wanted
        # Repeating the question is no answer.
        new = [term for term in content if not self._question.find(term)] or content
        found = {term: self._places(term, wanted) for term in new}
        if letter in found:
            found[letter] = [at for at in found[letter] if at and self.said[at].is_capital]
        if not all(found.values()) and (whole := self._respelled(wanted)):
            return Finding(True, 1, f"It states “{reference}”, in another spelling.", [whole])

        def quoted(missing: Iterable[Term]) -> str:
            return ", ".join(dict.fromkeys(f"“{reference[t.start : t.end]}”" for t in missing))

        missing = [term for term in new if not found[term]]
        share = 1 - len(missing) / len(new)
        if wrong := [t for t in missing if t.kind != "word" or t == letter or self._has_rival(t)]:
            if not (share and self._is_vaguer_date(wanted, wrong)):
                return Finding(False, share, f"It lacks {quoted(wrong)} of “{reference}”.")
            share = max(share, 0.5)
        if share < (0.5 if reference.lower() != reference.upper() or wrong else 0.6):
            return Finding(False, share, f"It lacks {quoted(missing)} of “{reference}”.")
        if missing and self._is_another_name(content, found):
            return Finding(False, share, f"It names another than “{reference}”.")
        places = sorted({self.said[at[0]][2:4] for at in found.values() if at})
        apart = f", apart from {quoted(missing)}" if missing else ""
        return Finding(True, share, f"It states “{reference}”{apart}.", self._joined(places))

    def _places(self, term: Term, wanted: list[Term]) -> list[int]:
        """Where the answer has the term: not denied, in the same unit, and in the same date."""
        return [
            index
            for index in self._answer.find(term) or self._footnoted(term, wanted)
            if not self._is_denied(index, wanted)
            if term.kind != "number" or self._fits(index, wanted.index(term), wanted)
        ]

    def _is_denied(self, index: int, wanted: list[Term]) -> bool:
        if index + 1 < len(self.said) and re.match("아[니닌닙]", self.said[index + 1].value):
            return not any(re.match("아[니닌닙]", term.value) for term in wanted)
        if not self._denies:
            return False
        before = reversed(self.said[max(index - 3, 0) : index])
        denial = next((t for t in before if t.value in _DENIALS or t.value not in _EMPTY), None)
        return (
            denial is not None
            and denial.value in _DENIALS
            and not re.search(r"[,.;:]", self.text[denial.end : self.said[index].start])
            and not any(term.value in _DENIALS for term in wanted)
        )

    def _has_rival(self, term: Term) -> bool:
        return any(
            term.value in group and other.value in group for group in _RIVALS for other in self.said
        )

    def _fits(self, index: int, place: int, wanted: list[Term]) -> bool:
        unit, own = _unit(wanted, place), _unit(self.said, index)
        # A bare number will do, unless another in the answer has the unit.
        if unit and own != unit and (own or unit in self._units):
            return False
        month = _month_beside(wanted, place)
        is_day = month and len(wanted[place].value) <= 2
        return not is_day or _month_beside(self.said, index) == month

    def _footnoted(self, term: Term, wanted: list[Term]) -> list[int]:
        """Text copied from a page joins a footnote's number to a year, as 19831 for 1983."""
        if not YEAR.fullmatch(term.value) or not any(
            t.kind == "month" or t.value in ("when", "year") for t in wanted + self.asked
        ):
            return []
        joined = re.compile(rf"{term.value}[1-9]{{1,3}}\.(?!\d)")
        return [at for at, other in enumerate(self.said) if joined.match(self.text, other.start)]

    def _is_vaguer_date(self, wanted: list[Term], missing: list[Term]) -> bool:
        """The right year, where the rest of the date is left out rather than given otherwise."""
        years = [term for term in wanted if YEAR.fullmatch(term.value)]
        dated = {t for at, t in enumerate(wanted) if t.kind == "month" or _month_beside(wanted, at)}
        if len(years) != 1 or years[0] in missing or not dated.issuperset(missing):
            return False
        lacks_month = any(term.kind == "month" for term in missing)
        for index in self._places(years[0], wanted):
            near = range(max(index - 3, 0), min(index + 4, len(self.said)))
            months = [self.said[at].value for at in near if self.said[at].kind == "month"]
            has_day = any(
                self.said[at].kind == "number" and at != index and _month_beside(self.said, at)
                for at in near
            )
            if has_day or (months and (lacks_month or months[0] not in {t.value for t in dated})):
                return False
        return True

    def _is_another_name(self, name: list[Term], found: dict[Term, list[int]]) -> bool:
        """Part of a name is enough, unless the answer always joins it to another name."""
        if not all(term.is_capital for term in name if term.kind == "word"):
            return False
        if found.get(name[0]) and found.get(name[-1]):
            return False
        step = -1 if found.get(name[-1], True) else 1
        anchors = [at for term in name[::-step] for at in [found.get(term)] if at]
        return all(self._has_stranger(index, step, name) for index in anchors[0])

    def _has_stranger(self, index: int, step: int, name: list[Term]) -> bool:
        if not 0 <= index + step < len(self.said):
            return False
        other = self.said[index + step]
        first, second = sorted((self.said[index], other), key=lambda term: term.start)
        return (
            other.is_capital
            and other.value not in _EMPTY | _TITLES
            and self.text[first.end : second.start] == " "
            # Greg for Gregory, or an initial.
            and not any(t.value[:3].startswith(other.value[:3]) for t in name)
            and not self._question.find(other)
        )

    @cached_property
    def _letters(self) -> tuple[str, list[Term]]:
        """The words end to end, and the term of each letter."""
        owners = [term for term in self.said for _ in term.value]
        return "".join(term.value for term in self.said), owners

    def _respelled(self, wanted: list[Term]) -> tuple[int, int] | None:
        """The same letters spaced otherwise, or the one side's initials on the other."""
        words = [term for term in wanted if term.value not in ("the", "of", "and")]
        if not 0 < len(words) <= 6 or any(term.kind != "word" for term in words):
            return None
        letters, owners = self._letters
        joined = "".join(term.value for term in wanted if term.value != "the")
        for start, end in (m.span() for m in re.finditer(re.escape(joined), letters)):
            starts = start == 0 or owners[start - 1] != owners[start]
            # A Korean name that is spaced otherwise may still have its ending.
            is_respaced = not joined.isascii() and (wanted[1:] or owners[start] != owners[end - 1])
            ends = end == len(letters) or owners[end] != owners[end - 1] or is_respaced
            is_denied = self._is_denied(self.said.index(owners[start]), wanted)
            if starts and ends and not is_denied:
                return owners[start].start, owners[end - 1].end
        if len(words) > 1 and all(term.is_capital for term in words):
            initials = r"\.?".join(re.escape(term.value[0].upper()) for term in words)
            if (match := re.search(rf"\b{initials}\b", self.text)) and not any(
                term.value == match[0].lower().replace(".", "") for term in self.asked
            ):
                return match.span()
        if len(words) == 1 and 2 <= len(joined) <= 5 and joined.isascii() and words[0].is_capital:
            spelled = r"[a-z]+ (?:of |and )?".join(map(re.escape, joined.upper()))
            if match := re.search(rf"\b{spelled}[a-z]+", self.text):
                return match.span()
        return None

    def _joined(self, places: list[tuple[int, int]]) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        for start, end in places:
            if spans and not self.text[spans[-1][1] : start].strip(" ,-"):
                start = spans.pop()[0]
            spans.append((start, end))
        return spans


def _unit(side: list[Term], index: int) -> str | None:
    """Of the number there, or of the range that it starts. A date's parts have none."""
    if currency := side[index].currency:
        return _UNITS[currency]
    if YEAR.fullmatch(side[index].value) or _month_beside(side, index):
        return None
    after = (t for t in side[index + 1 : index + 5] if t.kind != "number")
    return next((_UNITS.get(t.value) for t in after if t.value not in _IN_A_RANGE), None)


def _month_beside(side: list[Term], index: int) -> str | None:
    near = [t for t in side[max(index - 2, 0) : index + 3] if t.value not in ("of", "the")]
    place = near.index(side[index]) if side[index] in near else -9
    return next((t.value for t in near[max(place - 1, 0) : place + 2] if t.kind == "month"), None)
