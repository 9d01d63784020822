"""Rubrics, and what goes into a queue."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

import ragjury
from ragjury import InputError
from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.queues import delete_queue, list_queues
from ragjury._features.review.rubrics import find_rubric, save_rubric
from ragjury._features.review.sampling import allocate_sample, has_non_random_items
from ragjury._records.run import CaseFilter
from ragjury._render.review import addition_notes, describe_draw
from ragjury._store.schema import cases, outputs, queue_items
from tests.support.reviewing import Reviewer, make_queue
from tests.support.samples import numbered


@pytest.fixture(autouse=True)
def runs(request):
    if "workspace" in request.fixturenames:
        request.getfixturevalue("workspace")
        rows = [
            row | {"rare": n < 2, "model": "secret-model"} for n, row in enumerate(numbered(40))
        ]
        ragjury.evaluate(rows, name="run")
        ragjury.evaluate(
            [
                row
                | {
                    "answer": "other",
                    "context_ids": ["common", "new"],
                    "contexts": ["A common passage.", "New."],
                }
                for row in rows[:30]
            ],
            name="rival",
        )


def drawn(workspace, queue):
    """Each item's case and its inclusion probability."""
    query = select(cases.c.key, queue_items.c.probability).select_from(
        queue_items.join(outputs, outputs.c.id == queue_items.c.output_id).join(cases)
    )
    with workspace.read() as tx:
        return dict(tx.execute(query.where(queue_items.c.queue_id == queue.id)).all())


def test_samples_are_seeded_and_record_their_probabilities(workspace):
    def sample(name, **selection):
        return drawn(workspace, make_queue(workspace, name, selection=selection).queue)

    first = sample("a", size=10, seed=1)
    assert first == sample("b", size=10, seed=1) != sample("c", size=10, seed=2)
    assert set(first.values()) == {0.25}
    assert Counter(sample("d", size=5, stratify_by="rare").values()) == {1 / 2: 1, 4 / 38: 4}
    assert sample("e", size=8, lowest="token_f1") == {f"n{n:03}": None for n in range(4, 40, 5)}
    assert sample("f", filter=CaseFilter(tag="rare", value="true")) == {"n000": None, "n001": None}


def test_a_queue_that_grows_stays_one_random_sample(workspace):
    make_queue(workspace, selection={"size": 8, "lowest": "token_f1"})
    for seed, size in enumerate((10, 20)):
        queue = make_queue(workspace, selection={"size": size, "seed": seed}).queue
    probabilities = [probability for probability in drawn(workspace, queue).values() if probability]
    assert len(set(probabilities)) == 1
    assert sum(1 / probability for probability in probabilities) == pytest.approx(40)
    with pytest.raises(InputError, match="not add up to one random sample"):
        make_queue(workspace, selection={"size": 10, "stratify_by": "half"})
    assert set(drawn(workspace, make_queue(workspace).queue).values()) == {1}


def test_a_draw_is_recorded_and_worded(workspace):
    make_queue(workspace, selection={"size": 5, "seed": 3, "stratify_by": "rare"})
    make_queue(workspace, selection={"size": 8, "lowest": "token_f1"}, overlap=2, overlap_share=0.5)
    make_queue(workspace, selection={"filter": CaseFilter(tag="rare", value="false")})
    ((queue, _),) = list_queues(workspace)
    assert [draw.method for draw in queue.draws] == ["stratified", "lowest", "filter"]
    assert [describe_draw(draw) for draw in queue.draws] == [
        "A random 5 (seed 3, stratified by rare) of the cases of run, for 1 reviewer.",
        "The worst 8 by token_f1 of the cases of run, for 2 reviewers on 50% of the items.",
        "All of the filtered cases of run, for 1 reviewer.",
    ]
    assert has_non_random_items(queue)


def test_a_runs_name_cannot_make_a_sample_look_filtered(workspace):
    ragjury.evaluate(numbered(4), name="the filtered cases", metrics="token_f1")
    make_queue(workspace, runs=["the filtered cases"], selection={"size": 2})
    ((queue, _),) = list_queues(workspace)
    assert not has_non_random_items(queue)


@given(st.lists(st.integers(1, 50), min_size=1, max_size=8), st.data())
def test_every_stratum_gets_a_share_that_it_can_fill(sizes, data):
    total = data.draw(st.integers(len(sizes), sum(sizes)))
    taken = allocate_sample(sizes, total)
    assert sum(taken) == total
    assert all(1 <= n <= size for n, size in zip(taken, sizes, strict=True))


def test_adding_a_case_twice_adds_it_once(workspace, cli):
    create = ("review", "create", "q", "--run", "run", "--json")
    assert cli(*create, "--sample", 10, "--overlap", 3, "--overlap-share", 0.2)["added"] == 10
    assert cli(*create, "--run", "run")["present"] == 10
    (listed,) = cli("review", "list", "--json")["queues"]
    assert (listed["items"], listed["slots"]) == (40, 44)
    cli(*create, "--overlap", 3)
    assert cli("review", "list", "--json")["queues"][0]["slots"] == 120


