"""Seeded runs whose rows are strongly correlated within a case or a conversation."""

import numpy as np
from scipy import special

from ragjury._records.metric import FALSE_ALARM, FOUND, MISSED
from ragjury._statistics import paired, ppi
from ragjury._statistics.classes import Tally
from ragjury._statistics.clusters import Clusters
from ragjury._statistics.intervals import confidence_interval

# The share of a row's hidden quality that it has in common with the others of its unit.
CORRELATION = 0.8
# The number of rows of each unit. The longest conversations have about twenty turns.
SHAPES = {
    "5 repeats": lambda rng, units: np.full(units, 5),
    "conversations": lambda rng, units: rng.geometric(0.25, units),
}
# By title: a score as a function of the hidden quality, its reducer and its bounds.
SCORES = {
    "yes/no": (lambda quality: (quality > -0.25).astype(float), "mean", (0, 1)),
    "graded score": (lambda quality: special.ndtr(quality + 1), "mean", (0, 1)),
    "mean latency": (lambda quality: np.exp(quality / 2), "mean", (0, None)),
    "p50 latency": (lambda quality: np.exp(quality / 2), "p50", (0, None)),
    "p95 latency": (lambda quality: np.exp(quality / 2), "p95", (0, None)),
}
# Evenly spaced quantiles of the hidden quality, which give any score's true value.
_POPULATION = special.ndtri((np.arange(200_000) + 0.5) / 200_000)
_CLASSES = "abc"
_PATTERNS = [
    *(((name, FOUND),) for name in _CLASSES),
    *(((name, MISSED), (other, FALSE_ALARM)) for name, other in zip(_CLASSES, "bca", strict=True)),
]


def draw_units(rng, shape, units):
    """The unit of each row."""
    return np.repeat(np.arange(units), SHAPES[shape](rng, units))


def draw_quality(rng, unit_of_row):
    """A standard normal quality for each row."""
    shared = rng.standard_normal(unit_of_row.max() + 1)[unit_of_row]
    own = rng.standard_normal(len(unit_of_row))
    return np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own


def _share_holding(truth, intervals):
    return float(np.mean([low <= truth <= high for low, high in intervals]))


def coverage(score, shape, units, trials, *, by_row=False):
    """How often a score's interval holds its true value. `by_row` ignores the units."""
    function, reducer, bounds = SCORES[score]
    truth, _, _ = confidence_interval(function(_POPULATION), reducer, bounds)
    rng = np.random.default_rng(0)
    intervals = []
    for _ in range(trials):
        rows = draw_units(rng, shape, units)
        clusters = None if by_row else Clusters.of(rows)
        values = function(draw_quality(rng, rows))
        intervals.append(confidence_interval(values, reducer, bounds, clusters)[1:])
    return _share_holding(truth, intervals)


def class_coverage(shape, units, trials):
    """The same for macro F1 over three classes, of which each unit has one."""
    tally = Tally.of(_PATTERNS)
    share_right = special.ndtr(0.75)
    rng = np.random.default_rng(0)
    intervals = []
    for _ in range(trials):
        rows = draw_units(rng, shape, units)
        patterns = rng.integers(3, size=units)[rows] + 3 * (draw_quality(rng, rows) > 0.75)
        intervals.append(tally.clustered_estimate(patterns, Clusters.of(rows), "macro_f1")[1:])
    return _share_holding(share_right, intervals)


def differences(score, shape, units, trials, gain):
    """Compare two systems that agree in part on which units are hard. Returns the truth too."""
    function, _, bounds = SCORES[score]
    truth = function(_POPULATION + gain).mean() - function(_POPULATION).mean()
    rng = np.random.default_rng(0)
    deltas = []
    for _ in range(trials):
        rows = draw_units(rng, shape, units)
        base = draw_quality(rng, rows)
        candidate = 0.6 * base + 0.8 * draw_quality(rng, rows) + gain
        deltas.append(
            paired.of_means(function(base), function(candidate), bounds, Clusters.of(rows))
        )
    return truth, deltas


def estimate_coverage(shape, units, trials):
    """How often people's rating of a run is covered, from the labels of some of its 1,000 units."""
    function, _, bounds = SCORES["yes/no"]
    rng = np.random.default_rng(0)
    intervals = []
    for _ in range(trials):
        rows = draw_units(rng, shape, 1_000)
        quality = draw_quality(rng, rows)
        clusters = Clusters.of(rows)
        labels = clusters.means(function(quality))[:units]
        scores = clusters.means(0.7 * quality + 0.7 * draw_quality(rng, rows))
        sizes = clusters.weights
        correction = ppi.correct(labels, scores[:units], sizes[:units], scores, bounds, (), sizes)
        intervals.append(correction.corrected[1:])
    return _share_holding(function(_POPULATION).mean(), intervals)


def difference_coverage(score, shape, units, trials):
    truth, deltas = differences(score, shape, units, trials, gain=0.3)
    return _share_holding(truth, [(delta.low, delta.high) for delta in deltas])


def false_verdicts(score, shape, units, trials):
    _, deltas = differences(score, shape, units, trials, gain=0)
    return float(np.mean([delta.is_significant(delta.p) for delta in deltas]))
