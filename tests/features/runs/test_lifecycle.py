"""Renaming, archiving, redoing and deleting a run. None of them loses a label."""

from dataclasses import dataclass

import numpy as np
import pytest

import ragjury
from ragjury import InputError
from ragjury._features.tuning import study_status
from tests.support.judge_server import failure
from tests.support.judged import towns
from tests.support.page_text import page_text
from tests.support.reviewing import Reviewer, labels
from tests.support.sweeps import GOLDEN, evaluate, outputs


@dataclass
class Chunks:
    size: int


def rate(run, queue="q"):
    ratings = [
        {"run": run, "id": f"q{n}", "reviewer": "One", "criterion": "rating", "value": 1 + n % 5}
        for n in range(10)
    ]
    return ragjury.import_ratings(ratings, queue, rubric="quick_rating")


def names(**options):
    return list(ragjury.list_runs(**options).index)


def test_labels_queues_and_old_names_follow_a_rename(workspace, cli):
    old = evaluate("a")
    evaluate("b", right=30)
    ragjury.review.create("sample", "a", rubric="quick_rating", sample=12)
    ragjury.review.create("pairs", ["a", "b"], mode="pairs", sample=5)
    Reviewer(workspace, "One", "sample").finish(lambda item: {"rating": len(str(item)) % 5 + 1})
    estimate = ragjury.estimate("sample", "a")

    cli("rename", "a", "z")
    assert (old.name, ragjury.load_run("a").name, names()) == ("z", "z", ["z", "b"])
    assert set(ragjury.review.ratings("sample")["run"]) == {"z"}
    assert ragjury.estimate("sample", "z").value == estimate.value
    assert rate("a").runs == ["z"]

    # The queues go by the new name, also once another run has the old one.
    evaluate("a", right=1)
    assert ragjury.load_run("a").metrics["exact_match"].value == 1 / 40
    assert ragjury.review.create("sample", "z", sample=15).added == 3
    assert ragjury.review.create("pairs", ["z", "b"], sample=6).added == 1


def test_an_old_link_shows_the_renamed_run():
    evaluate("a")
    evaluate("b", right=40)
    ragjury.load_run("a").rename("first")
    ragjury.load_run("first").rename("start")
    text = page_text("compare", base="a", run="b")
    assert "b is better than start" in text
    assert "not on offer" not in text
    assert "The 2 runs differ" in page_text("runs", view="cases", runs="first,b")


def test_a_name_can_be_taken_back_but_not_from_another_run(cli, write):
    run = evaluate("a")
    evaluate("b").archive()
    assert "An archived run named 'b' exists" in cli("rename", "a", "b", status=2).stderr
    run.rename("c")
    # A name that nobody chose leaves the old links alone.
    assert cli("evaluate", write("a.jsonl", outputs(1)), "--json")["run"] == "a-2"
    assert "renamed to 'c'" in cli("delete", "a", status=2).stderr
    assert run.rename("a").run == ragjury.load_run("c").name == "a"


def test_a_study_follows_the_rename_of_its_run(workspace, write):
    write("system.py", "def answer(question, word='Down'):\n    return word\n")
    write("golden.jsonl", GOLDEN)
    study = write(
        "study.toml",
        'golden = "golden.jsonl"\ntarget = "system:answer"\napply_to = "out.json"\n'
        'objectives = ["exact_match"]\nproposers = [{ kind = "optuna", rounds = 2 }]\n'
        '[parameters]\nword = { start = "Down", choices = ["Down", "Up"] }\n',
    )
    result = ragjury.tune(study)
    old_names = [result.rounds[0]["runs"]["tuning"], result.final["runs"][0]]
    for number, name in enumerate(old_names):
        ragjury.load_run(name).rename(f"kept {number}")
    followed = study_status(workspace, result.study).study
    assert (followed.start.runs["tuning"], followed.outcome.runs[0]) == ("kept 0", "kept 1")
    with pytest.raises(InputError, match="rests on 'kept 0'"):
        evaluate("kept 0", replace=True)


