"""Learning a version from the labels, and what the test part is kept from."""

import json
import re

import pytest

import ragjury
from ragjury import InputError
from ragjury._features.judges import Part, find_judge, load_labels
from tests.support.judge_server import failure
from tests.support.workbench import attentive, labelled_run, stubborn

pytestmark = pytest.mark.slow


@pytest.fixture
def team(judge):
    judge.script = attentive
    labelled_run()
    ragjury.judges.create("good", queue="q")


def test_a_version_that_wins_on_the_test_part_is_recommended(database, team, judge, cli):
    estimate = cli("judge", "learn", "good", "--estimate", "--json")["estimate"]
    assert not judge.calls
    lesson = cli("judge", "learn", "good", "--json")
    assert (lesson["improved"], lesson["proposed"]) == (True, 2)
    assert lesson["usage"]["calls"] == len(judge.calls) <= estimate["calls"]

    report = ragjury.judges.show("good")
    assert (report.in_force, report.recommended, report.looks) == (1, 2, 1)
    assert report.comparison.base_kappa < 0.5 < report.comparison.candidate_kappa == 1
    assert "Reject a hedge." in ragjury.judges.restore("good", 2).instructions
    assert ragjury.judges.learn("good").outcome == "no_disagreement"


def test_a_case_of_the_test_part_is_sent_only_to_be_judged(workspace, team, judge):
    def learns_only_from_examples(call):
        if call.kind == "Judgment" and "probably" in call.given["answer"]:
            return {"reasoning": "So.", "verdict": "labelled_examples" not in call.given}
        return stubborn(call)

    judge.script = learns_only_from_examples
    assert ragjury.judges.learn("good").improved
    assert ragjury.judges.show("good", 2).examples
    ragjury.judges.bias("good", 2)

    test_part = load_labels(workspace, find_judge(workspace, "good")).parts[Part.TEST]
    held_out = {labelled.content.case.id.removeprefix("t") for labelled in test_part}
    judged = set()
    for call in judge.calls:
        sent = json.dumps(call.body)
        assert not held_out & set(re.findall(r"note(\d+)", sent))
        for number in held_out & set(re.findall(r"(?:town|river|hill|idea )(\d+)", sent)):
            # It is the case to judge, with nothing but its texts, and stands nowhere else.
            judged.add(number)
            case = {key: value for key, value in call.given.items() if key != "labelled_examples"}
            assert call.kind == "Judgment"
            assert case.keys() == {"question", "reference_answers", "passages", "answer"}
            assert case["question"] == f"Which river is town{number} on?"
            assert f"town{number} " not in json.dumps(call.given.get("labelled_examples"))
    assert judged == held_out
    assert any("note" in json.dumps(call.body) for call in judge.calls if call.kind == "Rewrite")

    with pytest.raises(InputError, match="is in the test part"):
        ragjury.judges.add_example("good", test_part[0].content.id)


def test_a_judge_that_cannot_improve_is_reported_so_without_a_look(team, judge):
    judge.script = stubborn
    lesson = ragjury.judges.learn("good", rounds=2)
    assert (lesson.improved, lesson.outcome, lesson.proposed) == (False, "no_candidate", None)
    assert lesson.summary.startswith("Not improved")
    assert ragjury.judges.show("good").looks == 0


def test_instructions_that_only_memorise_are_not_recommended(team, judge):
    def memorises(call):
        if call.kind == "Rewrite":
            questions = [case["case"]["question"] for case in call.given["disagreements"]]
            return {"reasoning": "", "instructions": f"Reject these: {questions}"}
        instructions = call.body["messages"][0]["content"].partition("<data-")[0]
        is_listed = call.given["question"] in instructions
        return {"reasoning": "Listed.", "verdict": False} if is_listed else stubborn(call)

    judge.script = memorises
    lesson = ragjury.judges.learn("good", rounds=1)
    assert (lesson.outcome, lesson.proposed) == ("not_confirmed", 2)
    assert ragjury.judges.show("good").recommended is None


def test_failing_on_the_hard_cases_is_no_gain(team, judge):
    def dodges(call):
        is_hard = call.kind == "Judgment" and "probably" in call.given["answer"]
        return "No." if is_hard and "Be fair" in str(call.body) else stubborn(call)

    judge.script = dodges
    assert ragjury.judges.learn("good", rounds=1).outcome == "no_candidate"


def test_examples_are_tried_where_the_model_writes_no_instructions(team, judge):
    judge.script = lambda call: (
        failure(400, "No.")
        if call.kind == "Rewrite"
        else (None if call.kind == "Ping" else stubborn(call))
    )
    lesson = ragjury.judges.learn("good", rounds=1)
    assert lesson["candidates"] == 1
    assert "wrote no instructions" in lesson.notes[0]


@pytest.mark.parametrize("budget", [0.001, 0.006, 0.015])
def test_the_budget_holds_and_a_larger_one_goes_on(team, judge, budget):
    first = ragjury.judges.learn("good", budget=budget)
    assert first["usage"]["cost"] <= budget * 1.02
    assert first.improved or first.outcome == "over_budget"
    assert ragjury.judges.learn("good", budget=1).proposed == 2
    bodies = [str(call.body) for call in judge.calls]
    assert len(bodies) == len(set(bodies))
    assert ragjury.judges.show("good").looks == 1


def test_too_few_labels_are_named(judge):
    labelled_run(12)
    assert "Too few labels" in ragjury.judges.create("good", queue="q").warnings[0]
    with pytest.raises(InputError, match="Learning needs 10 in each"):
        ragjury.judges.learn("good")


def test_an_outage_during_the_first_version_is_no_gain_for_the_second(team, judge):
    def is_down_for_the_first(call):
        is_first = call.kind == "Judgment" and "Be fair" not in str(call.body)
        if (
            is_first
            and "labelled_examples" not in call.given
            and "It is river" in call.given["answer"]
        ):
            return "Down." if call.given["question"][-5] in "01234" else stubborn(call)
        return stubborn(call)

    judge.script = is_down_for_the_first
    assert ragjury.judges.learn("good", rounds=1).outcome == "no_candidate"
    ragjury.judges.measure("good", test=True)
    ragjury.judges.edit("good", instructions="Be fair.")
    comparison = ragjury.judges.measure("good", test=True).comparison
    assert (comparison.verdict, comparison["base_failures"] > 5) == ("inconclusive", True)
    summary = ragjury.load_run("run").score("judge.good@1").to_dict()["agreement_with_people"]
    assert f"it failed on {comparison['base_failures']} more" in summary["judge.good"]["summary"]


def test_the_longest_rewrite_stays_within_the_estimate(team, judge):
    def wordy(call):
        if call.kind != "Rewrite":
            return stubborn(call)
        return {
            "reasoning": "",
            "instructions": str(len(judge.calls)).ljust(call.given["max_characters"], "x"),
        }

    judge.script = wordy
    estimate = ragjury.judges.estimate(ragjury.judges.learn, "good")
    assert ragjury.judges.learn("good")["usage"]["cost"] <= estimate.cost
