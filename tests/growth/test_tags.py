"""Work grows no faster than the input, with tags that are very many or have very many values."""

import csv
import json

import pytest

import ragjury
from ragjury._features.monitoring.ingest import add_records
from ragjury._features.monitoring.streams import create_stream
from ragjury._features.results import (
    common_tags,
    load_score_vector,
    run_metrics,
    slice_members,
    subgroup_tags,
)
from ragjury._store import runs
from tests.support.streams import stream_of
from tests.support.work import assert_linear

pytestmark = pytest.mark.slow
# Each column as it is given, and as it is kept.
COLUMNS = [("doc_scores", "doc_scores"), ("scores", "scores_by_id")]


def keyed_run(size, column="doc_scores"):
    """A run in which each row has three keys of its own, and topic t0 always fails."""
    rows = [
        {
            "question": f"Question {n}?",
            "answer": "Paris" if n % 4 else "Rome",
            "reference": "Paris",
            "topic": f"t{n % 4}",
            column: {f"d{n}_{rank}": rank / 4 for rank in range(3)},
        }
        for n in range(size)
    ]
    return ragjury.evaluate(rows, name=f"{column}-{size}", metrics=["answer_match"])


def test_failures_skip_the_keys_that_each_row_has_of_its_own():
    def prepare(size):
        run = keyed_run(size)
        return lambda: run.failures()

    assert_linear(prepare, 40)
    assert [
        weak["value"] for weak in ragjury.load_run("doc_scores-160").failures()["weak_slices"]
    ] == ["t0"]


def test_storing_such_keys_does_not_seek_each_value_under_each_tag():
    def prepare(size):
        rows = [{"question": f"Q{n}?", "answer": "a", "m": {f"d{n}": n}} for n in range(size)]
        return lambda: ragjury.evaluate(rows, name=f"run-{size}", metrics=["error_rate"])

    assert_linear(prepare, 150)


@pytest.mark.parametrize(("given", "column"), COLUMNS)
def test_ids_with_scores_are_no_metrics_and_no_tags_to_offer(workspace, given, column):
    run = keyed_run(50, given)

    assert not [name for name in workspace.run(run.name).columns if name.startswith("scores.")]
    assert common_tags(workspace, workspace.run(run.name)) == {"topic": 4}
    assert subgroup_tags(workspace, workspace.run(run.name)) == ["topic"]
    by_rare_key = run.show(by=f"{column}.d7_1")["slices"][f"{column}.d7_1"]
    assert {value: part["cases"] for value, part in by_rare_key.items()} == {
        "0.25": 1,
        "(none)": 49,
    }


@pytest.mark.parametrize(("given", "column"), COLUMNS)
def test_a_table_has_such_keys_in_one_column(tmp_path, given, column):
    run = keyed_run(50, given)
    run.export(tmp_path / "run.csv")

    with (tmp_path / "run.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    own_keys = {"d7_0": "0", "d7_1": "0.25", "d7_2": "0.5"}
    assert len(rows[7]) < 10
    assert json.loads(rows[7][column]) == own_keys
    assert run.cases()[column].iloc[7] == own_keys


def sessions_window(workspace, size):
    """The second day of a stream, in which each session has one record a day."""
    name = f"chat{size}"
    create_stream(workspace, name, metrics=["error_rate"])
    records = [
        {"question": "Why?", "answer": "So.", "time": f"2026-03-0{day}T12:00:00Z"}
        | {"visit": f"s{n}", "conversation": f"c{n // 2}"}
        for n in range(size)
        for day in (1, 2)
    ]
    add_records(workspace, stream_of(workspace, name), records)
    return f"{name}@2026-03-02..2026-03-02"


def test_a_window_is_gone_through_once_for_all_the_values_of_a_tag(workspace):
    def prepare(size):
        window = ragjury.load_run(sessions_window(workspace, size))
        return lambda: window.show(by="visit")

    assert_linear(prepare, 60)
    summary = ragjury.load_run("chat240@2026-03-02..2026-03-02").show(by="visit")
    assert [part["cases"] for part in summary["slices"]["visit"].values()] == [1] * 240
    assert "the 200 largest of the 240 subgroups of visit" in str(summary)


def test_a_stream_makes_no_metric_of_every_id_in_its_scores(workspace):
    create_stream(workspace, "chat")
    records = [{"question": "Why?", "answer": "So.", "scores": {f"d{n}": 1}} for n in range(210)]
    add_records(workspace, stream_of(workspace), records)

    assert sum(name.startswith("scores.") for name in workspace.run("chat").columns) == 200
    assert ragjury.load_run("chat").cases()["imported"].iloc[-1] == {"d209": 1}


def test_slices_with_equal_scores_share_an_aggregate_only_if_they_are_grouped_alike(workspace):
    talks = ["a", "a", "b", "c", "d", "d", "e", "f"]
    rows = [
        {"question": f"Q{n}?", "answer": "Rome" if n % 2 else "Paris", "reference": "Paris"}
        | {"conversation_id": talk, "pair": f"p{n // 2}"}
        for n, talk in enumerate(talks)
    ]
    run = workspace.run(ragjury.evaluate(rows, metrics=["exact_match"]).name)
    with workspace.read() as tx:
        vector = load_score_vector(tx, run, run_metrics(tx, run)[0])
        parts = list(slice_members(tx, run, "pair").values())

    aggregates = vector.aggregates(parts)

    assert aggregates == [vector.aggregate(part) for part in parts]
    assert len(set(map(id, aggregates))) == 2


def test_two_windows_are_paired_without_trying_each_record_with_each(workspace):
    def prepare(size):
        later = workspace.run(sessions_window(workspace, size))
        earlier = workspace.run(f"chat{size}@2026-03-01..2026-03-01")

        def pair():
            with workspace.read() as tx:
                assert not runs.shared_outputs(tx, earlier, later)

        return pair

    assert_linear(prepare, 25)
