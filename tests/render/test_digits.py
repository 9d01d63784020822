"""A value that stands beside a limit has the digits that show why it passes or fails."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragjury import Metric
from ragjury._records.metric import format_against

SHARE = Metric("share", "")
TIME = Metric("time", "", bounds=(0, None), unit="ms")


@pytest.mark.parametrize(
    ("value", "limit", "metric", "expected"),
    [
        (0.6996, 0.7, SHARE, "0.6996"),
        (0.70004, 0.7, SHARE, "0.70004"),
        (0.65, 0.7, SHARE, "0.650"),
        (sum([0.6] * 10) / 10, 0.6, SHARE, "0.600"),
        (0.0001, 0, SHARE, "0.0001"),
        (0.6996, 0.6997, SHARE, "0.6996"),
        (6000.4, 6000, TIME, "6,000.4 ms"),
    ],
)
def test_digits_are_added_only_where_rounding_would_mislead(value, limit, metric, expected):
    assert format_against(value, limit, metric) == expected


@given(st.floats(0, 1), st.floats(1e-8, 1e-2))
def test_a_value_below_its_limit_reads_as_below(value, gap):
    assert float(format_against(value, value + gap, SHARE)) < value + gap
