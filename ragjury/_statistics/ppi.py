"""People's mean label over a whole run, from a sample of labels and a metric on every case.

This is prediction-powered inference with a tuned weight (Angelopoulos, Duchi and Zrnic's PPI++),
for labelled cases that are among the scored ones.
"""

import math
from dataclasses import dataclass

import numpy as np

from ragjury._statistics.intervals import Estimate, Values, confidence_interval, student, wilson

# With fewer labels, the metric's weight would be mostly noise.
FEWEST_TO_TUNE = 10
# A few labels can all agree with the metric by luck, so this many are added that it does not help.
_DOUBT = {"yes/no": 2.5, "graded": 1.0}
_UNSEEN = 1.5


@dataclass(frozen=True)
class Correction:
    corrected: Estimate
    alone: Estimate
    # The share of the labels' variance that the metric leaves, and the weight that it got.
    unexplained: float
    weight: float
    labels: int
    cases: int

    def labels_for(self, margin: float, *, with_metric: bool = True) -> int | None:
        """How many in all would narrow the interval to ± `margin`; `None` if no number would."""
        _, low, high = self.corrected
        if low is None or high is None:
            return None
        share = self.unexplained if with_metric else 1
        # In units of one label's variance, which the present interval implies.
        now = self.unexplained / self.labels + (1 - self.unexplained) / self.cases
        allowed = now * (2 * margin / (high - low)) ** 2 - (1 - share) / self.cases
        return math.ceil(share / allowed) if allowed >= share / self.cases else None


def correct(
    labels: Values,
    scores: Values,
    weights: Values,
    every_score: Values,
    bounds: tuple[float, float],
) -> Correction:
    """`scores` are the labelled cases', and `weights` how many cases each of them stands for."""
    least, width = bounds[0], bounds[1] - bounds[0]
    n, cases, share = len(labels), len(every_score), weights / weights.sum()
    y = (labels - least) / width
    mean = float(share @ y)
    # By rank, or an outlier among the unlabelled cases would carry the estimate away.
    ranks = _ranks(scores, every_score)
    y, x = y - mean, ranks - share @ ranks

    def spread(residuals: Values) -> float:
        return float(share**2 @ residuals**2)

    def interval(value: float, trials: float, z: float) -> Estimate:
        value = min(max(value, 0), 1)
        low, high = wilson(value, trials, z)
        ends = value, max(min(low, value), 0), min(max(high, value), 1)
        return least + width * ends[0], least + width * ends[1], least + width * ends[2]

    # The number of yes/no trials that would tell as much as these labels.
    trials = 1 / float(share @ share)
    is_graded = not np.isin(labels, bounds).all() and np.ptp(labels) > 0
    if np.ptp(labels) > 0:
        # The labels that weigh most are few, and may be alike by luck.
        dispersion = max(spread(y) * trials, float(share @ y**2)) / (mean * (1 - mean))
        if is_graded:
            dispersion = (dispersion * n + 0.25) / (n - 0.75)
        trials /= dispersion
    is_even = np.ptp(share) < 1e-12
    alone = (
        confidence_interval(labels, "mean", bounds)
        if is_even
        else interval(mean, trials, student(max(n, 2)))
    )
    if n < FEWEST_TO_TUNE or n == cases or not (np.ptp(labels) > 0 and np.ptp(scores) > 0):
        return Correction(alone, alone, 1.0, 0.0, n, cases)

    weight = float(share @ (x * y) / (share @ x**2))
    shift = 0.5 - float(share @ ranks)
    # A weight fitted on a narrow range of scores says little about scores far outside it.
    leverage = 1 + shift**2 / float(share @ x**2)
    left = spread(y - weight * x) / spread(y)
    doubt = _DOUBT["graded" if is_graded else "yes/no"]
    # Seeing next to no disagreement does not rule out a gross one in every few dozen.
    if is_graded:
        doubt = max(doubt, _UNSEEN / 2 * math.exp(-left * n) / float(share @ y**2))
    else:
        variance = mean * (1 - mean)
        doubt = max(doubt, _UNSEEN / (1 + 2 * left * n * variance) / variance)
    unexplained = (left * n + doubt) / (n - 1 + doubt)
    if unexplained * leverage >= 1:
        return Correction(alone, alone, 1.0, 0.0, n, cases)
    kept = unexplained * leverage + (1 - unexplained) * n / cases
    corrected = interval(mean + weight * shift, trials / min(kept, 1), student(n))
    return Correction(corrected, alone, unexplained, weight * width, n, cases)


def is_atypical(scores: Values, every_score: Values) -> bool:
    """Whether a random sample would rank so high or so low once in 100,000 times at most."""
    if len(scores) < FEWEST_TO_TUNE or len(scores) == len(every_score) or not np.ptp(every_score):
        return False
    error = _ranks(every_score, every_score).std() / math.sqrt(len(scores))
    return bool(abs(_ranks(scores, every_score).mean() - 0.5) > 4.5 * error)


def _ranks(scores: Values, every_score: Values) -> Values:
    """From 0 to 1, with a mean of a half over the run."""
    ordered = np.sort(every_score)
    return (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / (
        2 * len(ordered)
    )
