"""Drift is found and named, and a sample of the traffic covers its topics."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.streams import create_stream
from ragjury._statistics import topics
from ragjury._store import datasets
from tests.support.page_text import click, markup_of, open_page
from tests.support.streams import stream_of

TOPICS = {
    "bank": "balance transfer account savings loan interest deposit",
    "travel": "flight hotel luggage visa airport booking passport",
    "food": "recipe oven flour butter dinner calories spices",
    "car": "tyre engine oil brakes mileage petrol garage",
}


def questions(topic_names, size, seed):
    generator = random.Random(seed)
    return [
        {
            "id": f"{seed}-{n}",
            "question": f"<b>{' '.join(generator.sample(TOPICS[topic].split(), 4))}</b>?",
            "answer": "So.",
            "context_ids": [f"{topic}-{generator.choice('aaaaabc')}"],
        }
        for n, topic in enumerate(generator.choices(topic_names, k=size))
    ]


@pytest.mark.slow
def test_false_alarms_come_at_the_stated_level():
    generator = np.random.default_rng(0)
    ps = [topics.shift(generator.exponential(size=(24, 5)), 8, seed).p for seed in range(1_500)]
    assert 0.035 < np.mean(np.array(ps) <= 0.05) < 0.065


def test_the_distance_is_the_unbiased_maximum_mean_discrepancy():
    points = np.random.default_rng(0).normal(size=(9, 3)) + (np.arange(9) < 4)[:, None] * 2
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    kernel = np.exp(-squares / np.median(squares))
    within = (kernel[:4, :4].sum() - 4) / 12 + (kernel[4:, 4:].sum() - 5) / 20
    assert topics.shift(points, 4).distance ** 2 == pytest.approx(
        within - 2 * kernel[:4, 4:].mean()
    )


@pytest.mark.parametrize("source", ["words", "endpoint"])
def test_a_new_topic_is_found_named_and_drawn(cli, judge, source):
    ragjury.evaluate(questions(["bank", "travel", "food"], 60, 1), name="base")
    ragjury.evaluate(questions(["bank", "travel", "food"], 60, 2), name="same")
    ragjury.evaluate(questions(["bank", "travel", "food", "car", "car"], 60, 3), name="later")
    assert not cli("drift", "base", "same", "--embeddings", source, "--json", "--check")["drifted"]
    drift = cli("drift", "base", "later", "--embeddings", source, "--plot", "map.html", "--json")
    new = [topic for topic in drift["topics"] if topic["change"] == "new"]
    assert (drift["drifted"], bool(new), bool(judge.calls)) == (True, True, source == "endpoint")
    assert all(set(t["name"].split(", ")) <= set(TOPICS["car"].split()) for t in new)
    page = Path("map.html").read_text()
    assert (page.count('class="now"'), page.count('title="&lt;b&gt;')) == (60, 120)
    cli("drift", "base", "later", "--check", status=1)


def test_odd_questions_give_an_answer_or_a_reason(cli):
    for name, text, size in (("same", "?", 8), ("also", "?", 8), ("few", "Why?", 3)):
        rows = [{"id": n, "question": text, "answer": "So."} for n in range(size)]
        ragjury.evaluate(rows, name=name)
    assert not ragjury.drift("same", "also", plot="map.html")["drifted"]
    assert "needs at least 5 questions" in cli("drift", "same", "few", status=2).stderr


def test_a_sample_covers_rare_topics_and_documents(cli):
    create_stream(workspace := open_workspace(), "chat")
    rows = questions(["bank"] * 12 + ["travel"] * 6 + ["food", "car"], 200, 1)
    add_records(workspace, stream_of(workspace), rows)
    thumbs_down = [
        {"id": row["id"], "thumbs_up": False} for row in rows if "oven" in row["question"]
    ]
    add_feedback(workspace, stream_of(workspace), thumbs_down)
    for _ in range(2):
        cli("stream", "sample", "chat", "--dataset", "traffic", "--size", 20)
    with workspace.read() as tx:
        first, second = (datasets.members(tx, version.id) for version in datasets.list_versions(tx))
    documents = {row["id"]: row["context_ids"][0] for row in rows}
    covered = Counter(documents[case["id"]].split("-")[0] for case in first)
    assert (set(covered), covered.most_common(1)[0][0]) == (set(TOPICS), "bank")
    assert {"bank-a", "bank-b", "bank-c"} <= {documents[case["id"]] for case in first}
    assert len({case["question"] for case in second}) == 40
    assert all(case["tags"]["review_status"] == "silver" for case in second)
    assert all(("reference" in case) != ("oven" in case["question"]) for case in second)


def test_overlapping_sides_are_pointed_out():
    ragjury.evaluate(questions(["bank"], 8, 1), name="base")
    assert "share 8 records" in ragjury.drift("base", "base", embeddings="words")["notes"][0]


@pytest.mark.slow
def test_the_page_spends_on_embeddings_only_when_asked(judge):
    ragjury.evaluate(questions(["bank"], 30, 1), name="base")
    stream = ragjury.Stream("live")
    for row in questions(["bank"], 30, 2):
        stream.log(question=row["question"], answer="So it is.")
    stream.flush()
    page = open_page("monitoring", view="drift", base="base")
    assert "It would take about 1 call" in markup_of(page)
    assert not judge.calls

    click(page, "Test with the endpoint's embeddings")
    assert "text-embedding-3-small" in markup_of(open_page("monitoring", view="drift", base="base"))
    assert len(judge.calls) == 1


def test_the_cost_of_embeddings_can_be_declined(judge):
    ragjury.evaluate(questions(["bank"], 8, 1), name="base")
    with pytest.raises(ragjury.InputError, match="was not confirmed"):
        ragjury.drift("base", "base", confirm=lambda usage, notes: False)
    assert not judge.calls
