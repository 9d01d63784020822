"""A draft's guards and undoing, typed gold ids, and what needs attention."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import DatasetDraft, write_gold_ids
from ragjury._features.datasets.gold_id_lines import read_gold_ids

LEAVE = "Staff get 25 days of paid leave each year."


@pytest.fixture
def draft(workspace):
    ragjury.datasets.create("gold")
    draft = DatasetDraft(workspace, "gold")
    draft.add({"id": "a", "question": "One?"})
    draft.add({"id": "b", "question": "Two?"})
    return draft


def test_an_empty_dataset_has_no_version_until_it_is_published(draft, write):
    outputs = [{"id": "a", "answer": "So."}]
    with pytest.raises(InputError, match="has no version yet"):
        ragjury.evaluate(outputs, "gold")
    with pytest.raises(InputError, match="already"):
        ragjury.datasets.create(" gold ")
    # A stranger's file of the same name does not become its first version.
    assert ragjury.evaluate(outputs, write("gold.csv", "id,question\na,Other?")).dataset == "gold-2"
    assert ragjury.datasets.list()["unpublished"] == ["gold"]
    assert ragjury.datasets.publish_draft("gold") == {"dataset": "gold", "version": 1, "cases": 2}


def test_a_question_is_neither_erased_nor_repeated(draft):
    with pytest.raises(InputError, match="needs its question"):
        draft.edit(draft.case("a"), {"question": "  "})
    with pytest.raises(InputError, match="'b' asks this question already"):
        draft.edit(draft.case("a"), {"question": "two? "})
    with pytest.raises(InputError, match="'b' asks this question already"):
        draft.add({"id": "c", "question": "TWO?"})
    with pytest.raises(InputError, match="review_status cannot be typed"):
        draft.edit(draft.case("a"), {"review_status": "approved"})
    draft.add({"question": "Two?", "history": [{"role": "user", "content": "Count."}]})
    first_id = draft.add({"question": "Three?"})
    draft.edit(draft.case(first_id), {"question": "Four?"})
    assert draft.add({"question": "Three?"}) == f"{first_id}-2"


def test_a_removal_and_a_discard_are_undone_with_their_edits(draft):
    draft.edit(draft.case("a"), {"reference": "Uno"})
    draft.remove("a")
    assert [entry.case["reference"] for entry in draft.removed_cases()] == [["Uno"]]
    draft.bring_back("a")
    discarded = draft.discard("a")
    assert draft.count() == 1
    draft.undo_discard(discarded)
    assert (draft.case("a")["reference"], draft.removed_cases()) == (["Uno"], [])
    draft.remove("a")
    draft.publish()
    with pytest.raises(InputError, match="published without 'a'"):
        draft.bring_back("a")


def test_only_what_was_seen_is_published(draft):
    seen = draft.differences()
    draft.edit(draft.case("b"), {"reference": "Dos"})
    with pytest.raises(InputError, match="1 case changed after the page was drawn: 'b'"):
        draft.publish("", seen)
    assert draft.publish("", draft.differences()).number == 1


@pytest.mark.parametrize(
    ("typed", "grades"),
    [
        ("page?id=12", {"page?id=12": "1"}),
        ("doc-3, doc-4", {"doc-3": "1", "doc-4": "1"}),
        ("doc-3,doc-4; my notes.pdf#1", {"doc-3": "1", "doc-4": "1", "my notes.pdf#1": "1"}),
        (
            "page?id=12 = 2, https://a.test/?x=1,2\nb =0",
            {"page?id=12": "2", "https://a.test/?x=1,2": "1", "b": "0"},
        ),
        ('"a, b" = 3, "c=4"', {"a, b": "3", "c=4": "1"}),
        ("known, with a comma = 2\nknown=3", {"known, with a comma": "2", "known": "3"}),
    ],
)
def test_typed_gold_ids(typed, grades):
    assert read_gold_ids(typed, lambda key: key in ("known", "known, with a comma")) == grades


def test_an_id_that_may_hold_a_grade_is_asked_about():
    with pytest.raises(InputError, match="could be one id, or an id and its grade"):
        read_gold_ids("id=12", lambda key: False)


@given(
    st.dictionaries(
        st.text('a1 =,;?"\\\n', min_size=1).filter(lambda k: k == k.strip()), st.integers(0, 3)
    )
)
def test_gold_ids_read_back_as_they_were_shown(grades):
    read = read_gold_ids(write_gold_ids(grades), lambda key: False)
    assert read == {key: str(grade) for key, grade in grades.items()}


def test_the_texts_of_gold_passages_follow_their_typed_ids(draft):
    ragjury.corpus.add({"p1": LEAVE, "p2": "Pay comes monthly."}, "c")
    ragjury.datasets.set("gold", corpus="c")
    for typed, texts in (
        ("p1, p2", [LEAVE, "Pay comes monthly."]),
        ("typo", None),
        ("p1 = 2\np2 = 0", [LEAVE]),
    ):
        draft.edit(draft.case("a"), draft.gold_id_columns(draft.case("a"), typed))
        assert draft.case("a").get("reference_contexts") == texts


def test_each_concern_is_found_and_no_check_claims_more_than_it_saw():
    cited = {"relevant_ids": ["p1"], "reference_contexts": [LEAVE]}
    cases = [
        {"id": "good", "question": "How much leave?", "reference": "25 days", **cited},
        {"id": "twin", "question": "how much leave", "reference": "Yes.", **cited},
        {"id": "bare", "question": "Why?"},
        {"id": "refusal", "question": "Who won?", "answerable": False},
        {"id": "wrong", "question": "Who decides?", "reference": "Ask Berlin by fax.", **cited},
        {"id": "gone", "question": "When?", "reference": "Yes.", "relevant_ids": ["p9"]},
        {"id": "moved", "question": "Where?", "reference": "Yes.", **cited, "relevant_ids": ["p2"]},
    ]
    ragjury.datasets.publish(cases, "gold")
    assert "Not checked: the dataset has no corpus" in repr(ragjury.datasets.attention("gold"))
    chunks = [
        ("p1", "leave", LEAVE),
        ("p2", "pay", "Pay comes monthly."),
        ("p3", "cars", "No cars."),
    ]
    ragjury.corpus.add([dict(zip(("id", "document", "text"), c, strict=True)) for c in chunks], "c")
    ragjury.datasets.set("gold", corpus="c")
    attention = ragjury.datasets.attention("gold")
    assert [(found["concern"], found["subject"]) for found in attention.findings] == [
        ("duplicate", "twin"),
        ("no_reference", "bare"),
        ("no_passage", "bare"),
        ("passage_gone", "gone"),
        ("passage_gone", "moved"),
        ("unsupported_reference", "wrong"),
        ("uncovered_document", "cars"),
    ]
    assert list(attention.checked.values()) == [7, 6, 6, 5, 2, 3]
    DatasetDraft(open_workspace(), "gold").remove("twin")
    assert len(ragjury.datasets.attention("gold").findings) == 6
