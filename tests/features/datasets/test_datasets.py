"""Golden data: editing, promoting, publishing, comparing and rescoring."""

import pytest

import ragjury
from ragjury import InputError
from ragjury._features.datasets import default_dataset, import_dataset, list_datasets
from ragjury._features.datasets.draft import DatasetDraft
from ragjury._features.review.adjudication import load_queue_labels
from ragjury._features.review.labels import adjudicate_item
from ragjury._features.review.promote import promote_answer, promote_passages, promotion_candidates
from ragjury._render.golden.datasets import summarise_differences
from ragjury._store import datasets
from tests.support.reviewing import Reviewer, make_queue
from tests.support.samples import GOLDEN, OUTPUTS


@pytest.fixture
def draft(workspace, write):
    ragjury.evaluate(OUTPUTS, write("gold.jsonl", GOLDEN))
    return DatasetDraft(workspace.acting_as("admin", "Editor"), "gold")


def changed(cli, *versions):
    """By case id, the kind of difference, and who did what."""
    by_id = {}
    for case in cli("dataset", "diff", *versions, "--json")["cases"]:
        history = [f"{change['author']} {change['action']}" for change in case["changes"]]
        by_id[case["id"]] = (case["kind"], history)
    return by_id


def test_edits_gather_in_a_draft_until_published(draft, cli):
    draft.edit(draft.case("a"), {"reference": ["Paris, France"], "level": None})
    draft.add({"id": "e", "question": "New?"})
    draft.remove("d")
    draft.remove("c")
    draft.discard("c")
    assert [case["id"] for case in draft.page(0, 10)] == ["a", "b", "c", "e"]
    assert (draft.count("paris, FRANCE"), len(draft.differences())) == (1, 3)
    assert len(cli("dataset", "list", "--json")["versions"]) == 1

    assert (draft.publish("Tidied").number, draft.differences()) == (2, [])
    assert changed(cli, "gold") == {
        "a": ("changed", ["Editor edited"]),
        "d": ("removed", ["Editor removed"]),
        "e": ("added", ["Editor added"]),
    }
    fields = cli("dataset", "diff", "gold@1", "gold@2", "--json")["cases"][0]["fields"]
    assert fields == {"reference": ["Paris", "Paris, France"], "level": ["easy", None]}
    assert ragjury.load_run("run").cases().loc["a", "reference"] == "Paris"
    with pytest.raises(InputError, match="Nothing has changed"):
        draft.publish()


def test_one_edit_does_not_overwrite_another(draft):
    seen = draft.case("a")
    draft.edit(seen, {"reference": "First"})
    with pytest.raises(InputError, match="Someone changed"):
        draft.edit(seen, {"reference": "Second"})
    for row, message in (
        ({"id": "a", "question": "?"}, "already"),
        ({"question": "?", "answer": "x"}, "cannot hold"),
    ):
        with pytest.raises(InputError, match=message):
            draft.add(row)


def test_a_draft_does_not_undo_an_import_that_came_since(workspace, draft):
    for key in "ab":
        draft.edit(draft.case(key), {"level": "hard"})
    import_dataset(workspace, [GOLDEN[0] | {"reference": "Fixed"}], "gold", add=True)
    with pytest.raises(InputError, match="changed 'a' after"):
        draft.publish()
    draft.discard("a")
    assert (draft.publish().number, draft.case("a")["reference"]) == (3, ["Fixed"])
    with pytest.raises(InputError, match="written like a version"):
        import_dataset(workspace, GOLDEN, "gold@1")


def test_an_item_that_awaits_labels_or_has_a_new_flag_is_not_promoted(workspace, draft):
    def candidates():
        return len(promotion_candidates(load_queue_labels(workspace, "q")))

    make_queue(workspace, overlap=2, selection={"size": 1})
    reviewer = Reviewer(workspace, "One")
    label = {"item": reviewer.leased[0], "answers": {"rating": 5}}
    reviewer.send(label)
    assert candidates() == 0
    adjudicate_item(workspace, "q", label["item"], {"rating": 5})
    assert candidates() == 1
    Reviewer(workspace, "Two").send(label | {"flagged": True})
    assert candidates() == 0


def test_adding_keeps_the_fields_that_the_file_lacks(workspace, draft):
    before = draft.case("c")
    import_dataset(workspace, [{"id": "c", "reference": "Zeus", "new": "x"}], "gold", add=True)
    assert draft.case("c") == before | {
        "reference": ["Zeus"],
        "tags": {"level": "hard", "new": "x"},
    }


