"""A text as terms that can be compared: words, numbers however written, and months."""

import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from ragjury.text import overlap_tokens

from . import numerals, unspaced
from .numerals import DENOMINATORS, NUMBER_WORDS, ROMAN, SCALES, amount


class Term(NamedTuple):
    """A word, number or month in its normal form, and where the text has it.

    A number's value has no sign, since that depends on what stands around it.
    """

    kind: Literal["word", "number", "month"]
    value: str
    start: int
    end: int
    is_capital: bool = False


# This makes a term of a tuple in half the time that calling the class takes.
_new_term: Callable[[tuple[object, ...]], Term] = partial(tuple.__new__, Term)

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
_MONTH_NUMBERED = {str(number): month for number, month in enumerate(MONTHS, 1)}
# The words that can be a number or a part of one.
NUMERIC_WORDS = frozenset(
    [*NUMBER_WORDS, *SCALES, *DENOMINATORS, *(f"{word}s" for word in DENOMINATORS)]
)
_NO_LETTER = rf"\W\d_{numerals.SUPERSCRIPTS}{numerals.VULGAR_FRACTIONS}{unspaced.SCRIPTS}"
_PIECE = re.compile(
    # Passing over spaces and punctuation at once is much quicker than trying every branch there.
    r"(?![ ,;:](?!\[))(?:"
    rf"(?<![\d가-힣])(?P<counted>{'|'.join(numerals.KOREAN_COUNTING_WORDS)})(?= [가-힣])"
    # A unit is apart from the bound that follows it: 18세이상.
    r"|(?<=[\d만천억])(?P<unit>[가-힣\u3400-\u9fff]{1,2})(?=이상|이하|미만|초과|以上|以下|未満|以内)"
    # Plain words are taken several at a time, since a match costs more than what follows it.
    r"|(?P<letters>[A-Za-z]++(?: [A-Za-z]++)*(?=[ ,;:]|\.\s)"
    rf"|(?:[A-Za-z]\.){{2,}}|[^{_NO_LETTER}]+"
    rf"(?:[\u0300-\u036f\u0900-\u0dff]+[^{_NO_LETTER}]*)*+(?:['’][a-z]{{1,2}}\b)?|%)"
    r"|(?P<date>\b\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d\b)"
    r"|(?P<note>(?<=[^\s\[])\s?\[\^?\d{1,2}\^?\])"
    rf"|(?P<digits>{numerals.DIGITS})"
    r"(?P<ending>(?:st|nd|rd|th)\b|['’]?s\b|\s?[백천]?[만억万亿億]|[백천]|조(?=\s?[\d원]))?"
    rf"|(?P<han>(?!零下)[{numerals.HAN_NUMERALS}]+)"
    rf"|(?P<unspaced>(?:零下|(?![{numerals.HAN_NUMERALS}])(?!\d)[{unspaced.SCRIPTS}])+)"
    r")"
)
# The k of kWh is a prefix, and no word.
_LOST_SPACE = re.compile(r"(?<=[a-z])(?<!^[km])(?=[A-Z][a-z])")
# A 401k is a pension plan.
_THOUSANDS = re.compile(r"(?<!\b401)k(?![^\W_])")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_MONEY_SCALE = re.compile(rf" ?({'|'.join(numerals.MONEY_SCALES)})(?![a-z\d])", re.IGNORECASE)
_ROOT_SIGNS = ("√", "√(", "sqrt(", "square root of ")
# "The second half" and "half-brother" are no numbers.
_NOT_A_SHARE = ("the ", "first ", "second ", "latter ", "other ", "ern ", "upper ", "lower ")
# "A third of them" is a fraction, and "a third term" is not.
_AFTER_A_SHARE = re.compile(r" of\b|(?![ -]\w)")
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_PLAIN_FORMS |= str.maketrans("₀₁₂₃₄₅₆₇₈₉\u00a0\u2009\u202f‐‑﹣", "0123456789   ---")


def plain(text: str) -> str:
    """The text with plain forms of full-width and lowered characters. No character moves."""
    return text if text.isascii() else text.translate(_PLAIN_FORMS)


def lowered(text: str) -> str:
    """The text in lower case, with the letters of each ligature, such as ﬁ, set apart."""
    return text.lower() if text.isascii() else text.lower().translate(_LIGATURES)


