"""A parameter's effect, and the Pareto front."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury import InputError
from ragjury._features.experiments.pareto import undominated
from tests.support.page_text import page_text
from tests.support.sweeps import evaluate, sweep


def test_the_choice_is_the_cheapest_run_with_no_clear_loss(cli):
    sweep()
    front = ragjury.runs.pareto()
    assert (front.quality, front.cost) == ("exact_match", "cost_mean")
    assert front.front == ["small-1", "small-3", "small-10"]
    assert (front.best, front.choice, front.loss.difference) == (
        "small-10",
        "small-3",
        pytest.approx(-1 / 40),
    )
    assert front.to_frame().query("on_front")["top_k"].tolist() == [1, 3, 10]
    assert cli("pareto", "--json") == front
    title = "small-3 has 70% less cost_mean than small-10, with no clear loss in exact_match"
    assert title in page_text("runs", view="pareto")

    ragjury.runs.archive(["small-3", "large-3"])
    assert ragjury.runs.pareto().choice == "small-10"


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_front_is_the_points_that_no_other_dominates(pairs):
    points = [SimpleNamespace(price=price, merit=merit) for price, merit in pairs]

    def dominates(a, b):
        return a != b and a.price <= b.price and a.merit >= b.merit

    expected = [point for point in points if not any(dominates(other, point) for other in points)]
    assert sorted(map(id, undominated(points))) == sorted(map(id, expected))


def test_runs_with_no_cost_have_no_front():
    ragjury.evaluate([{"question": "Who?", "answer": "Me", "reference": "Me"}])
    with pytest.raises(InputError, match="No run here has a metric of cost"):
        ragjury.runs.pareto()
    assert "There is nothing to plot" in page_text("runs", view="pareto")
    assert "no parameters" in page_text("runs", view="parameters")


def test_a_parameter_is_credited_only_by_runs_that_differ_in_it_alone():
    sweep()
    top_k = page_text("runs", view="parameters", parameter="top_k")
    assert "top_k = 10 gives the best exact_match, but not clearly over 3" in top_k
    assert "clearly better than at 1" in top_k
    assert "model has no clear effect" in page_text("runs", view="parameters", parameter="model")

    evaluate("new", right=40, parameters={"model": "huge", "top_k": 20, "seed": 0})
    assert "but the cause is open" in page_text("runs", view="parameters", parameter="top_k")