def test_bad_requests_make_no_queue(workspace, cli):
    for options, message in [
        (["--mode", "pairs"], "compares the same two runs"),
        (["--rubric", "preference"], "it compares two answers"),
        (["--mode", "passages", "--rubric", "thumbs"], "scale from 0"),
        (["--rubric", "thumps"], "No rubric or file"),
        (["--lowest", "token_f1"], "Give the size"),
        (["--lowest", "tokenf1", "--sample", 2], "Did you mean 'token_f1'"),
        (["--stratify", "half", "--sample", 1], "too small to cover 2 strata"),
        (["--where", "half=none"], "nothing to annotate"),
        (["--overlap", 0], "The overlap is from 1"),
    ]:
        assert message in cli("review", "create", "q", "--run", "run", *options, status=2).stderr
    assert list_queues(workspace) == []


def test_reviewers_get_no_run_name_tag_score_or_label_unless_asked(workspace):
    make_queue(workspace, runs=["rival"], overlap=2)
    first = Reviewer(workspace, "One")
    first.send({"item": first.leased[0], "answers": {"rating": 2}, "comment": "private remark"})
    sent = json.dumps(Reviewer(workspace, "Two").send(history=1))
    assert not any(
        word in sent for word in ("rival", "secret-model", "token_f1", "private remark", "One")
    )
    make_queue(workspace, "open", runs=["rival"], show_scores=True)
    assert "rival · token_f1 0.000" in json.dumps(
        Reviewer(workspace, "Two", "open").reply, ensure_ascii=False
    )


def test_pairs_are_shuffled_and_give_a_win_rate(workspace, cli):
    added = make_queue(workspace, runs=["run", "rival"], rubric=None, mode="pairs")
    assert added.new_items == 30
    assert addition_notes(added) == ["Left out 10 cases that only one of the runs has."]
    sides = []

    def prefer_the_first_run(item):
        sides.append("B" if item["sides"][0]["answer"] == "other" else "A")
        return {"preference": "Tie" if len(sides) <= 6 else sides[-1]}

    Reviewer(workspace, "One").finish(prefer_the_first_run)
    assert Counter(sides) == {"A": 15, "B": 15}
    win_rate = cli("review", "agreement", "q", "--json")["win_rates"]["preference"]
    assert win_rate["first"] == "run"
    assert (win_rate["wins"], win_rate["ties"], win_rate["losses"]) == (24, 6, 0)
    assert 0.5 < win_rate["rate"]["low"] < win_rate["rate"]["value"] == 0.9
    assert "run is clearly preferred" in cli("review", "agreement", "q").stdout
    assert not any(name.startswith("human") for name in ragjury.load_run("run").metrics)


def test_passages_are_pooled_once_a_question(workspace):
    added = make_queue(workspace, runs=["run", "rival"], rubric=None, mode="passages")
    assert added.new_items == 30 * 3 + 10 * 2
    assert make_queue(workspace, runs=["rival"], rubric=None).new_items == 0


def test_editing_a_rubric_never_changes_what_old_labels_meant(workspace):
    make_queue(workspace, selection={"size": 1})
    Reviewer(workspace, "One").finish(lambda _: {"rating": 5})
    old = find_rubric(workspace, "Quick rating")
    flipped = old.criteria[0].model_copy(
        update={"anchors": {1: "Best", 2: "", 3: "", 4: "", 5: "Worst"}}
    )
    assert save_rubric(workspace, old.model_copy(update={"criteria": (flipped,)})) == 2
    assert load_queue_labels(workspace, "q").queue.rubric == old
    with pytest.raises(InputError, match="keeps version 1"):
        make_queue(workspace)

    make_queue(workspace, "new", selection={"size": 1})
    Reviewer(workspace, "One", "new").finish(lambda _: {"rating": 1})
    metrics = ragjury.load_run("run").metrics
    assert (metrics["human.rating"].value, metrics["human.rating_2"].value) == (5, 1)
    shown = str(ragjury.load_run("run").show())
    assert re.search(r"human.rating_2: .*\(1: Best; 2; 3; 4; 5: Worst\), from version 2", shown)
    assert "has 2 wordings" in Path(ragjury.report("run", "out")[0]).read_text()
    for criterion in ("rating", "human.rating", "human.rating_2"):
        assert ragjury.estimate("new", "run", criterion=criterion).rating == "human.rating_2"


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ('type = "scale"\nanchors = { 1 = "a", 3 = "b" }', "criterion 'c': a scale needs"),
        ('type = "category"\noptions = ["a", "A"]', "all different"),
        ('type = "stars"', "criterion 'c', type"),
        ('type = "yes_no"\n[[criteria]]\nname = " "\ntype = "yes_no"', "criterion 2 has no name"),
        (
            'type = "yes_no"\n[[criteria]]\nname = "C"\ntype = "yes_no"',
            "two criteria are named 'c'",
        ),
        ('type = "yes_no"\nweight = 2', "weight: there is no such key"),
    ],
)
def test_a_bad_rubric_file_is_explained(cli, write, criterion, message):
    path = write("r.toml", f'name = "R"\n[[criteria]]\nname = "c"\n{criterion}')
    assert message in cli("review", "create", "q", "--run", "x", "--rubric", path, status=2).stderr


def test_only_what_nobody_has_labelled_can_be_deleted(workspace, cli):
    make_queue(workspace, "labelled")
    make_queue(workspace, "untouched", runs=["rival"])
    Reviewer(workspace, "One", "labelled").finish(lambda _: {"rating": 3})
    with pytest.raises(InputError, match="40 labels"):
        delete_queue(workspace, "labelled")
    cli("delete", "rival")
    delete_queue(workspace, "untouched")
    assert [queue.name for queue, _ in list_queues(workspace)] == ["labelled"]
