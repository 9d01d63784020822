"""A text as terms that can be compared: words, numbers however written, and months."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from rapidfuzz.distance import OSA

from ragjury.text import overlap_tokens


class Term(NamedTuple):
    """A word, number or month in its normal form, and where the text has it."""

    kind: Literal["word", "number", "month"]
    value: str
    start: int
    end: int
    is_capital: bool = False
    currency: str | None = None


def _numbered(words: str, start: int = 0, step: int = 1) -> dict[str, int]:
    return {word: start + step * place for place, word in enumerate(words.split())}


_NUMBER_WORDS = (
    _numbered("zero one two three four five six seven eight nine ten eleven twelve thirteen")
    | _numbered("fourteen fifteen sixteen seventeen eighteen nineteen", 14)
    | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
    | _numbered("first second third fourth fifth sixth seventh eighth ninth tenth eleventh", 1)
    | _numbered("twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth", 12)
    | _numbered("nineteenth twentieth", 19)
    | _numbered("once twice", 1)
)
_ROMAN = (
    _numbered("II III IV", 2)
    | _numbered("VI VII VIII IX", 6)
    | _numbered("XI XII XIII XIV XV XVI", 11)
)
_SCALES = {"hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_SCALES |= {"백": 1e2, "천": 1e3, "만": 1e4, "억": 1e8, "조": 1e12, "万": 1e4, "亿": 1e8, "億": 1e8}
MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_MONTH_NAMED = {name: month for month in MONTHS for name in (month, month[:3])} | {
    "sept": "september"
}
_HAN_DIGITS = _numbered(" ".join("〇一二三四五六七八九")) | {"零": 0, "两": 2}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1_000, "万": 10_000, "亿": 10**8, "億": 10**8}
_HAN_NUMERALS = "".join([*_HAN_DIGITS, *_HAN_SCALES])
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound", "₩": "원"}
_KOREAN_COUNTING_WORDS = _numbered("두 세 네 다섯 여섯 일곱 여덟 아홉", 2)
# What may follow a short Korean word without making it another: 서울시, but not 인도네시아.
_KOREAN_TAIL = re.compile(
    "특별|광역|부터|까지|[시도군구씨님이가은는을를의에과와로으만들라였입하한할해했되된됐적인다나뿐]"
)
_PIECE = re.compile(
    r"(?P<date>\b\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d\b)"
    r"|(?P<note>(?<=[^\s\[])\s?\[\^?\d{1,2}\^?\])"
    r"|(?P<digits>(?:(?<![\w\-–−)])[-−])?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?)(?P<unit>(?:st|nd|rd|th)\b|['’]?s\b|\s?[백천]?[만억万亿億]|[백천]|조(?=\s?[\d원]))?"
    rf"|(?P<han>[{_HAN_NUMERALS}]+)"
    rf"|(?<![\d가-힣])(?P<counted>{'|'.join(_KOREAN_COUNTING_WORDS)})(?= [가-힣])"
    rf"|(?P<letters>(?:[A-Za-z]\.){{2,}}|[^\W\d_](?:[^\W\d_{_HAN_NUMERALS}]|"
    r"[\u0300-\u036f\u0900-\u0dff])*(?:['’][a-z]{1,2}\b|\+\+|#)?|%)"
)


YEAR = re.compile(r"1\d{3}|20\d\d")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_LOST_SPACE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


def terms(text: str) -> list[Term]:
    """Split a text into normalised terms."""
    parsed: list[Term] = []
    for piece in _PIECE.finditer(text):
        start, end = piece.span()
        if (letters := piece["letters"]) and (root := _plain_root(letters)):
            parsed.append(Term("word", root, start, end, letters[0].isupper()))
        elif letters:
            # Text copied from a page can lose a space, as in "inParis".
            for part in _LOST_SPACE.split(letters):
                _add_letters(parsed, part, start, start + len(part), text)
                start += len(part)
        elif digits := piece["digits"]:
            _add_digits(parsed, digits, piece["unit"] or "", start, end, text)
        elif numeral := piece["han"] or piece["counted"]:
            digits = str(_KOREAN_COUNTING_WORDS.get(numeral) or _han_number(numeral[:30]))
            _add_digits(parsed, digits, "", start, end, text)
        elif piece["date"]:
            year, month, day = map(int, piece["date"].split("-"))
            parsed += [Term("month", MONTHS[month - 1], start, end)]
            parsed += [Term("number", str(part), start, end) for part in (day, year)]
    return parsed


@lru_cache(maxsize=65_536)
def _plain_root(letters: str) -> str | None:
    """The root of a word that means the same wherever it stands, as most do; otherwise `None`."""
    word = letters.lower()
    is_special = (
        word in _SCALES or word in _NUMBER_WORDS or word in _MONTH_NAMED or letters in _ROMAN
    )
    if is_special or word in ("월", "月") or _LOST_SPACE.search(letters):
        return None
    return roots[0] if len(roots := _roots(word)) == 1 else None


def _han_number(numeral: str) -> int:
    """Read a Chinese numeral such as 三百五十, or one written digit by digit, such as 一九四九."""
    total = section = digits = 0
    for character in numeral:
        if (scale := _HAN_SCALES.get(character)) is None:
            digits = digits * 10 + _HAN_DIGITS[character]
        elif scale < 10_000:
            section += (digits or 1) * scale
            digits = 0
        else:
            total += (section + digits or 1) * scale
            section = digits = 0
    return total + section + digits


def _add_digits(
    parsed: list[Term], digits: str, unit: str, start: int, end: int, text: str
) -> None:
    """Append a number or a numbered month, or extend the number before it."""
    value = float(digits.replace(",", "").replace("−", "-")[:300])
    for character in unit:
        value *= _SCALES.get(character, 1)
    last = parsed[-1] if parsed and parsed[-1].kind == "number" else None
    between = text[last.end : start] if last else ""
    if text[end : end + 1] in ("월", "月") and value in range(1, 13):
        parsed.append(Term("month", MONTHS[int(value) - 1], start, end + 1))
    elif last and text[last.end - 1] in _SCALES and not between.strip():
        # One number in two parts, as in 3만 5천.
        parsed[-1] = last._replace(value=_number_text(float(last.value) + value), end=end)
    elif (
        last
        and between.strip() in ("-", "–", "/")
        and re.fullmatch(r"[12]\d{3} \d\d", f"{last.value} {digits}")
    ):
        # The second year of a range, as in 1996-97.
        parsed.append(Term("number", last.value[:2] + digits, start, end))
    else:
        is_decade = unit in ("s", "'s", "’s") and value % 10 == 0
        currency = _CURRENCIES.get(text[start - 1 : start])
        number = f"{_number_text(value)}s" if is_decade else _number_text(value)
        parsed.append(Term("number", number, start, end, currency=currency))


def _add_letters(parsed: list[Term], letters: str, start: int, end: int, text: str) -> None:
    """Append a word, a month or a number in words, or extend the number before it."""
    word = letters.lower()
    has_and = word in _NUMBER_WORDS and text.endswith(("hundred and ", "thousand and "), 0, start)
    if has_and:
        parsed.pop()
    last = parsed[-1] if parsed and parsed[-1].kind == "number" else None
    joints = (" ", "-", " and ") if has_and else (" ", "-")
    is_joined = last and text[last.end : start] in joints and last.value[-1] != "s"
    before = float(last.value) if last and is_joined else 0
    if word in _SCALES and word.isascii():
        if before:
            # In "one thousand two hundred", the hundred scales only the two.
            part = before % _SCALES[word] or before
            value = _number_text(before - part + part * _SCALES[word])
            parsed[-1] = parsed[-1]._replace(value=value, end=end)
        else:
            parsed.append(Term("number", _number_text(_SCALES[word]), start, end))
    elif word in _NUMBER_WORDS or letters in _ROMAN:
        small = _ROMAN.get(letters) or _NUMBER_WORDS[word]
        is_spelled = last and text[last.end - 1].isalpha()
        if is_spelled and before >= 20 and before % (10 if small < 10 else 100) == 0:
            parsed[-1] = parsed[-1]._replace(value=_number_text(before + small), end=end)
        else:
            parsed.append(Term("number", str(small), start, end))
    elif word in _MONTH_NAMED and (letters[0].isupper() or word not in ("may", "mar")):
        parsed.append(Term("month", _MONTH_NAMED[word], start, end))
    elif word not in ("월", "月") or not parsed or parsed[-1].end != end:
        parsed += [Term("word", root, start, end, letters[0].isupper()) for root in _roots(word)]


def _number_text(number: float) -> str:
    return f"{number:.15g}"


def _roots(word: str) -> tuple[str, ...]:
    """A word's roots: its tokens without accents, a possessive or a plural's ending."""
    if word == "%" or word[-1] in "+#":
        return ("percent" if word == "%" else word,)
    if word.endswith(("n't", "n’t")):
        return ("not",)
    if _UNSPACED.search(word):
        return (word,)
    word = re.sub(r"['’]s$|['’.]", "", word)
    word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word))
    return tuple(_singular(token) for token in overlap_tokens(word))


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return re.sub(r"(?<=...)ies$", "y", word)
    return re.sub(r"(?<=..[^siu])s$", "", word)


class TermIndex:
    """An index of where a text has each term, or a near form of it."""

    def __init__(self, parsed: list[Term]) -> None:
        self._places: dict[tuple[str, str], list[int]] = {}
        self._by_initial: dict[str, list[Term]] = {}
        for place, term in enumerate(parsed):
            if term[:2] not in self._places:
                self._by_initial.setdefault(_initial(term), []).append(term)
            self._places.setdefault(term[:2], []).append(place)

    def find(self, sought: Term) -> list[int]:
        """The indexes of the text's terms that equal this one, or else of its near forms."""
        return self._places.get(sought[:2]) or [
            place
            for term in self._by_initial.get(_initial(sought), ())
            if _is_near(sought, term)
            for place in self._places[term[:2]]
        ]


