"""Writing cases and checking them, as the screen's requests do it."""

from uuid import uuid4

import pytest

import ragjury
from ragjury import InputError
from ragjury._features.authoring import checking_progress, queue_cases, sync_checking, sync_writing
from ragjury._features.corpus import delete_corpus
from ragjury._features.datasets import DatasetDraft, withdraw_version
from ragjury._features.review import (
    held_up_items,
    load_queue_labels,
    promote_passages,
    reassign_items,
    sync_annotations,
)
from tests.support.page_text import page_text
from tests.support.samples import numbered

LEAVE = {"id": "p1", "text": "Staff get 25 days of paid leave each year."}
QUEUE = "Check gold"


@pytest.fixture
def writer(workspace):
    ragjury.corpus.add([LEAVE, *({"id": f"n{n}", "text": f"Note {n}."} for n in range(40))], "c")
    ragjury.datasets.create("gold", corpus="c")
    return workspace.acting_as("editor", "Writer")


@pytest.fixture
def checker(writer):
    for question in ("One?", "Two?", "Three?"):
        save(writer, question=question, reference="25 days", passages=[LEAVE])
    queue_cases(writer, "gold")
    return writer.acting_as("reviewer", "Checker")


def save(writer, opened=None, **form):
    sent = {"token": uuid4().hex, "action": "save", "dataset": "gold", "form": form}
    if opened:
        sent |= {"case": opened["id"], "seen": opened["seen"], "form": opened["form"] | form}
    # Twice, as a browser does that gets no reply.
    return [sync_writing(writer, "gold", None, {"labels": [sent]}) for _ in range(2)][-1]


def decide(checker, reply, index, action, comment="", undoes=None, **form):
    opened = reply["open"][index]
    sent = {"token": uuid4().hex, "action": action, "item": reply["items"][index], "undoes": undoes}
    sent |= {"seen": opened["seen"], "form": opened["form"] | form, "comment": comment}
    return [sync_checking(checker, QUEUE, {"labels": [sent]}) for _ in range(2)][-1]


def refusal(reply):
    return " ".join(reply["refused"].values())


def cases_of(writer):
    return DatasetDraft(writer, "gold").page(0, 99)


def test_a_case_is_stored_once_with_its_passages_ids_and_texts(writer):
    reply = save(
        writer, question=" Leave? ", reference="25", passages=[LEAVE], tags="hard, t = a, t=b"
    )
    assert (reply["refused"], reply["cases"]) == ({}, 1)
    (case,) = cases_of(writer)
    assert case == {
        "id": case["id"],
        "question": "Leave?",
        "reference": ["25"],
        "relevant_ids": {"p1": 1},
        "reference_contexts": [LEAVE["text"]],
        "answerable": True,
        "tags": {"tags": "hard", "t": ["a", "b"]},
    }
    for form, cause in (
        ({"question": " "}, "needs a question"),
        ({"question": "leave?"}, "asks this question already"),
        ({"question": "Q?", "tags": "reference = x"}, "name of a field"),
        ({"question": "Q?", "tags": "review_status = approved"}, "name of a field"),
        ({"question": "Q?", "tags": "topic ="}, "name = value"),
        ({"question": "Q?", "unanswerable": True, "passages": [LEAVE]}, "Untick"),
    ):
        assert cause in refusal(save(writer, **form))
    assert len(cases_of(writer)) == 1


def test_an_edit_keeps_what_the_form_does_not_show(writer):
    row = {"id": "a", "question": "Q?", "reference": ["x", "y"], "relevant_ids": {"p1": 3, "n1": 0}}
    DatasetDraft(writer, "gold").add(row | {"expected_tool": "t", "note": "a, b", "old": "v"})
    (opened,) = sync_writing(writer, "gold", "a", {})["open"]
    assert (opened["form"]["tags"], opened["form"]["passages"][0]["text"]) == (
        "old = v",
        LEAVE["text"],
    )
    passages = [*opened["form"]["passages"], {"id": "n2", "text": "Note 2."}]
    save(writer, opened, reference="z", passages=passages, tags="new = w")
    (case,) = cases_of(writer)
    assert case["reference"] == ["z", "y"]
    assert case["relevant_ids"] == {"p1": 3, "n2": 1, "n1": 0}
    assert (case["expected"], case["tags"]) == ({"tool": "t"}, {"note": "a, b", "new": "w"})
    assert "Someone changed this case" in refusal(save(writer, opened, reference="late"))