# The rules ask for one case's texts several times.
@lru_cache(maxsize=8)
def terms(text: str) -> list[Term]:
    """Split a `plain` text into normalised terms. The list is shared, and must not be changed."""
    parsed: list[Term] = []
    for piece in _PIECE.finditer(text):
        start, end = piece.span()
        if letters := piece["letters"]:
            _add_words(parsed, letters, start, text)
        elif piece["digits"]:
            _add_number(
                parsed, numerals.digits_value(piece), piece["ending"] or "", start, end, text
            )
        elif numeral := piece["han"] or piece["counted"]:
            number = numerals.KOREAN_COUNTING_WORDS.get(numeral) or numerals.han_number(numeral)
            _add_number(parsed, str(number), "", start, end, text)
        elif run := piece["unspaced"] or piece["unit"]:
            if not parsed or parsed[-1].end != end:
                parsed.append(Term("word", unicodedata.normalize("NFKC", run), start, end))
        elif piece["date"]:
            year, month, day = map(int, piece["date"].split("-"))
            parsed += [Term("month", MONTHS[month - 1], start, end)]
            parsed += [Term("number", str(part), start, end) for part in (day, year)]
    return parsed


def _add_words(parsed: list[Term], words: str, start: int, text: str) -> None:
    """Append the terms of some words, which single spaces separate."""
    # The number before them may have taken the first one in, as in $5m or 3월.
    taken_until = parsed[-1].end if parsed else 0
    for word in words.split(" "):
        end = start + len(word)
        if end <= taken_until:
            pass
        elif root := _plain_root(word):
            parsed.append(_new_term(("word", root, start, end, word[0].isupper())))
        else:
            # Text copied from a page can lose a space, as in "inParis".
            for part in _LOST_SPACE.split(word):
                _add_letters(parsed, part, start, start + len(part), text)
                start += len(part)
        start = end + 1


def non_ascii(text_terms: list[Term], text: str) -> list[int]:
    """The indexes of the terms that the text writes with more than ASCII."""
    if text.isascii():
        return []
    return [at for at, term in enumerate(text_terms) if not text[term.start : term.end].isascii()]


@lru_cache(maxsize=65_536)
def _plain_root(letters: str) -> str | None:
    """The root of a word that means the same wherever it stands, as most do; otherwise `None`."""
    word = lowered(letters)
    if word in NUMERIC_WORDS or word in _MONTH_NAMED or letters in ROMAN:
        return None
    if _LOST_SPACE.search(letters):
        return None
    return roots[0] if len(roots := _roots(word)) == 1 else None


def _add_number(
    parsed: list[Term], value: str, ending: str, start: int, end: int, text: str
) -> None:
    """Append a number or a numbered month, or extend the number before it."""
    scales = [SCALES[character] for character in ending if character in SCALES]
    if text.endswith(tuple("$€£¥₩₹"), 0, start) and (short := _MONEY_SCALE.match(text, end)):
        scales.append(numerals.MONEY_SCALES[short[1].lower()])
        end = short.end()
    elif _THOUSANDS.match(text, end):
        scales.append(SCALES["thousand"])
        end += 1
    for scale in scales:
        if (number := amount(value)) is not None:
            value = str(number * scale)

    if text.startswith(("월", "月"), end) and value in _MONTH_NUMBERED:
        parsed.append(Term("month", _MONTH_NUMBERED[value], start, end + 1))
        return
    if ending in ("s", "'s", "’s") and value.isdecimal() and value.endswith("0"):
        # The 90s are those of the last century.
        value = f"19{value}s" if len(value) == 2 else f"{value}s"
    elif text.endswith(_ROOT_SIGNS, 0, start):
        value = f"√{value}"
    term = Term("number", value, start, end)
    if not _extend_number(parsed, term, text):
        parsed.append(_full_year(parsed, term, text) or term)


def _extend_number(parsed: list[Term], term: Term, text: str) -> bool:
    """Join a number to the one before it, if the two are parts of one."""
    last = next((other for other in reversed(parsed[-2:]) if other.kind == "number"), None)
    if not last or term.start - last.end > len(" and "):
        return False
    before, number = amount(last.value), amount(term.value)
    if not before or number is None:
        return False
    between = text[last.end : term.start]
    is_fraction = number < 1 and "." not in text[term.start : term.end]
    if text[last.end - 1] in SCALES and not between.strip():
        whole = before + number  # 3만 5천
    elif is_fraction and number and before.denominator == 1 and between in ("", " ", "-", " and "):
        whole = before + number  # 1 1/2
    elif between.strip() in ("분의", "分之", "分の") and before != 100:
        whole = number / before  # These name the denominator first.
    else:
        return False
    if parsed[-1] != last:
        parsed.pop()
    parsed[-1] = last._replace(value=str(whole), end=term.end)
    return True


