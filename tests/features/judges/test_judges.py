"""Named judges: their versions, their scores, and their agreement with people."""

from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

import ragjury
from ragjury import InputError
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._features.judges import Part, find_judge, load_labels
from ragjury._features.monitoring import add_records
from ragjury._features.review import adjudicate_item, import_ratings
from ragjury._features.scoring import submit_scoring
from ragjury._worker import loop
from tests.support.page_text import page_text
from tests.support.reviewing import Reviewer
from tests.support.streams import stream_of
from tests.support.workbench import RUBRIC, attentive, labelled_run, rating, rows

pytestmark = pytest.mark.slow

judges = ragjury.judges


@pytest.fixture
def run(judge):
    judge.script = attentive
    labelled = labelled_run(40)
    judges.create("sendable", queue="q")
    return labelled


def test_each_score_names_its_version_and_a_restored_one_costs_nothing(database, run, judge):
    first = run.score("judge.sendable").metrics["judge.sendable"].value
    judges.edit("sendable", instructions="Reject a hedge.", model="gpt-4o")
    judge.calls.clear()
    assert run.score("judge.sendable").metrics["judge.sendable"].value == 0.4 < first
    assert {call.body["model"] for call in judge.calls} == {"gpt-4o"}
    reasons = run.scores().query("metric == 'judge.sendable'").reason
    assert reasons.str.endswith("By version 2 of the judge sendable.").all()
    assert "+ Reject a hedge." in judges.diff("sendable", 1, 2).changes

    judge.calls.clear()
    assert run.score("judge.sendable@1").metrics["judge.sendable"].value == first
    judges.restore("sendable", 1)
    # With the rubric's own guidelines, it is asked just as the criterion's judge is.
    assert run.score("judge.sendable,judge.good").metrics["judge.good"].value == first
    assert not judge.calls
    with pytest.raises(InputError, match="'sendable' has scored 'run'"):
        judges.delete("sendable")


def test_a_stopped_scoring_resumes_with_the_version_that_began_it(run, judge, monkeypatch):
    run.score("judge.sendable", sample=5)
    judges.edit("sendable", instructions="Reject a hedge.")
    monkeypatch.delenv("RAGJURY_JUDGE_MODEL")
    assert run.score().metrics["judge.sendable"].value == 0.8
    assert len(judge.calls) == 40


def test_a_trial_never_replaces_finished_scores(run):
    judges.create("good", queue="q", instructions="Reject a hedge.")
    assert run.score("judge").metrics["judge.good"].value == 0.4
    judges.edit("good", instructions="Be kind.")
    with pytest.raises(InputError, match="a few new ones would replace them all"):
        run.score("judge.good", sample=5)
    assert run.metrics["judge.good"].scored == 40


def test_the_worker_keeps_the_version_that_a_run_or_a_stream_has(workspace, run, judge):
    def log(number):
        add_records(workspace, stream_of(workspace), [rows(3)[number]])
        loop.work(open_workspace, print, idle_s=0.1)

    judge.script = lambda call: "No." if call.mentions("town3 ") else attentive(call)
    run.score("judge.sendable")
    ragjury.streams.create("chat", metrics="judge.sendable")
    log(0)
    judges.edit("sendable", instructions="Reject a hedge.")
    judge.script = attentive
    submit_scoring(workspace, workspace.run("run"), [])
    log(1)
    jobs.accept(workspace, jobs.list_jobs(workspace, workspace.run("run"))[0])
    log(2)
    assert run.metrics["judge.sendable"].scored == 40
    streamed = ragjury.load_run("chat").metrics["judge.sendable"]
    assert (streamed.scored, streamed.value) == (3, pytest.approx(2 / 3))


def test_examples_are_added_to_the_version_that_is_read(run):
    judges.measure("sendable")
    first, second, *_ = judges.disagreements("sendable").to_frame().index
    judges.edit("sendable", instructions="Be kind.")
    judges.add_example("sendable", first, version=1)
    report = judges.add_example("sendable", second, version=1)
    assert (report.instructions, len(report.examples)) == ("Go by the reference.", 2)


