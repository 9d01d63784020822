"""Calibrating the grounding detector on a team's labels."""

import pytest

import ragjury
from ragjury import InputError
from ragjury._features.review.ratings_io import import_ratings


def rated_run(workspace, is_bad):
    """Half of the answers add a guess, which the shipped detector hardly minds."""
    rows = [
        {
            "id": n,
            "question": f"Depot {n}?",
            "contexts": [f"Depot {n} ships crates of apples daily."],
            "answer": f"Depot {n} {'probably ' if n % 2 else ''}ships crates of apples daily.",
        }
        for n in range(80)
    ]
    run = ragjury.evaluate(rows, name="run")
    ratings = [
        {"run": "run", "id": n, "reviewer": "One", "criterion": "faithful", "value": not is_bad(n)}
        | {"spans": [[0, 5]] if is_bad(n) and n < 40 else []}
        for n in range(80)
    ]
    import_ratings(workspace, ratings, "q")
    return run


def test_calibrating_learns_what_the_team_minds_as_a_new_version(workspace, cli):
    run = rated_run(workspace, lambda n: n % 2 == 1)
    before = run.metrics["context_adherence"].value
    result = cli("calibrate", "--json")
    assert (result["saved"], result["version"], result["with_spans"]) == (True, 2, 20)
    assert result["after"]["brier"] < result["before"]["brier"] / 2
    assert run.metrics["context_adherence"].value == before
    assert run.score("grounding").metrics["context_adherence"].value == pytest.approx(0.5, abs=0.1)
    assert not ragjury.calibrate()["saved"]
    cli("calibrate", "--reset")
    assert run.score("grounding").metrics["context_adherence"].value == before


def test_calibrating_needs_enough_labels(workspace):
    rated_run(workspace, lambda n: n < 3)
    with pytest.raises(InputError, match="80 such answers, 3 of them"):
        ragjury.calibrate()


def test_ratings_that_mean_the_opposite_are_not_learnt(workspace):
    rated_run(workspace, lambda n: n % 2 == 0)
    with pytest.raises(InputError, match="run against the detector"):
        ragjury.calibrate()
