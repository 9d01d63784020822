"""How sure the system was of its own answer."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from ragjury import Case, Evaluator, Metric, Score
from ragjury.text import answer_tokens

from ._ngrams import shared_count

# A rounded log-probability of a certain token can come out just above 0.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class TokenEntropy(Evaluator):
    """In `logprobs`, a token is its log-probability, a list of its alternatives' ones, or OpenAI's
    `{logprob, top_logprobs}`. Without alternatives, minus its log-probability stands for its
    entropy. With them, the probability that they leave over counts as one more alternative."""

    default = False

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "The model's mean uncertainty about each token of its answer, in nats."
        return [
            Metric(
                "token_entropy",
                description,
                requires=("logprobs",),
                bounds=(0, None),
                higher_is_better=False,
                headline=False,
            )
        ]

    def score(self, case: Case) -> dict[str, Score]:
        try:
            entropies = [_entropy(token) for token in case.logprobs or ()]
        except ValueError as error:
            return {"token_entropy": Score.error(str(error))}
        if not entropies:
            return {"token_entropy": Score.skipped("The answer has no tokens.")}
        reason = f"Over {len(entropies):,} tokens; the least sure has {max(entropies):.2f}."
        return {"token_entropy": Score(fmean(entropies), reason)}


def _entropy(token: Any) -> float:
    alternatives = token.get("top_logprobs") if isinstance(token, Mapping) else token
    if isinstance(alternatives, Mapping):
        alternatives = list(alternatives.values())
    if not isinstance(alternatives, list) or len(alternatives) < 2:
        return -_logprob(token[0] if isinstance(token, list) and token else token)
    shares = [math.exp(_logprob(entry)) for entry in alternatives]
    if sum(shares) > 1.02:
        raise ValueError(f"The alternatives of a token add up to {sum(shares):.2f}, not at most 1.")
    return max(0, -sum(p * math.log(p) for p in [*shares, 1 - sum(shares)] if p > 0))


def _logprob(token: Any) -> float:
    value = token.get("logprob") if isinstance(token, Mapping) else token
    if isinstance(value, bool) or not isinstance(value, int | float) or value > _ROUNDING:
        raise ValueError(f"logprobs holds {str(token)[:60]}, which is not a number of 0 or less.")
    return min(value, 0.0)


@dataclass(frozen=True)
class SelfConsistency(Evaluator):
    """`self_consistency` counts the answer, if there is one, as one more sample."""

    default = False

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "How alike the answers to one question are: the mean word F1 of every two."
        return [Metric("self_consistency", description, ("samples",), headline=False)]

    def score(self, case: Case) -> dict[str, Score]:
        texts = list(case.samples or ())
        if case.answer:
            texts.insert(0, case.answer)
        if len(texts) < 2:
            return {"self_consistency": Score.skipped("There are not two answers to compare.")}
        answers = [answer_tokens(text) or [text.strip()] for text in texts]
        value = fmean(2 * shared_count(a, b) / len(a + b) for a, b in combinations(answers, 2))
        distinct = {tuple(words) for words in answers}
        reason = f"Of {len(texts)} answers, {len(distinct)} differ in their words."
        return {"self_consistency": Score(value, reason)}
