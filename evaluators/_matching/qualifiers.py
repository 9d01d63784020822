"""What stands around a number and changes its meaning: a sign, a bound and a currency."""

import re
from typing import Literal, NamedTuple

from . import currencies
from .numerals import YEAR
from .terms import Term

Span = tuple[int, int]


class Bound(NamedTuple):
    """Which side of a number is meant, and whether the number itself is.

    `includes_number` is `None` where the words leave that open, as "within" and "18+" do.
    """

    side: Literal["below", "above"]
    includes_number: bool | None
    is_symbol: bool = False

    def agrees_with(self, other: "Bound") -> bool:
        """Whether the two may mean the same."""
        inclusions = {self.includes_number, other.includes_number}
        return self.side == other.side and inclusions != {True, False}


class Qualifiers(NamedTuple):
    """A number's signs, bound and currencies, and the `spans` of the text that state them.

    Where the text can be read in two ways, it has both signs or several currencies.
    """

    signs: frozenset[str]
    bound: Bound | None
    currencies: frozenset[str]
    spans: tuple[Span, ...]
    is_approximate: bool = False

    def extent(self, number: Term) -> Span:
        """The span of the number together with its qualifiers."""
        starts, ends = zip((number.start, number.end), *self.spans, strict=True)
        return min(starts), max(ends)


POSITIVE = frozenset("+")
_NEGATIVE = frozenset("-")
_EITHER_SIGN = POSITIVE | _NEGATIVE


def _bounds(table: dict[Bound, str]) -> dict[str, Bound]:
    return {words.strip(): bound for bound, names in table.items() for words in names.split(",")}


_BOUNDS_BEFORE = _bounds(
    {
        Bound("below", False, is_symbol=True): "<, &lt;",
        Bound("below", True, is_symbol=True): "≤, ≦, ⩽, <=, =<",
        Bound("above", False, is_symbol=True): ">, &gt;",
        Bound("above", True, is_symbol=True): "≥, ≧, ⩾, >=",
        Bound("below", False): """under, below, less than, fewer than, lower than, smaller than,
            younger than, shorter than, 小于, 少于, 低于, 不到, 不足, 未满, 不满, น้อยกว่า, ต่ำกว่า""",
        Bound("below", True): """at most, up to, maximum of, maximum, max, less than or equal to,
            at or below, 최대, 最多, 至多, 最大, 不超过, 不多于, 不大于, 不高于, 小于等于, ไม่เกิน""",
        Bound("above", False): """over, above, more than, greater than, higher than, larger than,
            older than, longer than, in excess of, exceed, exceeds, exceeding, exceeded, 大于,
            多于, 高于, 超过, มากกว่า""",
        Bound("above", True): """at least, minimum of, minimum, greater than or equal to,
            more than or equal to, at or above, 최소, 최소한, 적어도, 至少, 最少, 不少于, 不低于,
            不小于, 大于等于, 少なくとも, อย่างน้อย""",
        Bound("below", None): "within, before, earlier than, prior to",
        Bound("above", None): "after, later than, upwards of",
    }
)
_BOUNDS_AFTER = _bounds(
    {
        Bound("below", False): "미만, 未満, 보다 작, 보다 적, 보다 낮",
        Bound("below", True): """or less, or fewer, or under, or below, or lower, or younger,
            and under, and below, and younger, at most, 이하, 以下""",
        Bound("above", False): "초과, 보다 크, 보다 큰, 보다 많, 보다 높, を超え",
        Bound("above", True): """or more, or over, or above, or higher, or greater, or older,
            or longer, and over, and above, and older, and up, at least, 이상, 以上""",
        Bound("below", None): "이내, 이전, 以内, 以前, 之前",
        Bound("above", None): "+, 이후, 以后, 以降, 之后",
    }
)

# Every word that the patterns below can take as a sign or a bound.
QUALIFYING_WORDS = " ".join([*_BOUNDS_BEFORE, *_BOUNDS_AFTER]) + (
    " no not never cannot be go age ages minus negative zero 마이너스 영하 零下 负 負 マイナス ลบ"
)


def _any_of(bounds: dict[str, Bound]) -> str:
    return "|".join(map(re.escape, sorted(bounds, key=len, reverse=True)))


