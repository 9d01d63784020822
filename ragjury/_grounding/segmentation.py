"""Cutting an answer into claims, and passages (prose or JSON) into sentences."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal, cast

from ragjury._grounding.words import FRAMING, NOT, roots
from ragjury.text import is_refusal, sentence_spans

# A longer stretch with no end of sentence, as in a table, is cut at spaces.
_MAX_SENTENCE_LENGTH = 700
_WINDOW = re.compile(
    rf"\S.{{0,{_MAX_SENTENCE_LENGTH}}}(?=\s|$)|\S{{1,{_MAX_SENTENCE_LENGTH}}}", re.DOTALL
)
# A JSON string of this many characters or more is cut into sentences.
_LONG_JSON_STRING = 120
# Group 1 is a string, and group 2 the colon that makes it a key.
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*")(\s*:)?|[{}\[\]]|[^\s,{}\[\]"]+')
_KEY_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])|_")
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
    r"(?i)\W*+(?:(?:i )?hope (?:this|that)|let me know|feel free"
    r"|(?:is there|do you|would you)\b.*\?"
    r"|if you (?:have|need) (?:any|more|further)|you(?:'re| are) welcome|thanks?\b(?! to).{0,30}$"
    r"|(?:that's a |what a )?(?:great|good) question\W*$|n/a\W*$|[您你]好\W*$|希望.{0,8}帮助"
    r"|good luck|(?:i'm |i am )?(?:glad|happy) (?:to|i could)"
    r"|(?:sure|certainly|of course|hello|hi|okay)\W*$"
    r"|(?:i'm |i am )?sorry\W*$"
    r"|감사합니다|안녕하세요|도움이 되|.*(?:궁금한|문의).*(?:주세요|바랍니다))"
)
# A quick filter, so that the slower `is_refusal` runs on few sentences.
_MAY_REFUSE = re.compile(
    r"(?i)not|n['’]t|\bno\b|unable|insufficient|unanswerable|scope|없|못|모르|모릅|않|부족|不|没|无"
)

# The value of a JSON field that is neither a text nor a number.
Flag = Literal["true", "false", "null"]
_FLAG_WORDS: dict[str, str] = {"true": "yes", "false": "no", "null": "unknown"}


@dataclass(slots=True)
class Sentence:
    """A sentence of an answer or a passage, or one field of a JSON passage.

    Attributes:
        start: Where it starts in its text, in code points.
        end: Where it ends.
        text: The sentence. A JSON field is rewritten as prose, such as "parking: yes."
        roots: The roots of its words, in order.
        is_field: Whether it is a short JSON field.
        flag: The field's value, if that is true, false or null.
        key: For such a flag, the roots of its own key.
    """

    start: int
    end: int
    text: str
    roots: list[str]
    is_field: bool = False
    flag: Flag | None = None
    key: tuple[str, ...] = ()


def roots_of(text: str) -> list[str]:
    """The roots of a text's words, in order."""
    return list(chain.from_iterable(map(roots, text.split())))


def _sentence_ranges(text: str) -> Iterator[tuple[int, int]]:
    for start, end in sentence_spans(text):
        if end - start <= _MAX_SENTENCE_LENGTH:
            yield start, end
        else:
            yield from (window.span() for window in _WINDOW.finditer(text, start, end))


def _blank(match: re.Match[str]) -> str:
    """As many spaces as the match has characters, so that later offsets stay the same."""
    return " " * len(match[0])


