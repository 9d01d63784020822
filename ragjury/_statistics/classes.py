"""Precision, recall and F1 over classes, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ragjury._records.metric import FAILED, FALSE_ALARM, FOUND, MISSED
from ragjury._statistics.intervals import Estimate, Values, wilson
from ragjury._yes_no import SPELLINGS

# What happened in one case: (class, verdict) pairs. Many cases share one.
Pattern = tuple[tuple[str, str], ...]

_KINDS = (FOUND, FALSE_ALARM, MISSED)
# A score is found / (found + these shares of the false alarms and of the misses).
_ERROR_WEIGHTS = {"precision": (1, 0), "recall": (0, 1), "macro_f1": (0.5, 0.5)}
_ERROR_WEIGHTS["micro_f1"] = _ERROR_WEIGHTS["macro_f1"]


@dataclass(frozen=True)
class Tally:
    """`entries` has rows of (pattern, class, kind). `yes` is the class that is looked for."""

    patterns: Sequence[Pattern]
    classes: list[str]
    entries: NDArray[np.intp]
    yes: int | None

    @classmethod
    def of(cls, patterns: Sequence[Pattern]) -> Self:
        named = {name for pattern in patterns for name, _ in pattern} - {""}
        if pair := _is_yes_or_no(patterns):
            meant = {word: name for name, words in SPELLINGS.items() for word in words}
            patterns = [tuple((meant.get(n, n), v) for n, v in pattern) for pattern in patterns]
            named -= meant.keys()
        order = [*(SPELLINGS if pair else ()), *sorted(named)]
        places = {name: place for place, name in enumerate(order)}
        rows = []
        for index, pattern in enumerate(patterns):
            for name, verdict in pattern:
                if verdict != FAILED:
                    rows.append((index, places[name], _KINDS.index(verdict)))
                elif name:
                    # As bad as a wrong prediction, so that crashing cannot improve a run.
                    wrong = 1 - places[name] if pair else places[name]
                    rows += [(index, places[name], 2), (index, wrong, 1)]
        entries = np.array(rows, dtype=np.intp).reshape(-1, 3)
        return cls(patterns, list(places), entries, 0 if pair else None)

    def counts(self, weights: Values) -> Values:
        """A row a class: found, false alarms and misses. `weights` are each pattern's cases."""
        pattern, place, kind = self.entries.T
        flat = np.bincount(place * 3 + kind, weights[pattern], len(self.classes) * 3)
        return flat.reshape(-1, 3).astype(np.float64)

    def reduce(self, weights: Values, reducer: str) -> "Reduced | None":
        pattern, place, kind = self.entries.T
        counts = self.counts(weights)
        counted = counts.sum(axis=1) > 0
        if reducer == "micro_f1":
            counts, place = counts.sum(axis=0, keepdims=True), np.zeros_like(place)
            counted = counts.sum(axis=1) > 0
        elif self.yes is not None and reducer in ("precision", "recall"):
            counted = np.arange(len(counts)) == self.yes
        shares = np.array([1, *_ERROR_WEIGHTS[reducer]], dtype=np.float64)
        trials = counts @ shares
        if not trials[counted].any():
            return None
        safe = np.where(trials > 0, trials, 1)
        # A class that was never predicted has a precision of 0, as in scikit-learn.
        scores, part = counts[:, 0] / safe, counted / counted.sum()
        slopes = ((kind == 0) - scores[place] * shares[kind]) / safe[place] * part[place]
        influence = np.bincount(pattern, slopes, len(self.patterns)).astype(np.float64)
        # With a few cases a class, a perfect score does not rule out mistakes.
        eased = (counts[:, 0] + 0.5) / (trials + 1)
        unseen = np.maximum(eased * (1 - eased) - scores * (1 - scores), 0) / safe * part**2
        # Each class's own variance is estimated from its few cases, and comes out too low.
        unseen += eased * (1 - eased) / safe / (safe + 1) * part**2
        is_alone = counted.sum() == 1
        # A class that is here only by a mistake scores 0, which more cases would not bear out.
        stray = part[(counts[:, 0] + counts[:, 1 if reducer == "precision" else 2]) == 0].sum()
        return Reduced(
            float(scores @ part),
            influence,
            0.0 if is_alone else float(unseen.sum()),
            float(1 / (part**2 / safe).sum()),
            0.0 if is_alone else float(scores @ part * stray),
        )

    def estimate(self, weights: Values, reducer: str) -> Estimate:
        """Wilson's interval, on the number of yes/no trials that would have the same variance."""
        if (reduced := self.reduce(weights, reducer)) is None:
            return None, None, None
        value = reduced.value
        variance = float(weights @ reduced.influence**2) + reduced.unseen
        is_flat = variance < 1e-18 or not 1e-12 < value < 1 - 1e-12
        trials = reduced.trials if is_flat else value * (1 - value) / variance
        low, high = wilson(min(value, 1), min(trials, 4 * reduced.trials))
        return value, min(max(low, 0), value), max(min(high + reduced.understated, 1), value)


def _is_yes_or_no(patterns: Sequence[Pattern]) -> bool:
    """A stray prediction such as "unsure" leaves it one; a 2 beside 0 and 1 does not."""
    words = {word for spellings in SPELLINGS.values() for word in spellings}
    said = {(name, verdict) for pattern in patterns for name, verdict in pattern if name}
    expected = {name for name, verdict in said if verdict != FALSE_ALARM}
    others = {name for name, _ in said} - words
    return bool(expected) and expected <= words and not any(map(str.isdecimal, others))


@dataclass(frozen=True)
class Reduced:
    value: float
    # How much one more case of each pattern would move the value.
    influence: Values
    # The variance that small classes have without showing it.
    unseen: float
    trials: float
    understated: float
