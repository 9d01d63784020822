"""Which other spellings and forms of a word are still that word."""

import re
import unicodedata

from rapidfuzz.distance import OSA

from .numerals import YEAR
from .terms import Term

# What may follow a short Korean word without making it another: 서울시, but not 인도네시아.
_KOREAN_TAIL = re.compile(
    "특별|광역|부터|까지|[시도군구씨님이가은는을를의에과와로으만들라였입하한할해했되된됐적인다나뿐]"
)
_MARK = re.compile("[\u0300-\u036f]")
# The tones of Vietnamese and pinyin. Other marks, as in ê and ơ, make another vowel.
_TONE = re.compile("[\u0300\u0301\u0303\u0304\u0309\u030c\u0323]")
# Letters that only Vietnamese and pinyin have, among the common languages.
_TONAL_LETTER = re.compile("[ơưǎǐǒǔǖǘǚǜ\u1ea0-\u1ef9]", re.IGNORECASE)
_SYLLABLE = re.compile("[^aeiouy]*[aeiouy]+(?:[cmnptr]|ng|nh|ch)?")
# The vowel signs of Devanagari and the other scripts of India.
_VOWEL_SIGN = re.compile(
    "["
    + "".join(
        chr(code) for code in range(0x900, 0xE00) if "VOWEL SIGN" in unicodedata.name(chr(code), "")
    )
    + "]"
)


class TermIndex:
    """An index of where a text has each term, or a near form of it."""

    def __init__(self, parsed: list[Term]) -> None:
        self._places: dict[tuple[str, str], list[int]] = {}
        self._by_beginning: dict[str, list[Term]] = {}
        for place, term in enumerate(parsed):
            if places := self._places.get(key := term[:2]):
                places.append(place)
            else:
                self._places[key] = [place]
                self._by_beginning.setdefault(_beginning(term.value), []).append(term)

    def find(self, sought: Term) -> list[int]:
        """The indexes of the text's terms that equal this one, or else of its near forms."""
        if places := self._places.get(sought[:2]):
            return places
        places = []
        for term in self._by_beginning.get(_beginning(sought.value), ()):
            if _is_near(sought, term):
                places += self._places[term[:2]]
        return places


def _beginning(value: str) -> str:
    """A term's first two characters, which its near forms share.

    It is empty in the scripts that join words, where one word may sit anywhere inside another.
    """
    first = value[0]
    return "" if first >= "\u0e00" and first.lower() == first.upper() else value[:2]


def _is_near(sought: Term, term: Term) -> bool:
    """Whether `term` is another spelling or form of the sought one."""
    a, b = sought.value, term.value
    if sought.kind != "word" or term.kind != "word":
        # A year stands for its decade.
        return a.endswith("0s") and bool(YEAR.fullmatch(b)) and a[:3] == b[:3]
    if not _beginning(a):
        if not "가" <= a[0] <= "힣":
            return a in b
        if len(a) > 2:
            return a in b and not b.partition(a)[0].endswith(("불", "비", "미", "무"))
        tail = _KOREAN_TAIL.match if len(a) == 2 else _KOREAN_TAIL.fullmatch
        return b.startswith(a) and bool(tail(b, len(a)))
    if (short := min(len(a), len(b))) < 4:
        return False
    if not a.isascii() and _VOWEL_SIGN.sub("", a) == _VOWEL_SIGN.sub("", b):
        return False
    # Two spellings of one name differ by an edit, or by two in a long name.
    max_edits = 2 if short >= 9 and sought.is_capital else 1
    if short >= 5 and OSA.distance(a, b, score_cutoff=2) <= max_edits:
        return True
    # Indian is a form of India, but Indiana is another name.
    if sought.is_capital and term.is_capital and max(a, b, key=len).endswith("a"):
        return False
    # Two forms of one word share a stem.
    stem = max(4, short - 1, len(a) - 4, len(b) - 4)
    return stem <= short and a[:stem] == b[:stem]


def is_tonal(text: str) -> bool:
    """Whether a text is Vietnamese or pinyin, written with its tone marks."""
    return not text.isascii() and bool(_TONAL_LETTER.search(unicodedata.normalize("NFC", text)))


def differs_in_tone(first: str, second: str, *, are_marks_written: bool) -> bool:
    """Whether the marks on the same letters make two words: má and mà, but not café and cafe.

    People often leave all marks out. So a word without any differs from one with some only if
    `are_marks_written` says that the writer did not.
    """
    first, second = (_decomposed(word) for word in (first, second))
    letters = _MARK.sub("", first)
    if letters != _MARK.sub("", second):
        return False
    # Vietnamese allows a tone on either vowel of a pair: hòa and hoà.
    first_marks, second_marks = (sorted(_MARK.findall(word)) for word in (first, second))
    if first_marks == second_marks:
        return False
    if not (first_marks and second_marks):
        return are_marks_written and bool(_SYLLABLE.fullmatch(letters))
    if _SYLLABLE.fullmatch(letters):
        return True
    has_pinyin_tone = re.search("[aeiou][\u0304\u030c]", first + second)
    return bool(has_pinyin_tone) and len(first_marks) == len(second_marks)


def has_only_tones(word: str) -> bool:
    """Whether a word's marks, if it has any, are all tones: má, but not phở."""
    return not _MARK.search(_TONE.sub("", _decomposed(word)))


def _decomposed(word: str) -> str:
    # Unicode does not split đ into a letter and a mark.
    return unicodedata.normalize("NFD", word.lower()).replace("đ", "d\u0335")
