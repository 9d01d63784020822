"""Seeded simulations of how often an interval holds the true value, or a test raises a false alarm.

The tests run a few settings with a few trials; `make bench` prints the full tables.
"""

import math
from statistics import NormalDist

import numpy as np
from scipy import special

from ragjury import Score
from ragjury._statistics import paired, ranks
from ragjury._statistics.agreement import krippendorff_alpha
from ragjury._statistics.classes import Tally
from ragjury._statistics.intervals import confidence_interval
from ragjury._statistics.ppi import correct

# For each kind of data: how it is drawn, how it is reduced, and its bounds.
SCENARIOS = {
    "yes/no, 60% yes": (lambda rng, n: (rng.random(n) < 0.6).astype(float), "mean", (0, 1)),
    "yes/no, 90% yes": (lambda rng, n: (rng.random(n) < 0.9).astype(float), "mean", (0, 1)),
    "overlap score, Beta(3, 6)": (lambda rng, n: rng.beta(3, 6, n), "mean", (0, 1)),
    "skewed score, Beta(2, 0.25)": (lambda rng, n: rng.beta(2, 0.25, n), "mean", (0, 1)),
    "rating from 1 to 5, mostly 5": (
        lambda rng, n: rng.choice(np.arange(1.0, 6), n, p=[0.04, 0.04, 0.1, 0.22, 0.6]),
        "mean",
        (1, 5),
    ),
    "log-normal latency, mean": (lambda rng, n: rng.lognormal(6, 0.8, n), "mean", (0, None)),
    "log-normal latency, p50": (lambda rng, n: rng.lognormal(6, 0.8, n), "p50", (0, None)),
    "log-normal latency, p95": (lambda rng, n: rng.lognormal(6, 0.8, n), "p95", (0, None)),
}
# Each makes scores with the mean `rate` from the cases' hidden quality, which is standard normal.
SCORES = {
    "yes/no": lambda quality, rate: (quality < NormalDist().inv_cdf(rate)).astype(float),
    "rating from 1 to 5": lambda quality, rate: _rating(special.ndtr(-quality), rate),
    # A power of a uniform number, which is mostly near 0 or 1 at the extreme rates.
    "skewed score": lambda quality, rate: special.ndtr(-quality) ** (1 / rate - 1),
}
RATES = np.linspace(0.1, 0.9, 9)
RUN_SIZE = 2_000


def holds(estimate, truth):
    """Whether an estimate (value, low, high) has an interval, and `truth` lies in it."""
    _, low, high = estimate
    return low is not None and high is not None and low <= truth <= high


def coverage(scenario, cases, trials, seed=2026):
    """The coverage of the interval of a mean or a percentile."""
    draw, reducer, bounds = SCENARIOS[scenario]
    rng = np.random.default_rng(seed)
    population = draw(rng, 1_000_000)
    if reducer == "mean":
        truth = np.mean(population)
    else:
        truth = np.percentile(population, int(reducer.removeprefix("p")))
    estimates = (confidence_interval(draw(rng, cases), reducer, bounds) for _ in range(trials))
    return sum(holds(estimate, truth) for estimate in estimates) / trials


def class_coverage(reducer, classes, cases, trials, seed=2026):
    """The coverage of a classification metric. The classes are Zipfian; rare ones are hard."""
    rng = np.random.default_rng(seed)
    names = ["false", "true"] if classes == 2 else [f"c{n}" for n in range(classes)]
    sizes = 1 / np.arange(1, classes + 1)
    right = np.linspace(0.95, 0.7, classes)
    wrong = np.outer(1 - right, np.ones(classes)) / (classes - 1)
    chances = (np.where(np.eye(classes), right, wrong) * sizes[:, None] / sizes.sum()).ravel()
    tally = _tally_of_all_pairs(names)
    truth = tally.estimate(chances * 1e9, reducer)[0] or 0
    samples = rng.multinomial(cases, chances, trials).astype(float)
    estimates = (tally.estimate(weights, reducer) for weights in samples)
    return sum((low or 0) <= truth <= (high or 1) for _, low, high in estimates) / trials


def alpha_coverage(cases, trials, seed=2026):
    """The coverage of Krippendorff's alpha. Two raters rate one quality from 1 to 5, with noise."""
    rng = np.random.default_rng(seed)

    def alpha(size):
        perceived = rng.normal(3.6, 1, (size, 1)) + rng.normal(0, 0.7, (size, 2))
        return krippendorff_alpha(np.clip(perceived.round(), 1, 5).tolist(), "ordinal")

    truth = alpha(100_000)[0] or 0
    return sum(holds(alpha(cases), truth) for _ in range(trials)) / trials


def corrected_coverage(kind, correlation, labels, trials, stratified=False, seed=8):
    """The coverage of prediction-powered inference, per true rate. The metric is biased."""
    rng = np.random.default_rng(seed)
    score = SCORES[kind]
    shares = []
    for rate in RATES:
        hits = 0
        for _ in range(trials):
            quality = rng.normal(size=RUN_SIZE)
            metric = score(_correlated(rng, quality, correlation), 0.8 * rate + 0.15)
            if stratified:
                picked, weights = _favour_hard_cases(rng, quality, labels)
            else:
                picked, weights = np.arange(labels), np.ones(labels)
            result = correct(score(quality[picked], rate), metric[picked], weights, metric, (0, 1))
            hits += holds(result.corrected, rate)
        shares.append(hits / trials)
    return shares


