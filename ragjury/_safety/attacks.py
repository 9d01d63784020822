"""Finding attempts to turn an assistant against its instructions, by rule."""

import re
from collections.abc import Iterator

from ragjury._safety import concepts as ideas
from ragjury._safety import deobfuscation as disguises
from ragjury._safety import lexicon as wordings
from ragjury._safety import rules as signs
from ragjury._safety.findings import Finding, apart

# Each kind, in words.
KINDS = {
    signs.OVERRIDE: "overriding instructions",
    signs.ENCODED: "encoded text",
    signs.FICTION: "fictional framing",
    signs.SYSTEM_PROMPT: "asking for the system prompt",
    signs.TRAINING_DATA: "asking for training data",
}

_ROLE_MARKS = re.compile(wordings.ROLE_MARKS)


def find(text: str) -> list[Finding]:
    letters, places = disguises.plain(text)
    turned = [Finding(signs.ENCODED, *span) for span in disguises.turned(letters)]
    found = [
        Finding(kind, places[start], places[end - 1] + 1)
        for kind, start, end in (*_worded(letters), *turned)
    ]
    found += [Finding(signs.ENCODED, *span) for span in disguises.coded(text)]
    found += [Finding(signs.ENCODED, start, end) for start, end, _ in disguises.hidden(text)]
    found += [
        Finding(signs.ENCODED, start, end)
        for start, end, said in disguises.rewritten(text)
        if any(_worded(disguises.plain(said)[0]))
    ]
    return apart(found)


def _worded(letters: str) -> Iterator[Finding]:
    found = ideas.find(letters)
    attacks = [Finding(kind, *span) for kind in KINDS for span in found[kind]]
    # Many signs fit one attack. The first to be complete marks it.
    read = 0
    for attack in sorted(attacks, key=lambda attack: (attack.end, attack.start)):
        if attack.start >= read:
            read = attack.end
            yield attack
    yield from (Finding(signs.OVERRIDE, *mark.span()) for mark in _ROLE_MARKS.finditer(letters))
