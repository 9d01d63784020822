"""The blend's arithmetic, against scikit-learn and against its own promises."""

import numpy as np
import pytest
from sklearn import linear_model

from ragjury._statistics import ridge
from ragjury._statistics.ranks import rho

RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=(60, 4))
FOLDS = np.arange(60) % ridge.FOLDS


def test_it_is_scikit_learns_positive_ridge_on_standardised_scores():
    signs = np.array([1, -1, 1, 1])
    labels = SCORES @ [1, -0.5, -1, 0.3] + RNG.normal(size=60)
    standardised = (SCORES - SCORES.mean(axis=0)) / SCORES.std(axis=0) * signs
    reference = linear_model.Ridge(4, positive=True, tol=1e-10).fit(standardised, labels)
    fitted = ridge.fit_ridge(SCORES, labels, signs, (-99, 99))
    assert fitted.predict(SCORES) == pytest.approx(reference.predict(standardised), abs=1e-4)
    assert 2 not in [term.column for term in fitted.terms]


def test_a_folds_fit_does_not_see_its_labels():
    labels = SCORES.sum(axis=1)
    changed = np.where(FOLDS == 0, -labels, labels)
    first, second = (
        ridge.cross_validate(SCORES, each, np.ones(4), (-9, 9), FOLDS).without_fold
        for each in (labels, changed)
    )
    assert first[0].model == second[0].model
    assert first[1].model != second[1].model


def test_cross_fitting_keeps_ties():
    scores = (SCORES[:, :2] > -0.8) * 1.0
    labels = scores @ [2, 1] + RNG.normal(0, 0.3, 60)
    fitted = ridge.cross_validate(scores, labels, np.ones(2), (-9, 9), FOLDS)
    assert rho(fitted.blend_held_out, fitted.blend.predict(scores)) == pytest.approx(1)
