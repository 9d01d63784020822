"""The annotation page in Chromium. How fast it is belongs to `benchmarks/annotation.py`."""

import pytest
from playwright.sync_api import expect

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._records.rubric import Rubric
from tests.support.dashboard import case_on_screen, open_queue, status
from tests.support.reviewing import MIXED, Reviewer, labels, make_queue, queue_of
from tests.support.samples import HOSTILE, numbered


def test_each_of_200_quick_keys_lands_on_the_item_that_was_on_screen(serve, new_page):
    workspace = queue_of(200)
    page = open_queue(new_page(), serve().url, "q")
    sent = {}
    for n in range(200):
        sent[case_on_screen(page)] = 1 + n % 5
        page.keyboard.press(str(1 + n % 5))
    expect(page.locator(".annotation")).to_contain_text("This queue is finished")
    assert {case: label.answers["rating"] for case, _, label in labels(workspace)} == sent
    assert len(sent) == 200


def test_a_reload_and_a_restart_lose_no_label_and_no_draft(serve, new_page):
    workspace = queue_of(40, rubric="answer_quality")
    server = serve()
    page = open_queue(new_page(), server.url, "q")
    first = case_on_screen(page)
    page.keyboard.type("12cA thought\n")
    expect(status(page)).to_have_text("Draft, not saved yet")
    page.reload()
    expect(page.get_by_placeholder("Comment")).to_have_value("A thought")
    assert case_on_screen(page) == first

    server.kill()
    page.keyboard.type("34" + "5555")
    expect(status(page)).to_have_text("2 not saved yet")
    expect(page.locator(".annotation")).to_contain_text("The server is not answering")
    server.start()
    expect(status(page)).to_have_text("✓ All saved")  # with no reload

    server.kill()
    page.keyboard.type("1111")
    page.goto("about:blank")
    server.start()
    page.goto(server.url)
    expect(page.get_by_role("alert")).to_contain_text("1 of your labels may not be saved yet")
    page.get_by_role("link", name="Open the queue").click()
    expect(page.locator(".annotation")).to_contain_text("3 done")
    expect(status(page)).to_have_text("✓ All saved")
    stored = [(list(label.answers.values()), label.comment) for _, _, label in labels(workspace)]
    assert stored == [([1, 2, 3, 4], "A thought"), ([5] * 4, ""), ([1] * 4, "")]


def test_a_dropped_connection_loses_no_label(serve, new_page):
    workspace = queue_of(5)
    page = open_queue(new_page(), serve().url, "q")
    page.context.set_offline(True)
    page.keyboard.type("12")
    expect(page.locator(".annotation")).to_contain_text("The server is not answering")
    expect(status(page)).to_have_text("2 not saved yet")
    page.context.set_offline(False)
    expect(status(page)).to_have_text("✓ All saved")
    assert [label.answers["rating"] for _, _, label in labels(workspace)] == [1, 2]


def test_a_database_that_goes_down_loses_no_label(postgres, monkeypatch, serve, new_page):
    monkeypatch.setenv("RAGJURY_DATABASE_URL", postgres.new_database())
    workspace = queue_of(5)
    page = open_queue(new_page(), serve().url, "q")
    postgres.stop(mode="fast")
    try:
        page.keyboard.press("4")
        expect(page.get_by_role("alert")).to_contain_text("not saved yet")
    finally:
        postgres.start()
    expect(page.locator(".annotation")).to_contain_text("1 done")
    expect(status(page)).to_have_text("✓ All saved")
    assert [label.answers for _, _, label in labels(workspace)] == [{"rating": 4}]


def test_undo_skip_flag_amend_and_the_mouse(serve, new_page):
    workspace = queue_of(3)
    page = open_queue(new_page(), serve().url, "q")
    first = case_on_screen(page)
    page.keyboard.type("1u")
    assert case_on_screen(page) == first
    page.get_by_role("button", name="Good").dblclick()  # must not label the next item too
    page.keyboard.type("s")
    third = case_on_screen(page)
    page.keyboard.type("f2")
    expect(page.locator(".annotation")).to_contain_text("You have finished your part")

    page.keyboard.press("l")
    expect(page.locator(".annotation tr")).to_have_count(3)
    page.get_by_role("button", name="Amend").last.click()
    assert case_on_screen(page) == first
    page.keyboard.press("5")
    expect(status(page)).to_have_text("✓ All saved")
    stored = {
        case: (label.answers["rating"], label.flagged) for case, _, label in labels(workspace)
    }
    assert stored == {first: (5, False), third: (2, True)}
    page.keyboard.type("us")  # back into the amendment, then leave it
    expect(status(page)).to_have_text("✓ All saved")
    assert labels(workspace)[0][2].answers == {"rating": 4}


