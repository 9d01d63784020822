"""Typing and shortcuts on the annotation page: outages, input methods, layouts and comments."""

import time

from playwright.sync_api import expect

from ragjury._records.rubric import Rubric
from tests.support.dashboard import case_on_screen, open_queue, status
from tests.support.reviewing import Reviewer, labels, queue_of, revisions

SHIFT = 8
# The key code of every key that an input method takes.
IME = 229
SCORE = {"name": "score", "type": "scale", "anchors": {1: "a", 2: "b", 3: "c"}}
WHY = {"name": "why", "type": "comment"}


def press(devtools, key, code, **details):
    """Press a key as a keyboard reports it: `key` is what it writes, and `code` where it lies."""
    text = {"text": key} if len(key) == 1 else {}
    event = {"key": key, "code": code, **details}
    devtools.send("Input.dispatchKeyEvent", {"type": "keyDown", **event, **text})
    devtools.send("Input.dispatchKeyEvent", {"type": "keyUp", **event})


def compose(devtools, text):
    end = len(text)
    devtools.send(
        "Input.imeSetComposition", {"text": text, "selectionStart": end, "selectionEnd": end}
    )


def stored(workspace):
    return [(label.answers, label.comment) for _, _, label in labels(workspace)]


def test_typing_goes_on_through_a_restart_even_in_the_middle_of_a_syllable(serve, new_page):
    workspace, server = queue_of(5), serve()
    page = open_queue(new_page(), server.url, "q")
    devtools = page.context.new_cdp_session(page)
    page.keyboard.type("4cThis ")
    expect(page.locator(".annotation")).to_contain_text("1 done")
    expect(status(page)).to_have_text("Draft, not saved yet")
    compose(devtools, "하")

    server.kill()
    expect(page.locator(".annotation")).to_contain_text("The server is not answering")
    press(devtools, "Process", "KeyS", windowsVirtualKeyCode=IME)
    compose(devtools, "한")
    press(devtools, "Enter", "Enter", windowsVirtualKeyCode=IME)
    devtools.send("Input.insertText", {"text": "한"})
    # Safari reports the Enter that ends a composition only after its end.
    press(devtools, "Enter", "Enter", windowsVirtualKeyCode=IME)
    page.keyboard.type(" is useless")
    page.get_by_role("button", name="Flag").click()  # no dialog is in the way
    page.keyboard.type("c, sadly")

    server.start()
    expect(page.locator(".annotation")).not_to_contain_text("The server is not answering")
    page.keyboard.type(" so\n2")
    expect(status(page)).to_have_text("✓ All saved")
    comment = "This 한 is useless, sadly so"
    assert stored(workspace) == [({"rating": 4}, ""), ({"rating": 2}, comment)]
    assert revisions(workspace) == 2


def test_typing_goes_on_while_an_error_takes_the_page_away(postgres, monkeypatch, serve, new_page):
    monkeypatch.setenv("RAGJURY_DATABASE_URL", postgres.new_store())
    workspace = queue_of(5)
    page = new_page()
    # With the clock held, a busy machine cannot put a pause into the typing.
    page.clock.set_fixed_time(time.time())
    open_queue(page, serve().url, "q")
    postgres.stop(mode="fast")
    try:
        page.keyboard.type("4cThis")
        expect(page.locator(".annotation")).to_have_count(0)
        page.keyboard.type(" is")
    finally:
        postgres.start()
    page.clock.set_system_time(time.time())
    status(page).wait_for()
    page.keyboard.type(" useless\n2")
    expect(status(page)).to_have_text("✓ All saved")
    assert stored(workspace) == [({"rating": 4}, ""), ({"rating": 2}, "This is useless")]