@pytest.mark.slow
def test_an_archived_run_is_left_out_until_it_is_asked_for(database, cli):
    evaluate("kept")
    evaluate("shelved", right=30)
    rate("shelved")
    cli("archive", "shelved")
    assert (names(), names(archived=True)) == (["kept"], ["kept", "shelved"])
    assert "shelved" not in cli("runs").stdout
    assert [run["archived"] for run in cli("runs", "--archived", "--json")["runs"]] == [False, True]
    for page in ("", "runs", "cases", "compare"):
        assert "shelved" not in page_text(page)
    assert "shelved" in page_text("runs", archived="only")
    assert "shelved is archived" in page_text("cases", run="shelved")
    assert "kept is worse than shelved" in page_text("compare", run="kept", base="shelved")
    assert len(ragjury.review.ratings("q")) == 10

    cli("archive", "kept", "missing", status=2)
    assert names() == ["kept"]
    cli("archive", "kept")
    assert "See the 2 archived runs" in page_text("")
    cli("archive", "kept", "shelved", "--undo")
    assert names() == ["kept", "shelved"]


def test_a_stream_keeps_its_name_and_its_place():
    ragjury.streams.create("chat")
    stream = ragjury.Run("chat")
    for change in (
        lambda: stream.rename("talk"),
        stream.archive,
        lambda: evaluate("chat", replace=True),
    ):
        with pytest.raises(InputError, match="stream"):
            change()
    stream.delete()
    assert ragjury.streams.list().streams == []


def test_replace_makes_a_run_or_redoes_it(database, cli, write):
    path = write("a.jsonl", [case | out for case, out in zip(GOLDEN, outputs(10), strict=True)])
    cli("evaluate", path, "--replace", "--param=old=1")
    old = ragjury.load_run("a")
    old.rename("b")
    ragjury.datasets.set(old.dataset, baseline=old)
    ragjury.review.create("q", old, sample=3)
    assert "--replace" in cli("evaluate", path, "--name=b", status=2).stderr

    new = evaluate("b", right=30, replace=True)
    assert names(archived=True) == ["b"]
    assert (new.metrics["exact_match"].value, new.parameters) == (0.75, {})
    assert "Took its 3 unlabelled items out of the queue 'q'." in new.notes
    assert new.show().is_baseline
    assert "redoes" not in new.provenance
    assert ragjury.load_run("a").name == "b"
    with pytest.raises(InputError, match="deleted or replaced"):
        old.cases()
    # A former name is a new name, so the run that was kept under another one stays.
    evaluate("a", replace=True)
    assert names() == ["b", "a"]


def test_a_labelled_run_is_neither_replaced_nor_deleted(workspace, cli, write):
    evaluate("a")
    rate("a")
    refusal = cli("evaluate", write("a.jsonl", outputs(1)), "--replace", status=2).stderr
    assert "'a' has 10 labels from reviewers, so it cannot be replaced" in refusal
    assert "Archive it" in cli("delete", "a", status=2).stderr
    assert (names(archived=True), len(labels(workspace))) == (["a"], 10)


def test_a_label_that_arrives_during_a_redo_stops_it(workspace):
    evaluate("a", right=10)
    with pytest.raises(InputError, match="cannot be replaced"):
        evaluate("a", right=30, replace=True, progress=lambda *_: rate("a"))
    assert ragjury.load_run("a").metrics["exact_match"].value == 0.25
    assert (names(archived=True), len(labels(workspace))) == (["a"], 10)


def test_the_old_run_stands_until_the_new_one_is_scored():
    asked, seen = [], []

    def target(question):
        asked.append(question)
        return "Up"

    @ragjury.metric
    def interrupts(answer):
        """Looks at the list of runs, and stops the first attempt."""
        seen.append(ragjury.list_runs()["exact_match"].to_dict())
        if len(seen) == 1:
            raise KeyboardInterrupt
        return 1

    evaluate("a", right=10)
    options = {"name": "a", "replace": True, "metrics": ["exact_match", interrupts]}
    with pytest.raises(KeyboardInterrupt):
        ragjury.run(GOLDEN[:3], target, **options)
    assert names(archived=True) == ["a"]
    assert ragjury.run(GOLDEN[:3], target, **options).metrics["exact_match"].value == 1
    assert seen == [{"a": 0.25}] * 4
    assert len(asked) == 3


