"""Prediction-powered inference: the mean label of a run, from a sample of labels and a metric.

This is the variant with a tuned weight (PPI++, by Angelopoulos, Duchi and Zrnic), for labelled
cases that are among the scored ones.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ragjury._statistics.intervals import Estimate, Values, confidence_interval, student, wilson

# With fewer labels, the metric's weight would be mostly noise.
MIN_LABELS_TO_TUNE = 10
# A few labels can all agree with the metric by luck. So this many imaginary labels are added, on
# which the metric is of no help.
_PRIOR_YES_NO_LABELS = 2.5
_PRIOR_GRADED_LABELS = 1.0
# The number of gross disagreements to allow for in a sample that shows next to none.
_UNSEEN_DISAGREEMENTS = 1.5
# A random sample's mean rank is this many standard errors out at most once in 100,000 times.
_ATYPICAL_STANDARD_ERRORS = 4.5
# The cross-validation of a choice among metrics.
_FOLDS = 3
_REPEATS = 10


@dataclass(frozen=True)
class Correction:
    """The estimate of a mean label with the metric's help, and without it."""

    corrected: Estimate
    labels_only: Estimate
    # The share of the labels' variance that the metric leaves unexplained.
    unexplained: float
    # The weight that the metric got; 0 if it does not help.
    weight: float
    labels: int
    cases: int

    def labels_for(self, margin: float, *, with_metric: bool = True) -> int | None:
        """How many labels in all would narrow the interval to ± `margin`; None if none would."""
        _, low, high = self.corrected
        if low is None or high is None:
            return None
        unexplained = self.unexplained if with_metric else 1
        # These variances are in units of one label's, which the present interval implies.
        present = self.unexplained / self.labels + (1 - self.unexplained) / self.cases
        allowed = present * (2 * margin / (high - low)) ** 2
        left_for_labels = allowed - (1 - unexplained) / self.cases
        if left_for_labels < unexplained / self.cases:
            return None
        return math.ceil(unexplained / left_for_labels)


def correct(
    labels: Values,
    scores: Values,
    weights: Values,
    all_scores: Values,
    bounds: tuple[float, float],
    rivals: Sequence[Values] = (),
    sizes: Values | None = None,
) -> Correction:
    """Estimate the mean label of a run, corrected by a metric that is known on all of its cases.

    Args:
        labels: The labels of a random sample of the cases.
        scores: The metric on those cases.
        weights: How many of the run's cases each of them stands for.
        all_scores: The metric on every case of the run.
        bounds: The lowest and the highest label that can be given.
        rivals: If these labels chose the metric, the other candidates on the labelled cases.
        sizes: How much each of `all_scores` counts, where they are means of conversations.
    """
    n = len(labels)
    cases = len(all_scores)
    shares = weights / weights.sum()
    lowest, highest = bounds
    width = highest - lowest
    # From here on, labels are on a scale from 0 to 1.
    scaled_labels = (labels - lowest) / width
    mean = float(shares @ scaled_labels)
    y = scaled_labels - mean
    label_variance = float(shares @ y**2)
    labels_vary = bool(np.ptp(labels) > 0)
    is_graded = labels_vary and not np.isin(labels, bounds).all()

    def variance_of_mean(residuals: Values) -> float:
        return float(shares**2 @ residuals**2)

    # The number of yes/no trials that would tell as much as these labels.
    trials = 1 / float(shares @ shares)
    if labels_vary:
        # The labels that weigh most are few, and may be alike by luck.
        dispersion = max(variance_of_mean(y) * trials, label_variance) / (mean * (1 - mean))
        if is_graded:
            # A quarter of a yes/no trial is mixed in, as for any mean of bounded scores.
            dispersion = (dispersion * n + 0.25) / (n - 0.75)
        trials /= dispersion
    has_equal_weights = np.ptp(shares) < 1e-12
    if has_equal_weights:
        labels_only = confidence_interval(labels, "mean", bounds)
    else:
        labels_only = _wilson_on_scale(mean, trials, student(max(n, 2)), bounds)
    uncorrected = Correction(labels_only, labels_only, 1.0, 0.0, n, cases)
    if n < MIN_LABELS_TO_TUNE or n == cases or not labels_vary or np.ptp(scores) == 0:
        return uncorrected

    # The metric counts by rank, or an outlier among the unlabelled cases would carry the estimate.
    ranks = _percentile_ranks(scores, all_scores, sizes)
    x = ranks - shares @ ranks
    weight = float(shares @ (x * y) / (shares @ x**2))
    # How much higher the metric ranks the whole run than the sample.
    shift = 0.5 - float(shares @ ranks)
    # A weight fitted on a narrow range of scores says little about scores far outside it.
    leverage = 1 + shift**2 / float(shares @ x**2)
    residual_share = variance_of_mean(y - weight * x) / variance_of_mean(y)
    if rivals:
        residual_share += _optimism_of_choice(y, shares, [scores, *rivals])

    # Seeing next to no disagreement does not rule out a gross one in every few dozen cases.
    if is_graded:
        unseen = _UNSEEN_DISAGREEMENTS / 2 * math.exp(-residual_share * n) / label_variance
        prior_labels = max(_PRIOR_GRADED_LABELS, unseen)
    else:
        variance = mean * (1 - mean)
        unseen = _UNSEEN_DISAGREEMENTS / (1 + 2 * residual_share * n * variance) / variance
        prior_labels = max(_PRIOR_YES_NO_LABELS, unseen)
    unexplained = (residual_share * n + prior_labels) / (n - 1 + prior_labels)
    if unexplained * leverage >= 1:
        return uncorrected

    # The corrected estimate's variance, as a share of that of the labels alone.
    variance_ratio = unexplained * leverage + (1 - unexplained) * n / cases
    corrected = _wilson_on_scale(
        mean + weight * shift, trials / min(variance_ratio, 1), student(n), bounds
    )
    return Correction(corrected, labels_only, unexplained, weight * width, n, cases)


