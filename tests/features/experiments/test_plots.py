"""A parameter's effect, and the Pareto front."""

import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.compare import build_leaderboard
from ragjury._features.experiments import distinct_labels, parameter_effect
from ragjury._features.experiments.pareto import undominated
from tests.support.page_text import page_text
from tests.support.sweeps import GOLDEN, evaluate, outputs, sweep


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


@pytest.mark.slow
def test_a_parameter_is_credited_only_by_runs_that_differ_in_it_alone():
    sweep()
    top_k = page_text("runs", view="parameters", parameter="top_k")
    assert "top_k = 10 gives the best exact_match, but not clearly over 3" in top_k
    assert "clearly better than at 1" in top_k
    assert "model has no clear effect" in page_text("runs", view="parameters", parameter="model")

    evaluate("new", right=40, parameters={"model": "huge", "top_k": 20, "seed": 0})
    assert "but the cause is open" in page_text("runs", view="parameters", parameter="top_k")


@pytest.mark.slow
def test_an_effect_is_found_beyond_many_equal_values():
    for top_k in range(1, 17):
        evaluate(f"k{top_k}", right=2 if top_k < 3 else 35, parameters={"top_k": top_k})
    text = page_text("runs", view="parameters")
    assert "clearly better than at 2" in text
    assert "3 runs in between went untested" in text


@pytest.mark.slow
def test_the_best_of_equal_systems_is_rarely_credited():
    generator = random.Random(0)
    credited = 0
    for trial in range(15):
        golden = [case | {"id": f"{trial}-{case['id']}"} for case in GOLDEN]
        ragjury.datasets.publish(golden, f"d{trial}")
        for seed in range(8):
            rows = [{"id": c["id"], "answer": generator.choice(["Up", "Down"])} for c in golden]
            run = ragjury.evaluate(rows, f"d{trial}", metrics="exact_match", parameters={"s": seed})
        workspace = open_workspace()
        leaderboard = build_leaderboard(workspace, workspace.run(run.name))
        effect = parameter_effect(workspace, leaderboard, "exact_match", "s")
        credited += any(neighbour.difference.verdict == "worse" for neighbour in effect.neighbours)
    assert credited <= 2


def test_few_cases_speak_for_no_run():
    sweep()
    ragjury.evaluate(outputs(40, 0.1)[:5], GOLDEN, name="smoke", only_answered=True)
    front = ragjury.runs.pareto("exact_match")
    assert front.choice == "small-3"
    assert any("Left out 'smoke'" in warning for warning in front["warnings"])

    ragjury.datasets.publish([case | {"id": f"t{n}"} for n, case in enumerate(GOLDEN[:5])], "tiny")
    for answer, cost in [("Up", 2), ("Down", 1)]:
        rows = [{"id": f"t{n}", "answer": answer, "cost": cost} for n in range(5)]
        ragjury.evaluate(rows, "tiny", name=answer)
    front = ragjury.runs.pareto("exact_match", dataset="tiny")
    assert front.choice == "Up"
    assert "too few shared cases" in front["summary"]


def test_long_values_are_told_apart_by_where_they_differ():
    for ending in ("brief", "thorough"):
        prompt = f"You are a careful assistant. Answer only from the passages. Be {ending}"
        evaluate(ending, parameters={"prompt": prompt})
    for text in (page_text("runs"), page_text("compare", base="brief", run="thorough")):
        assert "Be brief" in text
        assert "Be thorough" in text


@given(st.lists(st.text("ab \n", max_size=30)))
def test_labels_are_distinct(texts):
    labels = distinct_labels(texts, 9)
    assert len(set(labels.values())) == len(set(texts))
