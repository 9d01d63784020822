"""Krippendorff's alpha and Cohen's kappa, against the reference packages."""

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from ragjury._statistics.agreement import cohen_kappa, krippendorff_alpha

RATING = st.sampled_from([1, 2, 3, 5])


@pytest.mark.parametrize("level", ["nominal", "ordinal"])
@given(st.lists(st.lists(st.none() | RATING, min_size=3, max_size=3), min_size=2, max_size=9))
def test_alpha_equals_the_krippendorff_package(level, table):
    units = [[value for value in row if value] for row in table]
    assume(len({value for unit in units if len(unit) > 1 for value in unit}) > 1)
    expected = krippendorff.alpha(np.array(table, dtype=float).T, level_of_measurement=level)
    assert krippendorff_alpha(units, level)[0] == pytest.approx(expected)


@pytest.mark.parametrize("weights", [None, "quadratic"])
@given(st.lists(st.tuples(RATING, RATING), min_size=2, max_size=30))
def test_kappa_equals_scikit_learn(weights, pairs):
    assume(len({value for pair in pairs for value in pair}) > 1)
    expected = cohen_kappa_score(*zip(*pairs, strict=True), labels=range(1, 6), weights=weights)
    assert cohen_kappa(pairs, quadratic=bool(weights)) == pytest.approx(expected)


def test_what_is_undefined_is_not_a_number():
    assert krippendorff_alpha([[4, 4], [4, 4], [1]], "ordinal") == (None, None, None)
    assert cohen_kappa([(4, 4), (4, 4)]) is None


def test_overlapping_sets_agree_in_part():
    def alpha(second):
        units = [("a", second), ("c", "c"), ("", "")]
        return krippendorff_alpha([list(map(frozenset, unit)) for unit in units], "sets")[0]

    assert alpha("b") < alpha("ab") < alpha("a") == 1
