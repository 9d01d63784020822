"""Symbols that are part of a name: C++, C#, O+, A-, Na⁺, B♭, and the power of km²."""

import re
import unicodedata
from typing import NamedTuple

from .numerals import SUPERSCRIPTS
from .terms import Term


class Symbol(NamedTuple):
    """A name's symbol in its normal form, and where the text has it.

    One that `is_spelled` as a word or a digit leaves the name whole: "HIV positive" names HIV.
    """

    value: str
    start: int
    end: int
    is_spelled: bool = False

    @property
    def is_power(self) -> bool:
        """Whether it is an exponent."""
        return self.value.startswith("^")


# A Korean or Chinese ending may follow a minus, but K-팝 has a hyphen.
_AFTER_MINUS = r"(?:(?![\w\-–>$€£])(?!\.\d)|(?=[형입이예였은는을를가型で]))"
_PLUS = r"(?:\+\+|[+⁺](?![A-Za-z\d(]))"
_AFTER_ANY_NAME = re.compile(_PLUS)
_AFTER_SHORT_NAME = re.compile(
    rf"\^?[\d{SUPERSCRIPTS}]{{0,2}}(?:{_PLUS}|[-−–⁻]{_AFTER_MINUS})|[♭♯]|#(?!\d)"
)
_POWER = re.compile(rf"(?!¹(?![{SUPERSCRIPTS}]))⁻?[{SUPERSCRIPTS}]{{1,3}}|\^[-−]?\d{{1,3}}")
_WORDS = {"positive": "+", "negative": "-", "plus plus": "++", "plus": "+", "minus": "-"}
_WORDS |= {"sharp": "#", "flat": "♭", "squared": "^2", "cubed": "^3", "star": "*"}
_SPELLED = re.compile(rf"(\d?)[ -]({'|'.join(_WORDS)})\b(?! (?:\d|[a-z]\b))", re.IGNORECASE)
# "A positive result" has an article.
_NOUN_FOLLOWS = re.compile(r"[ -](?!(?:blood|type|grade|major|minor|is|was|and|or|in|on)\b)\w")
_MAY_HAVE_PLAIN_POWER = re.compile("[kcm]?m|ft|mi|mc|[xyrn]", re.IGNORECASE)
_PLAIN_POWER = re.compile(r"[23](?![\w.]\w|\w)")
_LENGTH = re.compile(
    "(?:kilo|centi|milli)?met(?:er|re)s?|[kcm]?m|f(?:ee|oo)?t|mi(?:les?)?|inch(?:es)?|yards?",
    re.IGNORECASE,
)
_POWER_BEFORE = re.compile(r"\b(?:square|sq\.?|(?P<cubic>cubic)) \Z", re.IGNORECASE)
_MAX_SHORT_NAME = 3
_MAY_START_A_SYMBOL = re.compile(rf"[-+⁺−–⁻♭♯#^*\d{SUPERSCRIPTS}]| (?=(?i:{'|'.join(_WORDS)}))")
_MAY_END_A_POWER = re.compile(r" (?i:(?<=square )|(?<=sq )|(?<=sq\. )|(?<=cubic ))")


def symbol_of(term: Term, text: str) -> Symbol | None:
    """The symbol that belongs to a word of the text."""
    name = text[term.start : term.end]
    if term.kind != "word" or not name.isascii() or name == "%":
        return None
    return _written(name, term, text) or _spelled(name, term, text) or _power(name, term, text)


def symbols_in(text_terms: list[Term], text: str) -> dict[Term, Symbol]:
    """The `symbol_of` each term that has one. Only the few terms beside a likely one are read."""
    ends = {match.start() for match in _MAY_START_A_SYMBOL.finditer(text)}
    starts = {match.end() for match in _MAY_END_A_POWER.finditer(text)}
    return {
        term: symbol
        for term in text_terms
        if term.end in ends or term.start in starts
        if (symbol := symbol_of(term, text))
    }


def is_star(text: str, position: int) -> bool:
    """Whether the text has the asterisk of A* there, and not one of Markdown's or a product's."""
    following = text[position + 1 : position + 2]
    # Markdown's asterisks come in pairs, so the one after a word is not the text's first.
    return text.startswith("*", position) and text.find("*") == position and not following.isalnum()


def _written(name: str, term: Term, text: str) -> Symbol | None:
    # A longer word is followed by a dash or a footnote, not by a minus or a power.
    pattern = _AFTER_SHORT_NAME if len(name) <= _MAX_SHORT_NAME else _AFTER_ANY_NAME
    if match := pattern.match(text, term.end):
        return Symbol(_normal_form(match[0]), *match.span())
    if len(name) < _MAX_SHORT_NAME and (match := _POWER.match(text, term.end)):
        return Symbol(f"^{_normal_form(match[0])}", *match.span())
    if len(name) == 1 and is_star(text, term.end):
        return Symbol("*", term.end, term.end + 1)
    return None


def _normal_form(symbol: str) -> str:
    plain = unicodedata.normalize("NFKC", symbol).lstrip("^")
    return re.sub("[−–]", "-", plain).replace("♯", "#")


def _spelled(name: str, term: Term, text: str) -> Symbol | None:
    match = _SPELLED.match(text, term.end)
    if not match or (name in ("A", "a") and _NOUN_FOLLOWS.match(text, match.end())):
        return None
    word = match[2].lower()
    is_code = len(name) == 1 or name.lower() in ("ab", "rh", "hiv")
    if is_code or (term.is_capital and word == "plus"):
        return Symbol(match[1] + _WORDS[word], *match.span(), is_spelled=True)
    return None


def _power(name: str, term: Term, text: str) -> Symbol | None:
    """A power that is not raised: km2, or square km."""
    if _MAY_HAVE_PLAIN_POWER.fullmatch(name) and (match := _PLAIN_POWER.match(text, term.end)):
        return Symbol(f"^{match[0]}", *match.span(), is_spelled=True)
    reach = max(term.start - len("square "), 0)
    if _LENGTH.fullmatch(name) and (match := _POWER_BEFORE.search(text, reach, term.start)):
        return Symbol("^3" if match["cubic"] else "^2", *match.span(), is_spelled=True)
    return None