def test_an_import_says_how_it_differs_from_the_newest_version(draft, cli, write):
    path = write("more.csv", "id,question\ne,New?\n")
    command = ("dataset", "import", path, "--name", "gold", "--add", "--json")
    assert cli(*command)["notes"] == ["Against version 1: 1 added, 0 changed, 0 removed."]
    again = cli(*command)
    assert again["version"] == 2
    assert again["notes"] == ["The cases are those of the newest version; nothing changed."]


def test_the_default_dataset_is_the_newest_that_is_no_studys_split(workspace, draft):
    import_dataset(workspace, GOLDEN[:2], "mine", note="A study's part.")
    with workspace.write() as tx:
        cases = [{"id": "a", "question": "Split off?"}]
        case_ids = datasets.store_cases(tx, cases)
        datasets.add_version(tx, "s final", cases, case_ids, "", None, is_study_split=True)
    assert default_dataset(list_datasets(workspace)) == "mine"


def test_silver_cases_are_approved_or_rejected(draft, cli, write):
    path = write("more.csv", "id,question\ns1,One?\ns2,Two?\n")
    assert (
        cli("dataset", "import", path, "--name", "gold", "--add", "--silver", "--json")["cases"]
        == 6
    )
    assert draft.count(only_silver=True) == 2
    draft.edit(draft.case("s1"), {}, approve=True)
    draft.remove("s2")
    assert draft.count(only_silver=True) == 0
    draft.publish()
    assert changed(cli, "gold") == {
        "s1": ("changed", ["Editor approved"]),
        "s2": ("removed", ["Editor rejected"]),
    }
    assert changed(cli, "gold@1", "gold@3")["s1"][1][0].endswith("imported")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_an_export_imports_as_the_same_version(draft, cli, suffix):
    draft.add(
        {
            "id": "007",
            "question": "=1+1",
            "reference": "-5",
            "relevant_ids": {"x,y": 2},
            "expected_tools": ["a"],
            "answerable": False,
        }
    )
    draft.add(
        {"id": "f", "question": "@you", "reference": '["not", "a list"]', "kinds": ["p", "q"]}
    )
    draft.publish()
    cli("dataset", "export", "gold", f"out.{suffix}")
    assert cli("dataset", "import", f"out.{suffix}", "--name", "gold", "--json")["version"] == 2


def test_a_labelled_answer_becomes_a_reference_and_the_run_is_rescored(workspace, draft, cli):
    make_queue(workspace, overlap=2)
    Reviewer(workspace, "One").finish(lambda item: {"rating": 5})
    Reviewer(workspace, "Two").finish(
        lambda item: {"rating": 4 if "France" in item["question"] else 5}
    )
    queue_labels = load_queue_labels(workspace, "q")
    (disputed,) = queue_labels.disputes()
    with pytest.raises(InputError, match="Adjudicate it first"):
        promote_answer(draft, queue_labels, disputed.item_id)
    adjudicate_item(workspace, "q", disputed.item_id, {"rating": 5})
    promote_answer(draft, load_queue_labels(workspace, "q"), disputed.item_id, keep_others=True)
    draft.edit(draft.case("b"), {"question": "Another question?"})
    draft.publish()
    assert draft.case("a")["reference"] == ["Paris", "It is Paris."]

    report = cli("score", "run", "--golden", "gold", "--json")
    assert (report["run"], report["cases"], report["metrics"]["exact_match"]["value"]) == (
        "run@2",
        3,
        0.5,
    )
    assert "never asked: 'b'" in report["notes"][1]
    assert "own answer is now a reference for 'a'" in report["notes"][2]
    assert ragjury.load_run("run").metrics["human.rating"].value == 5
    assert "'run@2' is this run" in cli("score", "run", "--golden", "gold", status=2).stderr


def test_settled_grades_become_gold_ids(workspace, draft):
    make_queue(workspace, rubric=None, mode="passages", overlap=2)
    grades = {"Paris is the capital.": 3, "Saturn has rings.": 0}
    for name, unsure in (("One", 1), ("Two", 2)):
        Reviewer(workspace, name).finish(
            lambda item, n=unsure: {"passage_relevance": grades.get(item["passage"], n)}
        )
    promotion = promote_passages(draft, load_queue_labels(workspace, "q"))
    assert (promotion.changed_cases, promotion.promoted_grades, promotion.unsettled) == (3, 4, 1)
    assert draft.case("a")["relevant_ids"] == {"d1": 3, "d2": 1, "x": 0}
    assert draft.case("b")["relevant_ids"] == {"d3": 1, "x": 0}
    assert summarise_differences(draft.differences()) == "0 added, 3 changed, 0 removed"
