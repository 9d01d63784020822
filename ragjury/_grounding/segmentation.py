"""Cutting answers and passages into the sentences that are held against each other."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from ragjury._grounding.words import FRAMING, NOT, roots
from ragjury.text import is_refusal, sentence_spans

# A longer stretch with no end of sentence, as in a table, is cut at spaces.
_LONGEST = 700
_WINDOW = re.compile(rf"\S.{{0,{_LONGEST}}}(?=\s|$)|\S{{1,{_LONGEST}}}", re.DOTALL)
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}\[\]]|[^\s,{}\[\]"]+')
_KEY_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|_")
_LIST_MARK = re.compile(r"[\s*#>•+-]*(?:\d{1,2}[.)]\s+)?[\s*]*")
_CITED = r"(?:\^?\d{1,2}(?:[-–]\d{1,2})?\^?|[^\W\d][^\s\[\],;]{0,80}(?: \d{1,2})?)"
_BRACKETS = rf"[\[【]{_CITED}(?:[,;] ?{_CITED})*[\]】]"
_LINK_TARGET = r"\((?:https?://|www\.)[^\s)]*\)"
# What points at a source, and says nothing itself. A link's own words stay, unless it is a number.
POINTER = re.compile(
    rf"{_BRACKETS}(?!\()|\[\d{{1,2}}\](?=\()|{_LINK_TARGET}"
    r"|\b(?:[Pp]assages?|[Dd]ocuments?|Sources?|[Ss]tep)\s+\d{1,2}(?:(?:,| and| &)+ \d{1,2})*\b"
)
_LATE_CITATIONS = re.compile(rf"(?<=[.!?。])(?: ?{_BRACKETS}(?:{_LINK_TARGET})?)+")
# Headings, code fences, the head of a table, and the entries of a list of sources.
LAYOUT = re.compile(r"(?m)^(?:#{1,6} [^\d\n]*|```.*|\|.*\|\n\|[-:| ]+\||\[\d{1,2}\]:? .*)$")
_SMALL_TALK = re.compile(
    r"(?i)\W*(?:(?:i )?hope (?:this|that)|let me know|feel free|(?:is there|do you|would you)\b.*\?"
    r"|if you (?:have|need) (?:any|more|further)|you(?:'re| are) welcome|thanks?\b(?! to).{0,30}$"
    r"|(?:that's a |what a )?(?:great|good) question\W*$|n/a\W*$|[您你]好\W*$|希望.{0,8}帮助"
    r"|good luck|(?:i'm |i am )?(?:glad|happy) (?:to|i could)"
    r"|(?:sure|certainly|of course|hello|hi|okay)\W*$"
    r"|(?:i'm |i am )?sorry\W*$"
    r"|감사합니다|안녕하세요|도움이 되|.*(?:궁금한|문의).*(?:주세요|바랍니다))"
)
_MAY_REFUSE = re.compile(
    r"(?i)not|n['’]t|\bno\b|unable|insufficient|unanswerable|scope|없|못|모르|모릅|않|부족|不|没|无"
)

# What a structured field holds, where it is no text or number.
Flag = Literal["true", "false", "null"]


@dataclass(slots=True)
class Sentence:
    """Code points `start` to `end` of its field. `text` reads as prose, also for a JSON field."""

    start: int
    end: int
    text: str
    roots: list[str]
    is_field: bool = False
    flag: Flag | None = None
    # For a flag, the roots of its own key.
    key: tuple[str, ...] = ()


def _roots(text: str) -> list[str]:
    return list(chain.from_iterable(map(roots, text.split())))


def _pieces(text: str) -> Iterator[tuple[int, int]]:
    for start, end in sentence_spans(text):
        if end - start <= _LONGEST:
            yield start, end
        else:
            yield from (window.span() for window in _WINDOW.finditer(text, start, end))


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def claims_of(answer: str) -> list[Sentence]:
    """Without refusals, courtesies, questions and lines that only lead into the rest."""
    if is_refusal(answer):
        return []
    found = []
    # A citation after a full stop would hide that the sentence ends there.
    prose = _LATE_CITATIONS.sub(_blank, LAYOUT.sub(_blank, answer))
    for start, end in _pieces(prose if prose.strip() else answer):
        mark = _LIST_MARK.match(answer, start, end)
        text = answer[(start := mark.end() if mark else start) : end]
        own = _roots(POINTER.sub(" ", text))
        facts = [root for root in own if root not in FRAMING and root != NOT]
        is_lead = text.rstrip("* ").endswith(":") and len(facts) < 3 and end < len(answer.rstrip())
        is_refusing = _MAY_REFUSE.search(text) and is_refusal(text)
        is_talk = _SMALL_TALK.match(text) and not any(root[0] == "#" for root in facts)
        if facts and not (is_lead or is_refusing or is_talk or text[-1] in "?？"):
            found.append(Sentence(start, end, text, own))
    return found


def sentences_of(passage: str) -> list[Sentence]:
    if passage.lstrip()[:1] in ("{", "[") and _is_json(passage):
        return list(_fields(passage))
    return [Sentence(a, b, passage[a:b], _roots(passage[a:b])) for a, b in _pieces(passage)]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _fields(text: str) -> Iterator[Sentence]:
    """Each value under the words of its key and of the key above. A long text gives sentences."""
    above: list[str] = []
    key, key_start = "", None
    for token in _JSON_TOKEN.finditer(text):
        if token[2]:
            key, key_start = _KEY_JOINT.sub(" ", json.loads(token[1])), token.start()
            continue
        start, end = token.start() if key_start is None else key_start, token.end()
        name = " ".join(filter(None, [*above[-1:], key]))
        if token[0] in "{[":
            above.append(key or "".join(above[-1:]))
        elif token[0] in "}]":
            above.pop()
        elif token[0] in ("true", "false", "null"):
            flag: Flag = (
                "true" if token[0] == "true" else "false" if token[0] == "false" else "null"
            )
            said = {"true": "yes", "false": "no", "null": "unknown"}[flag]
            own = _roots(name) + [NOT] * (flag == "false")
            known = [] if flag == "null" else own
            yield Sentence(
                start, end, f"{name}: {said}.", known, True, flag, tuple(_roots(key or name))
            )
        elif not token[1] or len(token[1]) < 120:
            value = json.loads(token[1]) if token[1] else token[0]
            yield Sentence(start, end, f"{name}: {value}.", _roots(f"{name} {value}"), True)
        else:
            yield from _long_value(text, token.start() + 1, end - 1, _roots(name))
        key, key_start = "", None


def _long_value(text: str, start: int, end: int, name: list[str]) -> Iterator[Sentence]:
    # Of the same length, so that places in it are places in the JSON.
    spaced = re.sub(r"\\.", lambda m: " \n" if m[0] == r"\n" else m[0], text[start:end])
    for a, b in _pieces(spaced):
        plain = spaced[a:b]
        if "\\" in plain:
            try:
                plain = json.loads(f'"{plain}"')
            except ValueError:  # a window cut an escape in two
                plain = plain.replace("\\", " ")
        yield Sentence(start + a, start + b, plain, name + _roots(plain))
        name = []