def test_a_document_opens_at_the_page_of_a_passage(writer):
    find = {"view": "read", "text": "table", "around": "n35"}
    found = sync_writing(writer, "gold", None, {"find": find})["found"]
    assert (found["passages"][0]["id"], found["previous"], found["next"]) == ("n29", 0, None)


@pytest.mark.slow
def test_a_second_person_approves_corrects_and_rejects(writer, checker):
    own = sync_checking(writer, QUEUE, {})
    assert (own["items"], own["counts"]["own"]) == ([], 3)
    reply = sync_checking(checker, QUEUE, {})
    assert "You wrote this case" in refusal(decide(writer, reply, 0, "approve"))
    decide(checker, reply, 0, "approve")
    corrected = decide(checker, reply, 1, "approve", reference="Twenty-five days")
    last = decide(checker, reply, 2, "reject", "Too vague")
    assert (last["refused"], last["counts"]["unfinished"]) == ({}, 0)
    assert "another tab" in refusal(decide(checker, reply, 0, "reject"))

    assert [(case["reference"], case["tags"]) for case in cases_of(writer)] == [
        (["25 days"], {"review_status": "approved"}),
        (["Twenty-five days"], {"review_status": "approved"}),
    ]
    decisions = checking_progress(writer, "gold").decisions
    assert [decision.outcome for decision in decisions] == ["rejected", "corrected", "approved"]
    assert "Three? rejected Checker Too vague" in page_text("datasets", view="checking")

    # An undo takes back only the decision that it names.
    assert decide(checker, reply, 2, "undo", undoes="a refused one")["items"] == []
    assert (
        decide(checker, reply, 2, "undo", undoes=last["stored"][0])["items"] == reply["items"][2:]
    )
    assert len(cases_of(writer)) == 3
    DatasetDraft(writer, "gold").publish()
    assert "your decision stands" in refusal(
        decide(checker, reply, 1, "undo", undoes=corrected["stored"][0])
    )


def test_a_case_that_changes_is_checked_as_it_then_is(writer, checker):
    draft = DatasetDraft(writer, "gold")
    reply = sync_checking(checker, QUEUE, {})
    first, second, third = cases_of(writer)
    decide(checker, reply, 0, "approve")
    draft.edit(draft.case(first["id"]), {"reference": "Edited after its check"})
    draft.edit(second, {"reference": "Edited during its check"})
    draft.remove(third["id"])
    late = decide(checker, reply, 1, "approve")
    assert "Someone changed this case" in refusal(late)
    assert [opened["form"]["reference"] for opened in late["open"]] == ["Edited during its check"]
    addition = queue_cases(writer, "gold")
    assert (addition.new_items, addition.present_items) == (1, 1)


def test_whoever_rewrites_a_waiting_case_does_not_check_it(writer, checker):
    other = writer.acting_as("editor", "Other")
    first, *_ = cases_of(writer)
    DatasetDraft(other, "gold").edit(first, {"reference": "Mine now"})
    assert first["id"] not in [opened["id"] for opened in sync_checking(other, QUEUE, {})["open"]]
    assert [opened["id"] for opened in sync_checking(writer, QUEUE, {})["open"]] == [first["id"]]


def test_promoted_grades_change_the_gold_texts_and_end_an_approval(workspace, writer, checker):
    decide(checker, sync_checking(checker, QUEUE, {}), 0, "approve")
    draft = DatasetDraft(writer, "gold")
    draft.publish()
    case_id = cases_of(writer)[0]["id"]
    output = {"id": case_id, "context_ids": ["p1", "n3"], "contexts": [LEAVE["text"], "Note 3."]}
    ragjury.review.create(
        "grades", ragjury.evaluate([output], "gold", only_answered=True), mode="passages"
    )
    items = sync_annotations(checker, "grades", {})["items"]
    grades = {LEAVE["text"]: 0, "Note 3.": 2}
    labels = [
        {
            "token": uuid4().hex,
            "item": key,
            "answers": {"passage_relevance": grades[item["passage"]]},
        }
        for key, item in items.items()
    ]
    sync_annotations(checker, "grades", {"labels": labels})
    promote_passages(draft, load_queue_labels(workspace, "grades"))
    case = draft.case(case_id)
    assert (case["reference_contexts"], "tags" in case) == (["Note 3."], False)


