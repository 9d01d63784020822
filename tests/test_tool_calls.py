import random
import unicodedata
from functools import cache

import pytest

from ragjury import InputError
from ragjury.tool_calls import match_calls


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def named(names):
    return [{"name": name} for name in names]


def outcomes(expected, actual, order="free"):
    return [(p.outcome, p.expected, p.actual) for p in match_calls(expected, actual, order)]


@pytest.mark.parametrize(
    ("expected", "actual", "matches"),
    [
        ({"a": 1, "b": {"c": 2, "d": 3}}, {"b": {"d": 3.0, "c": 2}, "a": 1}, True),
        ({"a": "서울"}, {"a": unicodedata.normalize("NFD", "서울")}, True),
        ({"a": float("nan")}, {"a": float("nan")}, True),
        ({}, None, True),
        (None, {"a": 1}, True),
        ("not JSON", "not JSON", True),
        ({}, {"a": 1}, False),
        ({"a": 1}, None, False),
        ({"a": True}, {"a": 1}, False),
        ({"a": 2}, {"a": "2"}, False),
        ({"a": None}, {}, False),
        ({"a": None}, {"a": "None"}, False),
        ({"a": []}, {"a": {}}, False),
        ({"a": [1, 2]}, {"a": [2, 1]}, False),
        ({"a": [1]}, {"a": {"0": 1}}, False),
        ({"a": 2**53 + 1}, {"a": 2**53}, False),
        ({"a": 1}, '{"a": 1', False),
    ],
)
def test_which_arguments_are_the_same(expected, actual, matches):
    [pair] = match_calls(
        [{"name": "Find", "arguments": expected}], [{"name": "find", "arguments": actual}]
    )
    assert pair.outcome == ("matched" if matches else "wrong_arguments")
    assert bool(pair.differences) != matches


def test_each_differing_argument_is_named_by_its_path():
    expected = call("book", pay=[{"sum": 250}, {"sum": 5}], bags=3, seats=["1A"])
    actual = call("book", pay=[{"sum": 250}, {"sum": 55}], seats=["1A", "1B"], meal=None)
    [pair] = match_calls([expected], [actual])
    assert [(d.path, d.kind, d.expected, d.actual) for d in pair.differences] == [
        ("pay[1].sum", "changed", 5, 55),
        ("bags", "missing", 3, None),
        ("seats[1]", "extra", None, "1B"),
        ("meal", "extra", None, None),
    ]


def test_a_call_expected_by_name_takes_the_one_that_no_other_needs():
    actual = [call("get", id=1), call("get", id=2, more=True)]
    assert outcomes([{"name": "get"}, call("get", id=1)], actual) == [
        ("matched", 1, 0),
        ("matched", 0, 1),
    ]
    assert outcomes([{"name": "get"}, call("get", id=1, more=False)], actual[:1]) == [
        ("matched", 0, 0),
        ("missing", 1, None),
    ]


def test_an_expected_call_without_a_match_is_paired_with_the_nearest():
    actual = [call("book", to="LAX", seats=9), call("book", to="SEA", seats=9)]
    assert outcomes([call("book", to="SEA", seats=2)], actual) == [
        ("extra", None, 0),
        ("wrong_arguments", 0, 1),
    ]


def test_a_tool_is_wrong_only_where_it_stands_in_the_place_of_an_expected_one():
    assert outcomes(named("abc"), named("axc"))[1] == ("wrong_tool", 1, 1)
    for actual in ("xac", "axyc", "aac"):
        assert ("missing", 1, None) in outcomes(named("abc"), named(actual))


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("free", ["matched", "matched", "extra", "matched", "matched"]),
        ("in_order", ["matched", "out_of_order", "extra", "matched", "matched"]),
        ("exact", ["matched", "out_of_order", "extra", "out_of_order", "out_of_order"]),
    ],
)
def test_the_three_orders(order, expected):
    assert [p.outcome for p in match_calls(named("abcd"), named("adxbc"), order)] == expected


def best_by_search(expected, actual, order):
    @cache
    def best(index, used):
        if index == len(expected):
            return 0
        wanted = expected[index]
        options = [
            1 + best(index + 1, (*used, at))
            for at, made in enumerate(actual)
            if at not in used and wanted in (made, {"name": made["name"]})
            if order != "in_order" or at > max(used, default=-1)
            if order != "exact" or at == index
        ]
        return max([best(index + 1, used), *options])

    return best(0, ())


@pytest.mark.parametrize("order", ["free", "in_order", "exact"])
def test_as_many_calls_match_as_a_full_search_finds(order):
    draw = random.Random(0)
    calls = [call(name, x=x) for name in "abc" for x in (1, 2)]
    for _ in range(300):
        expected = draw.choices(calls + named("ab"), k=draw.randrange(6))
        actual = draw.choices(calls, k=draw.randrange(6))
        pairs = match_calls(expected, actual, order)
        assert sum(p.outcome == "matched" for p in pairs) == best_by_search(expected, actual, order)
        assert [p.actual for p in pairs if p.actual is not None] == list(range(len(actual)))
        assert sorted(p.expected for p in pairs if p.expected is not None) == list(
            range(len(expected))
        )


def test_thousands_of_calls_and_deep_arguments():
    expected = [call("get", id=number) for number in range(2000)]
    actual = [call("get", id=-number) for number in range(2000)]
    assert [p.outcome for p in match_calls(expected, actual)].count("wrong_arguments") == 1999
    deep, other = 1, 2
    for _ in range(1500):
        deep, other = [deep], [other]
    [pair] = match_calls([call("f", a=deep)], [call("f", a=other)])
    assert len(pair.differences[0].keys) == 1501


def test_bad_input_is_named():
    with pytest.raises(InputError, match="free, in_order, exact"):
        match_calls([], [], "any")
    with pytest.raises(InputError, match="a mapping with a name, not 'search'"):
        match_calls(["search"], [])
