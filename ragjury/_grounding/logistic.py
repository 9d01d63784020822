"""Logistic models, and fitting them."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ragjury._grounding.claim_features import Alignment, Table

BIAS = "bias"
# A model: each feature's weight by its name, and the bias.
Weights = Mapping[str, float]


def logits(weights: Weights, names: Sequence[str], features: Table) -> Table:
    # Not a matrix product, whose last digit can depend on the number of rows.
    return np.asarray((features * [weights.get(n, 0) for n in names]).sum(axis=1) + weights[BIAS])


def chance(logit: Table) -> Table:
    return np.asarray(np.exp(-np.logaddexp(0, -logit)))


def fit(
    names: Sequence[str],
    features: Table,
    labels: Table,
    start: Weights | None = None,
    pull: float = 2,
    *,
    counts: Table | None = None,
    only: Collection[str] | None = None,
) -> dict[str, float]:
    """Ridge logistic regression, drawn by `pull` towards `start`, or towards 0.

    `labels` may be shares, and `counts` weigh the rows. With `only`, the other weights stay.
    """
    from scipy.optimize import minimize

    table, every = np.column_stack([features, np.ones(len(features))]), (*names, BIAS)
    prior = np.array([(start or {}).get(name, 0) for name in every], dtype=np.float64)
    pulls = np.array([pull] * len(names) + [0.01])
    rows = np.ones(len(labels)) if counts is None else counts
    is_free = np.array([only is None or name in only for name in every])

    def loss(weights: Table) -> tuple[float, Table]:
        logit, away = table @ weights, weights - prior
        total = rows @ (np.logaddexp(0, logit) - labels * logit) + pulls @ away**2 / 2
        return float(total), is_free * (table.T @ (rows * (chance(logit) - labels)) + pulls * away)

    found = minimize(loss, prior, jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 4) for name, weight in zip(every, found, strict=True)}


def touched(found: Alignment, spans: Sequence[Sequence[int]]) -> Table:
    """1 for each claim that one of the spans reaches into."""
    claims = [aligned.claim for aligned in found.claims]
    return np.array([any(a < c.end and c.start < b for a, b in spans) for c in claims], dtype=float)


def best_threshold(chances: Table, labels: Table) -> float:
    """The chance from which marking claims has the highest F1."""
    order = np.argsort(-chances, kind="stable")
    f1 = 2 * labels[order].cumsum() / (np.arange(1, len(order) + 1) + labels.sum())
    return round(float(chances[order][f1.argmax()]), 4)
