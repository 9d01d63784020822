"""Whether two texts have the same words and values, for `exact_match`.

The words are those of `answer_tokens`, which drops signs and symbols. So each number and each
name's symbol is first taken out of the text, and compared by itself.
"""

import re
import unicodedata
from typing import NamedTuple

from ragjury.text import answer_tokens, overlap_tokens

from . import choices, currencies, numerals, units
from .conversions import in_notation_of
from .qualifiers import QUALIFYING_WORDS, Qualifiers
from .quantities import Quantity
from .symbols import symbol_of
from .terms import NUMERIC_WORDS, Term, lowered, plain, terms

_MAY_HAVE_VALUES = re.compile(
    rf"[\d+#*^♭♯⁺⁻{numerals.SUPERSCRIPTS}{numerals.VULGAR_FRACTIONS}{numerals.HAN_NUMERALS}]"
    r"|[-−–](?![a-z])"
)
_VALUE_WORDS = NUMERIC_WORDS.union(
    numerals.KOREAN_COUNTING_WORDS,
    ("positive", "negative", "plus", "minus", "sharp", "flat", "star"),
    ("square", "sq", "cubic", "squared", "cubed"),
)
# Every word that another spelling of the same text may do without.
_REPLACEABLE_WORDS = _VALUE_WORDS.union(
    ("a", "an", "the", "and", "of", "to", "power", "times", "x", "m", "k", "b", "bn", "am", "pm"),
    ("option", "options", "choice", "choices", "answer", "answers"),
    answer_tokens(f"{numerals.HAN_NUMERALS} 分之 の {QUALIFYING_WORDS} {currencies.WORDS}"),
    (f"{word}s" for word in currencies.WORDS.split()),
)
# The A of "vitamin A deficiency" and of "A or B" is no article.
_LETTER_A = re.compile(r"(?<=[\w,] )A\b(?!['’])|(?<![\w.])[Aa](?=[,)+/-]|\.\s| (?:and|or|is)\b)")
_ARTICLE_A = re.compile(r"(?<![\w.'’])a(?![\w'’]|\.\w)")
_OPERATOR = re.compile(r"(?<=[\w)]) ?([+×÷≠±]) ?(?=[\w(])|([≠±])")
_ORDINAL = re.compile(rf"(?:\d(?:st|nd|rd|th)|{'|'.join(numerals.ORDINALS)})\Z")
_NUMBER_AFTER_LETTERS = re.compile(r"(?<=[a-z])\d.*")
_NOTATION_LENGTH = 30


class _Number(NamedTuple):
    value: str
    qualifiers: Qualifiers
    # As written, where that matters: the code 007 is not 7, and Python 3.10 is not Python 3.1.
    digits: str | None
    # The percent sign or its like, which one end of a range may leave to the other: 5-10%.
    shares: frozenset[str]


class _Reading(NamedTuple):
    """A text's words, with a 0 in the place of each of its numbers, and its symbols."""

    words: list[str]
    numbers: list[_Number]
    symbols: list[tuple[str, str]]


def is_exact_match(answer: str, reference: str) -> bool:
    """Whether the two differ only in how they are spelt."""
    # Most texts differ at once, and then their values need not be read.
    if answer != reference and _has_foreign_word(*sorted((answer, reference), key=len)):
        return False
    if _has_same_reading(answer, reference):
        return True
    # A long answer to a short reference differs by more than a notation.
    if len(answer) > 2 * len(reference) + _NOTATION_LENGTH:
        return False
    converted = in_notation_of(plain(answer), plain(reference))
    return converted != reference and _has_same_reading(answer, converted)


def _has_same_reading(answer: str, reference: str) -> bool:
    if answer == reference:
        return True
    answer, reference = (plain(unicodedata.normalize("NFC", text)) for text in (answer, reference))
    if (letters := choices.only_letters(reference)) and (chosen := choices.only_letters(answer)):
        return letters == chosen
    keeps_a = bool(_LETTER_A.search(answer) or _LETTER_A.search(reference))
    first, second = _read(answer, keeps_a), _read(reference, keeps_a)
    return (
        (first.words, first.symbols) == (second.words, second.symbols)
        and len(first.numbers) == len(second.numbers)
        and all(map(_is_same_number, first.numbers, second.numbers))
        and not units.differ_in_case(answer, reference)
    )


