"""Labels that carry over to another run's unchanged answers."""

import pytest

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from tests.support.changes import answered, label
from tests.support.page_text import page_text
from tests.support.reviewing import Reviewer

pytestmark = pytest.mark.slow

THUMBS = "human.thumbs_up"


def labelled_then_changed(workspace, **options):
    """Label a run with 20 of 40 right. The next gets 10 more right, and is otherwise the same."""
    answered("old", lambda n: n < 20)
    answered("new", lambda n: n < 30)
    ragjury.review.create("q", "old", rubric="thumbs", **options)
    return label(workspace, comment="Seen once.")


def thumbs(run):
    measured = ragjury.load_run(run).metrics.get(THUMBS)
    return measured and (measured.scored, round(measured.value, 3))


def test_only_the_changed_answers_are_queued_and_a_withdrawal_reaches_both_runs(workspace):
    first, *_ = labelled_then_changed(workspace)
    assert ragjury.review.reuse("q", "new", dry_run=True).reused == 30
    assert thumbs("new") is None

    reuse = ragjury.review.reuse("q", "new")
    assert (reuse.reused, reuse.changed, reuse.queued) == (30, 10, 10)
    assert thumbs("new") == (30, 0.667)
    assert ragjury.review.reuse("q", "new").queued == 0
    assert len(label(workspace)) == 10
    assert thumbs("new") == (40, 0.75)
    assert ragjury.agreement("q")["reviewers"]["One"]["labels"] == 50
    assert len(ragjury.review.ratings("q")) == 50

    items = ragjury.review.items("q")
    place = next(at for at, key in enumerate(items["id"]) if int(key[1:]) < 20)
    Reviewer(workspace, "One").send({"item": first + place, "state": "withdrawn"})
    assert thumbs("old")[0] == thumbs("new")[0] == 39


def test_a_reused_label_says_where_it_came_from_and_leaves_its_comment_there():
    labelled_then_changed(open_workspace())
    ragjury.review.reuse("q", "new")
    assert "Seen once." in page_text("cases", run="old", case="n0")
    shown = page_text("cases", run="new", case="n0")
    assert "reused from old" in shown
    assert "Seen once." not in shown


def test_reuse_adds_nothing_to_agreement_or_alignment():
    workspace = open_workspace()
    labelled_then_changed(workspace, overlap=2)
    label(workspace, name="Two")
    before = ragjury.agreement("q")["criteria"], ragjury.align("q")["criteria"]
    assert ragjury.review.reuse("q", "new").queued == 20
    assert (ragjury.agreement("q")["criteria"], ragjury.align("q")["criteria"]) == before


@pytest.mark.parametrize(
    ("field", "part"), [("contexts", "passages"), ("reference", "reference"), ("history", None)]
)
def test_all_that_a_reviewer_saw_must_be_the_same_unless_it_is_ignored(field, part):
    def version(text):
        value = [{"role": "user", "content": text}] if field == "history" else [text]
        return {field: lambda n: value}

    answered("old", bool, 4, **version("Before"))
    answered("new", bool, 4, **version("After"))
    ragjury.review.create("q", "old", rubric="thumbs")
    label(open_workspace())

    strict = ragjury.review.reuse("q", "new", dry_run=True)
    assert (strict.reused, f"--ignore {part}" in str(strict.notes)) == (0, bool(part))
    assert ragjury.review.reuse("q", "new", ignore=part or "steps").reused == (4 if part else 0)


@pytest.mark.parametrize("is_imported", [False, True])
def test_unchanged_answers_are_a_stratum_of_their_own(is_imported):
    workspace = open_workspace()
    answered("old", lambda n: n < 20)
    answered("new", lambda n: n < 30)
    if is_imported:
        ratings = [{"id": f"n{n}", "thumbs_up": n < 20} for n in range(40)]
        ragjury.import_ratings(ratings, "q", run="old", rubric="thumbs")
    else:
        ragjury.review.create("q", "old", rubric="thumbs")
        label(workspace)
    ragjury.review.reuse("q", "new")

    with pytest.raises(InputError, match="stands for about 10 cases"):
        ragjury.estimate("q", "new")
    criteria = [{"metric": THUMBS, "at_least": 0.5}]
    assert not ragjury.gate("new", criteria)["passed"]
    label(workspace, count=2)
    assert ragjury.estimate("q", "new").human_only.value == pytest.approx(0.75)
    assert ragjury.estimate("q", "new", baseline="old").human_only.value == pytest.approx(0.25)


def test_a_sample_stays_a_sample_and_gives_new_cases_their_chance():
    workspace = open_workspace()
    answered("old", lambda n: n < 20)
    answered("new", lambda n: n < 20, cases=60)
    ragjury.review.create("q", "old", rubric="thumbs", sample=20)
    label(workspace)

    reuse = ragjury.review.reuse("q", "new")
    assert (reuse.reused, reuse.changed) == (20, 10)
    label(workspace)
    assert ragjury.estimate("q", "new").labelled == 30


def test_the_worst_cases_are_no_sample_of_the_next_run_either():
    workspace = open_workspace()
    labelled_then_changed(workspace, sample=15, lowest="exact_match")
    ragjury.review.reuse("q", "new")
    label(workspace)
    for baseline in (None, "old"):
        with pytest.raises(InputError, match="worst first"):
            ragjury.estimate("q", "new", baseline=baseline)


