"""Importing and exporting ratings, and the agreement between their reviewers."""

import csv
from pathlib import Path

import pytest

import ragjury
from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.labels import adjudicate_item
from tests.support.page_text import page_text
from tests.support.reviewing import MIXED, Reviewer, make_queue, revisions
from tests.support.samples import numbered


@pytest.fixture
def run(workspace):
    return ragjury.evaluate(numbered(12), metrics="token_f1")


def table(*rows):
    return "run,id,reviewer,criterion,value\n" + "".join(f"{row}\n" for row in rows)


def test_importing_twice_changes_nothing_and_a_correction_is_a_revision(workspace, run, cli, write):
    rows = [
        f"run,n{n:03},{name},good,{1 + n % 3 + leniency}"
        for n in range(12)
        for leniency, name in enumerate("AB")
    ]
    command = (
        "review",
        "import",
        write("r.csv", table(*rows, "run,n000,A,safe,yes")),
        "--queue",
        "q",
        "--scale",
        "1-4",
        "--json",
    )
    assert cli(*command)["new"] == 24
    assert cli(*command)["unchanged"] == 24
    assert revisions(workspace) == 24

    report = cli("review", "agreement", "q", "--json")
    good = report["criteria"]["good"]
    assert (good["items"], good["reviewers"], good["raw"], good["level"]) == (12, 2, 0, "ordinal")
    assert good["low"] < good["alpha"] < good["high"]
    assert good["leniency"]["B"]["value"] == 1
    assert "More lenient than the others on good, by 1.00" in report["reviewers"]["B"]["summary"]
    assert report["criteria"]["safe"]["alpha"] is None

    write("r.csv", table("run,n000,a,GOOD,4"))
    assert cli(*command)["changed"] == 1
    assert revisions(workspace) == 25
    assert run.cases().loc["n000", "human.good"] == 3
    assert run.metrics["human.safe"].value == 1


def test_a_bad_rating_is_named_and_nothing_is_stored(workspace, run, cli, write):
    for row, message in [
        (
            "run,n001,A,good,5",
            "r.csv, row 3, column 'value': good takes one of 1, 2, 3, 4, not '5'",
        ),
        ("run,n001,A,good,2.5", "row 3, column 'value'"),
        ("run,n001,A,good,fine", "row 3, column 'value'"),
        ("run,n000,A,good,2", "row 3, column 'value': an earlier row has '1'"),
        ("run,zzz,A,good,2", "row 3, column 'id': 'run' has no case 'zzz'"),
        ("other,n001,A,good,2", "row 3, column 'run': No run is named 'other'"),
        ("run,n001,,good,2", "row 3, column 'reviewer': it is empty"),
    ]:
        path = write("r.csv", table("run,n000,A,good,1", row))
        assert (
            message
            in cli("review", "import", path, "--queue", "q", "--scale", "1-4", status=2).stderr
        )
    assert cli("review", "list", "--json") == {"queues": []}
    assert cli("people", "list", "--json") == {"people": []}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx", "parquet"])
def test_an_export_imports_as_the_same_labels(workspace, run, cli, write, suffix):
    make_queue(workspace, rubric=MIXED, selection={"size": 2})
    reviewer = Reviewer(workspace, "One")
    first, second = reviewer.leased
    answers = {"score": 2, "safe": False, "tone": "cold", "faults": [], "why": "=1+1"}
    label = {
        "answers": answers,
        "comment": "-odd",
        "flagged": True,
        "spans": [[0, 3]],
        "duration_ms": 1500,
    }
    reviewer.send(
        {"item": first, **label}, {"item": second, "state": "skipped", "comment": "unclear"}
    )
    adjudicate_item(workspace, "q", first, {"faults": ["long", "vague"]})

    cli("review", "export", "q", f"out.{suffix}")
    assert cli("review", "import", f"out.{suffix}", "--queue", "q", "--json")["unchanged"] == 3
    cli("review", "import", f"out.{suffix}", "--queue", "copy", "--rubric", "Mixed")

    def exported(queue):
        cli("review", "export", queue, "check.csv")
        with Path("check.csv").open(encoding="utf-8-sig") as file:
            return [row | {"time": ""} for row in csv.DictReader(file)]

    assert exported("copy") == exported("q")
    assert exported("q")[4]["value"] == "'=1+1"
    assert "typically in 1.5 s" in cli("review", "agreement", "copy").stdout


