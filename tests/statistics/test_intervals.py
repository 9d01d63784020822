"""Confidence intervals of one metric."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ragjury._statistics.intervals import confidence_interval, likely_bounds, student


def test_yes_no_scores_get_wilsons_interval():
    assert confidence_interval([1] * 30 + [0] * 20, "mean", (0, 1)) == pytest.approx(
        (0.6, 0.462, 0.724), abs=5e-4
    )


def test_nothing_has_no_value_and_one_time_has_no_interval():
    assert confidence_interval([], "mean", (0, 1)) == (None, None, None)
    assert confidence_interval([5], "p95", (0, None)) == (5, None, None)


def test_a_few_equal_scores_are_not_certainty():
    value, low, high = confidence_interval([0.6] * 10, "mean", (0, 1))
    assert value == 0.6
    assert low < 0.4 < 0.8 < high


def test_scores_that_round_to_the_bound():
    assert confidence_interval([1, 1, 1, 0.9999999999999999], "mean", (0, 1))[1] == pytest.approx(
        0.51, abs=0.01
    )


def test_only_scores_within_0_and_1_are_taken_for_shares():
    assert likely_bounds([0.2, 1], (None, None)) == (0, 1)
    assert likely_bounds([0.2, 4], (None, None)) == (None, None)
    assert likely_bounds([0.2, 1], (0, None)) == (0, None)


@given(
    st.lists(st.floats(0, 1), min_size=2, max_size=40),
    st.sampled_from(["mean", "p50", "p95"]),
    st.sampled_from([(0, 1), (0, None), (None, None)]),
)
def test_an_interval_holds_its_value_and_keeps_to_the_bounds(values, reducer, bounds):
    value, low, high = confidence_interval(values, reducer, bounds)
    assert low <= value <= high
    assert bounds[0] is None or low >= 0
    assert bounds[1] is None or high <= 1


def test_our_quantiles_equal_scipy():
    for n in (5, 31, 50, 1_000):
        assert student(n) == pytest.approx(stats.t.ppf(0.975, n - 1), abs=1e-5)
    for n in (100, 100_000):
        _, low, high = confidence_interval(np.arange(1.0, n + 1), "p95", (0, None))
        assert stats.binom.ppf([0.025, 0.975], n, 0.95) == pytest.approx([low, high], abs=1.01)


@pytest.mark.parametrize("percent", [50, 95])
def test_a_large_samples_percentile_has_the_binomial_ranks(percent):
    size = 200_000
    _, low, high = confidence_interval(np.arange(size), f"p{percent}", (None, None))
    expected = stats.binom.ppf([0.025, 0.975], size, percent / 100)
    assert [low, high] == pytest.approx(expected, abs=1.01)
