"""Repeats of a case and turns of a conversation are not independent, anywhere."""

import random

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.judges.labels import unit_keys
from ragjury._features.results import load_cases
from ragjury._features.tuning.config import StudyConfig
from ragjury._features.tuning.splits import split_cases
from tests.support.page_text import markup_of, open_page, page_text
from tests.support.reviewing import Reviewer, make_queue

MATCH = "exact_match"


def asked(name, outcomes, metrics=MATCH, **fields):
    """Store a run with no ids. `outcomes` has a text for each case, with a 1 or 0 per attempt."""
    rows = [
        {"question": f"Q{n}?", "reference": "yes", "answer": "yes" if outcome == "1" else "no"}
        | {field: value(n, attempt) for field, value in fields.items()}
        for n, attempts in enumerate(outcomes)
        for attempt, outcome in enumerate(attempts)
    ]
    return ragjury.evaluate(rows, name=name, metrics=metrics)


def talked(name, outcomes, **options):
    """Store a run of conversations, with a 1 or 0 for each turn."""
    rows = [
        {"id": f"{n}.{turn}", "conversation_id": f"c{n}", "question": f"Turn {turn} of {n}?"}
        | {"reference": "yes", "answer": "yes" if outcome == "1" else "no"}
        for n, turns in enumerate(outcomes)
        for turn, outcome in enumerate(turns)
    ]
    return ragjury.evaluate(rows, name=name, metrics=MATCH, **options)


def right(cases, of=20, times=1):
    return ["1" * times] * cases + ["0" * times] * (of - cases)


def numbers(measurement):
    return measurement["value"], measurement["low"], measurement["high"]


@pytest.mark.parametrize("store", [asked, talked])
def test_twenty_cases_five_times_each_are_twenty_cases(database, store):
    for cases in (10, 12):
        store(f"five {cases}", right(cases, times=5))
        asked(f"once {cases}", right(cases))
    five, once = (ragjury.load_run(name).to_dict() for name in ("five 10", "once 10"))
    assert numbers(five["metrics"][MATCH]) == numbers(once["metrics"][MATCH])
    assert (five["cases"], five["metrics"][MATCH]["scored"]) == (100, 100)
    assert five["metrics"][MATCH]["units"] == 20

    repeated = ragjury.compare("five 10", "five 12")
    plain = ragjury.compare("once 10", "once 12")["metrics"][MATCH]
    assert repeated["verdict"] == "inconclusive"
    assert repeated["metrics"][MATCH]["p"] == plain["p"] == 0.5
    assert repeated["metrics"][MATCH]["low"] == pytest.approx(plain["low"])


def test_a_case_counts_once_however_often_it_was_asked():
    run = asked("uneven", ["1111111110", "0", "00"])
    assert run.metrics[MATCH].value == pytest.approx(0.3)
    assert (len(run), run.to_dict()["distinct_cases"]) == (13, 3)


def test_runs_with_different_numbers_of_repeats_pair_by_case():
    asked("once", ["1", "0", "0"])
    asked("thrice", ["110", "111", "000"])
    difference = ragjury.compare("once", "thrice")["metrics"][MATCH]
    assert [difference[key] for key in ("pairs", "wins", "ties", "losses")] == [3, 1, 1, 1]
    assert difference["candidate"] == pytest.approx(5 / 9)


def test_percentiles_and_classes_gain_no_certainty_from_copies():
    def store(name, times, shift):
        rng = random.Random(0)
        delays = [rng.lognormvariate(5, 1) + shift * rng.random() for _ in range(60)]
        return asked(
            name,
            right(60, of=60, times=times),
            ["latency_p50_ms", "intent.macro_f1"],
            latency_ms=lambda n, _: delays[n],
            expected_intent=lambda n, _: "abc"[n % 3],
            predicted_intent=lambda n, _: "abc"[(n + (n < 20 - shift / 10)) % 3],
        )

    widths = []
    for times in (1, 5):
        base, candidate = store(f"a{times}", times, 0), store(f"b{times}", times, 60)
        results = [*base.to_dict()["metrics"].values()]
        results += ragjury.compare(base, candidate)["metrics"].values()
        widths.append([result["high"] - result["low"] for result in results])
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_a_tag_that_differs_between_repeats_slices_them():
    for name, outcomes in (("a", ["10"] * 8), ("b", ["11"] * 8)):
        asked(name, outcomes, seed=lambda _, attempt: f"s{attempt}")
    slices = ragjury.compare("a", "b", by="seed")["slices"]["seed"]
    assert [slices[seed]["metrics"][MATCH]["wins"] for seed in ("s0", "s1")] == [0, 8]


