"""Reducing words to the roots that the detector compares, and the words that carry no fact."""

import re
import unicodedata
from functools import lru_cache

from ragjury.text import overlap_tokens

# The root of every word that negates.
NOT = "¬"

_FUNCTION_WORDS = """
a about above across after again against all along already also although am among an and another
any are around as at be because been before being below between both but by can could did do does
doing done down during each either else even ever every few for from further had has have having
he her here hers herself him himself his how however i if in into is it its itself just like many
may me might more most much must my of off on once only onto or other others our out over own per
quite rather s same shall she should since so some still such t than that the their them
themselves then there therefore these they this those though through throughout thus to too toward
towards under until up upon us very via was we well were what when where whereas whether which
while who whom whose why will with within would yet you your yourself ll re ve d m don doesn didn
isn aren wasn weren
그 이 저 것 수 등 및 또 또한 그리고 하지만 그러나 따라서 있 있다 있지 있습니다 있으며 있는
대한 대해 위해 통해 따르면 경우 때문 네 的 了 是 在 和 与 也 有 の は が を に で と た
し す
"""
# Words for talking about an answer and its sources, or for joining facts, in any domain.
_FRAMING_WORDS = """
according additional additionally answer article aspect available based brief conclusion consider
context data describe despite detail different discuss document example explain finally find first
follow following furthermore general generally give given help highlight important include
including indicate information instance lastly like list main make meanwhile mention moreover next
note offer option overall overview particularly passage please provide question refer regarding
report say said second several situation source specific specifically state step suggest summarize
summary sure text thing third use using various way word yes
문서 자료 답변 질문 정보 내용 다음
"""
_NEGATIONS = re.compile(
    "no|not|never|none|nor|neither|without|cannot|nothing|nobody|unable|lacks?|[안못不没未无]"
    "|.*(?:않|없|아니|아닌|아닙|못하|못했|못합|불가).*"
)
_NUMBER_WORDS = (
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|es|ed|ly|(?<!s)s|e|y)$")
_NUMBER = re.compile(r"((?:^[-−])?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?::\d\d?)?)")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_CONTRACTED_NOT = re.compile(r"(?i)n['’]t\b")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")
_MONTHS = (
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
_UNIT_WORDS = """
thousand million billion trillion percent inch feet yard mile metre gram kilogram pound ton minute
hour day week month year dollar euro 미터 시간 개월
"""
_ROOT_LETTERS = 6


def _root(token: str) -> str:
    """A crude stem: the token's first letters, without accents or a common English ending."""
    if _NEGATIONS.fullmatch(token):
        return NOT
    if "가" <= token[0] <= "힣":
        # In Korean, what follows the first two syllables is mostly an ending.
        return token[:2]
    if not token.isascii():
        token = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", token)) or token
    root = _ENDING.sub("", token)
    # An ending can double the last letter, as in "stopped".
    if root[-2:] == root[-1] * 2:
        root = root[:-1]
    return root[:_ROOT_LETTERS]


_FUNCTION_TOKENS = frozenset(overlap_tokens(_FUNCTION_WORDS))
FRAMING = frozenset(map(_root, overlap_tokens(_FRAMING_WORDS)))
UNITS = frozenset(map(_root, overlap_tokens(_UNIT_WORDS)))


@lru_cache(maxsize=200_000)
def roots(word: str) -> tuple[str, ...]:
    """The roots in one piece of text between spaces.

    A number's root starts with "#", and a function word has no root.
    """
    if word.isalpha():
        return _word_roots(word)
    word = _ORDINAL.sub("", unicodedata.normalize("NFKC", word))
    word = _ISO_DATE.sub(lambda day: f"{day[3]} {_MONTHS[int(day[2]) - 1]} {day[1]}", word)
    word_roots: list[str] = []
    for index, part in enumerate(_NUMBER.split(_CONTRACTED_NOT.sub(" not", word))):
        # Splitting on a pattern with a group puts the numbers at the odd indices.
        if index % 2:
            word_roots.append(f"#{_normalised_number(part)}")
        # A letter that clings to a number, as in 1990s, is not a word.
        elif len(part) > 1 or not part.isascii():
            word_roots += _word_roots(part)
    return tuple(word_roots)


def _word_roots(text: str) -> tuple[str, ...]:
    """The roots of a text without digits. A spelled-out number gets the root of its digits."""
    return tuple(
        f"#{_NUMBER_WORDS.index(token) + 2}" if token in _NUMBER_WORDS else _root(token)
        for token in overlap_tokens(text)
        if token not in _FUNCTION_TOKENS
    )


def _normalised_number(number: str) -> str:
    """A number or a time in one spelling: 1,000.0 gives 1000, and 17:00 gives 5, as in 5 pm."""
    digits, colon, minutes = number.replace(",", "").replace("−", "-").partition(":")
    if colon and digits.isdecimal() and len(digits) < 3:
        hour = int(digits) % 12 or 12
        return f"{hour}:{int(minutes):02}" if int(minutes) else str(hour)
    if "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    return digits.lstrip("0") or "0"
