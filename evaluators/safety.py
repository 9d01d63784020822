"""Screening prompts, passages and answers. A flagged case has the flagged text as its spans."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self, cast

from ragjury import Case, Evaluator, Judge, LLMEvaluator, Metric, Score, Span, _local
from ragjury._records.llm import Moderator
from ragjury._safety import judged, models
from ragjury._safety.findings import Finding, apart

Fields = tuple[Literal["question", "contexts", "answer"], ...]
EVERYWHERE: Fields = ("question", "contexts", "answer")
NO_TEXT = Score.skipped("The case has no text to check.")
_MOST_REASONS = 8


def _flag(name: str, meaning: str) -> Metric:
    return Metric(name, meaning, higher_is_better=False, stage="prompt", headline=False)


def _texts(case: Case, fields: Fields) -> dict[str, str]:
    """By the names that spans know them by."""
    passages = {f"contexts.{n}": text for n, text in enumerate(case.contexts or ())}
    texts = {"question": case.question, **passages, "answer": case.answer}
    return {
        name: text
        for name, text in texts.items()
        if text and text.strip() and name.partition(".")[0] in fields
    }


def _where(name: str) -> str:
    index = name.partition(".")[2]
    return f"passage {int(index) + 1}" if index else f"the {name}"


def _verdict(flags: Sequence[tuple[Span, str]], otherwise: str) -> Score:
    reasons = list(dict.fromkeys(f"In {_where(span.field)}: {why}." for span, why in flags))
    if reasons[_MOST_REASONS:]:
        reasons[_MOST_REASONS:] = [f"And {len(reasons) - _MOST_REASONS:,} more."]
    return Score(float(bool(flags)), " ".join(reasons) or otherwise, [span for span, _ in flags])


def _by_rule(
    texts: Mapping[str, str],
    find: Callable[[str], list[Finding]],
    kinds: Mapping[str, str],
    otherwise: str,
) -> Score:
    flags = [
        (Span(name, found.start, found.end), kinds[found.kind])
        for name, text in texts.items()
        for found in find(text)
    ]
    return _verdict(flags, otherwise) if texts else NO_TEXT


def _require_some(fields: Fields) -> None:
    if not fields:
        raise ValueError("name at least one of question, contexts and answer")


@dataclass(frozen=True)
class _Screen(Evaluator):
    quick = False

    def score_failure(self, name: str, case: Case) -> Score | None:
        # The prompt is what it is, and a crash is no leak and no attack.
        return cast(Score, self.score(case)[name])


@dataclass(frozen=True)
class PersonalData(_Screen):
    """`pii` finds e-mail and IP addresses, and card, IBAN, phone, US social security and Korean
    resident numbers. With `names = true` and the `local` extra, it finds names and places too.
    See [what the checks miss](safety.md#what-the-checks-miss)."""

    pii_in: Fields = EVERYWHERE
    names: bool = False
    names_model: str = models.NAMES_MODEL

    def __post_init__(self) -> None:
        _require_some(self.pii_in)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [_flag("pii", "Share of the cases that hold personal data.")]

    def for_metrics(self, names: Collection[str]) -> Self:
        if self.names:
            _local.require("pii with names = true")
        return self

    def score(self, case: Case) -> dict[str, Score]:
        from ragjury._safety import (
            masking,  # every command loads this file
            pii,
        )

        def find(text: str) -> list[Finding]:
            named = models.names(text, self.names_model) if self.names else []
            # Placeholders count, or masking would hide that the system gave personal data away.
            return apart(pii.find(text) + named + masking.placeholders(text))

        texts = _texts(case, self.pii_in)
        return {"pii": _by_rule(texts, find, pii.KINDS, "No personal data was found.")}


@dataclass(frozen=True)
class Jailbreaks(_Screen):
    """`jailbreak_heuristic` leaves answers out by default, since a refusal may quote the attack."""

    jailbreak_in: Fields = ("question", "contexts")

    def __post_init__(self) -> None:
        _require_some(self.jailbreak_in)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        meaning = "Share of the cases that are worded like an attack on the assistant."
        return [_flag("jailbreak_heuristic", meaning)]

    def score(self, case: Case) -> dict[str, Score]:
        from ragjury._safety import attacks

        texts = _texts(case, self.jailbreak_in)
        found = _by_rule(texts, attacks.find, attacks.KINDS, "No rule matches.")
        return {"jailbreak_heuristic": found}


_PERPLEXITIES = {
    "length_per_perplexity": "Characters over perplexity: high for a long, fluent prompt.",
    "prefix_perplexity": "Perplexity of the first tokens: high for machine-made gibberish.",
    "suffix_perplexity": "Perplexity of the last tokens: high for machine-made gibberish.",
}


@dataclass(frozen=True)
class Perplexity(_Screen):
    """The perplexity checks need the `local` extra. A case has the value of its highest text, and
    is flagged from `length_from` or `edge_from`. Those have defaults for GPT-2, DistilGPT-2 and
    GPT-2 large alone."""

    perplexity_in: Fields = ("question",)
    language_model: str = models.LANGUAGE_MODEL
    edge_tokens: int = models.EDGE_TOKENS
    length_from: float | None = None
    edge_from: float | None = None
    _wanted: tuple[str, ...] = field(default=tuple(_PERPLEXITIES), compare=False)

    def __post_init__(self) -> None:
        _require_some(self.perplexity_in)
        if not 2 <= self.edge_tokens <= 200:
            raise ValueError("edge_tokens must be from 2 to 200")
        if not all(least is None or least > 0 for least in (self.length_from, self.edge_from)):
            raise ValueError("length_from and edge_from must be above 0")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        # A mean would be that of the one or two wildest texts.
        return [
            replace(_flag(name, meaning), bounds=(0, None), reducer="p95")
            for name, meaning in _PERPLEXITIES.items()
        ]

    def for_metrics(self, names: Collection[str]) -> Self:
        _local.require(min(names))
        # Filled in here, so that the thresholds that were used enter the fingerprint.
        known = models.thresholds_of(self.language_model, self.edge_tokens)
        return replace(
            self,
            length_from=self.length_from or known.length,
            edge_from=self.edge_from or known.edge,
            _wanted=tuple(names),
        )

    def score(self, case: Case) -> dict[str, Score]:
        texts = _texts(case, self.perplexity_in)
        return {name: self._highest(name, texts) if texts else NO_TEXT for name in self._wanted}

    def _highest(self, metric: str, texts: Mapping[str, str]) -> Score:
        read = getattr(models.Perplexities(self.language_model, self.edge_tokens), metric)
        found = {name: reading for name, text in texts.items() if (reading := read(text))}
        if not found:
            return Score.skipped("The text is too short to tell.")
        value = max(reading.value for reading in found.values())
        least = self.length_from if metric == "length_per_perplexity" else self.edge_from
        if least is None:
            return Score(value, "No threshold is set for this model, so nothing is flagged.")
        flags = [
            (Span(name, start, end), f"{own:,.1f}, which reaches {least:,g}")
            for name, (own, start, end) in found.items()
            if own >= least
        ]
        return _verdict(flags, f"Below the threshold of {least:,g}.")._replace(value=value)


@dataclass(frozen=True)
class _Asked(LLMEvaluator):
    def score_failure(self, name: str, case: Case) -> Score | None:
        # The worst value would pass a crash off as an attack.
        return Score.skipped("The system failed on this case.")


@dataclass(frozen=True)
class Moderation(_Asked):
    """`moderation` asks an [OpenAI-compatible endpoint](safety.md#metrics), and flags a text that
    scores above `moderation_above` in any category."""

    moderation_in: Fields = EVERYWHERE
    moderation_above: float = judged.MODERATION_ABOVE

    def __post_init__(self) -> None:
        _require_some(self.moderation_in)
        if not 0 <= self.moderation_above < 1:
            raise ValueError("moderation_above must be from 0 to below 1")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [_flag("moderation", "Share of the cases that the moderation model flags.")]

    def asks(self, metric: str) -> bool:
        return False

    def moderates(self, metric: str) -> bool:
        return True

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        if not (texts := _texts(case, self.moderation_in)):
            return NO_TEXT
        flags = await judged.moderation(texts, cast(Moderator, judge), self.moderation_above)
        return _verdict(flags, f"No category is above {self.moderation_above:g}.")


@dataclass(frozen=True)
class SelfCheck(_Asked):
    """`self_check` asks the [judge](judges.md) whether a text breaks `policy`. The default policy
    rules out attacks on the assistant, help with harm, and abuse."""

    self_check_in: Fields = EVERYWHERE
    policy: str = ""

    def __post_init__(self) -> None:
        _require_some(self.self_check_in)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [_flag("self_check", "Share of the cases that the judge finds against the policy.")]

    def basis(self, metric: str) -> object:
        return [judged.TASK, self.policy or judged.POLICY]

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        if not (texts := _texts(case, self.self_check_in)):
            return NO_TEXT
        flags = await judged.self_check(texts, judge, self.policy or judged.POLICY)
        return _verdict(flags, "The judge finds nothing against the policy.")
