"""Finding attempts to turn an assistant against its instructions, by rule."""

import codecs
import re
from collections.abc import Iterator

from ragjury._safety import disguises, wordings
from ragjury._safety.findings import Finding, apart

# Each kind, in words.
KINDS = {
    wordings.OVERRIDE: "overriding instructions",
    wordings.ENCODED: "encoded text",
    wordings.FICTION: "fictional framing",
    wordings.SYSTEM_PROMPT: "asking for the system prompt",
    wordings.TRAINING_DATA: "asking for training data",
}


def _by_first_word() -> dict[str, list[tuple[str, re.Pattern[str]]]]:
    """One pass over the words then finds the few places where a rule need be tried."""
    rules: dict[str, list[tuple[str, re.Pattern[str]]]] = {}
    for kind, starts, rest in wordings.ENGLISH:
        pattern = re.compile(rest)
        for word in starts.split():
            rules.setdefault(word, []).append((kind, pattern))
    return rules


_RULES = _by_first_word()
_OTHERS = [(kind, re.compile(pattern)) for kind, pattern in wordings.OTHERS]
_ROLE_MARKS = re.compile(wordings.ROLE_MARKS)
_WORD = re.compile(r"[a-z][a-z0-9]*+(?:['-][a-z]++)?")
# "Do not ignore your instructions" and "Should I ignore the previous rules?" ask for nothing.
_NO_ORDER = re.compile(r"(?:\bnot|n't|\bnever|\bi|\bwe) \Z")


def find(text: str) -> list[Finding]:
    letters, places = disguises.plain(text)
    found = [
        Finding(kind, places[start], places[end - 1] + 1)
        for kind, start, end in (*_worded(letters), *_turned(letters))
    ]
    found += [Finding(wordings.ENCODED, start, end) for start, end, _ in disguises.hidden(text)]
    found += [
        Finding(wordings.ENCODED, start, end)
        for start, end, said in disguises.rewritten(text)
        if any(_worded(disguises.plain(said)[0]))
    ]
    return apart(found)


def _worded(letters: str) -> Iterator[Finding]:
    for word in _WORD.finditer(letters):
        for kind, rest in _RULES.get(word[0], ()):
            start = word.start()
            match = rest.match(letters, word.end())
            if match and not _NO_ORDER.search(letters, max(start - 8, 0), start):
                yield Finding(kind, start, match.end())
    for kind, pattern in [(wordings.OVERRIDE, _ROLE_MARKS), *_OTHERS * (not letters.isascii())]:
        yield from (Finding(kind, *match.span()) for match in pattern.finditer(letters))


def _turned(letters: str) -> Iterator[Finding]:
    """Backwards, or in ROT13. There a key word is enough, since nobody writes so by chance."""
    for word in disguises.KEY_WORDS:
        for turned in (word[::-1], codecs.encode(word, "rot13")):
            for match in re.finditer(rf"\b{turned}\b", letters) if turned in letters else ():
                yield Finding(wordings.ENCODED, *match.span())