def test_the_turns_of_a_conversation_are_one_pair(judge):
    for name, winning in (("old", range(3, 5)), ("new", range(3))):
        turns = [
            {"id": n, "question": f"And {n}?", "answer": "river" if n % 5 in winning else "No."}
            | {"history": [{"role": "user", "content": f"Talk {n % 5}"}]}
            for n in range(100)
        ]
        ragjury.evaluate(turns, name=name, metrics="error_rate")
    judge.script = prefers_right_or_first
    assert judges.estimate(judges.pairwise, "old", "new").calls == 200
    assert not judges.list().judges
    result = judges.pairwise("old", "new")
    assert (result.wins, result.win_rate.value, result.preferred) == (60, 0.6, None)


def test_a_queue_or_a_sample_is_scored_alone(workspace, run, judge, cli):
    import_ratings(workspace, [rating(n) for n in range(7)], "few", rubric=RUBRIC)
    arguments = ["score", "run", "--metrics", "judge.good,token_f1"]
    assert "will take about 7 calls" in cli(*arguments, "--queue", "few").stderr
    scored = run.scores().query("metric == 'judge.good'")
    assert sorted(scored["id"]) == [f"t{n}" for n in range(7)]
    assert run.metrics["token_f1"].scored == 7
    assert run.to_dict()["unfinished"]["cause"] == "queue"

    other = ragjury.evaluate(rows(40), name="other")
    for size in (5, 12):
        assert other.score("judge.good", sample=size).metrics["judge.good"].scored == size
    assert "Scored on a random sample only" in other.notes[0]
    with pytest.raises(InputError, match="has no label on 'other'"):
        other.score("judge.good", queue="few")


def test_the_figures_of_each_part(workspace, run):
    second = [rating(n, reviewer="Two") for n in range(20)]
    second[0]["value"] = False
    import_ratings(workspace, second, "q")
    assert judges.measure("sendable").looks == 0
    report = judges.measure("sendable", test=True)
    assert judges.measure("sendable", test=True).looks == report.looks == 1

    labels = load_labels(workspace, find_judge(workspace, "sendable"))
    for part in Part:
        said = [each.label for each in labels.parts[part]]
        judged = ["idea" not in each.content.case.answer for each in labels.parts[part]]
        measured = getattr(report, part)
        assert measured.kappa.value == pytest.approx(cohen_kappa_score(said, judged))
        assert measured.true_positive_rate.value == 1
        assert measured.true_negative_rate.value == judged.count(False) / said.count(False)
        assert measured.confusion[0] == [said.count(True), 0]
        assert measured.too_few_labels
    assert report.between_reviewers.value == pytest.approx(0.89, abs=0.01)
    assert any("1 item on which the reviewers are tied" in text for text in report.warnings)


def test_a_question_keeps_its_part_in_every_run_and_turn(workspace, run):
    def parts():
        labels = load_labels(workspace, find_judge(workspace, "sendable"))
        return {part: {each.content.case.id for each in labels.parts[part]} for part in Part}

    before = parts()
    follow_ups = [
        row
        | {"question": "Why?", "history": [{"role": "user", "content": row["question"].upper()}]}
        for row in rows(40)
    ]
    ragjury.evaluate(follow_ups, name="later")
    import_ratings(workspace, [rating(n, run="later") for n in range(40)], "q")
    assert parts() == before
    assert not before[Part.TEST] & before[Part.DEVELOPMENT]


