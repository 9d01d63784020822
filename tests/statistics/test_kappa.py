"""Kappa equals scikit-learn's, its interval covers, and its paired test keeps its level."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from ragjury._statistics.kappa import Ratings


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2), st.booleans())
def test_kappa_equals_scikit_learns(pairs, is_ordinal):
    said, rated = zip(*pairs, strict=True)
    value, low, high = Ratings(said, [str(n) for n in range(len(said))], 4, is_ordinal).kappa(rated)
    if len(set(said)) < 2:
        assert value is None
        return
    weights = "quadratic" if is_ordinal else None
    assert value == pytest.approx(cohen_kappa_score(said, rated, labels=range(4), weights=weights))
    assert low is None if len(said) < 10 else low <= value <= high and low < 1


def noisy(generator, said, error_rate):
    return np.where(generator.random(len(said)) < error_rate, 1 - said, said)


@pytest.mark.slow
@pytest.mark.parametrize("copies", [1, 4])
def test_the_interval_covers_and_equal_raters_rarely_differ(copies):
    """Copies of a question's ratings add no evidence."""
    generator = np.random.default_rng(0)
    covered = told_apart = 0
    for _ in range(300):
        said = generator.integers(0, 2, 50)
        first, second = (np.repeat(noisy(generator, said, 0.2), copies) for _ in range(2))
        groups = [str(n) for n in np.repeat(range(50), copies)]
        ratings = Ratings(np.repeat(said, copies), groups, 2, is_ordinal=False)
        _, low, high = ratings.kappa(first)
        covered += low <= 0.6 <= high
        told_apart += ratings.difference(first, second).p < 0.05
    assert covered / 300 > 0.92
    assert told_apart / 300 < 0.07