def test_the_pass_rates_and_the_flaky_cases(cli):
    asked("run", ["1111", "1100", "0001", "0000"], [MATCH, "error_rate"])
    repeats = cli("show", "run", "--json")["repeats"]
    assert repeats[MATCH]["pass_all"] == pytest.approx([7 / 16, 7 / 24, 1 / 4, 1 / 4])
    assert repeats[MATCH]["pass_at"] == pytest.approx([7 / 16, 7 / 12, 11 / 16, 3 / 4])
    assert repeats[MATCH]["standard_error"] == pytest.approx(0.2135, abs=1e-4)
    assert [case["passed"] for case in repeats[MATCH]["flaky"]] == [2, 1]
    assert repeats["error_rate"]["pass_all"] == [1, 1, 1, 1]
    assert "2 of 4 cases pass only sometimes" in cli("show", "run").stdout


def test_one_doubled_question_gives_no_pass_rates():
    assert asked("run", ["11", "0", "1"]).to_dict()["repeats"] == {}


@pytest.mark.slow
def test_the_pages_lead_to_a_failing_attempt():
    asked("old", ["11", "00", "00"])
    run = asked("run", ["11", "10", "00"])
    assert "1 of 3 cases passes only sometimes" in page_text("", run="run")
    assert "6 scored (3 cases)" in page_text("", run="run")
    failing = run.cases().reset_index()["id"][3]
    assert f"case={failing}" in markup_of(open_page("runs", run="run", view="repeats"))
    assert "How reliable each run is" in page_text("compare", run="run", base="old")
    asked("plain", ["1", "0"])
    assert "plain has no repeats" in page_text("runs", run="plain", view="repeats")


@pytest.mark.parametrize("store", [asked, talked])
def test_a_sample_has_whole_units(store):
    run = store("run", right(10, times=3))
    run.score("token_f1", sample=4)
    scored = run.metrics["token_f1"]
    assert (scored.scored, scored.units) == (12, 4)

    addition = ragjury.review.create("q", run, rubric="quick_rating", sample=5)
    assert addition["added"] == 15
    units = [case_id.partition(".")[0][:14] for case_id in ragjury.review.items("q")["id"]]
    assert [len(set(units[start : start + 3])) for start in range(0, 15, 3)] == [1] * 5


@pytest.mark.parametrize("store", [asked, talked])
def test_an_estimate_rests_on_the_labelled_units(store):
    widths = []
    for times in (1, 3):
        run = store(f"run {times}", right(20, of=40, times=times))
        make_queue(open_workspace(), f"q{times}", [run.name], selection={"size": 16})
        reviewer = Reviewer(open_workspace(), "One", f"q{times}")
        reviewer.finish(lambda shown: {"rating": 5 if shown["sides"][0]["answer"] == "yes" else 1})
        estimate = ragjury.estimate(f"q{times}", run, metric=MATCH)
        assert estimate["labelled"] == 16 * times
        widths.append([estimate, estimate["human_only"]])
    assert numbers(widths[1][0]) == pytest.approx(numbers(widths[0][0]))
    assert numbers(widths[1][1]) == pytest.approx(numbers(widths[0][1]))


def test_a_conversation_stays_in_one_split():
    talked("run", right(30, of=30, times=3))
    cases = load_cases(open_workspace(), range(1, 91))
    assert len(set(unit_keys(open_workspace(), cases).values())) == 30

    golden = [
        {"id": case.id, "question": case.question, "tags": case.tags} for case in cases.values()
    ]
    config = StudyConfig.model_construct(split=(1, 1, 1), group_by=None)
    splits = split_cases(golden, config).values()
    assert [len({row["tags"]["conversation_id"] for row in rows}) for rows in splits] == [10] * 3


@pytest.mark.slow
def test_the_published_figures_of_the_airline_tasks(public_data, cli):
    shown = cli("evaluate", public_data / "agents" / "airline-gpt-4o.jsonl", "--json")
    assert (shown["cases"], shown["distinct_cases"]) == (200, 50)
    name, reward = next(iter(shown["repeats"].items()))
    assert name == "imported.reward"
    assert reward["pass_all"] == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    assert reward["standard_error"] == pytest.approx(0.052, abs=5e-4)


def test_a_cause_of_failure_has_the_interval_of_its_cases_and_not_of_their_attempts():
    once = asked("once", ["1"] * 12 + ["0"] * 8).failures()
    often = asked("often", ["11111"] * 12 + ["00000"] * 8).failures()

    few, many = once["causes"]["wrong_answer"], often["causes"]["wrong_answer"]
    assert (many["cases"], many["distinct_cases"]) == (40, 8)
    assert (many["low"], many["high"]) == pytest.approx((few["low"], few["high"]))
    assert often.summary.startswith("40 of 100 attempts fail")


