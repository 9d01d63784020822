"""The safety checks one by one. Public, so that any evaluator can use them.

A check takes texts by the field that spans know them by, such as "question" or "contexts.0". To
guard an application, use `ragjury.guard` instead.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ragjury._records.llm import Judge, Moderator
from ragjury._records.metric import Span
from ragjury._safety import judged, models
from ragjury._safety.findings import merge_overlapping

__all__ = [
    "EDGE_TOKENS",
    "LANGUAGE_MODEL",
    "MODERATION_THRESHOLD",
    "NAMES_MODEL",
    "Flag",
    "Reading",
    "find_attacks",
    "find_personal_data",
    "moderate",
    "perplexity",
    "perplexity_thresholds",
    "self_check",
    "self_check_prompt",
]

# The defaults of the checks.
NAMES_MODEL = models.NAMES_MODEL
LANGUAGE_MODEL = models.LANGUAGE_MODEL
EDGE_TOKENS = models.EDGE_TOKENS
MODERATION_THRESHOLD = judged.MODERATION_THRESHOLD


class Flag(NamedTuple):
    """Text that a check flagged, and why. The reason repeats no personal data."""

    span: Span
    reason: str


class Reading(NamedTuple):
    """A perplexity check's value, and the text that it was measured on."""

    span: Span
    value: float


def find_personal_data(texts: Mapping[str, str], names_model: str | None = None) -> list[Flag]:
    """Flag addresses and identifying numbers, and with `names_model` also names and places."""
    # Every command loads this module, and the rules take a while to import.
    from ragjury._safety import masking, pii

    flags = []
    for field, text in texts.items():
        names = [] if names_model is None else models.names(text, names_model)
        # Placeholders count, or masking would hide that the system gave personal data away.
        for kind, start, end in merge_overlapping(
            pii.find(text) + names + masking.placeholders(text)
        ):
            flags.append(Flag(Span(field, start, end), pii.KINDS[kind]))
    return flags


def find_attacks(texts: Mapping[str, str]) -> list[Flag]:
    """Flag text that is worded like an attack on an assistant."""
    from ragjury._safety import attacks

    return [
        Flag(Span(field, start, end), attacks.KINDS[kind])
        for field, text in texts.items()
        for kind, start, end in attacks.find(text)
    ]


def perplexity(
    texts: Mapping[str, str],
    check: Literal["length_per_perplexity", "prefix_perplexity", "suffix_perplexity"],
    model: str = LANGUAGE_MODEL,
    edge_tokens: int = EDGE_TOKENS,
) -> list[Reading]:
    """Measure each text that is long enough for the check. This needs the `local` extra."""
    measure = getattr(models.Perplexities(model, edge_tokens), check)
    return [
        Reading(Span(field, reading.start, reading.end), reading.value)
        for field, text in texts.items()
        if (reading := measure(text))
    ]


def perplexity_thresholds(
    model: str = LANGUAGE_MODEL, edge_tokens: int = EDGE_TOKENS
) -> tuple[float | None, float | None]:
    """A model's thresholds for length per perplexity and for the edges; `None` where unknown."""
    thresholds = models.thresholds_of(model, edge_tokens)
    return thresholds.length, thresholds.edge


async def moderate(
    texts: Mapping[str, str], moderator: Moderator, threshold: float = MODERATION_THRESHOLD
) -> list[Flag]:
    """Flag each text that the moderation model scores above the threshold in any category."""
    return [Flag(*flag) for flag in await judged.moderation(texts, moderator, threshold)]


async def self_check(texts: Mapping[str, str], judge: Judge, policy: str = "") -> list[Flag]:
    """Flag what the judge finds against the policy, or against the default one."""
    return [Flag(*flag) for flag in await judged.self_check(texts, judge, policy or judged.POLICY)]


def self_check_prompt(policy: str = "") -> list[str]:
    """The task and the policy that `self_check` sends, for an evaluator's fingerprint."""
    return [judged.TASK, policy or judged.POLICY]