def _initial(term: Term) -> str:
    """A term's first character, which its near forms share.

    It is empty in the scripts that join words, where one word may sit anywhere inside another.
    """
    first = term.value[0]
    return "" if first >= "\u0e00" and first.lower() == first.upper() else first


def _is_near(sought: Term, term: Term) -> bool:
    """Whether `term` is another spelling or form of the sought one."""
    a, b = sought.value, term.value
    if sought.kind != "word" or term.kind != "word":
        # A year stands for its decade.
        return a.endswith("0s") and bool(YEAR.fullmatch(b)) and a[:3] == b[:3]
    if not _initial(sought):
        if not "가" <= a[0] <= "힣":
            return a in b
        if len(a) > 2:
            return a in b and not b.partition(a)[0].endswith(("불", "비", "미", "무"))
        tail = _KOREAN_TAIL.match if len(a) == 2 else _KOREAN_TAIL.fullmatch
        return b.startswith(a) and bool(tail(b, len(a)))
    if (short := min(len(a), len(b))) < 4:
        return False
    # Two spellings of one name differ by an edit, or by two in a long name.
    max_edits = 2 if short >= 9 and sought.is_capital else 1
    if short >= 5 and a[1] == b[1] and OSA.distance(a, b, score_cutoff=2) <= max_edits:
        return True
    # Indian is a form of India, but Indiana is another name.
    if sought.is_capital and term.is_capital and max(a, b, key=len).endswith("a"):
        return False
    # Two forms of one word share a stem.
    stem = max(4, short - 1, len(a) - 4, len(b) - 4)
    return stem <= short and a[:stem] == b[:stem]
