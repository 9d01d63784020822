"""The cache, the estimate and the budget."""

import asyncio

import pytest

import ragjury
from ragjury import InputError, Usage
from ragjury._records.llm import dollars
from tests.support.judge_server import completion
from tests.support.judged import CASE, in_a_loop, set_judge, towns


@pytest.mark.slow
def test_a_repeated_run_makes_no_call_and_a_changed_one_pays_for_the_change(judge, database):
    rows = towns(12)
    first = ragjury.evaluate(rows, metrics="ragas,llm")
    bodies = [str(call.body) for call in judge.calls]
    assert len(set(bodies)) == len(bodies) == first.usage.calls
    assert [first.usage.input_tokens, first.usage.output_tokens] == judge.tokens

    judge.calls.clear()
    again = ragjury.evaluate(rows, metrics="ragas,llm")
    assert again.scores().equals(first.scores())
    assert (judge.calls, again.usage.calls, again.usage.cost) == ([], 0, 0)

    rows[5]["answer"] = "Giants live there."
    ragjury.evaluate(rows, metrics="ragas,llm")
    assert judge.calls
    assert all(call.mentions("Giants") for call in judge.calls)


def test_equal_cases_are_paid_for_once(judge):
    judge.delay_s = 0.05
    ragjury.evaluate([CASE | {"id": n} for n in range(20)], metrics="faithfulness")
    assert len(judge.calls) == 2


def test_another_model_or_setting_is_another_request_and_another_metric(judge, monkeypatch):
    run = ragjury.evaluate([CASE], metrics="faithfulness")
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    assert "Scored again" in run.score("faithfulness").notes[-2]
    set_judge(temperature=0.5)
    assert "Scored again" in ragjury.load_run("run").score("faithfulness").notes[0]
    assert len(judge.calls) == 6


def test_the_cost_is_that_of_the_tokens_and_unknown_is_not_zero(judge, write, monkeypatch):
    usage = ragjury.evaluate(towns(3), metrics="faithfulness").usage
    assert usage.cost == pytest.approx((judge.tokens[0] * 0.15 + judge.tokens[1] * 0.6) / 1e6)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "local")
    run = ragjury.evaluate(towns(3), metrics="faithfulness")
    assert run.to_dict()["judge"]["cost"] is None
    with pytest.raises(InputError, match="needs the price of 'local'"):
        run.score("topic_coverage", budget=1)
    write("ragjury.toml", "[prices]\nlocal = { input = 1e6 }")
    usage = ragjury.evaluate(towns(4), metrics="faithfulness").usage
    assert usage.cost == usage.input_tokens > 0


def test_replies_without_usage_are_estimated_and_say_so(judge):
    judge.script = lambda call: completion(call.right, usage=None)
    usage = ragjury.evaluate([CASE], metrics="faithfulness").usage
    assert usage.calls == usage.unmetered == 2
    assert usage.cost > 0
    assert "estimated for 2 calls" in str(usage)


@pytest.mark.slow
def test_the_estimate_takes_one_call_and_stores_no_run(judge, cli, write):
    arguments = "evaluate", write("r.jsonl", towns(150)), "--metrics=faithfulness,topic_coverage"
    estimate = cli(*arguments, "--estimate", "--json")["estimate"]
    assert (len(judge.calls), cli("runs", "--json")) == (1, {"runs": []})
    assert "The judge will take about" in cli(*arguments).stderr
    assert estimate["calls"] == len(judge.calls) == 600
    assert estimate["input_tokens"] == pytest.approx(judge.tokens[0], rel=0.25)
    assert ragjury.load_run("r").estimate("faithfulness") == Usage()
    assert "no calls (600 saved by the cache)" in cli(*arguments, "--estimate").stdout


@pytest.mark.slow
def test_a_budget_stops_the_job_cleanly(judge, database, cli, write):
    write("r.jsonl", towns(40))
    document = cli("evaluate", "r.jsonl", "--metrics=faithfulness", "--budget=0.008", "--json")
    assert 0.007 < document["judge"]["cost"] <= 0.008
    assert document["judge"]["calls"] == len(judge.calls)
    partial = document["metrics"]["faithfulness"]
    assert partial["errors"] == 0
    assert partial["pending"] > 0
    assert partial["scored"] > 0
    assert "Stopped at the budget of $0.0080" in document["notes"][0]
    assert cli("score", "r", "--json")["metrics"]["faithfulness"]["scored"] == 40
    assert len(judge.calls) == 80


@pytest.mark.slow
def test_a_partial_value_is_not_that_of_the_cheap_cases(judge):
    rows = towns(200)
    for n, row in enumerate(rows):
        row["contexts"] = [f"Sheep {n} {m}." for m in range(8)] if n % 2 else row["contexts"][1:]
    metrics = ragjury.evaluate(rows, metrics="context_precision", budget=0.02).metrics
    partial = metrics["context_precision"]
    assert partial.pending > 100 > partial.scored > 15
    assert partial.low < 0.5 < partial.high


def test_a_budget_of_zero_makes_no_call(judge):
    run = ragjury.evaluate(towns(3), metrics="faithfulness", budget=0)
    assert (judge.calls, run.metrics["faithfulness"].pending) == ([], 3)
    for budget in (-1, float("nan"), "5"):
        with pytest.raises(InputError, match="A budget is"):
            run.score(budget=budget)


def test_finished_scores_are_not_replaced_on_too_small_a_budget(judge, monkeypatch, cli):
    run = ragjury.evaluate([CASE], metrics="faithfulness")
    assert run.usage.cached == 0
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    assert (
        "replaces the scores" in cli("score", "run", "--metrics=faithfulness", "--estimate").stderr
    )
    with pytest.raises(InputError, match="Nothing was changed"):
        run.score("faithfulness", budget=0)
    assert run.metrics["faithfulness"].value == 0.5


def test_unfinished_judging_resumes_only_with_its_own_model(judge, monkeypatch):
    run = ragjury.evaluate(towns(3), metrics="faithfulness", budget=0)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    with pytest.raises(InputError, match="judged by gpt-4o-mini"):
        run.score()


def test_rescoring_pays_only_for_changed_references(judge, cli, write):
    rows = towns(5)
    run = ragjury.evaluate(rows, metrics="faithfulness,judge.correctness")
    golden = [{key: row[key] for key in ("id", "question", "reference")} for row in rows]
    golden[0]["reference"] = "Nowhere."
    cli("dataset", "import", write("run.jsonl", golden))
    judge.calls.clear()
    assert run.rescore("run").metrics["faithfulness"] == run.metrics["faithfulness"]
    assert [call.given["reference_answers"] for call in judge.calls] == [["Nowhere."]]


def test_the_limit_on_calls_at_once_is_reached_and_kept(judge):
    async def script(call):
        while len(judge.calls) > 1 and judge.max_at_once < 6:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.02)

    set_judge(concurrency=6)
    judge.script = script
    ragjury.evaluate(towns(40), metrics="faithfulness")
    assert judge.max_at_once == 6


def test_it_works_inside_a_running_event_loop_and_again_in_another(judge):
    async def notebook(size):
        return ragjury.evaluate(towns(size), metrics="faithfulness").metrics["faithfulness"]

    assert [in_a_loop(notebook(size)).scored for size in (2, 4, 6)] == [2, 4, 6]
    assert len(judge.calls) == 12


def test_small_sums_do_not_read_as_nothing():
    amounts = [0, 0.00001234, 0.0996, 1234.5]
    assert list(map(dollars, amounts)) == ["$0.00", "$0.000012", "$0.10", "$1,234.50"]