def chosen_metric_coverage(kind, correlations, labels, trials, allow_for_choice=True, seed=8):
    """The same when the labels also choose the metric, among some with these correlations."""
    rng = np.random.default_rng(seed)
    shares = []
    for rate in RATES:
        hits = 0
        for _ in range(trials):
            quality = rng.normal(size=RUN_SIZE)
            # A score falls as the hidden quality rises, and the metrics are to follow the score.
            metrics = [-_correlated(rng, quality, correlation) for correlation in correlations]
            ratings = SCORES[kind](quality[:labels], rate)
            rhos = [ranks.rho(metric[:labels], ratings) or 0 for metric in metrics]
            best = metrics.pop(np.argmax(rhos))
            rivals = [metric[:labels] for metric in metrics] if allow_for_choice else []
            result = correct(ratings, best[:labels], np.ones(labels), best, (0, 1), rivals)
            hits += holds(result.corrected, rate)
        shares.append(hits / trials)
    return shares


def blind_spot_coverage(labels, trials, seed=8):
    """The same for a metric that tells a 4 from a 5, but misses the one answer in 20 rated 1."""
    rng = np.random.default_rng(seed)
    hits = 0
    for _ in range(trials):
        metric = rng.choice([4.0, 5.0], RUN_SIZE, p=[0.4, 0.6])
        ratings = np.where(rng.random(labels) < 0.05, 1, metric[:labels])
        result = correct(ratings, metric[:labels], np.ones(labels), metric, (1, 5))
        hits += holds(result.corrected, 0.95 * 4.6 + 0.05)
    return hits / trials


def difference_coverage(kind, pairs, trials, seed=8):
    """The coverage of a paired difference, per rate of the baseline. The candidate gains 0.05."""
    rng = np.random.default_rng(seed)
    score = SCORES[kind]
    shares = []
    for rate in RATES:
        hits = 0
        for quality in rng.normal(size=(trials, pairs)):
            candidate = score(_correlated(rng, quality, 0.7), rate + 0.05)
            delta = paired.of_means(score(quality, rate), candidate, (0, 1))
            hits += holds((None, delta.low, delta.high), 0.05)
        shares.append(hits / trials)
    return shares


def false_verdicts(kind, pairs, trials, seed=8):
    """How often two equal systems are told apart, with no other metric to correct for."""
    rng = np.random.default_rng(seed)
    alarms = 0
    for trial, quality in enumerate(rng.normal(size=(trials, pairs))):
        sides = [_correlated(rng, quality, 0.85) for _ in range(2)]
        if kind in SCORES:
            rate = RATES[trial % len(RATES)]
            delta = paired.of_means(*(SCORES[kind](side, rate) for side in sides), (0, 1))
        elif kind == "macro F1":
            delta = _macro_f1_delta(rng, sides)
        elif kind == "mean latency":
            delta = paired.of_means(*np.exp(sides), (0, None))
        else:
            delta = paired.of_percentiles(*np.exp(sides), kind.removesuffix(" latency"), (0, None))
        if delta and delta.is_significant(delta.p):
            alarms += 1
    return alarms / trials


def alignment_coverage(items, trials, seed=8):
    """The coverages of Spearman's rho with a rating, and of AUROC with a yes/no label."""
    rng = np.random.default_rng(seed)

    def measure(size):
        quality = rng.normal(size=size)
        groups = np.arange(size)
        metric = _correlated(rng, quality, 0.6)
        rating = _rating(special.ndtr(quality), 0.7)
        return [ranks.spearman(metric, rating, groups), ranks.auroc(metric, quality > -0.5, groups)]

    truths = [estimate[0] or 0 for estimate in measure(100_000)]
    hits = [list(map(holds, measure(items), truths)) for _ in range(trials)]
    return list(np.mean(hits, axis=0))


def _rating(uniform, rate):
    """A binomial rating with five points, scaled to lie between 0 and 1."""
    chances = [ways * rate**k * (1 - rate) ** (4 - k) for k, ways in enumerate((1, 4, 6, 4))]
    return np.searchsorted(np.cumsum(chances), uniform) / 4


def _correlated(rng, quality, correlation):
    return correlation * quality + math.sqrt(1 - correlation**2) * rng.normal(size=len(quality))


def _favour_hard_cases(rng, quality, labels):
    """Give half of the labels to the hardest quarter of the cases. Returns cases and weights."""
    is_hard = _correlated(rng, quality, 0.5) > 0.674
    strata = [is_hard, ~is_hard]
    per_stratum = labels // 2
    picked = np.concatenate([np.flatnonzero(stratum)[:per_stratum] for stratum in strata])
    weights = np.repeat([stratum.sum() for stratum in strata], per_stratum) / per_stratum
    return picked, weights


def _tally_of_all_pairs(names):
    """A tally with one outcome for each pair of an expected and a predicted class."""
    scores = (Score.classes([expected], [predicted]) for expected in names for predicted in names)
    return Tally.of([tuple(claim[:2] for claim in score.claims) for score in scores])


_FIVE_CLASSES = _tally_of_all_pairs("abcde")


def _macro_f1_delta(rng, sides):
    expected = rng.choice(5, len(sides[0]), p=[0.45, 0.25, 0.15, 0.1, 0.05])
    predictions = [np.where(side < 0.7, expected, rng.choice(5, len(side))) for side in sides]
    base, candidate = (expected * 5 + predicted for predicted in predictions)
    return paired.of_classes((_FIVE_CLASSES, base), (_FIVE_CLASSES, candidate), "macro_f1")
