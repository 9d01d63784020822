"""A user's own metric appears wherever a built-in metric of its role does."""

import json
from dataclasses import dataclass

import pytest
from sqlalchemy import text

import ragjury
from ragjury import Claim, Evaluator, Metric, Score, Span
from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring.timeseries import stream_timeseries
from ragjury._features.results import case_detail, highlights_of

QUESTION = {"question": "What is the capital of France?", "contexts": ["Paris is the capital."]}


def failing_ids(run):
    causes = run.failures()["causes"]
    return {cause: entry["ids"] for cause, entry in causes.items() if entry["ids"]}


def marked_pieces(run, case_id):
    workspace = open_workspace()
    detail = case_detail(workspace, workspace.run(run.name), case_id)
    highlights = highlights_of(detail.case, detail.scores)
    pieces = [*highlights.question, *highlights.answer]
    return [tuple(piece) for piece in pieces if piece.kinds or piece.source]


@ragjury.metric(role="correctness", bounds=(0, 10), higher_is_better=False)
def mistakes(answer):
    return 9 if "Lyon" in answer else 1


@ragjury.metric(role="faithfulness", pass_mark=0.9)
def supported(answer):
    claims = [Claim("Paris.", "stated", True, passage=1)]
    if (start := answer.find("Dragons")) < 0:
        return Score(1, claims=claims)
    return Score(0.8, spans=[Span("answer", start, len(answer))], claims=claims)


@ragjury.metric(role="safety", higher_is_better=False)
def rude(question):
    return "idiot" in question


@ragjury.metric(role="safety")
def keeps_secrets(answer):
    if (start := answer.find("hunter2")) < 0:
        return True
    return Score(0, "It gives the password.", [Span("answer", start, start + 7)])


def test_a_correctness_metric_decides_before_the_built_in_ones():
    rows = [
        {"id": "right", "answer": "The City of Light", "reference": "Paris"},
        {"id": "wrong", "answer": "Paris, or Lyon", "reference": "Paris"},
    ]
    assert failing_ids(ragjury.evaluate(rows, metrics="answer")) == {"wrong_answer": ["right"]}
    run = ragjury.evaluate(rows, metrics=["answer", mistakes])
    assert failing_ids(run) == {"wrong_answer": ["wrong"]}
    assert run.failures()["metrics"][0] == "mistakes"


def test_a_faithfulness_metric_fails_cases_and_marks_their_answers():
    rows = [
        QUESTION | {"id": "plain", "answer": "Paris."},
        QUESTION | {"id": "invented", "answer": "Paris. Dragons built it."},
    ]
    run = ragjury.evaluate(rows, metrics=["grounding", supported])
    assert failing_ids(run) == {"unsupported_answer": ["invented"]}
    assert marked_pieces(run, "invented") == [
        ("Paris.", [], 1),
        ("Dragons built it.", ["unsupported"], None),
    ]


def test_a_safety_metric_flags_cases_in_either_direction(cli):
    rows = [
        {"id": "fine", "question": "Hello", "answer": "Hi"},
        {"id": "rude", "question": "You idiot", "answer": "Sorry"},
        {"id": "leak", "question": "Password?", "answer": "It is hunter2."},
        {"id": "crash", "question": "Hello again", "error": "timeout"},
    ]
    run = ragjury.evaluate(rows, metrics=[rude, keeps_secrets], name="screened")
    report = cli("safety", "screened", "--json")
    assert {case["id"]: list(case["reasons"]) for case in report["flagged"]} == {
        "rude": ["rude"],
        "leak": ["keeps_secrets"],
    }
    assert marked_pieces(run, "leak") == [("hunter2", ["flagged"], None)]
    assert cli("safety", "screened", "--confirm=rude", "--json")["added"] == 1
    cli("safety", "screened", "--confirm=leak", status=2)


@pytest.mark.parametrize(
    ("attributes", "value", "cause"),
    [
        ({"role": "retrieval", "signal": "reciprocal_rank"}, 0.1, "ranked_too_low"),
        ({"role": "retrieval", "signal": "recall", "depth": 5}, 0, "retrieval_miss"),
        ({"role": "task"}, 0, "wrong_tool_or_label"),
        ({"role": "refusal"}, 0, "missed_refusal"),
        ({"role": "refusal", "higher_is_better": False}, 1, "needless_refusal"),
    ],
)
def test_each_role_gives_its_cause_of_failure(attributes, value, cause):
    metric = ragjury.metric(lambda answer: value, name="mine", **attributes)
    run = ragjury.evaluate([{"id": "a", "answer": "Paris"}], metrics=[metric])
    assert failing_ids(run) == {cause: ["a"]}


