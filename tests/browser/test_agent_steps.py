"""Finding and marking an agent's wrong step, and labelling a conversation, in Chromium."""

from playwright.sync_api import expect

import ragjury
from ragjury._core.workspace import open_workspace
from tests.support.bookings import booking, bookings, chats
from tests.support.dashboard import main_of, open_queue, settle, status
from tests.support.reviewing import labels, make_queue


def test_a_user_finds_a_flaky_task_sees_the_wrong_argument_and_marks_the_step(serve, new_page):
    rows = bookings()
    for row in rows:
        row["steps"][2:2] = [{"type": "message", "role": "user", "content": "Hello?\n" * 40}]
    ragjury.evaluate(rows, name="run")
    url = serve().url
    page = new_page()
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": "One", "url": url}])
    page.goto(url)
    main_of(page).get_by_role("link", name="pass only sometimes").click()
    main_of(page).get_by_role("link", name="Book oslo, take 2.").click()
    expect(page.locator(".faults")).to_contain_text("items[0].amount was 305, expected 250")

    differing = page.locator(".unequal mark")
    expect(differing.first).not_to_be_in_viewport()
    page.get_by_role("button", name="Step 5", exact=True).click()
    expect(differing).to_have_text(["305", "250"])
    expect(differing.first).to_be_in_viewport()

    settle(page)
    button = page.get_by_role("button", name="Mark step 5 as wrong")
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")
    expect(differing.first).to_be_in_viewport()
    page.reload()
    expect(page.locator(".faults")).to_contain_text("marked by One")
    page.get_by_role("link", name="Repeat 0").click()
    expect(button).to_have_attribute("aria-pressed", "false")
    page.go_back()
    expect(button).to_have_attribute("aria-pressed", "true")
    settle(page)
    button.click()
    expect(page.locator(".marked-by")).to_have_count(0)


def test_a_reviewer_marks_steps_and_labels_a_conversation_at_once(serve, new_page):
    ragjury.evaluate([booking("oslo", 0, amount=305)], name="agent", metrics="error_rate")
    ragjury.evaluate(chats(1), name="run", metrics="error_rate")
    workspace = open_workspace()
    make_queue(workspace, runs=["agent"])
    make_queue(workspace)
    page = open_queue(new_page(), serve().url, "q")
    marks = page.locator(".step-keys b")
    page.keyboard.type("gxkx")
    page.get_by_role("button", name="Mark step 5 as wrong").click()
    expect(marks).to_have_text("⚑ It went wrong at steps 3, 4, 5")
    page.reload()
    expect(page.locator(".mark-step[aria-pressed=true]")).to_have_count(3)
    page.keyboard.type("u2")

    def stored():
        expect(status(page)).to_have_text("✓ All saved")
        return {
            case: (each.answers["rating"], each.wrong_steps) for case, _, each in labels(workspace)
        }

    expect(page.locator(".conversation")).to_contain_text("turn 1 of 3")
    expect(page.locator(".conversation")).to_contain_text("Answer c0t2.")
    expect(page.get_by_role("button", name="One label for all 3 turns")).to_be_visible()
    page.keyboard.type("a5")
    turns = ("c0t0", "c0t1", "c0t2")
    assert stored() == {"oslo": (2, (3, 4))} | dict.fromkeys(turns, (5, ()))

    # The first undo takes back the three labels, and the second the choice of all turns.
    page.keyboard.type("uu1")
    expect(page.locator(".conversation")).to_contain_text("turn 2 of 3")
    assert stored() == {"oslo": (2, (3, 4)), "c0t0": (1, ())}
    page.keyboard.type("a3")
    assert [stored()[turn] for turn in turns] == [(1, ()), (3, ()), (3, ())]
