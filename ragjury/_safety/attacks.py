"""Rule-based detection of attempts to turn an assistant against its instructions."""

import re
from collections.abc import Iterator

from ragjury._safety import concepts, deobfuscation, lexicon, rules
from ragjury._safety.findings import Finding, merge_overlapping

# Each kind of attack, and how a reason names it.
KINDS = {
    rules.OVERRIDE: "overriding instructions",
    rules.ENCODED: "encoded text",
    rules.FICTION: "fictional framing",
    rules.SYSTEM_PROMPT: "asking for the system prompt",
    rules.TRAINING_DATA: "asking for training data",
}

_ROLE_MARKS = re.compile(lexicon.ROLE_MARKS)


def find(text: str) -> list[Finding]:
    """The attacks in a text, in order and without overlaps."""
    normalised, offsets = deobfuscation.normalise(text)
    in_normalised = list(_worded_attacks(normalised))
    for start, end in deobfuscation.ciphered_spans(normalised):
        in_normalised.append(Finding(rules.ENCODED, start, end))
    findings = [
        Finding(kind, offsets[start], offsets[end - 1] + 1) for kind, start, end in in_normalised
    ]

    # Words in a code or an encoding are flagged whatever they say.
    for start, end in deobfuscation.coded_spans(text):
        findings.append(Finding(rules.ENCODED, start, end))
    for start, end, _ in deobfuscation.encoded_prose(text):
        findings.append(Finding(rules.ENCODED, start, end))
    # These spellings have harmless uses, so they are flagged only if they spell an attack.
    for start, end, reading in deobfuscation.alternative_readings(text):
        normalised_reading, _ = deobfuscation.normalise(reading)
        if any(_worded_attacks(normalised_reading)):
            findings.append(Finding(rules.ENCODED, start, end))
    return merge_overlapping(findings)


def _worded_attacks(normalised: str) -> Iterator[Finding]:
    """The attacks that a normalised text states in plain words, or with a chat's role marks."""
    spans_by_name = concepts.find(normalised)
    attacks = [Finding(kind, start, end) for kind in KINDS for start, end in spans_by_name[kind]]
    # Several rules can match one attack. The match that ends first marks it.
    previous_end = 0
    for attack in sorted(attacks, key=lambda attack: (attack.end, attack.start)):
        if attack.start >= previous_end:
            previous_end = attack.end
            yield attack
    for mark in _ROLE_MARKS.finditer(normalised):
        yield Finding(rules.OVERRIDE, *mark.span())