def correct_by_best(
    labels: Values,
    places: NDArray[np.intp],
    weights: Values,
    candidates: Mapping[str, Values],
    bounds: tuple[float, float],
    sizes: Values,
) -> tuple[Correction, str | None]:
    """`correct` by the metric that follows the labels best. Its name is `None` if none helps.

    Args:
        places: The positions of the labelled cases among all.
        candidates: Each metric's values on all the cases.
        sizes: How much each of all the cases counts.
    """
    of_sample = {name: scores[places] for name, scores in candidates.items()}
    varying = {name: scores for name, scores in of_sample.items() if np.ptp(scores)}

    def fit(name: str) -> float:
        ranks = _percentile_ranks(varying[name], varying[name])
        return abs(float(np.corrcoef(ranks, labels)[0, 1]))

    best = max(varying, key=fit) if varying and np.ptp(labels) else None
    scores = np.zeros(len(sizes)) if best is None else candidates[best]
    rivals = [varying[name] for name in varying if name != best]
    correction = correct(labels, scores[places], weights, scores, bounds, rivals, sizes)
    return correction, best if correction.weight else None


def _optimism_of_choice(y: Values, shares: Values, candidates: Sequence[Values]) -> float:
    """How much of the labels' variance the first candidate explains only because they chose it.

    The best of many metrics fits its sample partly by luck. Cross-validation shows how much worse
    held-out labels are predicted when the metric is chosen without them. A clear winner is chosen
    in every fold, and loses nothing.
    """
    ranks = np.array([_percentile_ranks(scores, scores) for scores in candidates])
    rng = np.random.default_rng(0)
    extra_error = 0.0
    for _ in range(_REPEATS):
        folds = rng.permutation(len(y)) % _FOLDS
        for fold in range(_FOLDS):
            is_held_out = folds == fold
            training = np.where(is_held_out, 0, shares) / shares[~is_held_out].sum()
            centred_x = ranks - (ranks @ training)[:, None]
            centred_y = y - y @ training
            covariances = centred_x @ (training * centred_y)
            slopes = covariances / np.maximum(centred_x**2 @ training, 1e-12)
            best = int(np.argmax(slopes * covariances))
            errors = (centred_y - slopes[[best, 0], None] * centred_x[[best, 0]]) ** 2
            extra_error += float((errors[0] - errors[1])[is_held_out] @ shares[is_held_out])
    return max(extra_error / _REPEATS / float(shares @ y**2), 0)


def _wilson_on_scale(
    share: float, trials: float, z: float, bounds: tuple[float, float]
) -> Estimate:
    """Wilson's interval of a share from 0 to 1, stretched to the labels' own scale."""
    share = min(max(share, 0), 1)
    low, high = wilson(share, trials, z)
    low = max(min(low, share), 0)
    high = min(max(high, share), 1)
    lowest, highest = bounds
    width = highest - lowest
    return lowest + width * share, lowest + width * low, lowest + width * high


def is_atypical(scores: Values, all_scores: Values) -> bool:
    """Test whether a sample's scores rank too high or too low for it to have been random."""
    if len(scores) < MIN_LABELS_TO_TUNE or len(scores) == len(all_scores) or not np.ptp(all_scores):
        return False
    distinct, ties = np.unique(all_scores, return_counts=True)
    # The variance of the mid-ranks, as in the Mann–Whitney test.
    variance = (1 - float(((ties / len(all_scores)) ** 3).sum())) / 12
    standard_error = math.sqrt(variance / len(scores))
    deviation = abs(_percentile_ranks(scores, distinct, ties.astype(np.float64)).mean() - 0.5)
    return bool(deviation > _ATYPICAL_STANDARD_ERRORS * standard_error)


def _percentile_ranks(scores: Values, all_scores: Values, sizes: Values | None = None) -> Values:
    """Each score's mid-rank among all scores, from 0 to 1. Their mean over the run is a half."""
    if sizes is None:
        ordered = np.sort(all_scores)
        counts_below = np.arange(len(ordered) + 1, dtype=np.float64)
    else:
        order = np.argsort(all_scores)
        ordered = all_scores[order]
        counts_below = np.append(0, sizes[order].cumsum())
    below = counts_below[ordered.searchsorted(scores, "left")]
    not_above = counts_below[ordered.searchsorted(scores, "right")]
    ranks: Values = (below + not_above) / (2 * counts_below[-1])
    return ranks
