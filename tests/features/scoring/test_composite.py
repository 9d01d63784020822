"""The composite metric, a weighted mean of other metrics."""

import pytest

import ragjury
from ragjury import InputError
from tests.support.samples import TWO_ROWS
from tests.support.scoring import values


def test_a_composite_weighs_its_parts_and_goes_when_they_change(write):
    with pytest.raises(InputError, match="Give its weights"):
        ragjury.evaluate(TWO_ROWS, metrics="composite")
    assert "composite" not in ragjury.evaluate(TWO_ROWS, metrics="all").metrics
    weights = "evaluators.composite.weights = {mrr = 2, exact_match = 1, false_refusal_rate = 1}\n"
    write("ragjury.toml", weights)
    for wanted in (None, "composite"):
        run = ragjury.evaluate(TWO_ROWS, metrics=wanted)
        assert (run.metrics["composite"].value, run.metrics["composite"].skipped) == (0.75, 1)
    write("ragjury.toml", weights + "evaluators.refusals.phrases = ['a']")
    assert "composite" not in ragjury.load_run(run.name).score("refusals").metrics
    assert ragjury.load_run(run.name).score("composite").metrics["composite"].value == 0.5
    write("ragjury.toml", "evaluators.composite.weights = {latency_p95_ms = 1}")
    with pytest.raises(InputError, match="not a mean with both bounds"):
        ragjury.evaluate(TWO_ROWS, metrics="composite")


def test_a_composite_waits_for_the_judge(judge, write):
    write("ragjury.toml", "evaluators.composite.weights = {faithfulness = 1, exact_match = 1}")
    row = {"question": "?", "answer": "Cats purr.", "reference": "No", "contexts": ["Cats purr."]}
    reported = values(ragjury.evaluate([row], metrics="composite"))
    assert reported == {"faithfulness": 1, "exact_match": 0, "composite": 0.5}


def test_a_composite_is_not_resumed_with_another_judge(judge, write, monkeypatch):
    write("ragjury.toml", "evaluators.composite.weights = {faithfulness = 1}")
    row = {"question": "?", "answer": "Cats purr.", "contexts": ["Cats purr."]}
    run = ragjury.evaluate([row], metrics="composite", budget=0)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    with pytest.raises(InputError, match="parts of composite differ"):
        run.score()