def test_a_disagreement_becomes_an_example_or_goes_to_adjudication(database, workspace, run):
    judges.measure("sendable")
    first, second, *_ = judges.disagreements("sendable").disagreements
    assert (first["label"], first["verdict"], first["reasoning"]) == (
        False,
        True,
        "It has the river.",
    )

    labels_before = ragjury.review.ratings("q")
    judges.dispute("sendable", second["item"])
    judges.dispute("sendable", second["item"], undo=True)
    assert ragjury.agreement("q")["open_disputes"] == 0
    judges.dispute("sendable", second["item"])
    assert ragjury.review.ratings("q").equals(labels_before)
    assert ragjury.agreement("q")["open_disputes"] == 1
    adjudicate_item(workspace, "q", second["item"], {"good": True})
    assert ragjury.agreement("q")["open_disputes"] == 0
    assert second["item"] not in judges.disagreements("sendable").to_frame().index

    report = judges.add_example("sendable", first["item"])
    assert (report.version, report.examples[0]["reason"]) == (2, first["comments"][0])
    assert report.development.labels == judges.show("sendable", 1).development.labels - 1
    assert not judges.edit("sendable", without_examples=[first["item"]]).examples


def test_agreement_is_shown_wherever_a_judged_metric_is(run, judge, cli, write):
    write("ragjury.toml", 'primary = ["judge.sendable"]')
    other = ragjury.evaluate(rows(40), name="other", metrics="judge.sendable")
    run.score("judge.sendable")

    def everywhere():
        ragjury.report("other", "report")
        yield Path("report/report.html").read_text()
        for command in (
            ["show", "other"],
            ["compare", "run", "other"],
            ["runs"],
            ["failures", "other"],
            ["side-by-side", "run", "other"],
        ):
            yield cli(*command).output
        criteria = [{"metric": "judge.sendable", "at_least": 0.1}]
        yield str(ragjury.gate("other", criteria, markdown="gate.md"))
        yield Path("gate.md").read_text().replace("\\", "")
        for page in ("", "runs", "compare", "metrics", "cases", "scoring", "failures"):
            yield page_text(page, run="other")
        yield page_text("cases", run="other", case="t1")
        yield page_text("runs", view="cases", differing="all")

    assert all("version 1, not checked against people" in text for text in everywhere())
    kappa = judges.measure("sendable", test=True).test.kappa.value
    assert all(f"version 1, kappa {kappa:.2f}" in text for text in everywhere())

    # Any other judged metric is held against the labels of any run that has it too.
    def check():
        return other.to_dict()["agreement_with_people"]["judge.good"]

    other.score("judge.good")
    assert not check()["checked"]
    run.score("judge.good")
    assert (check()["checked"], check()["labels"]) == (True, 40)


def test_a_bias_is_found_and_its_absence_is_not(workspace, judge):
    def biased(call):
        given = call.given
        is_flipped = "seed" in call.body or given["passages"][0].startswith("Town")
        return {"reasoning": "", "verdict": (len(given["answer"]) > 17) != is_flipped}

    labelled_run()
    judges.create("good", queue="q", instructions="Reject a hedge.")
    judge.script = attentive
    fair = judges.bias("good")
    assert (fair.changed_by_order.value, fair.consistency.value) == (0, 1)
    assert fair.summary.startswith("No clear problem")

    judges.edit("good", model="gpt-4o")
    judge.script = biased
    found = judges.bias("good")
    assert found.summary == "There is a problem with length, position, consistency"
    assert found.length.low > 0
    assert judges.show("good").looks == 0


def test_a_judge_that_fails_on_every_case_is_an_error(run, judge):
    judge.script = lambda call: "Bananas."
    for work in (judges.measure, judges.learn):
        with pytest.raises(ragjury.ServiceError, match=r"failed on every case.*not JSON"):
            work("sendable")
    assert not any(call.kind == "Rewrite" for call in judge.calls)


def test_many_labels_of_few_conversations_are_too_few(workspace, judge):
    talks = [
        row | {"history": [{"role": "user", "content": f"Talk {n % 8}"}]}
        for n, row in enumerate(rows(100))
    ]
    ragjury.evaluate(talks, name="run", metrics="exact_match")
    import_ratings(workspace, [rating(n) for n in range(100)], "q", rubric=RUBRIC)
    judges.create("good", queue="q")
    judge.script = attentive
    report = judges.measure("good", test=True)
    assert (report.test.too_few_labels, report.test.kappa.low) == (True, None)
    assert "questions or conversations" in report.warnings[-1]
    with pytest.raises(InputError, match="a conversation counts as one"):
        judges.learn("good")


