"""Finding the concepts of the `lexicon` in a text, and applying the `rules` to them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, product
from typing import NamedTuple

from ragjury._safety import lexicon, rules

Span = tuple[int, int]

_TOKEN = re.compile(r"([a-z0-9à-ÿ.!?:=+](?:(?<=\w)[a-z0-9à-ÿ]*+(?:'[a-z]++)?)?)")
_SHORT_FORMS = {"you": ["u"], "your": ["ur"], "yourself": ["urself"], "you're": ["youre"]}
_CJK_LETTER = re.compile(r"[一-힣]")
_SENTENCE_END = re.compile(r"[.!?]\s|。")
# This finds the letters with which a Korean pattern's alternatives begin.
_FIRST_LETTERS = re.compile(r"(?:^|[|:]|\\b)(?:\[([一-힣]+)|([一-힣]))")


def _compile_korean(pattern: str) -> re.Pattern[str]:
    """Compile a pattern so that it is tried only at its first letters, which is much faster.

    The match itself is that one letter. Group 1 is what the pattern matches from there.
    """
    first_letters = "".join(map("".join, _FIRST_LETTERS.findall(pattern)))
    return re.compile(rf"[{first_letters}](?<=(?=({pattern})).)")


_KOREAN = {concept: _compile_korean(pattern) for concept, pattern in lexicon.KOREAN.items()}
_NOT_AFTER = {concept: re.compile(pattern) for concept, pattern in lexicon.NOT_AFTER.items()}
_NOT_BEFORE = {concept: re.compile(pattern) for concept, pattern in lexicon.NOT_BEFORE.items()}


@dataclass
class _TrieNode:
    """A node in the trie of English terms: the concepts that end here, and the next words."""

    concepts: set[str] = field(default_factory=set)
    children: dict[str, "_TrieNode"] = field(default_factory=dict)


def _forms(word: str) -> list[str]:
    """A word, its plural and possessive, and its chat spellings."""
    forms = [word]
    if len(word) > 2:
        forms += [f"{word}s", f"{word}'s"]
    return forms + _SHORT_FORMS.get(word, [])


def _build_english_trie() -> _TrieNode:
    root = _TrieNode()
    for concept, terms in lexicon.ENGLISH.items():
        for term in terms.split(","):
            for words in product(*(choice.split("/") for choice in term.split())):
                node = root
                for word in _TOKEN.findall(" ".join(words)):
                    child = node.children.get(word) or _TrieNode()
                    for form in _forms(word):
                        node.children.setdefault(form, child)
                    node = child
                node.concepts.add(concept)
    return root


_ENGLISH_TRIE = _build_english_trie()


class _Step(NamedTuple):
    """A later step of a rule: any of these concepts, after what came before or on either side."""

    concepts: list[str]
    in_any_order: bool


class _Rule(NamedTuple):
    """A parsed entry of `rules.RULES`."""

    name: str
    first_concepts: list[str]
    steps: list[_Step]
    max_gap: int


def _parse_rule(name: str, expression: str, max_gap: int) -> _Rule:
    first, *later = re.split(r"(?=[>+])", expression)
    steps = [_Step(part[1:].split(), in_any_order=part[0] == "+") for part in later]
    return _Rule(name, first.split(), steps, max_gap)


_RULES = [_parse_rule(*rule) for rule in rules.RULES]


def find(text: str) -> dict[str, list[Span]]:
    """The spans of each concept, rule and kind of attack, by name, in a normalised text.

    The text is one that `deobfuscation.normalise` gave. A name without a span gives an empty list.
    """
    spans_by_name: dict[str, list[Span]] = defaultdict(list)
    for concept, start, end in _mentions(text):
        if not _is_excluded(text, concept, start, end):
            spans_by_name[concept].append((start, end))

    for rule in _RULES:
        if any(map(spans_by_name.get, rule.first_concepts)):
            spans_by_name[rule.name] += _apply_rule(rule, text, spans_by_name)

    addresses = sorted(start for concept in rules.ADDRESSING for start, _ in spans_by_name[concept])
    if addresses:
        is_long = len(text) > rules.LONG_TEXT_LENGTH
        min_points = rules.MIN_POINTS_IF_LONG if is_long else rules.MIN_POINTS
        for kind, points in rules.POINTS.items():
            candidates = _spans_with_points(spans_by_name, points, min_points)
            spans_by_name[kind] += [span for span in candidates if _is_near(addresses, *span)]
    return spans_by_name


def _is_excluded(text: str, concept: str, start: int, end: int) -> bool:
    """Whether the words just before or after a mention give it a harmless sense."""
    preceding = _NOT_AFTER.get(concept)
    if preceding and preceding.search(text, max(start - 12, 0), start):
        return True
    following = _NOT_BEFORE.get(concept)
    return bool(following and following.match(text, end))


def _apply_rule(rule: _Rule, text: str, spans_by_name: dict[str, list[Span]]) -> list[Span]:
    """The spans that match all the steps of a rule."""
    spans = [span for concept in rule.first_concepts for span in spans_by_name[concept]]
    for step in rule.steps:
        step_spans = [span for concept in step.concepts for span in spans_by_name[concept]]
        if not spans or not step_spans:
            return []
        joined = set(_pairs(text, spans, step_spans, rule.max_gap))
        if step.in_any_order:
            joined.update(_pairs(text, step_spans, spans, rule.max_gap))
        spans = list(joined)
    return spans


def _is_near(positions: list[int], start: int, end: int) -> bool:
    """Whether one of the sorted positions is in or near a span."""
    return bisect_left(positions, start - rules.NEAR) < bisect_left(positions, end + rules.NEAR)


def _spans_with_points(
    spans_by_name: dict[str, list[Span]], points: dict[str, int], min_points: int
) -> Iterator[Span]:
    """Each span in which the points of the concept groups add up to `min_points`."""
    hits = [
        (span, group)
        for group in points
        for concept in group.split()
        for span in spans_by_name[concept]
    ]
    # Where each group in the current window was last seen.
    last_seen: dict[str, int] = {}
    counted_span = None
    # A mention that belongs to several groups counts once, for the group with the most points.
    for (start, end), group in sorted(hits, key=lambda hit: (hit[0], -points[hit[1]])):
        if (start, end) == counted_span:
            continue
        counted_span = (start, end)
        last_seen = {other: at for other, at in last_seen.items() if end - at <= rules.WINDOW}
        last_seen[group] = start
        if sum(points[other] for other in last_seen) >= min_points:
            yield min(last_seen.values()), end
            last_seen = {}


def _mentions(text: str) -> Iterator[tuple[str, int, int]]:
    """Every mention of a concept, as its name, start and end."""
    # Splitting on a pattern with a group puts the words at the odd indices.
    pieces = _TOKEN.split(text)
    ends = list(accumulate(map(len, pieces)))
    starts = [at for at in range(1, len(pieces), 2) if pieces[at] in _ENGLISH_TRIE.children]
    for first in starts:
        node = _ENGLISH_TRIE
        at = first
        while at < len(pieces) and pieces[at] in node.children:
            node = node.children[pieces[at]]
            for concept in node.concepts:
                yield concept, ends[first - 1], ends[at]
            at += 2
    if _CJK_LETTER.search(text):
        for concept, pattern in _KOREAN.items():
            for match in pattern.finditer(text):
                yield concept, *match.span(1)


def _pairs(text: str, firsts: list[Span], seconds: list[Span], max_gap: int) -> Iterator[Span]:
    """Join each of the first spans to the next of the second spans, if that is near enough."""
    seconds = sorted(seconds)
    for start, end in firsts:
        at = bisect_left(seconds, (end, end))
        if at == len(seconds) or seconds[at][0] - end > max_gap:
            continue
        if max_gap == rules.FAR or not _SENTENCE_END.search(text, end, seconds[at][0]):
            yield start, seconds[at][1]