def test_a_digit_means_its_own_point_and_undo_takes_back_the_last_key(serve, new_page):
    scale = {"type": "scale", "anchors": dict.fromkeys(range(11), "")}
    workspace = queue_of(
        1, rubric=Rubric(name="Wide", criteria=[{"name": n, **scale} for n in "abc"])
    )
    page = open_queue(new_page(), serve().url, "q")
    for key in ("ArrowDown", "7", "ArrowDown", "3", "u", "q", "0"):
        page.keyboard.press(key)
    expect(page.locator(".annotation")).to_contain_text("This queue is finished")
    assert labels(workspace)[0][2].answers == {"a": 10, "b": 7, "c": 0}


def test_every_kind_of_criterion_and_a_span_after_an_emoji(serve, new_page):
    answer = f"😀 true, made up. {HOSTILE}"
    workspace = queue_of(1, answer.replace("{", "{{").replace("}", "}}"), rubric=MIXED)
    page = open_queue(new_page(), serve().url, "q")
    expect(page.locator(".markable")).to_have_text(answer)
    page.locator(".markable").evaluate(
        "node => getSelection().setBaseAndExtent(node.firstChild, 9, node.firstChild, 16)"
    )
    page.keyboard.press("m")
    expect(page.locator("mark")).to_have_text("made up")
    page.get_by_placeholder("why").fill("Because")
    page.get_by_role("button", name="3 c").click()
    page.keyboard.type("n2121\n")
    expect(page.locator(".annotation")).to_contain_text("This queue is finished")
    ((_, _, label),) = labels(workspace)
    assert label.answers == {
        "score": 3,
        "safe": False,
        "tone": "cold",
        "faults": ["vague"],
        "why": "Because",
    }
    assert [answer[span.start : span.end] for span in label.spans] == ["made up"]
    assert label.duration_ms > 0


@pytest.mark.parametrize(("mode", "key", "answer"), [("pairs", "3", "Tie"), ("passages", "0", 0)])
def test_the_other_modes_and_waiting_for_held_items(serve, new_page, mode, key, answer):
    for name in ("run", "rival"):
        ragjury.evaluate(numbered(1, name), name=name)
    workspace = open_workspace()
    make_queue(workspace, runs=["run", "rival"], rubric=None, mode=mode, selection={"depth": 1})
    holder = Reviewer(workspace, "Holder")
    page = open_queue(new_page(), serve().url, "q")
    expect(page.locator(".annotation")).to_contain_text("The rest is held by others")
    holder.send({"item": holder.leased[0], "state": "skipped"})
    expect(page.locator(".annotation")).to_contain_text(
        "Answer B" if mode == "pairs" else "Passage 0."
    )
    page.keyboard.press(key)
    expect(page.locator(".annotation")).to_contain_text("This queue is finished")
    assert [list(label.answers.values()) for _, _, label in labels(workspace)] == [[answer]]


def test_two_dashboards_share_one_postgres(serve, new_page, postgres, monkeypatch):
    monkeypatch.setenv("RAGJURY_DATABASE_URL", postgres.new_database())
    ragjury.evaluate([{"id": n, "question": f"Why {n}?", "answer": "So."} for n in range(40)])
    make_queue(workspace := open_workspace())
    pages = [open_queue(new_page(), serve().url, "q", name) for name in ("One", "Two")]
    for page in pages * 5:
        page.keyboard.press("3")
    for page in pages:
        expect(status(page)).to_contain_text("All saved")
    stored = labels(workspace)
    assert len({case for case, *_ in stored}) == len(stored) == 10


def test_long_passages_scroll_inside_their_box(serve, new_page):
    rows = [
        {"id": n, "question": "Why?", "answer": "So.", "contexts": ["A line.\n" * 200]}
        for n in "ab"
    ]
    ragjury.evaluate(rows)
    make_queue(open_workspace())
    page = open_queue(new_page(), serve().url, "q")
    page.keyboard.press("PageDown")
    assert page.locator(".annotation .passages").evaluate("pane => pane.scrollTop") > 100
    box = page.locator(".annotation .passages").bounding_box()
    assert box["y"] + box["height"] < 900


def test_an_amendment_goes_on_after_a_reload_and_an_undone_label_is_not_forgotten(serve, new_page):
    queue_of(9)
    server = serve()
    page = open_queue(new_page(), server.url, "q")
    first = case_on_screen(page)
    page.keyboard.type("1cA note\nl")
    page.get_by_role("button", name="Amend").click()
    page.keyboard.press("f")
    page.reload()
    expect(page.locator(".annotation")).to_contain_text("You are amending")
    assert case_on_screen(page) == first
    page.keyboard.press("Escape")
    expect(page.get_by_placeholder("Comment")).to_have_value("A note")
    page.keyboard.type("2u")
    expect(status(page)).to_have_text("Draft, not saved yet")
    page.goto(server.url)
    expect(page.get_by_role("alert")).to_contain_text("You took back 1 of your labels")