# Each of these ends where the number, or the qualifier that is nearer to it, starts.
_CURRENCY_BEFORE = re.compile(rf"({currencies.BEFORE}) ?\Z", re.IGNORECASE)
_MINUS_BEFORE = re.compile(
    # After a word or a number, a dash is a hyphen: COVID-19, 5%-10%.
    r"(?:(?:(?<![\w\-–−)%°/+])|(?<=[是为為于到至约はが은는])|(?<=\b[a-z]{3})(?<=usd|eur|gbp))[-–]"
    r"|(?<![\w)])− ?|(?<=[是为は은는])−"
    r"|(?<!or )\b(?:minus|negative)[ -]|(?:마이너스|영하|零下|负|負|マイナス|ลบ) ?)\Z",
    re.IGNORECASE,
)
_BOUND_BEFORE = re.compile(
    r"(?P<negation>(?:\b(?:no|not|never|cannot)|n['’]t) (?:(?:be|to|go) )?)?"
    rf"(?:(?<![a-z])|(?![a-z]))(?P<words>{_any_of(_BOUNDS_BEFORE)})"
    r"[ -]?(?:the )?(?:ages? (?:of )?)?\Z",
    re.IGNORECASE,
)
_APPROXIMATELY = re.compile(r"\b(?:about|around|approximately|roughly|some) \Z", re.IGNORECASE)
# A loss of $40 is a result of -$40.
_DECREASE = re.compile(
    r"(?:\b(?:loss|deficit|decrease|decline|drop|fall) of|\b(?:lost|down|fell|dropped|decreased"
    r"|declined)(?: by)?|±|\+/-) ?\Z",
    re.IGNORECASE,
)
_DECREASE_AFTER = re.compile(
    r" (?:net )?(?:loss|deficit|decrease|decline|drop)\b|° ?(?-i:[SW])\b", re.IGNORECASE
)
_NUMBER_BEFORE = re.compile(r"\d[%°]? \Z")
# "Under 1998 law" may have no bound.
_PREPOSITION_AND_YEAR = re.compile(rf"(?:under|over) (?:{YEAR.pattern}) \w", re.IGNORECASE)
_ARROW_OR_TAG = re.compile(r"(?:[-=]|</?\w+ ?/?)>\s?\Z")
_STATES_A_VALUE = re.compile(r"(?:\b(?:is|was|were|are|of)|[:=]) \Z")
_CURRENCY_AFTER = re.compile(rf"[ -]?({currencies.AFTER})(?!\d)", re.IGNORECASE)
_BELOW_ZERO = re.compile(r"(?: ?°[CF]?| degrees?(?: \w+)?)? (below zero)", re.IGNORECASE)
_BOUND_AFTER = re.compile(
    # A unit may come between: 18 years of age or older, 18세 이상.
    r"(?:[ -]?[a-z°/]{1,12}(?: old| of age)?(?= )| ?[가-힣\u3400-\u9fffa-z]{1,3}?[을를]?)??"
    rf"(?P<spaced> ?(?:(?<![a-z])|(?![a-z]))(?P<words>{_any_of(_BOUNDS_AFTER)}))"
    # In "5 or more than 9" and "2+2", the words belong to the next number.
    r"(?!(?<=[a-z+])(?:[a-z]| than\b| ?[$€£]?\d))",
    re.IGNORECASE,
)
# How far back the patterns look. Searching is slow, so the long reach of a bound is used only
# where a bound's last word stands.
_REACH = 14
_BOUND_REACH = 45
_BOUND_ENDINGS = (*_BOUNDS_BEFORE, "the", "age", "ages", "age of")


def qualifiers_of(number: Term, text: str) -> Qualifiers:
    """Read outwards from a number of the text: -$40, at least 18, 18세 이상."""
    start, end = number.start, number.end
    spans: list[Span] = []

    def peek(pattern: re.Pattern[str], reach: int = _REACH) -> re.Match[str] | None:
        return pattern.search(text, max(start - reach, 0), start)

    def take(pattern: re.Pattern[str], reach: int = _REACH) -> re.Match[str] | None:
        nonlocal start
        if match := peek(pattern, reach):
            spans.append(match.span())
            start = match.start()
        return match

    # The currency may stand on either side of the sign or the bracket: -$40, $-40, ($40), $(40).
    before = take(_CURRENCY_BEFORE)
    minus = take(_MINUS_BEFORE)
    before = before or (minus and take(_CURRENCY_BEFORE))
    if after := _CURRENCY_AFTER.match(text, end):
        spans.append(after.span())
        end = after.end()
    is_bracketed = text[start - 1 : start] == "(" and text.startswith(")", end)
    if is_bracketed:
        start -= 1
        outside = take(_CURRENCY_BEFORE)
        before = before or outside
    # In "$5 CAD", each narrows the other.
    named = [currencies.codes_of(match[1]) for match in (before, after) if match]
    codes = (named[0] & named[-1] or named[0]) if named else frozenset()

    if below_zero := _BELOW_ZERO.match(text, end):
        spans.append(below_zero.span(1))
        signs = _NEGATIVE
    elif minus:
        # "10 -15" may be a range, and "10 minus 5" is a sum.
        signs = _EITHER_SIGN if peek(_NUMBER_BEFORE) else _NEGATIVE
    elif is_bracketed:
        # Accounts put a negative sum in brackets, and prose an aside: "the fee ($40) is due".
        is_alone = start == 0 and len(text.rstrip(". ")) == end + 1
        is_sum = bool(codes) or bool(re.search("[,.]", text[number.start : number.end]))
        if is_sum and (is_alone or outside or peek(_STATES_A_VALUE)):
            signs = _NEGATIVE
        else:
            signs = _EITHER_SIGN if is_alone or peek(_STATES_A_VALUE) else POSITIVE
    else:
        is_decrease = peek(_DECREASE) or _DECREASE_AFTER.match(text, end)
        signs = _EITHER_SIGN if is_decrease else POSITIVE

    bound = None
    preceding = text[max(start - _BOUND_REACH, 0) : start].rstrip(" -").lower()
    may_have_bound = preceding.endswith(_BOUND_ENDINGS) and not peek(_ARROW_OR_TAG)
    if may_have_bound and (match := take(_BOUND_BEFORE, _BOUND_REACH)):
        bound = _BOUNDS_BEFORE.get(match["words"].casefold())
        if bound and match["negation"]:
            bound = _opposite(bound)
        elif bound and _PREPOSITION_AND_YEAR.match(text, match.start()):
            bound = bound._replace(includes_number=None)
    elif match := _BOUND_AFTER.match(text, end):
        spans.append(match.span("spaced"))
        bound = _BOUNDS_AFTER.get(match["words"].casefold())
    return Qualifiers(signs, bound, codes, tuple(spans), bool(peek(_APPROXIMATELY)))


def _opposite(bound: Bound) -> Bound:
    """What a negation makes of a bound: "no more than" is "at most"."""
    includes_number = None if bound.includes_number is None else not bound.includes_number
    return Bound("above" if bound.side == "below" else "below", includes_number)