def test_perturbed_variants_go_with_their_run():
    options = {"name": "a", "robustness": True, "replace": True, "metrics": "exact_match"}
    ragjury.run(GOLDEN[:3], lambda question: "Down", **options)
    before = names()
    run = ragjury.run(GOLDEN[:3], lambda question: "Up", **options)
    assert names(archived=True) == before == ["a", "a~typos", "a~case"]
    assert set(run.robustness()["varied"]) == {1}
    run.archive()
    assert names() == []


def test_a_redo_that_is_not_scored_to_its_end_leaves_the_old_run(judge):
    old = ragjury.evaluate(towns(8), name="a", metrics="judge.correctness").metrics
    redo = {"name": "a", "metrics": "judge.correctness", "replace": True, "judge": "gpt-4o"}
    with pytest.raises(InputError, match="budget ran out, so 'a' stays as it was"):
        ragjury.evaluate(towns(8), budget=0.002, **redo)

    judge.calls.clear()
    judge.script = lambda call: failure(401) if len(judge.calls) > 1 else None
    with pytest.raises(ragjury.ServiceError, match=r"OPENAI_API_KEY\. 'a' stays as it was\.$"):
        ragjury.evaluate(towns(8), **redo)
    assert names(archived=True) == ["a"]
    assert ragjury.load_run("a").metrics == old


def test_a_run_that_a_reviewer_has_open_is_not_removed(workspace):
    run = evaluate("a")
    ragjury.review.create("q", "a", rubric="quick_rating", sample=5)
    Reviewer(workspace, "One", "q")
    for remove in (run.delete, lambda: evaluate("a", replace=True)):
        with pytest.raises(InputError, match="open for labelling by 'One'"):
            remove()


def test_an_unlabelled_queue_of_pairs_goes_with_either_of_its_runs():
    evaluate("a")
    rival = evaluate("b")
    ragjury.review.create("pairs", ["a", "b"], mode="pairs", sample=5)
    rival.delete()
    assert ragjury.review.list()["queues"] == []


def test_secrets_are_left_out_of_the_parameters_and_plain_values_are_kept():
    secret = dict.fromkeys(["db.password", "llm.token", "llm.key", "openai_key", "API key"], "x")
    plain = {"pad_token": "<pad>", "answer_key": "text", "sizes": np.array([1, 2]), "on": {2, 1}}
    run = evaluate("a", parameters=secret | plain | {"chunks": Chunks(256)})
    assert run.parameters == dict.fromkeys(secret, "[secret]") | {
        "pad_token": "<pad>",
        "answer_key": "text",
        "sizes": [1, 2],
        "on": [1, 2],
        "chunks": {"size": 256},
    }


def test_a_parameter_that_is_recorded_in_part_is_named_and_tells_attempts_apart():
    asked = []

    def system(question, index):
        asked.append(index)
        return "Up"

    def interrupt(done, total):
        if done >= 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ragjury.run(
            GOLDEN, system, name="a", parameters={"index": "http://db/?v=1"}, progress=interrupt
        )
    run = ragjury.run(GOLDEN, system, name="a", parameters={"index": "http://db/?v=2"})
    assert asked.count("http://db/?v=2") == len(GOLDEN)
    assert any("Only part of 'index' is recorded" in note for note in run.notes)


def test_a_runs_cases_go_back_into_evaluate_without_their_scores():
    copy = ragjury.evaluate(evaluate("a").cases(), name="copy")
    assert ragjury.list_runs()["dataset"].tolist() == ["golden@1", "golden@1"]
    assert not any(name.startswith("imported") for name in copy.metrics)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda run: run.rename(5),
        lambda run: evaluate(np.int64(5)),
        lambda run: evaluate("a", replace="no"),
        lambda run: evaluate("b", progress=True),
        lambda run: ragjury.runs.archive(None),
        lambda run: ragjury.list_runs(True),
        lambda run: ragjury.Project(5),
        lambda run: run.failures(top="3"),
    ],
)
def test_an_argument_of_the_wrong_type_is_refused_and_nothing_is_stored(mistake):
    run = evaluate("a")
    with pytest.raises(InputError):
        mistake(run)
    assert (names(), len(run)) == (["a"], 40)