def test_a_models_labels_never_count_as_peoples(workspace, run, cli, write):
    make_queue(workspace, overlap=2)
    model = {"run": "run", "reviewer": "judge", "criterion": "rating", "labelled_by": "model"}
    rows = [
        model | {"id": f"n{n:03}", "value": 1, "kind": k}
        for n in range(12)
        for k in ("label", "ruling")
    ]
    cli("review", "import", write("r.jsonl", rows), "--queue", "q")
    assert "judge (model)" in cli("review", "agreement", "q").stdout
    for name in ("One", "Two"):
        Reviewer(workspace, name).finish(lambda item: {"rating": 4 + int(item["question"][-2]) % 2})
    assert run.metrics["human.rating"].value == 4.5
    assert run.metrics["model_labelled.rating"].value == 1
    rating = cli("review", "agreement", "q", "--json")["criteria"]["rating"]
    assert (rating["alpha"], rating["items"], rating["reviewers"]) == (1, 12, 2)
    assert cli("review", "export", "q", "out.csv", "--json")["ratings"] == 48


def test_nothing_in_a_file_of_ratings_is_dropped(workspace, run, cli, write):
    rows = [
        "n000,A,harm,none,wrong date,yes",
        "n000,A,faults,\"['x', 'y']\",too long,no",
        "n001,A,harm,major,,",
        "n001,A,faults,[],,",
        "n002,A,harm,,unclear,",
    ]
    path = write("r.csv", "\n".join(["id,reviewer,criterion,value,comment,flagged", *rows]))
    cli("review", "import", path, "--queue", "q", "--run", "run")
    first, second, third = load_queue_labels(workspace, "q").by_item.values()
    label = first.labels[0].label
    assert label.answers == {"harm": "none", "faults": ["x", "y"]}
    assert (label.comment, label.flagged) == ("wrong date\ntoo long", True)
    assert second.labels[0].label.answers == {"harm": "major", "faults": []}
    assert third.skips[0].label.comment == "unclear"


def test_an_import_says_what_it_left_out_and_guessed(workspace, run, cli, write):
    rows = ["run,n000,A,good,3", "run,n001,A,good,", "run,n000,A,why,Terse", "other,n000,A,good,1"]
    path = write("r.csv", table(*rows))
    assert cli("review", "import", path, "--queue", "q", "--run", "run", "--json")["notes"] == [
        "Left out 1 rating of other runs.",
        "Assumed that good is a scale from 1 to 3. --scale sets its ends.",
        "Assumed that why is free text. --rubric sets its type.",
        "Skipped 1 row with no value.",
    ]


@pytest.mark.slow
def test_mtrag_alphas(workspace, cli, public_data):
    folder = public_data / "mtrag"
    for name in ("reference", "gpt-4o", "llama-3.1-405b"):
        ragjury.evaluate(folder / f"{name}.jsonl", folder / "golden.jsonl", metrics="error_rate")
    cli("review", "import", folder / "ratings.csv", "--queue", "q", "--scale", "1-4")
    criteria = cli("review", "agreement", "q", "--json")["criteria"]
    expected = {
        "faithfulness": 0.4700,
        "naturalness": 0.3178,
        "completeness": 0.2635,
        "appropriateness": 0.0639,
    }
    assert {name: round(criteria[name]["alpha"], 4) for name in criteria} == expected
    assert len(load_queue_labels(workspace, "q").by_item) == 477


def test_agreement_says_what_it_could_not_measure(cli, write):
    ragjury.evaluate([{"id": n, "answer": "Hi"} for n in range(12)], name="r")
    rows = [f"{n},{name},rating,{n % 5 + 1}" for n in range(12) for name in ("a", "b")]
    rows += [f"{n},a,tone,{n % 5 + 1}" for n in range(12)]
    rows += ["0,c,rating,1"]
    path = write("r.csv", "\n".join(["id,reviewer,criterion,value", *rows]))
    cli("review", "import", path, "--queue=q", "--run=r")
    report = cli("review", "agreement", "q", "--json")
    assert report["summary"] == "Agreement is reliable on 1 of 2 criteria; 1 cannot be measured yet"
    assert "With 1 shared item, it is too early" in report["reviewers"]["c"]["summary"]
    text = page_text("agreement", queue="q")
    assert report["summary"] in text
    assert "Differences on the 12 items with two or more labels" in text
