"""Precision, recall and F1 over classes, with intervals by the delta method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ragjury._records.metric import FAILED, FALSE_ALARM, FOUND, MISSED
from ragjury._statistics.clusters import Clusters
from ragjury._statistics.intervals import Estimate, Values, wilson
from ragjury._yes_no import SPELLINGS

# What happened in one case, as (class, verdict) pairs. Many cases share one pattern.
Pattern = tuple[tuple[str, str], ...]

# The columns of a table of counts: true positives, false positives and false negatives.
_FOUND, _FALSE_ALARMS, _MISSES = range(3)
_COLUMN_OF_VERDICT = {FOUND: _FOUND, FALSE_ALARM: _FALSE_ALARMS, MISSED: _MISSES}
# Each score is the true positives, divided by the sum of the three counts with these weights.
_DENOMINATOR_WEIGHTS = {
    "precision": (1, 1, 0),
    "recall": (1, 0, 1),
    "macro_f1": (1, 0.5, 0.5),
    "micro_f1": (1, 0.5, 0.5),
}


@dataclass(frozen=True)
class Reduced:
    """A score over classes, with what its interval is built from."""

    value: float
    # How much one more case of each pattern would move the value.
    influence: Values
    # The variance that small classes have, but that their few cases cannot show.
    unseen_variance: float
    # The number of yes/no trials that the score rests on.
    trials: float
    # How much too low the value may be, for classes that occur only by mistake.
    understatement: float


@dataclass(frozen=True)
class Tally:
    """A run's patterns, prepared for scoring any mix of them.

    The `weights` that its methods take are the numbers of cases that have each pattern.
    """

    patterns: Sequence[Pattern]
    classes: list[str]
    # A row for each thing that a pattern counts as: the indices of its pattern, class and column.
    entries: NDArray[np.intp]
    # In a yes/no task, the index of the class "yes"; otherwise None.
    positive_class: int | None

    @classmethod
    def of(cls, patterns: Sequence[Pattern]) -> Self:
        """Build the tally of these patterns. All spellings of yes, and of no, are one class."""
        is_binary = _is_yes_or_no(patterns)
        names = {name for pattern in patterns for name, _ in pattern if name}
        classes = sorted(names)
        if is_binary:
            meanings = {word: name for name, words in SPELLINGS.items() for word in words}
            patterns = [
                tuple((meanings.get(name, name), verdict) for name, verdict in pattern)
                for pattern in patterns
            ]
            classes = list(dict.fromkeys([*SPELLINGS, *sorted(names - meanings.keys())]))
        class_indices = {name: index for index, name in enumerate(classes)}

        rows = []
        for pattern_index, pattern in enumerate(patterns):
            for name, verdict in pattern:
                if verdict != FAILED:
                    rows.append((pattern_index, class_indices[name], _COLUMN_OF_VERDICT[verdict]))
                elif name:
                    # A failure counts as a wrong prediction, so that crashing cannot improve a run.
                    expected = class_indices[name]
                    predicted = 1 - expected if is_binary else expected
                    rows.append((pattern_index, expected, _MISSES))
                    rows.append((pattern_index, predicted, _FALSE_ALARMS))
        entries = np.array(rows, dtype=np.intp).reshape(-1, 3)
        return cls(patterns, classes, entries, positive_class=0 if is_binary else None)

    def counts(self, weights: Values) -> Values:
        """Count the true positives, false positives and false negatives, in a row per class."""
        patterns, classes, columns = self.entries.T
        flat = np.bincount(classes * 3 + columns, weights[patterns], len(self.classes) * 3)
        return flat.reshape(-1, 3).astype(np.float64)

    def reduce(self, weights: Values, reducer: str) -> Reduced | None:
        """Compute "precision", "recall", "macro_f1" or "micro_f1", or None if it is undefined."""
        patterns, classes, columns = self.entries.T
        counts = self.counts(weights)
        if reducer == "micro_f1":
            # The micro average pools all of the classes into one.
            counts = counts.sum(axis=0, keepdims=True)
            classes = np.zeros_like(classes)
        if self.positive_class is not None and reducer in ("precision", "recall"):
            is_averaged = np.arange(len(counts)) == self.positive_class
        else:
            is_averaged = counts.sum(axis=1) > 0
        column_weights = np.array(_DENOMINATOR_WEIGHTS[reducer], dtype=np.float64)
        trials = counts @ column_weights
        if not trials[is_averaged].any():
            return None

        # A class that was never predicted has a precision of 0, as in scikit-learn.
        denominators = np.where(trials > 0, trials, 1)
        scores = counts[:, _FOUND] / denominators
        shares = is_averaged / is_averaged.sum()
        value = float(scores @ shares)
        # The derivative of the value by each entry's count.
        slopes = (columns == _FOUND) - scores[classes] * column_weights[columns]
        slopes = slopes / denominators[classes] * shares[classes]
        influence = np.bincount(patterns, slopes, len(self.patterns)).astype(np.float64)
        total_trials = float(1 / (shares**2 / denominators).sum())
        if is_averaged.sum() == 1:
            return Reduced(value, influence, 0.0, total_trials, 0.0)

        # With a few cases per class, a perfect score does not rule out mistakes.
        smoothed = (counts[:, _FOUND] + 0.5) / (trials + 1)
        smoothed_variance = smoothed * (1 - smoothed)
        unseen = np.maximum(smoothed_variance - scores * (1 - scores), 0) / denominators * shares**2
        # Each class's own variance is estimated from its few cases, and comes out too low.
        unseen += smoothed_variance / denominators / (denominators + 1) * shares**2
        # A class that is here only by a mistake scores 0, which more cases would not bear out.
        errors = counts[:, _FALSE_ALARMS if reducer == "precision" else _MISSES]
        stray_share = float(shares[counts[:, _FOUND] + errors == 0].sum())
        return Reduced(value, influence, float(unseen.sum()), total_trials, value * stray_share)

    def estimate(self, weights: Values, reducer: str) -> Estimate:
        """Compute a score with Wilson's interval, on the yes/no trials of the same variance."""
        reduced = self.reduce(weights, reducer)
        if reduced is None:
            return None, None, None
        return _with_interval(reduced, float(weights @ reduced.influence**2))

    def clustered_weights(self, patterns: NDArray[np.intp], clusters: Clusters) -> Values:
        """The `weights` of cases with these patterns, scaled to the independent ones among them."""
        shares = np.bincount(patterns, clusters.shares, len(self.patterns)).astype(np.float64)
        return shares * clusters.effective_count

    def clustered_estimate(
        self, patterns: NDArray[np.intp], clusters: Clusters, reducer: str
    ) -> Estimate:
        """Compute a score from each case's pattern, with the cluster-robust variance."""
        reduced = self.reduce(self.clustered_weights(patterns, clusters), reducer)
        if reduced is None:
            return None, None, None
        influences = reduced.influence[patterns] * clusters.effective_count
        return _with_interval(reduced, clusters.variance_of_mean(influences))


def _with_interval(reduced: Reduced, seen_variance: float) -> Estimate:
    value = reduced.value
    variance = seen_variance + reduced.unseen_variance
    is_degenerate = variance < 1e-18 or not 1e-12 < value < 1 - 1e-12
    trials = reduced.trials if is_degenerate else value * (1 - value) / variance
    low, high = wilson(min(value, 1), min(trials, 4 * reduced.trials))
    high += reduced.understatement
    return value, min(max(low, 0), value), max(min(high, 1), value)


def _is_yes_or_no(patterns: Sequence[Pattern]) -> bool:
    """Whether the task is binary. A stray "unsure" leaves it so; a 2 beside 0 and 1 does not."""
    yes_no_words = {word for spellings in SPELLINGS.values() for word in spellings}
    verdicts = {(name, verdict) for pattern in patterns for name, verdict in pattern if name}
    expected = {name for name, verdict in verdicts if verdict != FALSE_ALARM}
    other_names = {name for name, _ in verdicts} - yes_no_words
    if any(name.isdecimal() for name in other_names):
        return False
    return bool(expected) and expected <= yes_no_words
