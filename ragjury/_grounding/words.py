"""Words as the detector compares them: roots, numbers, and those that carry no fact."""

import re
import unicodedata
from functools import lru_cache

from ragjury.text import overlap_tokens

# Stands for any word that negates.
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
_SPELLED = (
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
_NUMBER = re.compile(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?::\d\d?)?")
_ROOT_LETTERS = 6


def _root(token: str) -> str:
    if _NEGATIONS.fullmatch(token):
        return NOT
    if "가" <= token[0] <= "힣":
        return token[:2]  # what follows is mostly an ending
    if not token.isascii():
        token = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", token)) or token
    root = _ENDING.sub("", token)
    return (root[:-1] if root[-2:] == root[-1] * 2 else root)[:_ROOT_LETTERS]


_EMPTY = frozenset(overlap_tokens(_FUNCTION_WORDS))
FRAMING = frozenset(map(_root, overlap_tokens(_FRAMING_WORDS)))


@lru_cache(maxsize=200_000)
def roots(word: str) -> tuple[str, ...]:
    """Of one piece of text between spaces. A number's root starts with #; grammar has none."""
    found = []
    if not word.isalpha():
        word = unicodedata.normalize("NFKC", word)
        found = [f"#{_plain(number)}" for number in _NUMBER.findall(word)]
        word = re.sub(
            r"(?i)n['’]t\b", " not", _NUMBER.sub(" ", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", word))
        )
    for token in overlap_tokens(word):
        if token in _SPELLED:
            found.append(f"#{_SPELLED.index(token) + 2}")
        elif token not in _EMPTY and not (found and len(token) == 1 and token.isascii()):
            found.append(_root(token))
    return tuple(found)


def _plain(number: str) -> str:
    """1,000.0 is 1000; 17:00 is 5, as in 5 pm."""
    whole, colon, minutes = number.replace(",", "").partition(":")
    if colon and whole.isdecimal() and len(whole) < 3:
        return str(int(whole) % 12 or 12) + f":{int(minutes):02}" * bool(int(minutes))
    return (whole.rstrip("0").rstrip(".") if "." in whole else whole).lstrip("0") or "0"
