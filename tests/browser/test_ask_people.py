"""Asking people whether a change helped, and reusing their labels, in Chromium."""

from playwright.sync_api import expect

from tests.support.changes import answered
from tests.support.dashboard import click, main_of, settle, status


def test_a_team_gets_a_verdict_and_reuses_its_labels_on_a_third_run(serve, new_page):
    for name, right in (("old", 2), ("new", 10), ("third", 11)):
        answered(name, lambda n, right=right: n < right, cases=12)
    url = serve().url
    page = new_page()
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": "One", "url": url}])
    page.goto(f"{url}/compare?base=old&run=new")
    main_of(page).get_by_role("link", name="Ask people").click()
    expect(main_of(page)).to_contain_text("give a verdict at least four times in five")
    page.goto(f"{url}/compare?base=old&run=new&view=ask&rubric=Thumbs+up+or+down")
    click(page, "Make the queue")
    expect(main_of(page)).to_contain_text("No verdict from people yet")

    main_of(page).get_by_role("link", name="Give the 16 labels left").click()
    status(page).wait_for()
    for _ in range(16):
        is_right = page.locator(".annotation .markable").inner_text() == "yes"
        page.keyboard.press("y" if is_right else "n")
    expect(status(page)).to_have_text("✓ All saved")
    page.go_back()
    expect(main_of(page)).to_contain_text("To people, new is better than old")

    page.goto(f"{url}/compare?base=new&run=third")
    main_of(page).get_by_role("link", name="Reuse the labels of new or old").click()
    expect(main_of(page)).to_contain_text("8 would keep a label, and 1 changed or are new")
    settle(page)
    click(page, "Reuse the labels")
    expect(main_of(page)).to_contain_text("asks for 2 more labels")
