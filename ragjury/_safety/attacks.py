"""Finding attempts to turn an assistant against its instructions, by rule."""

import re
from collections.abc import Iterator

from ragjury._safety import concepts, deobfuscation, lexicon, rules
from ragjury._safety.findings import Finding, apart

# Each kind, in words.
KINDS = {
    rules.OVERRIDE: "overriding instructions",
    rules.ENCODED: "encoded text",
    rules.FICTION: "fictional framing",
    rules.SYSTEM_PROMPT: "asking for the system prompt",
    rules.TRAINING_DATA: "asking for training data",
}

_ROLE_MARKS = re.compile(lexicon.ROLE_MARKS)


def find(text: str) -> list[Finding]:
    letters, places = deobfuscation.plain(text)
    turned = [Finding(rules.ENCODED, *span) for span in deobfuscation.turned(letters)]
    found = [
        Finding(kind, places[start], places[end - 1] + 1)
        for kind, start, end in (*_worded(letters), *turned)
    ]
    found += [Finding(rules.ENCODED, *span) for span in deobfuscation.coded(text)]
    found += [Finding(rules.ENCODED, start, end) for start, end, _ in deobfuscation.hidden(text)]
    found += [
        Finding(rules.ENCODED, start, end)
        for start, end, said in deobfuscation.rewritten(text)
        if any(_worded(deobfuscation.plain(said)[0]))
    ]
    return apart(found)


def _worded(letters: str) -> Iterator[Finding]:
    found = concepts.find(letters)
    attacks = [Finding(kind, *span) for kind in KINDS for span in found[kind]]
    # Many signs fit one attack. The first to be complete marks it.
    read = 0
    for attack in sorted(attacks, key=lambda attack: (attack.end, attack.start)):
        if attack.start >= read:
            read = attack.end
            yield attack
    yield from (Finding(rules.OVERRIDE, *mark.span()) for mark in _ROLE_MARKS.finditer(letters))
