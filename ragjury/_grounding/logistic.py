"""Logistic regression: predicting with a model, fitting one, and choosing a threshold."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ragjury._grounding.claim_features import Alignment, FloatArray

BIAS = "bias"
# A model: each feature's weight by its name, and the bias.
Weights = Mapping[str, float]


def logits(weights: Weights, names: Sequence[str], features: FloatArray) -> FloatArray:
    """The log-odds for each row of features. `names` are the features' columns, in order."""
    # This is not a matrix product, whose last digit can depend on the number of rows.
    weighted = features * [weights.get(name, 0) for name in names]
    return np.asarray(weighted.sum(axis=1) + weights[BIAS])


def sigmoid(logit: FloatArray) -> FloatArray:
    """The probabilities for these log-odds, computed without overflow."""
    return np.asarray(np.exp(-np.logaddexp(0, -logit)))


def fit(
    names: Sequence[str],
    features: FloatArray,
    labels: FloatArray,
    start: Weights | None = None,
    penalty: float = 2,
    *,
    row_weights: FloatArray | None = None,
    only: Collection[str] | None = None,
) -> dict[str, float]:
    """Fit a ridge logistic regression with L-BFGS.

    Args:
        names: The names of the features' columns.
        features: One row per example.
        labels: One per example, from 0 to 1. They may be fractions.
        start: The weights that the fit starts from and is shrunk towards. Default: zeros.
        penalty: The strength of that shrinkage. The bias is hardly shrunk at all.
        row_weights: How much each example counts. Default: equally.
        only: The weights to fit. The others stay as they are in `start`.
    """
    from scipy.optimize import minimize

    all_names = [*names, BIAS]
    design = np.column_stack([features, np.ones(len(features))])
    prior = np.array([(start or {}).get(name, 0) for name in all_names], dtype=np.float64)
    penalties = np.array([penalty] * len(names) + [0.01])
    counts = np.ones(len(labels)) if row_weights is None else row_weights
    is_free = np.array([only is None or name in only for name in all_names])

    def loss_and_gradient(weights: FloatArray) -> tuple[float, FloatArray]:
        logit = design @ weights
        shift = weights - prior
        loss = counts @ (np.logaddexp(0, logit) - labels * logit) + penalties @ shift**2 / 2
        gradient = design.T @ (counts * (sigmoid(logit) - labels)) + penalties * shift
        return float(loss), np.where(is_free, gradient, 0.0)

    fitted = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 4) for name, weight in zip(all_names, fitted, strict=True)}


def claims_in_spans(alignment: Alignment, spans: Sequence[Sequence[int]]) -> FloatArray:
    """A label for each claim: 1 if one of the spans overlaps it, and otherwise 0."""
    overlaps = [
        any(start < aligned.claim.end and aligned.claim.start < end for start, end in spans)
        for aligned in alignment.claims
    ]
    return np.array(overlaps, dtype=float)


def best_threshold(probabilities: FloatArray, labels: FloatArray) -> float:
    """The probability threshold at which marking claims has the highest F1."""
    order = np.argsort(-probabilities, kind="stable")
    f1 = 2 * labels[order].cumsum() / (np.arange(1, len(order) + 1) + labels.sum())
    return round(float(probabilities[order][f1.argmax()]), 4)