def _has_foreign_word(shorter: str, longer: str) -> bool:
    """Whether the longer text has a word that spells no value, and that the other cannot hold."""
    letters = "".join(overlap_tokens(shorter))
    letters_needed = 0
    for piece in longer.split():
        for token in answer_tokens(piece):
            # Of a name with a number, such as B12, only the letters must stay as they are.
            word = _NUMBER_AFTER_LETTERS.sub("", token)
            if word.isalpha() and word not in _REPLACEABLE_WORDS:
                letters_needed += len(word)
                if word not in letters or letters_needed > len(letters):
                    return True
    return False


def _may_have_values(text: str) -> bool:
    return bool(_MAY_HAVE_VALUES.search(text)) or not _VALUE_WORDS.isdisjoint(answer_tokens(text))


def _read(original: str, keeps_a: bool) -> _Reading:
    text = " ".join(lowered(original).split())
    numbers = []
    symbols = []
    # The spans that are taken out of the text, each with what stands in its place.
    taken: list[tuple[int, int, str]] = []
    symbol_end = 0
    parsed = terms(text) if _may_have_values(text) else []
    dates = {term.start for term in parsed if term.kind == "month"}
    for index, term in enumerate(parsed):
        previous = parsed[index - 1] if index else None
        if symbol := symbol_of(term, text):
            symbols.append((term.value, symbol.value))
            taken.append((symbol.start, symbol.end, " " if symbol.end < term.end else ""))
            symbol_end = symbol.end
        elif term.kind == "number" and term.start >= symbol_end and term.start not in dates:
            if _ORDINAL.search(text, term.start, term.end):
                continue
            quantity = Quantity(text, parsed, index)
            qualifiers = quantity.qualifiers
            digits = _digits(term, previous, qualifiers, text)
            shares = quantity.units & currencies.SHARES
            numbers.append(_Number(term.value, qualifiers, digits, shares))
            taken += [(term.start, term.end, "0"), *((*span, "") for span in qualifiers.spans)]
    text = _replaced(text, taken)
    symbols += [("", "".join(operator)) for operator in _OPERATOR.findall(text)]
    if keeps_a:
        text = _ARTICLE_A.sub("aa", text)
    # An answer made of symbols alone, such as "<", still has to match.
    return _Reading(answer_tokens(text) or original.split(), numbers, symbols)


def _digits(number: Term, previous: Term | None, qualifiers: Qualifiers, text: str) -> str | None:
    digits = text[number.start : number.end]
    is_code = re.fullmatch(r"0\d+", digits)
    may_be_version = previous and not qualifiers.spans and re.fullmatch(r"\d+\.\d+", digits)
    return digits if is_code or may_be_version else None


def _replaced(text: str, replacements: list[tuple[int, int, str]]) -> str:
    pieces = []
    position = 0
    for start, end, replacement in sorted(replacements):
        pieces += [text[position:start], replacement]
        position = max(position, end)
    return "".join(pieces) + text[position:]


def _is_same_number(first: _Number, second: _Number) -> bool:
    if first.value != second.value:
        return False
    if first.digits != second.digits:
        is_code = any(number.digits and "." not in number.digits for number in (first, second))
        if is_code or (first.digits and second.digits):
            return False
    a, b = first.qualifiers, second.qualifiers
    has_same_bound = a.bound.agrees_with(b.bound) if a.bound and b.bound else a.bound == b.bound
    # 5% is 0.05, and so it is not 5. A sum without its currency is only less precise.
    if first.shares != second.shares:
        return False
    has_other_currency = a.currencies and b.currencies and a.currencies.isdisjoint(b.currencies)
    return bool(a.signs & b.signs) and has_same_bound and not has_other_currency
