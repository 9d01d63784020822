"""Closing a queue under a reviewer's hands, and freeing a stuck item, in Chromium."""

import pytest
from playwright.sync_api import expect

import ragjury
from ragjury._core.workspace import open_workspace
from tests.support.dashboard import main_of, open_queue, settle, status
from tests.support.reviewing import labels, make_queue
from tests.support.samples import numbered

pytestmark = pytest.mark.browser


def test_a_stuck_item_is_reassigned_and_its_label_outlives_the_closing(serve, new_page):
    ragjury.evaluate(numbered(1), metrics="token_f1")
    workspace = open_workspace()
    make_queue(workspace)
    url = serve().url
    reviewer = open_queue(new_page(), url, "q")
    reviewer.keyboard.press("s")
    expect(main_of(reviewer)).to_contain_text("You have finished your part")

    admin = new_page()
    admin.goto(f"{url}/queues")
    admin.get_by_role("link", name="1 stuck").click()
    admin.get_by_role("button", name="Reassign it").click()
    expect(main_of(admin)).to_contain_text("Offered 1 item to everyone again")
    reviewer.reload()
    expect(main_of(reviewer)).to_contain_text("1 left")

    settle(admin)
    admin.get_by_role("button", name="Close the queue").click()
    expect(main_of(admin)).to_contain_text("Closed, with 0 of 1 label given")
    reviewer.keyboard.press("4")
    expect(main_of(reviewer)).to_contain_text("This queue is closed")
    expect(status(reviewer)).to_have_text("✓ All saved")
    assert len(labels(workspace)) == 1

    admin.get_by_role("button", name="Undo").click()
    expect(main_of(admin)).to_contain_text("Open, with 1 of 1 label given")
