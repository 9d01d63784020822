"""Intervals and tests on repeats and conversations."""

from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragjury._statistics import pass_rates
from ragjury._statistics.agreement import krippendorff_alpha
from ragjury._statistics.clusters import Clusters, linked
from ragjury._statistics.intervals import confidence_interval
from tests.support import clustered_simulations as simulated


@given(st.lists(st.floats(0, 1, width=16), min_size=2, max_size=20), st.integers(2, 7))
def test_copying_every_value_tells_nothing_new(values, copies):
    clusters = Clusters.of(np.repeat(np.arange(len(values)), copies))
    copied = confidence_interval(np.repeat(values, copies), "mean", (0, 1), clusters)
    assert copied == confidence_interval(values, "mean", (0, 1))


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=25),
    st.sampled_from(["mean", "p50", "p95"]),
    st.sampled_from([(0, 1), (None, None)]),
)
def test_an_interval_holds_its_value_whatever_the_clusters(rows, reducer, bounds):
    labels, quarters = np.array(rows).T
    value, low, high = confidence_interval(quarters / 4, reducer, bounds, Clusters.of(labels))
    assert value == pytest.approx(confidence_interval(quarters / 4, reducer, bounds)[0])
    assert (low, high) == (None, None) or low <= value <= high


def test_rows_are_linked_through_either_label():
    cases, conversations = np.array([1, 1, 2, 2, 3]), np.array([7, 8, 8, 9, 6])
    assert linked(cases, conversations).tolist() == [0, 0, 0, 0, 4]


@given(st.data())
def test_the_pass_rates_are_the_binomial_ratios(data):
    n = data.draw(st.integers(1, 40))
    c, k = data.draw(st.integers(0, n)), data.draw(st.integers(1, n))
    counts = np.array([float(c)]), np.array([float(n)])
    assert pass_rates.pass_all(*counts, k) == pytest.approx([comb(c, k) / comb(n, k)])
    assert pass_rates.pass_at(*counts, k) == pytest.approx([1 - comb(n - c, k) / comb(n, k)])


def test_alpha_resamples_whole_conversations():
    items = [[1, 1]] * 8 + [[0, 0]] * 8 + [[0, 1]] * 4
    turns = [item for item in items for _ in range(5)]
    _, low, high = krippendorff_alpha(items, "nominal")
    _, by_turn_low, by_turn_high = krippendorff_alpha(turns, "nominal")
    _, whole_low, whole_high = krippendorff_alpha(
        turns, "nominal", Clusters.of(np.arange(100) // 5)
    )
    assert whole_high - whole_low == pytest.approx(high - low, rel=0.15)
    assert by_turn_high - by_turn_low < 0.6 * (high - low)


@pytest.mark.slow
@pytest.mark.parametrize("shape", simulated.SHAPES)
def test_intervals_cover_under_strong_correlation(shape):
    for score in ("yes/no", "graded score", "mean latency", "p50 latency"):
        assert 0.93 <= simulated.coverage(score, shape, 50, 1_000) <= 0.97, score
    assert 0.93 <= simulated.difference_coverage("yes/no", shape, 200, 1_000) <= 0.97
    assert simulated.false_verdicts("yes/no", shape, 50, 1_000) <= 0.05
    assert simulated.coverage("yes/no", shape, 50, 300, by_row=True) < 0.8