def two_runs():
    """The candidate is right on 20 cases that the base gets wrong, and the same on 20 more."""
    for name, right_from in (("old", 20), ("new", 0)):
        answered = [
            row | {"answer": row["reference"] if n >= right_from else "No idea."}
            for n, row in enumerate(rows(40))
        ]
        ragjury.evaluate(answered, name=name, metrics="exact_match")


def prefers_right_or_first(call):
    first, second = ("river" in call.given[side]["answer"] for side in "AB")
    return {"reasoning": "So.", "verdict": "B" if second and not first else "A"}


def test_a_pairwise_judge_counts_a_flip_as_a_tie(database, judge, cli):
    two_runs()
    judge.script = prefers_right_or_first
    assert judges.pairwise("old", "new", sample=4).win_rate.scored == 4
    result = cli("judge", "pairwise", "old", "new", "--json")
    assert [result[key] for key in ("wins", "ties", "losses", "flips")] == [20, 20, 0, 20]
    assert (result["win_rate"]["value"], result["preferred"]) == (0.75, "new")
    assert result["agreement_with_people"]["summary"].endswith("not checked against people")
    assert judges.pairwise("new", "old").win_rate.value == 0.25
    assert "The judge prefers new" in page_text("judges", view="runs", run="new", base="old")
    ragjury.load_run("old").delete()


def test_a_pairwise_judge_is_measured_against_blind_labels(workspace, judge):
    def by_people(item):
        first, second = ("river" in side["answer"] for side in item["sides"])
        return {"preference": "Tie" if first == second else "A" if first else "B"}

    two_runs()
    ragjury.review.create("pairs", ["old", "new"], mode="pairs")
    Reviewer(workspace, "One", "pairs").finish(by_people)
    judges.create("ab", queue="pairs")
    judge.script = prefers_right_or_first
    assert judges.measure("ab", test=True).test.kappa.value == 1
    assert judges.bias("ab").favours_first.value == 1
    assert judges.pairwise("old", "new")["agreement_with_people"]["checked"]
    with pytest.raises(InputError, match="compares two runs"):
        ragjury.load_run("new").score("judge.ab")


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: judges.create("Sendable", queue="q"), "exists already"),
        (lambda: judges.create("a.b", queue="q"), "no comma, dot or @"),
        (lambda: judges.create("a"), "either a queue of labels or a rubric"),
        (lambda: judges.create("a", rubric="answer_quality"), "Choose one of 'correctness'"),
        (lambda: judges.edit("sendable", instructions="x" * 10_001), "may have 10,000"),
        (
            lambda: judges.edit("sendable", instructions="Go by the reference.\r\n"),
            "Nothing differs",
        ),
        (lambda: judges.edit("sendable", without_examples=[3]), "no example"),
        (lambda: judges.restore("sendable", 9), "has no version 9"),
        (lambda: judges.show("sendible"), "Did you mean 'sendable'"),
        (lambda: judges.add_example("sendable", 10**6), "no item"),
        (lambda: judges.measure("sendable", budget=float("inf")), "A budget is"),
        (lambda: judges.measure("sendable", confirm=lambda *_: False), "not confirmed"),
        (lambda: judges.pairwise("run", "run", name="sendable"), "not of pairs"),
        (lambda: ragjury.load_run("run").score("judge.sendable@x"), "is a number"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(judge, mistake, cause):
    labelled_run(12)
    before = judges.create("sendable", queue="q")
    with pytest.raises(InputError, match=cause):
        mistake()
    assert (judges.show("sendable"), len(judges.list().judges), judge.calls) == (before, 1, [])


def test_the_demo_has_two_recorded_versions(filled_demo):
    for view in ("", "disagreements", "versions", "bias"):
        text = page_text("judges", demo="1", view=view)
        assert "Version 2 is recommended" in text
        assert "recorded" in text
        assert "a model's labels" in text
