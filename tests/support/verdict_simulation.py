"""A seeded simulation of the verdict on a whole comparison, with four primary metrics."""

import math
from dataclasses import dataclass

import numpy as np

from ragjury import Metric
from ragjury._features.compare import Comparison, MetricDifference
from ragjury._features.compare.correction import corrected
from ragjury._statistics import paired
from tests.support.simulations import SCORES

GAINING = "mrr"
# How each metric's scores come from the cases' hidden quality, of which more is better.
PRIMARY = {
    "answer_match": lambda quality: SCORES["yes/no"](-quality, 0.7),
    "groundedness": lambda quality: SCORES["skewed score"](-quality, 0.85),
    GAINING: lambda quality: 1 / np.ceil(np.exp(-quality - 0.8)),
    "refusal_recall": lambda quality: SCORES["yes/no"](-quality, 0.9),
}
# One case in ten should be refused.
UNANSWERABLE_SHARE = 0.1
# How alike a case is in two runs of one system that samples its answers.
RUN_CORRELATION = 0.85


@dataclass(frozen=True)
class Change:
    """What a change of the retriever does to the other primary metrics."""

    resamples_answers: bool
    # The share of the retriever's gain that reaches the answers.
    carry_over: float = 0


CHANGES = {
    "The answers stay as they were": Change(resamples_answers=False),
    "The answers are sampled again, and gain half as much": Change(True, carry_over=0.5),
    "The answers are sampled again, and gain nothing": Change(True),
}


def verdict_rates(change, gain, pairs, trials, seed=18):
    """How often the gaining metric alone is better, and how often each verdict is given."""
    rng = np.random.default_rng(seed)
    alone = 0
    verdicts = dict.fromkeys(("better", "worse", "mixed", "inconclusive"), 0)
    for _ in range(trials):
        differences = {name: _difference(rng, name, change, gain, pairs) for name in PRIMARY}
        by_itself = corrected({GAINING: differences[GAINING]}, [GAINING])
        alone += by_itself[GAINING].verdict == "better"
        comparison = Comparison(
            base=None,
            candidate=None,
            metrics=corrected(differences, PRIMARY),
            primary=list(PRIMARY),
            changes=[],
            warnings=[],
            slices={},
        )
        verdicts[comparison.verdict] += 1
    return alone / trials, {verdict: count / trials for verdict, count in verdicts.items()}


def _difference(rng, name, change, gain, pairs):
    size = round(UNANSWERABLE_SHARE * pairs) if name == "refusal_recall" else pairs
    before = rng.normal(size=size)
    after = before
    if name == GAINING or change.resamples_answers:
        noise = math.sqrt(1 - RUN_CORRELATION**2) * rng.normal(size=size)
        after = (
            RUN_CORRELATION * before + noise + gain * (1 if name == GAINING else change.carry_over)
        )
    delta = paired.of_means(PRIMARY[name](before), PRIMARY[name](after), (0, 1))
    return MetricDifference(Metric(name, ""), delta, signature=list(PRIMARY).index(name))