def test_repeats_do_not_make_a_weak_slice_of_a_few_unlucky_cases():
    def weak(name, failing_in_slice, attempts):
        outcomes = "0" * failing_in_slice + "1" * (8 - failing_in_slice) + "000" + "1" * 19
        run = asked(name, [each * attempts for each in outcomes], team=lambda n, _: "ab"[n >= 8])
        return [(found["value"], found["adjusted_p"]) for found in run.failures().weak_slices]

    assert weak("unlucky", 3, attempts=10) == []
    assert weak("bad", 7, attempts=10) == weak("bad once", 7, attempts=1) != []


def test_a_lead_of_two_repeated_cases_does_not_settle_which_cause_is_commonest():
    errors = {"error": lambda n, _: "Timed out." if n < 4 else None}
    run = asked("r", ["0" * 20] * 10 + ["1" * 20] * 10, **errors)
    assert "“System error” may be as common." in run.failures()["advice"]


def counts(run):
    measured = run.metrics[MATCH]
    return measured.scored, measured.distinct_cases, measured.units


@pytest.mark.parametrize("numbered", [{}, {"repeat": lambda n, attempt: attempt}])
def test_a_session_for_each_attempt_does_not_hide_the_repeats(numbered):
    fields = {"conversation_id": lambda n, attempt: f"s{n}-{attempt}", **numbered}
    before = asked("before", right(10, times=5), **fields)
    asked("after", right(12, times=5), **fields)

    assert counts(before) == (100, 20, 20)
    assert ragjury.compare("before", "after")["verdict"] == "inconclusive"


@pytest.mark.parametrize("name", ["c{n}", "c{n}-{attempt}"])
@pytest.mark.parametrize("has_ids", [False, True])
def test_a_replayed_conversation_repeats_turn_by_turn(name, has_ids):
    rows = [
        {"conversation_id": name.format(n=n, attempt=attempt), "repeat": attempt}
        | {"question": question, "reference": "ok", "answer": "no" if turn == 3 else "ok"}
        | ({"id": f"{n}.{turn}.{attempt}"} if has_ids else {})
        for attempt in range(2)
        for n in range(10)
        for turn, question in enumerate(["Hello", f"Book {n}?", "Yes", "Yes"])
    ]
    run = ragjury.evaluate(rows, metrics=MATCH)

    assert counts(run) == (80, 40, 10)
    assert run.metrics[MATCH].value == 0.75


def test_alike_rows_with_the_same_number_are_attempts_at_two_cases():
    rows = [
        {"id": f"{tenant}{n}-{attempt}", "repeat": attempt, "tenant": tenant}
        | {"question": f"Q{n}?", "reference": "yes", "answer": "yes"}
        for tenant in "ab"
        for n in range(10)
        for attempt in range(5)
    ]

    assert counts(ragjury.evaluate(rows, metrics=MATCH)) == (100, 20, 20)


def test_a_run_says_if_rows_with_different_sent_tags_count_as_one_case():
    golden = [{"question": "Q?", "reference": "yes", "tenant": tenant} for tenant in "abc"]
    run = ragjury.run(golden, lambda question, tenant: "yes", send_tags="tenant", metrics=MATCH)

    assert any("give the golden set an id column" in note for note in run.notes)


def test_a_much_repeated_case_counts_once_among_the_failures():
    run = asked("run", ["1" * 90, *["0"] * 9], metrics="answer_match,exact_match")

    assert run.metrics[MATCH].value == pytest.approx(0.1)
    shares = [cause["value"] for cause in run.failures()["causes"].values()]
    assert sum(shares) == pytest.approx(0.9)


def test_a_run_without_repeats_is_no_smoke_test_beside_a_repeated_one(cli):
    asked("four", right(10, times=4), latency_ms=lambda n, attempt: 20, metrics=None)
    asked("once", right(19), latency_ms=lambda n, attempt: 10, metrics=None)

    shown = cli("pareto").stdout
    assert "once" in shown
    assert "Left out" not in shown


def test_counts_of_steps_and_calls_are_tags_and_not_scored_as_steps():
    counted = {"steps": lambda n, attempt: n, "tool_calls": lambda n, attempt: 3}
    expected = {"expected_tools": lambda n, attempt: ["find"]}
    run = asked("run", right(2, of=4), metrics=None, **counted, **expected)

    assert not [name for name in run.metrics if name.startswith(("steps", "tool_call"))]
    assert set(run.show(by="steps")["slices"]["steps"]) == {"0", "1", "2", "3"}