def test_reuse_can_be_undone_until_the_run_has_labels_of_its_own(workspace):
    labelled_then_changed(workspace)
    before = ragjury.review.list()["queues"]
    ragjury.review.reuse("q", "new")
    ragjury.review.reuse("q", "new", undo=True)
    assert (thumbs("new"), ragjury.review.list()["queues"]) == (None, before)

    ragjury.review.reuse("q", "new")
    Reviewer(workspace, "One")
    with pytest.raises(InputError, match="are open with 'One'"):
        ragjury.review.reuse("q", "new", undo=True)


def test_an_answer_gets_its_own_turn_if_its_unlabelled_twin_is_deleted(workspace):
    answered("old", bool, 4)
    answered("new", bool, 4)
    ragjury.review.create("q", "old", rubric="thumbs")
    assert ragjury.review.reuse("q", "new").awaited == 4
    ragjury.load_run("old").delete()
    assert len(label(workspace)) == 4


def test_what_cannot_be_reused_is_refused(cli):
    answered("old", bool, 4)
    answered("new", bool, 4)
    ragjury.evaluate([{"id": "x", "question": "Other?", "answer": "a"}], name="other")
    ragjury.review.create("q", "old")
    ragjury.review.create("pairs", ["old", "new"], mode="pairs")
    for arguments, cause in (
        (("q", "--run", "old"), "no answers of another run"),
        (("q", "--run", "other"), "none of the cases"),
        (("pairs", "--run", "new"), "Only labels of answers"),
        (("q", "--run", "new", "--ignore", "passage"), "passages"),
        (("q", "--run", "new", "--undo"), "were not reused"),
    ):
        assert cause in cli("review", "reuse", *arguments, status=2).stderr


def test_a_turn_has_changed_if_an_earlier_turn_has():
    for name, price in (("old", 5), ("new", 500)):
        said = [("Hello?", "Hello."), ("Price?", f"It costs {price}."), ("Really?", "Yes.")]
        rows = [{"conversation_id": "c", "question": q, "answer": a} for q, a in said]
        ragjury.evaluate(rows, name=name, metrics="error_rate")
    ragjury.review.create("q", "old", rubric="thumbs")
    label(open_workspace())
    reuse = ragjury.review.reuse("q", "new")
    assert (reuse.reused, reuse.changed) == (1, 2)


def test_a_question_that_many_cases_ask_does_not_draw_them_all_in():
    for name in ("old", "new"):
        fields = {"question": lambda n: "Summarise." if n < 40 else f"Question {n}?"}
        answered(name, bool, 80, id=lambda n, name=name: f"{name}{n}", **fields)
    ragjury.review.create("q", "old", rubric="thumbs", sample=20)
    reuse = ragjury.review.reuse("q", "new", dry_run=True)
    assert reuse.awaited + reuse.changed < 30


def test_a_stratified_sample_keeps_its_weights_in_a_run_that_lacks_the_tag():
    answered("old", lambda n: n >= 4, kind=lambda n: f"rare {n}" if n < 4 else "usual")
    answered("new", lambda n: n >= 4)
    ragjury.review.create("q", "old", rubric="thumbs", sample=10, stratify="kind")
    label(open_workspace())
    ragjury.review.reuse("q", "new")
    assert ragjury.estimate("q", "new").human_only.value == pytest.approx(0.9)


def test_imported_ratings_of_the_worst_cases_stay_refused_after_reuse():
    answered("old", lambda n: n >= 40, 200)
    answered("new", lambda n: n >= 36, 200)
    ratings = [{"id": f"n{n}", "thumbs_up": False} for n in range(40)]
    ragjury.import_ratings(ratings, "q", run="old", rubric="thumbs")
    ragjury.review.reuse("q", "new")
    label(open_workspace(), count=1)
    with pytest.raises(InputError, match="not a random sample"):
        ragjury.estimate("q", "new")


def test_an_answers_own_label_replaces_the_reused_one(workspace):
    labelled_then_changed(workspace)
    ragjury.review.reuse("q", "new")
    label(workspace)
    ragjury.import_ratings([{"id": "n0", "thumbs_up": False}], "q", run="new", reviewer="Two")
    assert thumbs("new") == (40, 0.725) == (40, round(ragjury.estimate("q", "new").value, 3))
    assert thumbs("old") == (40, 0.5)


def test_labels_from_a_third_run_are_a_stratum_of_the_difference():
    workspace = open_workspace()
    answered("old", lambda n: n < 10)
    answered("new", lambda n: n < 40)
    answered("broken", lambda n: n % 2 == 0, answer=lambda n: "Wrong." if n % 2 else "yes")
    ragjury.review.create("q", "old", rubric="thumbs")
    ragjury.review.reuse("q", "new")
    label(workspace)
    ragjury.review.reuse("q", "broken")

    assert ragjury.estimate("q", "broken", baseline="old").value is None
    label(workspace, count=8)
    assert ragjury.estimate("q", "broken", baseline="old").human_only.value < 0.35
