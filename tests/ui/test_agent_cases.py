"""The pages of a case with steps, repeats or a conversation, without a browser."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from tests.support.bookings import booking, bookings, chats
from tests.support.reviewing import Reviewer, make_queue
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow


def linked_rows(visitor):
    queries = (dict(parse_qsl(urlsplit(href).query)) for _, href in visitor.links)
    return {(query["case"], query.get("repeat")) for query in queries if "case" in query}


def test_every_page_links_to_the_repeat_that_it_shows():
    ragjury.evaluate([booking(row["id"], row["repeat"]) for row in bookings()], name="base")
    ragjury.evaluate(bookings(), name="run")
    visitor = Visitor("cases?run=run&metric=imported.reward")
    assert len(linked_rows(visitor)) == 9
    assert "Case oslo repeat 2 1 of 9" in visitor.follow("Book oslo, take 2.").text
    assert "Case lima repeat 0 2 of 9" in visitor.follow("Next ›").text
    assert "Case lima repeat 1 3 of 9" in visitor.follow("Next ›").text
    assert "repeat=" not in dict(visitor.links)["← All cases"]
    for page in (
        "failures?run=run",
        "runs?view=cases&runs=base,run&metric=imported.reward&differing=score",
    ):
        assert linked_rows(visitor.open(page)) == {("oslo", "2")}, page
    # Compare sets the attempt that failed beside one of the base's that passed.
    visitor.open("compare?run=run&base=base&metric=imported.reward")
    assert linked_rows(visitor) == {("oslo", "0"), ("oslo", "2")}

    visitor.open("cases?run=run&case=oslo&repeat=7")
    assert "has no repeat 7 of the case 'oslo'" in visitor.text
    assert "must be a whole number" in visitor.open("cases?run=run&case=oslo&repeat=x").text


def test_a_case_shows_its_attempts_and_says_nothing_twice():
    ragjury.evaluate(bookings(), name="run")
    visitor = Visitor("cases?run=run&case=oslo&repeat=2&metric=imported.reward")
    attempts = re.findall(r"(▸ )?Repeat (\d) imported.reward (.)", visitor.text)
    assert attempts == [("", "0", "✓"), ("", "1", "✓"), ("▸ ", "2", "✕")]
    assert "Step 4 pay ≠ wrong arguments items[0].amount was 305, expected 250" in visitor.text
    assert visitor.text.count("Book oslo, take 2.") == visitor.text.count("I paid 305.") == 1
    assert not re.search("expected_tools:|tool_calls:|repeat:|Why tool_call", visitor.text)


def test_a_history_has_each_repeat_whether_or_not_the_file_has_ids():
    def rows(*answers):
        return [{"question": "Q?", "reference": "yes", "answer": answer} for answer in answers]

    first = ragjury.evaluate(rows("yes"), name="once", metrics="exact_match")
    run = ragjury.evaluate(rows("yes", "no"), name="twice", metrics="exact_match")
    second_id = run.cases().index[1]
    history = run.history(second_id)
    assert list(zip(history.index, history["repeat"], history["answer"], strict=True)) == [
        ("once", 0, "yes"),
        ("twice", 0, "yes"),
        ("twice", 1, "no"),
    ]
    visitor = Visitor(f"cases?run=twice&case={second_id}")
    assert "▸ Attempt 2" in visitor.text
    assert "mean of 2: 0.500" in visitor.text
    assert f"once Case {first.cases().index[0]} " in visitor.follow("once").text


def test_a_turn_shows_its_conversation_in_place_of_a_history_that_says_the_same():
    rows = chats(2)
    rows[2]["history"] = [{"role": "user", "content": "Question c0t0?"}]
    rows[4]["history"] = [{"role": "assistant", "content": "The golden reply."}]
    ragjury.evaluate(rows, name="run", metrics="exact_match")
    visitor = Visitor("cases?run=run&case=c0t1")
    assert (
        "Conversation c0 : turn 2 of 3 Turn 1 Question c0t0? Answer c0t0. exact_match ✓ 1.000 "
        "▸ Turn 2 This turn, in full below exact_match ✕ 0.000 Turn 3 Question c0t2?"
    ) in visitor.text
    assert "Earlier messages" not in visitor.text
    assert "The golden reply." in visitor.follow("Turn 3").text


def test_adjudication_and_the_case_page_show_who_marked_which_step():
    ragjury.evaluate([booking("oslo", 0, amount=305)], name="run")
    workspace = open_workspace()
    make_queue(workspace, overlap=2)
    for name, rating, steps in (("One", 1, [4]), ("Two", 4, [3, 4])):
        reviewer = Reviewer(workspace, name)
        [item] = reviewer.leased
        reviewer.send({"item": item, "answers": {"rating": rating}, "wrong_steps": steps})
    for page in (f"agreement?queue=q&item={item}", "cases?run=run&case=oslo"):
        text = Visitor(page).text
        assert (
            "Step 3 find ⚑ marked by Two Step 4 pay ≠ wrong arguments ⚑ marked by One, Two" in text
        )
        assert "Went wrong at steps 3, 4" in text


def test_the_timeline_matches_calls_as_the_run_was_scored(write):
    write("ragjury.toml", '[evaluators.tool_calls]\norder = "exact"\nignore = ["Think"]\n')
    row = booking("oslo", 0, expected_tools="pay; find")
    row["steps"].insert(2, {"type": "tool_call", "name": "think"})
    ragjury.evaluate([row], name="run")
    make_queue(open_workspace())
    [item] = Reviewer(open_workspace(), "One").reply["items"].values()
    assert item["sides"][0]["timeline"].count("out_of_order") == 2
    text = Visitor("cases?run=run&case=oslo").text
    assert "0 of 2 expected calls right Step 4 find ⇅ out of order Step 5 pay ⇅" in text
    assert "3 Tool think 4 Tool find" in text


def test_marks_alone_can_be_imported_and_listed():
    ragjury.evaluate(bookings(), name="run")
    marks = [
        {"run": "run", "id": "oslo", "repeat": repeat, "reviewer": "One", "wrong_steps": steps}
        | {"criterion": None, "value": None}
        for repeat, steps in ((1, 4), (2, "3, 4"))
    ]
    ragjury.import_ratings(marks, queue="marks")
    assert linked_rows(Visitor("cases?run=run&only=marked")) == {("oslo", "1"), ("oslo", "2")}