def _full_year(parsed: list[Term], term: Term, text: str) -> Term | None:
    """The second year of a range, as in 1996-97."""
    if not parsed or text[parsed[-1].end : term.start].strip() not in ("-", "–", "/"):
        return None
    first, digits = parsed[-1].value, text[term.start : term.end]
    is_range = re.fullmatch(r"[12]\d{3} \d\d", f"{first} {digits}")
    return term._replace(value=first[:2] + digits) if is_range else None


def _add_letters(parsed: list[Term], letters: str, start: int, end: int, text: str) -> None:
    """Append a word, a month or a number in words, or extend the number before it."""
    word = lowered(letters)
    if _add_fraction(parsed, word, start, end, text):
        return
    if word in SCALES and word.isascii():
        _add_scale(parsed, SCALES[word], start, end, text)
    elif word in NUMBER_WORDS or letters in ROMAN:
        _add_small_number(parsed, ROMAN.get(letters) or NUMBER_WORDS[word], start, end, text)
    elif word in _MONTH_NAMED and (letters[0].isupper() or word not in ("may", "mar")):
        parsed.append(Term("month", _MONTH_NAMED[word], start, end))
    else:
        parsed += [Term("word", root, start, end, letters[0].isupper()) for root in _roots(word)]


def _number_before(parsed: list[Term], start: int, text: str) -> Fraction | None:
    """The number that only a space or a hyphen separates from the word at `start`."""
    if parsed and parsed[-1].kind == "number" and text[parsed[-1].end : start] in (" ", "-"):
        return amount(parsed[-1].value)
    return None


def _add_scale(parsed: list[Term], scale: int, start: int, end: int, text: str) -> None:
    if text.endswith(("half a ", "Half a "), 0, start) and parsed[-2].kind == "number":
        parsed.pop()
        parsed[-1] = parsed[-1]._replace(end=start - 1)
    if before := _number_before(parsed, start, text):
        # In "one thousand two hundred", the hundred scales only the two.
        part = before % scale or before
        parsed[-1] = parsed[-1]._replace(value=str(before - part + part * scale), end=end)
    else:
        parsed.append(Term("number", str(scale), start, end))


def _add_small_number(parsed: list[Term], small: int, start: int, end: int, text: str) -> None:
    if text.endswith((" hundred and ", " thousand and "), 0, start):
        parsed.pop()
        before = amount(parsed[-1].value)
    else:
        before = _number_before(parsed, start, text)
    is_spelled = before and text[parsed[-1].end - 1].isalpha()
    if before and is_spelled and before >= 20 and before % (10 if small < 10 else 100) == 0:
        parsed[-1] = parsed[-1]._replace(value=str(before + small), end=end)
    else:
        parsed.append(Term("number", str(small), start, end))


def _add_fraction(parsed: list[Term], word: str, start: int, end: int, text: str) -> bool:
    """Add a fraction that ends in this word, such as "two thirds", if there is one."""
    denominator = DENOMINATORS.get(word.removesuffix("s"))
    if not denominator:
        return False
    numerator = _number_before(parsed, start, text)
    follows_a = bool(parsed) and parsed[-1].value == "a" and parsed[-1].end == start - 1
    if follows_a and (word == "half" or _AFTER_A_SHARE.match(text, end)):
        numerator = Fraction(1)
    if numerator and numerator < denominator and (numerator > 1) == word.endswith("s"):
        start = parsed.pop().start
    elif (
        word == "half"
        and not text.endswith(_NOT_A_SHARE, 0, start)
        and not text.startswith("-", end)
    ):
        numerator = Fraction(1)
    else:
        return False
    term = Term("number", str(numerator / denominator), start, end)
    if not _extend_number(parsed, term, text):
        parsed.append(term)
    return True


def _roots(word: str) -> tuple[str, ...]:
    """A word's roots: its tokens without accents, a possessive or a plural's ending."""
    if word == "%":
        return ("percent",)
    if word.endswith(("n't", "n’t")):
        return ("not",)
    if word.isascii() and word.isalpha():
        return (_singular(word),)
    word = re.sub(r"['’]s$|['’.]", "", word).replace("đ", "d")
    word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word))
    return tuple(_singular(token) for token in overlap_tokens(word))


def _singular(word: str) -> str:
    if not word.endswith("s"):
        return word
    if word.endswith("ies"):
        return re.sub(r"(?<=...)ies$", "y", word)
    return re.sub(r"(?<=..[^siu])s$", "", word)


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
