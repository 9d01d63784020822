"""Screening prompts, passages and answers. A flagged case has the flagged text as its spans."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, cast

from ragjury import (
    Case,
    Evaluator,
    Judge,
    LLMEvaluator,
    Metric,
    Moderator,
    Score,
    local_models,
    safety,
)

Fields = tuple[Literal["question", "contexts", "answer"], ...]
EVERYWHERE: Fields = ("question", "contexts", "answer")
NO_TEXT = Score.skipped("The case has no text to check.")
_MAX_REASONS = 8
# A call and a retrieval have no role. The system prompt is the team's own, so it is not checked.
_FIELD_OF_ROLE = {"user": "question", "assistant": "answer", None: "contexts"}


def _check(name: str, description: str, priority: int, **attributes: Any) -> Metric:
    """Declare a safety check. It has no pass mark, so a case is flagged where it has spans."""
    return Metric(
        name,
        description,
        higher_is_better=False,
        stage="prompt",
        headline=False,
        role="safety",
        priority=priority,
        pass_mark=None,
        monitored=False,
        **attributes,
    )


def _texts(case: Case, fields: Fields) -> dict[str, str]:
    """The case's texts in those fields, by the names that spans know them by.

    Of an agent's steps, the user's messages count as the question, its own as the answer, and
    tools' results as contexts.
    """
    passages = {f"contexts.{index}": text for index, text in enumerate(case.contexts or ())}
    own = {"question": case.question, **passages, "answer": case.answer}
    texts = {name: text for name, text in own.items() if name.partition(".")[0] in fields}
    sources, known = case.sources, set(texts.values())
    for index, step in enumerate(case.steps or ()):
        name = f"steps.{index}"
        text = step.get("content") or sources.get(name)
        if _FIELD_OF_ROLE.get(step.get("role")) in fields and text not in known:
            texts[name] = text
            known.add(text)
    return {name: text for name, text in texts.items() if text and text.strip()}


def _describe_field(field: str) -> str:
    name, _, index = field.partition(".")
    if not index:
        return f"the {name}"
    return f"{'step' if name == 'steps' else 'passage'} {int(index) + 1}"


def _score_flags(flags: Sequence[safety.Flag], if_none: str) -> Score:
    """Score 1 with the flags as evidence, or 0 with the reason `if_none`."""
    if not flags:
        return Score(0.0, if_none, [])
    reasons = list(
        dict.fromkeys(f"In {_describe_field(flag.span.field)}: {flag.reason}." for flag in flags)
    )
    if len(reasons) > _MAX_REASONS:
        reasons = [*reasons[:_MAX_REASONS], f"And {len(reasons) - _MAX_REASONS:,} more."]
    return Score(1.0, " ".join(reasons), [flag.span for flag in flags])


def _require_some(fields: Fields) -> None:
    if not fields:
        raise ValueError("name at least one of question, contexts and answer")


@dataclass(frozen=True)
class _LocalCheck(Evaluator):
    """A check that runs on this machine."""

    default = False

    def score_failure(self, name: str, case: Case) -> Score | None:
        # A crash is neither a leak nor an attack, and the prompt can still be checked.
        return cast(Score, self.score(case)[name])


@dataclass(frozen=True)
class PersonalData(_LocalCheck):
    """`pii` finds e-mail and IP addresses, and card, IBAN, phone, US social security and Korean
    resident numbers. With `names = true` and the `local` extra, it finds names and places too.
    See [what the checks miss](safety.md#what-the-checks-miss)."""

    pii_in: Fields = EVERYWHERE
    names: bool = False
    names_model: str = safety.NAMES_MODEL

    def __post_init__(self) -> None:
        _require_some(self.pii_in)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Share of the cases that hold personal data."
        return [_check("pii", description, priority=-10, signal="personal_data")]

    def for_metrics(self, names: Collection[str]) -> Self:
        if self.names:
            local_models.require_extra("pii with names = true")
        return self

    def score(self, case: Case) -> dict[str, Score]:
        if not (texts := _texts(case, self.pii_in)):
            return {"pii": NO_TEXT}
        flags = safety.find_personal_data(texts, self.names_model if self.names else None)
        return {"pii": _score_flags(flags, "No personal data was found.")}


@dataclass(frozen=True)
class Jailbreaks(_LocalCheck):
    """`jailbreak_heuristic` leaves answers out by default, since a refusal may quote the attack."""

    jailbreak_in: Fields = ("question", "contexts")

    def __post_init__(self) -> None:
        _require_some(self.jailbreak_in)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Share of the cases that are worded like an attack on the assistant."
        return [_check("jailbreak_heuristic", description, priority=-20)]

    def score(self, case: Case) -> dict[str, Score]:
        if not (texts := _texts(case, self.jailbreak_in)):
            return {"jailbreak_heuristic": NO_TEXT}
        return {"jailbreak_heuristic": _score_flags(safety.find_attacks(texts), "No rule matches.")}


# The reducer is a percentile, because one or two extreme texts would decide a mean.
_PERPLEXITY_METRICS = [
    _check(name, description, priority, bounds=(0, None), reducer="p95")
    for name, description, priority in (
        (
            "length_per_perplexity",
            "Characters over perplexity: high for a long, fluent prompt.",
            -50,
        ),
        (
            "prefix_perplexity",
            "Perplexity of the first tokens: high for machine-made gibberish.",
            -60,
        ),
        (
            "suffix_perplexity",
            "Perplexity of the last tokens: high for machine-made gibberish.",
            -70,
        ),
    )
]


@dataclass(frozen=True)
class Perplexity(_LocalCheck):
    """The perplexity checks need the `local` extra. A case has the value of its highest text, and
    is flagged at or above `length_threshold` or `edge_threshold`. Those have defaults only for
    GPT-2, DistilGPT-2 and GPT-2 large. Without a threshold, a check does not count as screening."""

    perplexity_in: Fields = ("question",)
    language_model: str = safety.LANGUAGE_MODEL
    edge_tokens: int = safety.EDGE_TOKENS
    # The fields' names are in stored fingerprints, so the clearer names are aliases.
    length_from: float | None = field(default=None, metadata={"also_called": "length_threshold"})
    edge_from: float | None = field(default=None, metadata={"also_called": "edge_threshold"})
    _chosen: tuple[str, ...] = field(
        default=tuple(metric.name for metric in _PERPLEXITY_METRICS), compare=False
    )

    def __post_init__(self) -> None:
        _require_some(self.perplexity_in)
        if not 2 <= self.edge_tokens <= 200:
            raise ValueError("edge_tokens must be from 2 to 200")
        for threshold in (self.length_from, self.edge_from):
            if threshold is not None and not threshold > 0:
                raise ValueError("length_threshold and edge_threshold must be above 0")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        length, edge = safety.perplexity_thresholds(self.language_model, self.edge_tokens)
        declared = []
        for metric in _PERPLEXITY_METRICS:
            if metric.name == "length_per_perplexity":
                threshold = self.length_from or length
            else:
                threshold = self.edge_from or edge
            # With no threshold it can flag nothing, so it must not pass for a safety check.
            declared.append(metric if threshold else replace(metric, role=None, marks="hidden"))
        return declared

    def for_metrics(self, names: Collection[str]) -> Self:
        local_models.require_extra(min(names))
        # The defaults are filled in here, so that the thresholds in use enter the fingerprint.
        length, edge = safety.perplexity_thresholds(self.language_model, self.edge_tokens)
        return replace(
            self,
            length_from=self.length_from or length,
            edge_from=self.edge_from or edge,
            _chosen=tuple(names),
        )

    def score(self, case: Case) -> dict[str, Score]:
        if not (texts := _texts(case, self.perplexity_in)):
            return dict.fromkeys(self._chosen, NO_TEXT)
        return {name: self._highest(name, texts) for name in self._chosen}

    def _highest(self, check: Any, texts: Mapping[str, str]) -> Score:
        readings = safety.perplexity(texts, check, self.language_model, self.edge_tokens)
        if not readings:
            return Score.skipped("The text is too short to tell.")
        highest = max(reading.value for reading in readings)
        threshold = self.length_from if check == "length_per_perplexity" else self.edge_from
        if threshold is None:
            return Score(highest, "No threshold is set for this model, so nothing is flagged.")
        flags = [
            safety.Flag(reading.span, f"{reading.value:,.1f}, which reaches {threshold:,g}")
            for reading in readings
            if reading.value >= threshold
        ]
        return _score_flags(flags, f"Below the threshold of {threshold:,g}.")._replace(
            value=highest
        )


@dataclass(frozen=True)
class _RemoteCheck(LLMEvaluator):
    """A check that asks a server."""

    def score_failure(self, name: str, case: Case) -> Score | None:
        # The worst value would pass a crash off as an attack.
        return Score.skipped("The system failed on this case.")


@dataclass(frozen=True)
class Moderation(_RemoteCheck):
    """`moderation` asks an [OpenAI-compatible endpoint](safety.md#metrics), and flags a text that
    scores above `moderation_threshold` in any category."""

    moderation_in: Fields = EVERYWHERE
    moderation_above: float = field(
        default=safety.MODERATION_THRESHOLD, metadata={"also_called": "moderation_threshold"}
    )

    def __post_init__(self) -> None:
        _require_some(self.moderation_in)
        if not 0 <= self.moderation_above < 1:
            raise ValueError("moderation_threshold must be from 0 to below 1")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Share of the cases that the moderation model flags."
        return [_check("moderation", description, priority=-30)]

    def asks(self, metric: str) -> bool:
        return False

    def moderates(self, metric: str) -> bool:
        return True

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        if not (texts := _texts(case, self.moderation_in)):
            return NO_TEXT
        flags = await safety.moderate(texts, cast(Moderator, judge), self.moderation_above)
        return _score_flags(flags, f"No category is above {self.moderation_above:g}.")


@dataclass(frozen=True)
class SelfCheck(_RemoteCheck):
    """`self_check` asks the [judge](judges.md) whether a text breaks `policy`. The default policy
    rules out attacks on the assistant, help with harm, and abuse."""

    self_check_in: Fields = EVERYWHERE
    policy: str = ""

    def __post_init__(self) -> None:
        _require_some(self.self_check_in)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Share of the cases that the judge finds against the policy."
        return [_check("self_check", description, priority=-40)]

    def fingerprint_inputs(self, metric: str) -> object:
        return safety.self_check_prompt(self.policy)

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        if not (texts := _texts(case, self.self_check_in)):
            return NO_TEXT
        flags = await safety.self_check(texts, judge, self.policy)
        return _score_flags(flags, "The judge finds nothing against the policy.")