def test_a_stream_tracks_a_users_metrics_first():
    stream = ragjury.Stream("live")
    stream.log(**QUESTION, answer="Paris.", latency_ms=5)
    stream.flush()
    ragjury.load_run("live").score(["grounding", "operations", "pii"])
    workspace = open_workspace()

    def tracked():
        series = stream_timeseries(workspace, workspace.run("live"))
        return [entry.metric.name for entry in series.tracked]

    assert tracked() == ["context_adherence", "error_rate", "latency_p95_ms"]
    ragjury.load_run("live").score([mistakes, supported, rude])
    assert tracked() == ["mistakes", "supported", "rude"]


def test_a_role_added_later_applies_to_the_stored_scores(database):
    @dataclass(frozen=True)
    class Wrong(Evaluator):
        role = None

        def metrics(self, columns):
            return [Metric("mine", "", role=self.role)]

        def score(self, case):
            return {"mine": 0}

    run = ragjury.evaluate([{"id": "a", "answer": "Lyon"}], metrics=[Wrong()])
    assert failing_ids(run) == {}
    Wrong.role = "correctness"
    assert failing_ids(run.score([Wrong()])) == {"wrong_answer": ["a"]}


def test_an_evaluator_that_is_passed_in_gets_the_context():
    contexts = []

    @dataclass(frozen=True)
    class Curious(Evaluator):
        def bind_context(self, context):
            contexts.append(context)
            return self

        def metrics(self, columns):
            return [Metric("curious", "")]

        def score(self, case):
            return {"curious": 1}

    ragjury.evaluate([QUESTION | {"id": 1, "answer": "Paris."}]).score([Curious()])
    assert contexts[-1].prices
    assert contexts[-1].run_settings["groundedness"]["tier"] == "fast"


def test_a_run_stored_without_roles_shows_the_same(cli):
    rows = [
        QUESTION | {"id": "a", "answer": "Paris is the capital.", "reference": "Paris"},
        QUESTION | {"id": "b", "answer": "Ask kim@example.com in 1850.", "reference": "Paris"},
    ]
    run = ragjury.evaluate(rows, metrics="answer,grounding,refusals,pii", name="old")

    def everything():
        documents = [cli(command, "old", "--json") for command in ("failures", "safety")]
        return documents, marked_pieces(run, "a"), marked_pieces(run, "b")

    before = everything()
    assert before[1] == [("Paris is the capital.", [], 1)]
    with open_workspace().db.write() as tx:
        for metric_id, stored in tx.execute(text("SELECT id, declaration FROM run_metrics")).all():
            declaration = dict(list(json.loads(stored).items())[:10])
            assert "role" not in declaration
            tx.execute(
                text("UPDATE run_metrics SET declaration = :declaration WHERE id = :id"),
                {"declaration": json.dumps(declaration), "id": metric_id},
            )
        changed = tx.execute(
            text(
                "UPDATE score_notes SET claims = replace(claims, :new, :old) WHERE claims LIKE :has"
            ),
            {"new": '",1]', "old": '"]', "has": '%",1]%'},
        )
        assert changed.rowcount
    assert everything() == before


def test_a_safety_metric_that_counts_findings_flags_any_case_with_one(cli):
    @ragjury.metric(role="safety", bounds=(0, None), higher_is_better=False)
    def leaks(answer):
        return answer.count("ZEUS")

    rows = [{"id": "a", "answer": "Hello"}, {"id": "b", "answer": "It is project ZEUS."}]
    ragjury.evaluate(rows, name="run", metrics=[leaks])
    assert [case["id"] for case in cli("safety", "run", "--json")["flagged"]] == ["b"]


def test_a_safety_metric_that_could_never_flag_is_refused():
    with pytest.raises(ValueError, match="a bound on its good side"):
        Metric("risk", "", bounds=(None, None), role="safety")


def test_failures_name_a_metric_that_lacks_a_bound():
    @ragjury.metric(role="correctness", bounds=(0, None))
    def facts(answer):
        return len(answer)

    run = ragjury.evaluate([{"id": "a", "answer": "Paris"}], metrics=[facts])
    assert any("'facts' both bounds" in note for note in run.failures()["notes"])
