"""The difference that people would find between two runs, and the queue that asks for it."""

import random

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._statistics import sequential
from tests.support.changes import answered, label
from tests.support.reviewing import Reviewer

pytestmark = pytest.mark.slow


def verdict(run="new", **options):
    return ragjury.estimate("q", run, baseline="old", **options)


def rated_pairs(better=True):
    """Two runs of 300 cases, on which people mostly agree with the metric. 80 have labels."""
    rng = random.Random(0)
    ratings = []
    for name, rate in (("old", 0.45), ("new", 0.75)):
        right = [rng.random() < rate for _ in range(300)]
        answered(name, right.__getitem__, 300, **{"scores.noise": lambda n: rng.random()})
        ratings += [
            {"run": name, "id": f"n{n}", "good": (right[n] != (rng.random() < 0.04)) == better}
            for n in range(80)
        ]
    ragjury.import_ratings(ratings, "q", reviewer="One")


def test_a_metric_narrows_the_interval_of_the_difference(database):
    rated_pairs()
    found = verdict()

    assert (found.verdict, found.labelled, found.metric) == ("better", 80, "exact_match")
    assert found.low < 0.3 < found.high
    assert found.high - found.low < 0.75 * (found.human_only.high - found.human_only.low)
    assert set(found) >= set(ragjury.estimate("q", "new"))
    backwards = ragjury.estimate("q", "old", baseline="new")
    assert (backwards.verdict, backwards.value) == ("worse", pytest.approx(-found.value))


def test_a_useless_metric_leaves_the_labels_alone_and_more_pairs_can_be_added():
    rated_pairs(better=False)
    for name in ("old", "new"):
        ragjury.load_run(name).score("imported")
    found = verdict(metric="imported.noise")

    assert found.verdict == "worse"
    assert found.high - found.low <= found.human_only.high - found.human_only.low
    more = verdict(metric="imported.noise", precision=0.11, add_cases=True)
    assert 2 * more["queued"] == more.more_labels > 0
    assert verdict().verdict == "worse"


def test_asking_makes_a_blind_queue_whose_verdict_falls_only_at_a_planned_look(workspace):
    answered("old", lambda n: n % 4 == 0, 120)
    answered("new", lambda n: n % 4 < 3, 120)
    planned = ragjury.review.ask("q", "new", "old", dry_run=True)
    assert 0 < planned.labels_needed < planned.labels
    assert ragjury.review.list()["queues"] == []

    asked = ragjury.review.ask("q", "new", "old", rubric="thumbs", sample=80)
    items = ragjury.review.items("q")
    assert (asked.looks, asked.criterion) == ([20, 40, 60, 80], "thumbs_up")
    assert set(items[:20]["run"][::2]) == {"old", "new"}
    assert "old" not in str(Reviewer(workspace, "One").reply["items"])

    verdicts = []
    while label(workspace, count=4):
        found = verdict()
        looks = [look["verdict"] for look in found["looks"]]
        assert found.verdict == ("better" if "better" in looks else "inconclusive")
        verdicts.append((found.verdict, found.low > 0))
    assert ("inconclusive", True) in verdicts
    assert verdicts[-1] == ("better", True)
    assert (found.labelled, 4 * len(verdicts) - asked.labels in range(4)) == (80, True)
    with pytest.raises(InputError, match="only about the answers that differ"):
        ragjury.estimate("q", "new")
    assert not ragjury.gate("new", [{"metric": "human.thumbs_up", "at_least": 0.5}])["passed"]
    assert ragjury.compare("old", "new")["metrics"]["human.thumbs_up"]["low"] is None
    assert len(items) == asked.labels
    with pytest.raises(InputError, match="could not change its verdict"):
        verdict(add_cases=True)
    with pytest.raises(InputError, match="needs a new queue"):
        ragjury.review.ask("q", "new", "old")


def test_a_third_run_gets_a_verdict_from_a_shorter_queue():
    workspace = open_workspace()
    answered("old", lambda n: n < 10)
    answered("new", lambda n: n < 30)
    answered("third", lambda n: n < 33)
    assert ragjury.review.ask("q", "new", "old", rubric="thumbs", sample=40).labels == 40
    label(workspace)

    assert ragjury.review.reuse("q", "third").queued == 6
    label(workspace)
    assert (verdict("third").verdict, verdict("third").value) == ("better", pytest.approx(23 / 40))


def test_repeats_of_a_case_are_one_pair():
    for name, right in (("old", 10), ("new", 12)):
        rows = [
            {"id": n, "repeat": repeat, "question": f"Question {n}?", "reference": "yes"}
            | {"answer": "yes" if n < right else f"no {repeat}"}
            for n in range(20)
            for repeat in range(5)
        ]
        ragjury.evaluate(rows, name=name, metrics="exact_match")
    ragjury.review.create("q", ["old", "new"], rubric="thumbs")
    label(open_workspace())

    found = verdict()
    assert (found.verdict, found.labelled, found.value) == ("inconclusive", 20, pytest.approx(0.1))


def test_runs_with_the_same_answers_leave_nothing_to_ask():
    answered("old", bool)
    answered("new", bool)
    with pytest.raises(InputError, match="nothing to ask"):
        ragjury.review.ask("q", "new", "old")


def test_the_boundaries_of_the_looks_leave_a_level_of_five_percent():
    sizes = np.array(sequential.planned_looks(100))
    boundaries = np.array([sequential.boundary(size, 100) for size in sizes])
    correlations = np.sqrt(np.minimum.outer(sizes, sizes) / np.maximum.outer(sizes, sizes))
    never_crossed = multivariate_normal(cov=correlations, seed=0).cdf(
        boundaries, lower_limit=-boundaries
    )
    assert 1 - never_crossed == pytest.approx(0.05, abs=0.001)


def test_a_models_labels_bring_no_look_forward():
    answered("old", lambda n: n < 10)
    answered("new", lambda n: n < 30)
    ragjury.review.ask("q", "new", "old", rubric="thumbs", sample=40)
    by_model = ragjury.review.items("q")[["run", "id"]].assign(thumbs_up=True, labelled_by="model")
    ragjury.import_ratings(by_model, "q", reviewer="A model")
    label(open_workspace(), count=4)
    assert [look["verdict"] for look in verdict()["looks"]][1:] == [None] * 3


def test_pairs_that_people_all_rate_alike_give_a_narrow_interval():
    answered("old", bool, 100)
    answered("new", lambda n: n > 5, 100)
    rows = [{"run": run, "id": f"n{n}", "good": True} for run in ("old", "new") for n in range(60)]
    ragjury.import_ratings(rows, "q", reviewer="One")
    assert (verdict().verdict, verdict().high) == ("inconclusive", pytest.approx(0.06, abs=0.001))
