"""A small blend of scores that predicts labels: non-negative ridge regression, cross-validated.

Scores come as a matrix with a row for each answer, a column for each metric, and NaN for a gap.
"""

from dataclasses import dataclass

import numpy as np

from ragjury._statistics.intervals import Values
from ragjury._statistics.ranks import Flags, Groups, percentile_ranks

MAX_TERMS = 6
FOLDS = 10
_MAX_QUANTILES = 200


@dataclass(frozen=True)
class Term:
    """One column's part in a prediction."""

    column: int
    # The change in the label for each unit of the score.
    slope: float
    # What the score was on the labelled answers. Its mean stands in for a gap.
    mean: float
    deviation: float
    minimum: float
    maximum: float

    def effect(self, score: float) -> float:
        """How far a score moves the prediction from the mean label."""
        return self.slope * (min(max(score, self.minimum), self.maximum) - self.mean)


@dataclass(frozen=True)
class Ridge:
    """The mean label plus some terms, kept within the labels' scale."""

    mean: float
    terms: tuple[Term, ...]
    bounds: tuple[float, float]

    def predict(self, scores: Values) -> Values:
        predicted = np.full(len(scores), self.mean)
        for term in self.terms:
            # The labels say nothing of scores beyond those that they were fitted with.
            within = scores[:, term.column].clip(term.minimum, term.maximum)
            predicted += term.slope * np.nan_to_num(within - term.mean)
        return predicted.clip(*self.bounds)

    @property
    def shares(self) -> list[float]:
        """Each term's share of the standardised weights."""
        sizes = [abs(term.slope) * term.deviation for term in self.terms]
        return [size / sum(sizes) for size in sizes]


@dataclass(frozen=True)
class FoldFit:
    """A fit without one fold, whose predictions are put on the whole fit's scale by their rank.

    Each fold's fit has a level of its own, which is lower where the fold's labels are higher.
    Pooled as they are, the predictions would break every tie against the labels. With quantile
    mapping, the fold's fit decides only an answer's rank, and equal inputs keep equal scores.
    """

    model: Ridge
    # Some of its predictions, ascending, and the whole fit's predictions of the same ranks.
    own: tuple[float, ...]
    whole: tuple[float, ...]

    @classmethod
    def of(cls, model: Ridge, whole_fit: Ridge, scores: Values) -> "FoldFit":
        """Match the two fits' quantiles on these scores."""
        count = min(len(scores), _MAX_QUANTILES)
        places = ((np.arange(count) + 0.5) * len(scores) / count).astype(np.intp)
        own, firsts, sizes = np.unique(
            np.sort(model.predict(scores))[places], return_index=True, return_counts=True
        )
        whole = np.sort(whole_fit.predict(scores))[places][firsts + sizes // 2]
        return cls(model, tuple(own.tolist()), tuple(whole.tolist()))

    def predict(self, scores: Values) -> Values:
        return np.asarray(np.interp(self.model.predict(scores), self.own, self.whole))


@dataclass(frozen=True)
class CrossValidation:
    """A blend and the best single score, each also fitted or chosen without every fold in turn."""

    blend: Ridge
    without_fold: tuple[FoldFit, ...]
    # For each answer: the blend's prediction, and its rank by the best score, from the other folds.
    blend_held_out: Values
    single_held_out: Values
    # The column that follows all the labels best.
    best_column: int


def fit_ridge(scores: Values, labels: Values, signs: Values, bounds: tuple[float, float]) -> Ridge:
    """Fit a blend of at most `MAX_TERMS` columns, in which each slope has its column's sign.

    The penalty is the number of columns. That is the Bayesian choice if together they explain half
    of the labels' variance, and a few dozen labels are too few to tune it.
    """
    mean = float(labels.mean())
    varying = np.flatnonzero(varies(scores))
    if not len(varying) or not np.ptp(labels):
        return Ridge(mean, (), bounds)
    scores, signs = scores[:, varying], signs[varying]
    means, deviations = np.nanmean(scores, axis=0), np.nanstd(scores, axis=0)
    standardised = np.nan_to_num((scores - means) / deviations) * signs

    penalty = len(varying)
    weights = _non_negative_ridge(standardised, labels - mean, penalty)
    kept = np.argsort(-weights, kind="stable")[:MAX_TERMS]
    weights = _non_negative_ridge(standardised[:, kept], labels - mean, penalty)
    terms = [
        Term(
            column=int(varying[index]),
            slope=float(weight * signs[index] / deviations[index]),
            mean=float(means[index]),
            deviation=float(deviations[index]),
            minimum=float(np.nanmin(scores[:, index])),
            maximum=float(np.nanmax(scores[:, index])),
        )
        for weight, index in sorted(zip(weights, kept, strict=True), key=lambda pair: -pair[0])
        if weight > 0
    ]
    return Ridge(mean, tuple(terms), bounds)


def cross_validate(
    scores: Values, labels: Values, signs: Values, bounds: tuple[float, float], folds: Groups
) -> CrossValidation:
    """Fit the blend and choose the best single column: on all the labels, and without each fold.

    Choosing the best of many columns is fitting too, so it is held to the same test.
    """
    filled = np.where(np.isnan(scores), np.nanmean(scores, axis=0), scores) * signs
    # Ranks put the columns that different folds choose on one scale.
    ranked = np.column_stack([percentile_ranks(column) for column in filled.T])
    blend_held_out, single_held_out = np.empty(len(labels)), np.empty(len(labels))
    whole_fit = fit_ridge(scores, labels, signs, bounds)
    without_fold = []
    for fold in range(int(folds.max()) + 1):
        is_held_out = folds == fold
        training_labels = labels[~is_held_out]
        model = fit_ridge(scores[~is_held_out], training_labels, signs, bounds)
        blend = FoldFit.of(model, whole_fit, scores)
        without_fold.append(blend)
        blend_held_out[is_held_out] = blend.predict(scores[is_held_out])
        column = _best_column(ranked[~is_held_out], training_labels)
        single_held_out[is_held_out] = ranked[is_held_out, column]
    return CrossValidation(
        whole_fit,
        tuple(without_fold),
        blend_held_out,
        single_held_out,
        _best_column(ranked, labels),
    )


def varies(scores: Values) -> Flags:
    """Whether each column has values that differ by more than rounding."""
    highest, lowest = np.fmax.reduce(scores, axis=0), np.fmin.reduce(scores, axis=0)
    return np.asarray(highest - lowest > 1e-9 * np.abs(highest))


def _best_column(scores: Values, labels: Values) -> int:
    """The column with the highest Spearman correlation. A constant one has none."""
    ranked = np.array([percentile_ranks(column) for column in scores.T]) - 0.5
    spreads = np.maximum(np.linalg.norm(ranked, axis=1), 1e-12)
    return int(np.argmax(ranked @ (percentile_ranks(labels) - 0.5) / spreads))


def _non_negative_ridge(x: Values, y: Values, penalty: float) -> Values:
    # SciPy takes long to import, and scoring with a fitted blend does not need it.
    from scipy.optimize import nnls

    # Ridge regression is least squares with one more row for each column.
    columns = x.shape[1]
    weights, _ = nnls(
        np.vstack([x, np.sqrt(penalty) * np.eye(columns)]), np.append(y, np.zeros(columns))
    )
    return np.asarray(weights)
