"""Seeded simulations: intervals hold the true value as often as they claim."""

import numpy as np
import pytest

from tests.support.simulations import (
    SCENARIOS,
    alpha_coverage,
    chosen_metric_coverage,
    class_coverage,
    corrected_coverage,
    coverage,
    difference_coverage,
    false_verdicts,
)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["yes/no", "skewed score", "p95 latency", "macro F1"])
def test_equal_systems_are_seldom_told_apart(kind):
    assert false_verdicts(kind, pairs=100, trials=2_000 if "/" in kind else 500) <= 0.06


@pytest.mark.parametrize("kind", ["yes/no", "skewed score"])
def test_a_differences_interval_holds_the_true_one(kind):
    shares = difference_coverage(kind, pairs=50, trials=250)
    assert 0.93 <= np.mean(shares) <= 0.97
    assert min(shares) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "correlation"), [("yes/no", 0.95), ("rating from 1 to 5", 0), ("skewed score", 0.7)]
)
def test_a_corrected_interval_holds_the_true_value_from_30_labels(kind, correlation):
    shares = corrected_coverage(kind, correlation, labels=30, trials=250)
    assert 0.93 <= np.mean(shares) <= 0.97
    assert min(shares) >= 0.9


@pytest.mark.slow
def test_the_interval_allows_for_choosing_the_metric_on_the_same_labels():
    naive, allowed = (
        np.mean(chosen_metric_coverage("skewed score", [0.5] * 20, 30, 60, allow_for_choice))
        for allow_for_choice in (False, True)
    )
    assert naive < 0.925 <= allowed


@pytest.mark.slow
def test_alphas_interval_covers_the_truth():
    assert alpha_coverage(cases=100, trials=60, seed=7) >= 0.85


@pytest.mark.parametrize(("reducer", "classes"), [("macro_f1", 3), ("macro_f1", 10), ("recall", 2)])
def test_intervals_over_classes_hold_the_true_value(reducer, classes):
    assert 0.92 <= class_coverage(reducer, classes, cases=200, trials=600) <= 0.985


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_the_truth(scenario):
    assert 0.91 <= coverage(scenario, cases=50, trials=600, seed=7) <= 0.985