def claims_of(answer: str) -> list[Sentence]:
    """The sentences of an answer that claim something.

    Refusals, courtesies, questions and lines that only lead into the rest are left out.
    """
    if is_refusal(answer):
        return []
    claims = []
    answer_end = len(answer.rstrip())
    # A citation after a full stop would hide that the sentence ends there.
    prose = _LATE_CITATIONS.sub(_blank, LAYOUT.sub(_blank, answer))
    for start, end in _sentence_ranges(prose if prose.strip() else answer):
        if list_mark := _LIST_MARK.match(answer, start, end):
            start = list_mark.end()
        text = answer[start:end]
        sentence_roots = roots_of(POINTER.sub(" ", text))
        facts = [root for root in sentence_roots if root not in FRAMING and root != NOT]
        is_last = end >= answer_end
        is_lead_in = text.rstrip("* ").endswith(":") and len(facts) < 3 and not is_last
        is_refusing = _MAY_REFUSE.search(text) and is_refusal(text)
        is_small_talk = _SMALL_TALK.match(text) and not any(root[0] == "#" for root in facts)
        if facts and not (is_lead_in or is_refusing or is_small_talk or text[-1] in "?？"):
            claims.append(Sentence(start, end, text, sentence_roots))
    return claims


def sentences_of(passage: str) -> list[Sentence]:
    """The sentences of a passage. A JSON passage gives one per field."""
    if passage.lstrip()[:1] in ("{", "[") and _is_json(passage):
        return list(_json_sentences(passage))
    return [
        Sentence(start, end, passage[start:end], roots_of(passage[start:end]))
        for start, end in _sentence_ranges(passage)
    ]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _json_sentences(text: str) -> Iterator[Sentence]:
    """A sentence for each value of a JSON text, named by its key and the key above it.

    The text is tokenised rather than parsed, because each sentence needs its offsets.
    """
    parent_keys: list[str] = []
    key = ""
    key_start = None
    for token in _JSON_TOKEN.finditer(text):
        literal, string, colon = token.group(0, 1, 2)
        if colon:
            key = _KEY_WORD_BOUNDARY.sub(" ", json.loads(string))
            key_start = token.start()
            continue
        start = token.start() if key_start is None else key_start
        end = token.end()
        parent_key = parent_keys[-1] if parent_keys else ""
        name = " ".join(filter(None, [parent_key, key]))
        if literal in "{[":
            parent_keys.append(key or parent_key)
        elif literal in "}]":
            parent_keys.pop()
        elif literal in _FLAG_WORDS:
            yield _flag_sentence(start, end, name, key, cast(Flag, literal))
        elif not string or len(string) < _LONG_JSON_STRING:
            value = json.loads(string) if string else literal
            yield Sentence(
                start, end, f"{name}: {value}.", roots_of(f"{name} {value}"), is_field=True
            )
        else:
            yield from _long_string_sentences(text, token.start() + 1, end - 1, roots_of(name))
        key = ""
        key_start = None


def _flag_sentence(start: int, end: int, name: str, key: str, flag: Flag) -> Sentence:
    """The sentence for a true, false or null field. A null supports nothing, so it has no roots."""
    sentence_roots = [] if flag == "null" else roots_of(name)
    if flag == "false":
        sentence_roots.append(NOT)
    text = f"{name}: {_FLAG_WORDS[flag]}."
    key_roots = tuple(roots_of(key or name))
    return Sentence(start, end, text, sentence_roots, is_field=True, flag=flag, key=key_roots)


def _long_string_sentences(
    text: str, start: int, end: int, name_roots: list[str]
) -> Iterator[Sentence]:
    """The sentences of a long JSON string. The first also gets the roots of the field's name."""
    # An escaped line break becomes two characters, so that offsets are still those of the JSON.
    body = re.sub(
        r"\\.", lambda escape: " \n" if escape[0] == r"\n" else escape[0], text[start:end]
    )
    for sentence_start, sentence_end in _sentence_ranges(body):
        sentence = body[sentence_start:sentence_end]
        if "\\" in sentence:
            try:
                sentence = json.loads(f'"{sentence}"')
            except ValueError:  # A window has cut an escape in two.
                sentence = sentence.replace("\\", " ")
        sentence_roots = name_roots + roots_of(sentence)
        yield Sentence(start + sentence_start, start + sentence_end, sentence, sentence_roots)
        name_roots = []