def test_korean_russian_and_french_keyboards(serve, new_page):
    options = {"name": "kind", "type": "category", "options": list("ABCDEFGHIJKL")}
    rubric = Rubric(name="Layouts", criteria=[SCORE, {"name": "safe", "type": "yes_no"}, options])
    workspace = queue_of(4, rubric=rubric)
    page = open_queue(new_page(), serve().url, "q")
    devtools = page.context.new_cdp_session(page)

    def type_keys(*keys):
        for key in keys:
            press(devtools, *key.split())

    # Korean: flag, 1, no, undo, yes, and the eleventh choice, whose key is Q.
    type_keys("ㄹ KeyF", "1 Digit1", "ㅜ KeyN", "ㅕ KeyU")
    press(devtools, "Process", "KeyY", windowsVirtualKeyCode=IME)
    type_keys("ㅂ KeyQ")
    # Russian: skip, undo, a comment of the same letters, 2, no, and the twelfth choice, W.
    type_keys("ы KeyS", "г KeyU", "с KeyC", "ы KeyS", "г KeyU", "Escape Escape")
    type_keys("2 Digit2", "т KeyN", "ц KeyW")
    # French: its comma lies on the English M, its Z on W, and its Q on A.
    page.locator(".markable").select_text()
    type_keys(", KeyM", '" Digit3', "y KeyY", "z KeyW", "q KeyA")
    page.locator(".markable").select_text()
    type_keys("m Semicolon")
    press(devtools, "2", "Digit2", modifiers=SHIFT)
    type_keys("n KeyN", "à Digit0")

    expect(page.locator(".annotation")).to_contain_text("This queue is finished")
    assert [
        (*label.answers.values(), label.flagged, label.comment, len(label.spans))
        for _, _, label in labels(workspace)
    ] == [
        (1, True, "K", True, "", 0),
        (2, False, "L", False, "ыг", 0),
        (3, True, "K", False, "", 0),
        (2, False, "J", False, "", 1),
    ]


def test_undo_brings_comments_back_and_a_blank_one_is_refused(serve, new_page):
    workspace = queue_of(2, rubric=Rubric(name="Reasons", criteria=[SCORE, WHY]))
    page = open_queue(new_page(), serve().url, "q")
    why, comment = page.get_by_placeholder("why"), page.get_by_placeholder("Comment")
    first = case_on_screen(page)
    page.keyboard.type("cAn aside\n1 \n")
    expect(page.get_by_role("alert")).to_contain_text("Spaces alone do not count")
    page.get_by_role("button", name="Save").click()
    assert case_on_screen(page) == first
    page.keyboard.press("Backspace")
    page.keyboard.type("Unsure")
    expect(page.get_by_role("alert")).to_have_count(0)

    page.keyboard.type("\ncThe second\nu")
    assert case_on_screen(page) == first
    expect(why).to_have_value("Unsure")
    expect(comment).to_have_value("An aside")
    page.keyboard.type("2")
    expect(comment).to_have_value("The second")
    page.keyboard.type("1Sure")
    page.get_by_role("button", name="Undo").click()
    page.keyboard.type("3")
    expect(page.locator(".annotation")).to_contain_text("This queue is finished")
    assert stored(workspace) == [
        ({"score": 2, "why": "Unsure"}, "An aside"),
        ({"score": 3, "why": "Sure"}, "The second"),
    ]


def test_a_first_criterion_in_words_takes_the_keys_at_once(serve, new_page):
    workspace = queue_of(1, rubric=Rubric(name="Reasons", criteria=[WHY, SCORE]))
    page = open_queue(new_page(), serve().url, "q")
    page.keyboard.type("sure\n3")
    expect(page.locator(".annotation")).to_contain_text("This queue is finished")
    assert stored(workspace) == [({"why": "sure", "score": 3}, "")]


def test_the_server_refuses_a_blank_answer_where_one_is_required():
    note = {"name": "note", "type": "comment", "optional": True}
    workspace = queue_of(1, rubric=Rubric(name="Reasons", criteria=[WHY, note]))
    reviewer = Reviewer(workspace, "One")
    (item,) = reviewer.leased
    for blank in ("", " ", "\n\u3000\u200b"):
        refused = reviewer.send({"item": item, "answers": {"why": blank}})["refused"]
        assert list(refused.values()) == ["why needs an answer that is not blank."]
    assert reviewer.send({"item": item, "answers": {"why": "0", "note": ""}})["stored"]