def test_a_shared_phrase_is_no_overlap():
    other = "Contractors get no days of paid leave each year."
    golden = [{"id": "a", "relevant_ids": ["p1"], "reference_contexts": [LEAVE["text"]]}]
    run = ragjury.evaluate([{"id": "a", "context_ids": ["p2"], "contexts": [other]}], golden)
    assert (run.primary, run.metrics["overlap_mrr"].value) == (["mrr"], 0)


def test_a_queue_of_cases_is_handled_like_any_other(workspace, checker):
    decide(checker, sync_checking(checker, QUEUE, {}), 0, "skip", "Not my field")
    (item,) = held_up_items(workspace, QUEUE)
    assert "Not my field" in page_text("queues", queue=QUEUE)
    with pytest.raises(InputError, match="wrote that case"):
        reassign_items(workspace, QUEUE, [item.item_id], "Writer")
    with pytest.raises(InputError, match="queue of golden cases"):
        ragjury.review.create(QUEUE, ragjury.evaluate(numbered(2)))
    assert "Golden cases · gold" in page_text("queues")
    ragjury.review.close(QUEUE)
    assert sync_checking(checker, QUEUE, {})["items"] == []
    assert checking_progress(workspace, "gold").unsent == 3


def test_an_editor_has_no_other_right_of_an_admin(writer, checker, cli):
    cli("people", "invite", "Writer", "--role", "editor")
    DatasetDraft(writer, "gold").publish()
    for forbidden in (
        lambda: withdraw_version(writer, "gold@1"),
        lambda: delete_corpus(writer, "c"),
        lambda: sync_writing(checker, "gold", None, {}),
        lambda: queue_cases(writer.acting_as("viewer", "Guest"), "gold"),
    ):
        with pytest.raises(InputError, match="This needs the role"):
            forbidden()
    sent = {"token": uuid4().hex, "action": "save", "dataset": "gold", "form": {"question": "Q?"}}
    assert "This needs the role" in refusal(sync_checking(checker, QUEUE, {"labels": [sent]}))


@pytest.mark.parametrize("size", [150, 400, 1_500])
def test_a_system_with_other_chunks_is_scored_by_their_text(size):
    paragraphs = [" ".join(f"w{n}x{i}" for i in range(70)) + "." for n in range(12)]
    text = "\n\n".join(paragraphs)
    golden, outputs = [], []
    for n in range(4):
        gold = {"relevant_ids": [f"p{n}"], "reference_contexts": [paragraphs[n]]}
        golden.append({"id": n, "question": f"{n}?", **gold})
        start = max(text.index(f"w{n}x35 ") - size // 2, 0)
        # The last case's passage is missed, and the others' come second.
        contexts = [text[-size:], text[start : start + size] if n < 3 else "Nothing."]
        outputs.append({"id": n, "contexts": contexts, "context_ids": ["x", f"y{n}"]})
    run = ragjury.evaluate(outputs, golden)
    assert (run.primary, "recall@5" in run.metrics) == (["overlap_mrr"], False)
    assert run.metrics["overlap_recall"].value == 3 / 4
    assert run.metrics["overlap_mrr"].value == 3 / 8
    shown = page_text("cases", run=run.name, case="0")
    assert ("Overlaps gold" in shown, "not retrieved" in shown) == (True, False)
    # A system with the corpus's own chunks, which finds the same places, is no better.
    for n, output in enumerate(outputs[:3]):
        output |= {"contexts": [text[-size:], paragraphs[n]], "context_ids": ["x", f"p{n}"]}
    comparison = ragjury.compare(run, ragjury.evaluate(outputs, golden))
    assert comparison["primary"] == ["overlap_mrr"]
