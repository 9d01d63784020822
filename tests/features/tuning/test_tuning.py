"""A study applies only what proves better, explains each decision, and survives a kill."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.gate import GateCriteria, GateOutcome, checks
from ragjury._features.tuning import decisions, study_status
from ragjury._features.tuning.config import read_study_config
from ragjury._features.tuning.evidence import gate_failure
from ragjury._features.tuning.llm_proposer import _placeholders
from ragjury._features.tuning.splits import split_cases
from ragjury._features.tuning.trials import Trials
from ragjury._paths import bundled
from ragjury._records.metric import Metric
from ragjury._records.study import GateFailure, ReasonKind, Round
from ragjury._render.gate import check_detail
from ragjury._render.tuning import _against_best, _gate_failure_text
from ragjury._store import jobs
from tests.support.page_text import page_text
from tests.support.processes import ragjury_command, run_forked

pytestmark = pytest.mark.slow

APP = """
import os, random, zlib

def answer(question, level=0, idle=0, careless=False):
    n = int(question[1:])
    if os.environ.get("DIE_AT") == str(level) and n % 7 == 0:
        os._exit(9)
    is_right = zlib.crc32(question.encode()) % 10 < level
    return {"answer": "yes" if is_right else "no", "context_ids": ["x" if careless else "d"],
            "cost": level}

def noisy(question, idle, seed):
    return random.Random(f"{question} {idle} {seed}").choice(["yes", "no"])

def by_heart(question, known):
    return "yes" if question in known else "no"

def learn(failed, cases):
    open("seen", "w").write(" ".join(case.id for case in cases))
    return {"known": [case.question for case in failed]}

def step(parameters, round):
    steps = [{"level": 6, "careless": True}, {"level": 5}, {"level": 99}, None, {"level": 9}]
    return steps[round - 1]

def leap():
    return {"level": 6}

def prompted(question, prompt, rules):
    label = next((k for k, words in rules.items() if any(w in question for w in words)), "other")
    return {"answer": "yes" if "agree" in prompt else "no", "predicted_kind": label}
"""
STEPS = """
target = "app.py:answer"
objectives = ["exact_match"]
metrics = ["recall@1"]
parameters.level = { start = 1, low = 0, high = 10 }
parameters.careless = { start = false }
proposers = [{ kind = "function", function = "app.py:step", rounds = 5 }]
"""
ONE_STEP = STEPS.replace('app.py:step", rounds = 5', 'app.py:leap"')
FORGETFUL = """
def answer(question, level, careless, known, forgets):
    n = int(question[1:])
    return "yes" if question in known or (level and n % 2 and n > forgets) else "no"
