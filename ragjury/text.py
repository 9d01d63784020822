"""Words, sentences and refusals, in any script. Public, so that any evaluator can use it."""

import re
import unicodedata
from functools import lru_cache

import regex

from ragjury._refusals import is_refusal

__all__ = ["answer_tokens", "is_refusal", "overlap_tokens", "sentences"]

# These scripts put no spaces between words, so each character stands as one.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CHARACTER = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*"
_LETTER = rf"[\p{{L}}\p{{N}}--[{_UNSPACED}]]"
_WORD = rf"{_LETTER}(?:{_LETTER}|\p{{M}})*"

_ASCII_OVERLAP_TOKEN = re.compile(r"[a-z0-9]+")
_OVERLAP_TOKEN = regex.compile(rf"{_CHARACTER}|{_WORD}", regex.V1)
# A sign counts only where a number starts, and a point only between digits: -5, 3.5, but covid-19.
_ANSWER_TOKEN = regex.compile(
    rf"{_CHARACTER}|(?:(?<![\w-])-(?=\d))?{_WORD}(?:(?<=\d)\.(?=\d){_WORD})*(?:\+\+|#)?|[<>≤≥]",
    regex.V1,
)
_SILENT_MARK = re.compile(
    r"(?<=\d),(?=\d{3}(?!\d))"  # 1,000
    r"|(?<=[^\W\d])['’](?=[^\W\d])"  # don't
    r"|(?<=\b[a-z])\.(?=[a-z]\b)"  # u.s.a
)
_MINUS = re.compile(r"(?<!\w)[-−–][$€£¥₩]?(?=\.?\d)")
# Folding would turn 10² into 102.
_POWER = re.compile(r"(?<=[0-9])(?=[⁰¹²³⁴-⁹⁻])")
_BARE_DECIMAL = re.compile(r"(?<![\w.])\.(?=\d)")
_SENTENCE_END = regex.compile(
    r"(?<=[.!?…][\"'”’)]*)(?<!\b(?:\p{Lu}|Mrs?|Ms|Dr|St|vs|e\.g|i\.e|al|Fig)\.|^\s*\d+\.)\s+(?!\p{Ll})"
    r"|(?<=[。！？][」』”]?)(?![」』”])|\n",
    regex.MULTILINE,
)
_ARTICLES = frozenset({"a", "an", "the"})

# Korean particles and copulas, longest first.
_ENDINGS = (
    *("이었습니다", "였습니다", "입니다", "이에요", "이었다", "에서", "에게", "으로", "부터"),
    *("까지", "보다", "처럼", "이다", "예요", "였다", "이며", "이고", "이란"),
    *("은", "는", "이", "가", "을", "를", "과", "와", "의", "에", "로"),
)
_AFTER_CONSONANT = frozenset({"은", "이", "을", "과", "으로"})
_AFTER_VOWEL = frozenset({"는", "가", "를", "와"})


def overlap_tokens(text: str) -> list[str]:
    """Words for ROUGE. On ASCII text these are rouge-score's: runs of letters and digits."""
    if text.isascii():
        return _ASCII_OVERLAP_TOKEN.findall(text.lower())
    return [_stem(token) for token in _OVERLAP_TOKEN.findall(_fold(text))]


def answer_tokens(text: str) -> list[str]:
    """Words for comparing answers: no case, punctuation, articles or Korean particles.

    >>> answer_tokens("The answer is -3.5, not 1,000.")
    ['answer', 'is', '-3.5', 'not', '1000']
    """
    folded = _MINUS.sub("-", _fold(_POWER.sub(" ", text)))
    folded = _BARE_DECIMAL.sub("0.", _SILENT_MARK.sub("", folded))
    tokens: list[str] = _ANSWER_TOKEN.findall(folded)
    # A last "a" is no article: vitamin A, option A.
    kept = [token for token in tokens[:-1] if token not in _ARTICLES] + tokens[-1:]
    return kept if text.isascii() else [_stem(token) for token in kept]


def sentences(text: str) -> list[str]:
    """A sentence ends in a mark such as . or 。, at the end of its line, or in nothing."""
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _is_hangul(character: str) -> bool:
    return "가" <= character <= "힣"


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    """Strip endings until none is left, so that every form of a word meets at the same stem."""
    while _is_hangul(word[-1]):
        ending = next((ending for ending in _ENDINGS if _can_strip(word, ending)), None)
        if ending is None:
            break
        word = word.removesuffix(ending)
    return word


def _can_strip(word: str, ending: str) -> bool:
    stem = word.removesuffix(ending)
    if stem in (word, ""):
        return False
    if not _is_hangul(stem[-1]):
        return True
    # Many two-syllable nouns end in what looks like a particle: 평가, 결과, 회의.
    if len(word) == 2 and ending not in ("은", "는", "을", "를"):
        return False
    ends_in_consonant = (ord(stem[-1]) - ord("가")) % 28 != 0
    return ending not in (_AFTER_VOWEL if ends_in_consonant else _AFTER_CONSONANT)
