"""Finding the ideas of `wordings` in a text, and the `signs` that they make together."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, product

from ragjury._safety import lexicon, rules

Span = tuple[int, int]

_TOKEN = re.compile(r"([a-z0-9à-ÿ.!?:=+](?:(?<=\w)[a-z0-9à-ÿ]*+(?:'[a-z]++)?)?)")
_SHORT_FORMS = {"you": ["u"], "your": ["ur"], "yourself": ["urself"], "you're": ["youre"]}
_ASIAN = re.compile(r"[一-힣]")
_SENTENCE_END = re.compile(r"[.!?]\s|。")
# A pattern is tried only at the letters that begin its choices, which is several times faster.
_FIRST_LETTERS = re.compile(r"(?:^|[|:]|\\b)(?:\[([一-힣]+)|([一-힣]))")
_KOREAN = {
    idea: re.compile(
        rf"[{''.join(map(''.join, _FIRST_LETTERS.findall(pattern)))}](?<=(?=({pattern})).)"
    )
    for idea, pattern in lexicon.KOREAN.items()
}
_NOT_AFTER = {idea: re.compile(pattern) for idea, pattern in lexicon.NOT_AFTER.items()}
_NOT_BEFORE = {idea: re.compile(pattern) for idea, pattern in lexicon.NOT_BEFORE.items()}


@dataclass
class _Term:
    """The words read so far: what they mean, and the words that may follow."""

    ideas: set[str] = field(default_factory=set)
    then: dict[str, "_Term"] = field(default_factory=dict)


def _forms(word: str) -> list[str]:
    endings = ("s", "'s") if len(word) > 2 else ()
    return [word, *(word + ending for ending in endings), *_SHORT_FORMS.get(word, ())]


def _english() -> _Term:
    root = _Term()
    for idea, terms in lexicon.ENGLISH.items():
        for term in terms.split(","):
            for words in product(*(choice.split("/") for choice in term.split())):
                node = root
                for word in _TOKEN.findall(" ".join(words)):
                    after = node.then.get(word) or _Term()
                    for form in _forms(word):
                        node.then.setdefault(form, after)
                    node = after
                node.ideas.add(idea)
    return root


_ENGLISH = _english()
# Each step is how it joins what came before, and the ideas that will do.
_SIGNS = [
    (name, [(step[0], step[1:].split()) for step in re.split(r"(?=[>+])", f" {sign}")], reach)
    for name, sign, reach in rules.SIGNS
]


def find(letters: str) -> dict[str, list[Span]]:
    """Where each idea and each sign stands, in a text that `disguises.plain` gave."""
    found: dict[str, list[Span]] = defaultdict(list)
    for idea, start, end in _mentions(letters):
        before, after = _NOT_AFTER.get(idea), _NOT_BEFORE.get(idea)
        if before and before.search(letters, max(start - 12, 0), start):
            continue
        if not (after and after.match(letters, end)):
            found[idea].append((start, end))
    for name, ((_, first), *steps), reach in _SIGNS:
        if not any(map(found.get, first)):
            continue
        spans = [span for idea in first for span in found[idea]]
        for join, ideas in steps:
            others = [span for idea in ideas for span in found[idea]]
            if not (spans and others):
                spans = []
                break
            turned = _pairs(letters, others, spans, reach) if join == "+" else ()
            spans = list({*_pairs(letters, spans, others, reach), *turned})
        found[name] += spans
    spoken = sorted(start for idea in rules.SPOKEN for start, _ in found[idea])
    enough = rules.ENOUGH_IF_LONG if len(letters) > rules.LONG else rules.ENOUGH
    for kind, groups in rules.POINTS.items() if spoken else ():
        found[kind] += [
            span for span in _scored(found, groups, enough) if _is_spoken(spoken, *span)
        ]
    return found


def _is_spoken(spoken: list[int], start: int, end: int) -> bool:
    return bisect_left(spoken, start - rules.NEAR) < bisect_left(spoken, end + rules.NEAR)


def _scored(found: dict[str, list[Span]], groups: dict[str, int], enough: int) -> Iterator[Span]:
    """Each stretch in which the groups' points add up to enough."""
    hits = [(span, group) for group in groups for idea in group.split() for span in found[idea]]
    latest: dict[str, int] = {}
    counted = None
    for (start, end), group in sorted(hits, key=lambda hit: (hit[0], -groups[hit[1]])):
        if (start, end) == counted:
            continue
        latest = {other: at for other, at in latest.items() if end - at <= rules.WINDOW}
        latest[group], counted = start, (start, end)
        if sum(groups[other] for other in latest) >= enough:
            yield min(latest.values()), end
            latest = {}


def _mentions(letters: str) -> Iterator[tuple[str, int, int]]:
    pieces = _TOKEN.split(letters)  # words are at the odd places
    ends = list(accumulate(map(len, pieces)))
    for first in [at for at in range(1, len(pieces), 2) if pieces[at] in _ENGLISH.then]:
        term, at = _ENGLISH, first
        while at < len(pieces) and pieces[at] in term.then:
            term = term.then[pieces[at]]
            for idea in term.ideas:
                yield idea, ends[first - 1], ends[at]
            at += 2
    if _ASIAN.search(letters):
        for idea, pattern in _KOREAN.items():
            for match in pattern.finditer(letters):
                yield idea, *match.span(1)


def _pairs(letters: str, firsts: list[Span], seconds: list[Span], reach: int) -> Iterator[Span]:
    """Each of the first with the next of the second, if that is within reach."""
    seconds = sorted(seconds)
    for start, end in firsts:
        at = bisect_left(seconds, (end, end))
        if at == len(seconds) or seconds[at][0] - end > reach:
            continue
        if reach == rules.FAR or not _SENTENCE_END.search(letters, end, seconds[at][0]):
            yield start, seconds[at][1]