"""
FORGETFUL_STUDY = """
target = "own.py:answer"
objectives = ["exact_match"]
metrics = ["exact_match"]
parameters.level = { start = 1 }
parameters.careless = { start = false }
parameters.known = { start = [] }
parameters.forgets = { start = 0 }
proposers = [{ kind = "function", function = "own.py:propose" }]
"""
SEARCH = """
target = "app.py:answer"
objectives = ["exact_match", "cost_mean"]
metrics = ["exact_match"]
gate.baseline.tolerance.cost_mean = 10
parameters.level = { start = 1, low = 0, high = 8 }
proposers = [{ kind = "optuna", rounds = 9 }]
"""


@pytest.fixture
def study(write):
    write("app.py", APP)
    golden = [
        {"id": n, "question": f"q{n}", "reference": "yes", "relevant_ids": ["d"]}
        | {"expected_kind": "q", "half": "odd" if n % 2 else "even"}
        for n in range(160)
    ]
    write("golden.jsonl", golden)

    def make(body, name="s"):
        return write(f"{name}.toml", f'golden = "golden.jsonl"\napply_to = "{name}.json"\n{body}')

    return make


def applied(name="s.json"):
    return json.loads(Path(name).read_text())


def decided(result):
    return [round_["decision"] for round_ in result["rounds"]]


def test_only_what_gains_and_passes_the_gate_is_applied(study, cli, write, database):
    write("s.json", '{"level": 2, "api_key": "sk-secret"}')
    Path("s.json").chmod(0o600)
    result = cli("tune", study(STEPS), "--json")
    assert decided(result) == [
        "start",
        "rolled back",
        "accepted",
        "no proposal",
        "no proposal",
        "accepted",
    ]
    assert "error_rate" in ragjury.load_run("s 1 validation").metrics
    assert "fails the gate: recall@1" in result["rounds"][1]["reason"]
    assert (result["gain"], result["final"]["runs"]) == (True, ["s 0 final", "s 5 final"])
    assert applied() == {"level": 9, "api_key": "sk-secret", "careless": False}
    assert (applied("s.previous.json")["level"], applied("s.rounds.json")) == (5, result)
    assert {Path(n).stat().st_mode & 0o777 for n in ("s.json", "s.previous.json")} == {0o600}
    assert "sk-secret" not in json.dumps(result)

    ids = [set(ragjury.load_run(f"s 0 {split}").cases().index) for split in result["cases"]]
    assert ([len(split_ids) for split_ids in ids], len(set.union(*ids))) == ([80, 40, 40], 160)
    assert "has ended" in cli("tune", "s.toml", status=2).stderr
    assert cli("tune", "s.toml", "--resume", "--json") == result
    assert cli("tune", "s.toml", "--roll-back", "--json")["parameters"]["level"] == 2
    assert applied() == {"level": 2, "api_key": "sk-secret", "careless": False}


def test_reasons_are_stored_as_values(study):
    result = ragjury.tune(study(STEPS))
    stored = study_status(open_workspace(), "s").study
    reasons = [round_.reason for round_ in stored.rounds]
    assert [reason.kind for reason in reasons] == [
        ReasonKind.START,
        ReasonKind.FAILED_GATE,
        ReasonKind.GAINED,
        ReasonKind.INVALID_VALUE,
        ReasonKind.NOTHING_PROPOSED,
        ReasonKind.GAINED,
    ]
    assert [change.metric.name for change in reasons[1].gate_failure.regressions] == ["recall@1"]
    assert reasons[3].parameter == "level"
    assert stored.rounds[1].diagnosis.checked == 80
    assert "of 80 cases fail" in result["rounds"][1]["diagnosis"]
    comparison = ragjury.compare("s 0 final", "s 5 final", metrics=["exact_match"])
    assert result["final"]["metrics"] == comparison["metrics"]


@pytest.mark.parametrize(
    ("criterion", "explanation"),
    [
        ('metric = "exact_match", at_least = 0.99', "and should be at least 0.99 (95% interval"),
        ('metric = "exact_match", at_least = 0.99, slice.half = "odd"', "where half is odd: "),
        ("weights = { exact_match = 1 }, at_least = 0.99", "the weighted mean is"),
        ('metric = "exact_match", at_least = 0, slice.topic = "x"', "'topic'"),
        ('metric = "human.correct", at_least = 0.5', "answers on human.correct."),
        ('metric = "context_adherence", at_least = 0.5', "context_adherence: "),
    ],
)
def test_a_round_explains_a_criterion_as_the_gate_does(study, write, criterion, explanation):
    criteria = f"criteria = [{{ {criterion} }}]"
    reason = ragjury.tune(study(f"gate.{criteria}{ONE_STEP}"))["rounds"][1]["reason"]
    assert "It fails the gate" in reason
    assert explanation in reason
    gate = ragjury.gate("s 1 validation", write("criteria.toml", criteria))
    assert gate["checks"][0]["detail"] in reason


@pytest.mark.parametrize(
    "check",
    [
        checks.UnfinishedScoring(metrics=["mrr"]),
        checks.NothingMeasured(),
        checks.NotCompared(metrics=["mrr"]),
        checks.UnusableBaseline(unfinished=["mrr"], lost=[]),
        checks.UnusableBaseline(unfinished=[], lost=["mrr"]),
        *(
            checks.UnmeasuredCriterion(title="Ranks well", reason=reason, is_required=True)
            for reason in (
                checks.NoValue("mrr"),
                checks.LowCoverage("mrr", scored=3, cases=40),
                checks.TooFewLabels("human.correct", labels=4),
                checks.NonRandomLabels("human.correct"),
            )
        ),
    ],
)
def test_a_stored_gate_failure_keeps_its_numbers_and_advice(check):
    criteria = GateCriteria(baseline={}, max_error_rate=0.2)
    run = SimpleNamespace(name="s 1 validation")
    gate = GateOutcome(run, criteria, False, [], [], [check], comparison=None)
    stored = TypeAdapter(GateFailure).validate_json(json.dumps(asdict(gate_failure(gate))))
    assert _gate_failure_text(stored) == f"It fails the gate: {check_detail(gate, check)}"


@pytest.mark.parametrize("key", ["min_delta", "least_gain"])
def test_a_gain_under_the_minimum_does_not_count(study, key):
    result = ragjury.tune(study(f"{key}.exact_match = 0.9" + ONE_STEP))
    assert result["rounds"][1]["reason"].startswith("No better on the tuning split: exact_match")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (
            "{'level': 0}",
            "Worse on the tuning split (not tested for significance): exact_match 0.0",
        ),
        ("{'careless': True}", "No better on the tuning split: exact_match"),
        # It learns the tuning split by heart, and forgets all else.
        ("{'level': 0, 'known': [c.question for c in cases]}", "Significantly worse on the valid"),
        (
            "{'known': [c.question for c in cases], 'forgets': 50}",
            "Worse on the validation split, though not significantly: exact_match",
        ),
        ("{'known': [c.question for c in cases]}", "No clear gain on the validation split"),
    ],
)
def test_a_round_that_is_worse_says_so(study, cli, write, change, reason):
    write("own.py", f"{FORGETFUL}\n\ndef propose(cases):\n    return {change}\n")
    result = cli("tune", study(FORGETFUL_STUDY), "--json")
    round_ = result["rounds"][1]
    assert round_["reason"].startswith(reason)
    is_worse = "worse" in reason.lower()
    assert result["worse_rounds"] == ([1] if is_worse else [])
    assert applied("s.rounds.json")["rounds"][1] == round_
    text = page_text("tuning")
    assert round_["reason"] in text
    assert ("Worse, rolled back" in text) == is_worse
    assert result["summary"].startswith("s found nothing better in 1 trial.")


def test_two_close_values_are_told_apart():
    best, tried = (
        Round(n, "", {}, scores={"tuning": {"f1": {"value": value}}})
        for n, value in enumerate([0.7004, 0.6996])
    )
    assert _against_best(tried, best, Metric("f1")) == "f1 0.700 against 0.7004"


def test_a_study_begun_with_the_old_keys_resumes_with_the_new(study, monkeypatch):
    def with_keys(min_delta, max_error_rate):
        settings = (
            f"{min_delta}.exact_match = 0.01\ngate = {{ {max_error_rate} = 0.1, baseline = {{}} }}"
        )
        return study(settings + ONE_STEP)

    def fail(*_):
        raise ragjury.ServiceError("The database is gone.")

    with monkeypatch.context() as patch:
        patch.setattr(decisions, "conclude_study", fail)
        with pytest.raises(ragjury.ServiceError, match=r"gone.*--resume"):
            ragjury.tune(with_keys("least_gain", "most_errors"))
    result = ragjury.tune(with_keys("min_delta", "max_error_rate"), resume=True)
    assert decided(result) == ["start", "accepted"]


def test_a_later_study_is_warned_and_is_not_overwritten(study, cli, write):
    ragjury.tune(study(STEPS.replace("rounds = 5", "rounds = 2")))
    again = Path(study(STEPS, "again")).read_text().replace("again.json", "s.json")
    assert "used by 's'" in ragjury.tune(write("again.toml", again))["notes"][0]
    assert "no longer has" in cli("tune", "s.toml", "--roll-back", status=2).stderr
    assert applied()["level"] == 9


def test_groups_and_equal_questions_both_stay_together(study):
    config = read_study_config(Path(study('group_by = "user"' + STEPS)))
    cases = [
        {"id": f"{n}", "question": f"q{n // 4}", "tags": {"user": f"{n // 6}"}} for n in range(240)
    ]
    splits = split_cases(cases, config).values()
    for key in (lambda case: case["question"], lambda case: case["tags"]["user"]):
        assert sum(len(set(map(key, split))) for split in splits) == len(set(map(key, cases)))


@pytest.mark.parametrize(
    ("current", "new", "is_safe"),
    [
        ("Say {{q}}", "{{q}} {{ 7*7 ~ '{q}'[:0] }}", False),
        ("Say %(q)s", "Be 100% sure: %(q)s", False),
        ("Say {q}", "Be 100% sure, for $5: {q}", True),
    ],
)
def test_a_prompt_keeps_just_its_placeholders(current, new, is_safe):
    assert (_placeholders(new, current) == _placeholders(current, current)) == is_safe


def test_learning_the_tuning_split_by_heart_is_no_gain(study):
    result = ragjury.tune(
        study("""
        target = "app.py:by_heart"
        objectives = ["exact_match"]
        parameters.known.start = []
        proposers = [{ kind = "function", function = "app.py:learn" }]
        """)
    )
    scores = result["rounds"][1]["scores"]
    assert [scores[split]["exact_match"]["value"] for split in scores] == [1, 0]
    assert decided(result)[1] == "rolled back"
    assert result["gain"] is False
    assert not Path("s.json").exists()
    assert set(Path("seen").read_text().split()) == set(
        ragjury.load_run("s 0 tuning").cases().index
    )


@pytest.mark.parametrize("is_fooled", [False, True])
def test_a_parameter_that_does_nothing_is_no_gain(study, monkeypatch, is_fooled):
    """Every trial of this system is a new toss. Fooled, validation accepts each lucky one."""
    if is_fooled:
        decide_round = decisions.decide_round

        def gullible(trials, stored, candidate):
            candidate = decide_round(trials, stored, candidate)
            candidate = trials.measure(stored, candidate, "validation")
            best_values = stored.best.objective_values("validation")
            is_lucky = candidate.objective_values("validation") > best_values
            return replace(candidate, decision="accepted") if is_lucky else candidate

        monkeypatch.setattr(decisions, "decide_round", gullible)
    accepted = 0
    for seed in range(3):
        body = f"""
        target = {{ function = "app.py:noisy", parameters = {{ seed = {seed} }} }}
        objectives = ["exact_match", "latency_mean_ms"]
        metrics = ["exact_match"]
        parameters.idle = {{ start = 0.5, low = 0, high = 1 }}
        proposers = [{{ kind = "optuna", rounds = 4 }}]
        """
        result = ragjury.tune(study(body, f"s{seed}"))
        assert (result["gain"], "gained" in result["summary"]) == (False, False)
        accepted += decided(result).count("accepted")
    assert bool(accepted) == is_fooled


def test_a_loss_on_the_final_split_is_rolled_back(study, monkeypatch):
    run = Trials.run

    def unlucky(self, stored, round_, split):
        if split == "final" and round_.number > 0:
            round_ = replace(round_, parameters=round_.parameters | {"careless": True})
        return run(self, stored, round_, split)

    monkeypatch.setattr(Trials, "run", unlucky)
    result = ragjury.tune(study(STEPS))
    assert (result["gain"], result["final"]["rolled_back"], applied()["level"]) == (False, True, 1)
    assert "fails the gate: recall@1" in result["final"]["summary"]


def test_a_killed_study_resumes_as_if_it_had_not_been(study, cli, monkeypatch):
    whole = ragjury.tune(study(SEARCH), database="whole.db")
    tried = [round_["parameters"]["level"] for round_ in whole["rounds"] if round_["runs"]]
    assert (sorted(tried), decided(whole)[-1]) == (list(range(9)), "no proposal")
    assert tried.index(0) in whole["pareto_front"]
    assert applied()["level"] >= 6
    Path("s.json").unlink()

    with monkeypatch.context() as fatal:
        fatal.setenv("DIE_AT", str(tried[5]))
        killed = run_forked(ragjury_command("tune", "s.toml"))
    assert (killed.returncode, decided(applied("s.rounds.json"))[5:]) == (9, [None])
    monkeypatch.setattr(jobs, "LEASE", jobs.LEASE * 0)
    assert "--resume" in cli("tune", "s.toml", status=2).stderr
    study(SEARCH.replace("high = 8", "high = 9"))
    assert "has changed" in cli("tune", "s.toml", "--resume", status=2).stderr
    assert ragjury.tune(study(SEARCH), resume=True)["rounds"] == whole["rounds"]


def test_a_model_edits_the_prompt_and_the_rules_as_data(study, judge):
    def script(call):
        if call.kind == "PromptEdit":
            text = "Always agree: {question}" if call.is_repair else "{question.__class__}"
            return {"reasoning": "It says no.", "prompt": text}
        edit = {"action": "add", "label": "q", "keyword": "q" if call.is_repair else "(.*)+"}
        return {"reasoning": "They begin so.", "edits": [edit]}

    judge.script = script
    body = """
    target = "app.py:prompted"
    objectives = ["exact_match", "kind.accuracy"]
    parameters.prompt = { kind = "prompt", start = "Answer: {question}" }
    parameters.rules = { kind = "rules", start = {} }
    proposers = [{ kind = "llm", rounds = 2 }]
    """
    with pytest.raises(ragjury.InputError, match=r"budget.*--resume"):
        ragjury.tune(study("budget = 0" + body))
    result = ragjury.tune(study("budget = 1" + body), resume=True)
    assert applied() == {"prompt": "Always agree: {question}", "rules": {"q": ["q"]}}
    assert result["rounds"][1]["idea"] == "It says no."
    shown = {e["question"] for c in judge.calls for f in c.given["failures"] for e in f["examples"]}
    assert set() < shown <= set(ragjury.load_run("s 0 tuning").cases()["question"])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("exact_match", "exact_mach", "Did you mean 'exact_match'"),
        ("start = 1,", "start = 11,", "not a whole number from 0 to 10"),
        ("app.py:step", "app.py:answer", "must take only"),
        ('kind = "function", function = "app.py:step"', 'kind = "llm"', "needs a parameter"),
        ("metrics =", "split = [100, 1, 1]\nmetrics =", "too few"),
        ("metrics =", 'group_by = "topic"\nmetrics =', "no 'topic'"),
        ("metrics =", "metricz =", "no such key"),
        ("metrics =", "min_delta.mrr = 0\nmetrics =", "not an objective"),
        ("metrics =", "min_delta = {}\nleast_gain = {}\nmetrics =", "give only one"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_stored(study, cli, old, new, cause):
    assert cause in cli("tune", study(STEPS.replace(old, new)), status=2).stderr
    assert cli("dataset", "list", "--json")["versions"] == []


def test_the_judges_cost_is_shown_before_anything_is_asked_or_stored(study, judge, cli):
    path = study(ONE_STEP.replace("recall@1", "judge.correctness"))
    estimate = cli("tune", path, "--estimate", "--json")["estimate"]
    with pytest.raises(ragjury.InputError, match="was not confirmed"):
        ragjury.tune(path, confirm=lambda usage, notes: False)
    assert not judge.calls
    assert cli("dataset", "list", "--json")["versions"] == []

    assert "The judge will take about" in cli("tune", path).stderr
    assert estimate["calls"] / 3 < len(judge.calls) <= estimate["calls"]
    assert estimate["cost"] > 0


def test_a_study_keeps_the_version_of_a_judge_that_it_began_with(study, judge):
    def edit_the_judge(line):
        ragjury.judges.edit("rater", instructions=line)

    ragjury.judges.create("rater", rubric="quick_rating")
    result = ragjury.tune(
        study(ONE_STEP.replace("recall@1", "judge.rater")), on_decision=edit_the_judge
    )
    for text in (str(result), page_text("tuning")):
        assert "judge.rater: version 1, not checked against people" in text
    by_run = ragjury.runs.list()["agreement_with_people"]
    assert len(by_run) > 2
    assert {checks["judge.rater"]["version"] for checks in by_run.values()} == {1}


def test_the_router_example_runs(write):
    shutil.copytree(bundled("examples", "intent_router"), "router")
    words = {"alarm": "wake ring clock snooze", "weather": "rain sunny wind snow", "oos": "a b c d"}
    rows = [
        [f"{word} please {n}", intent]
        for intent, listed in words.items()
        for word in listed.split()
        for n in range(9)
    ]
    known = [row for row in rows if row[0].startswith(("wake", "rain"))]
    write("clinc.json", json.dumps({"train": known, "test": rows, "oos_test": []}))
    subprocess.run([sys.executable, "router/prepare.py", "clinc.json"], check=True)
    result = ragjury.tune("router/study.toml")
    assert {round_["proposer"] for round_ in result["rounds"]} == {
        "start",
        "optuna",
        "mine_rules",
        "retrain",
    }
    assert result["gain"]
