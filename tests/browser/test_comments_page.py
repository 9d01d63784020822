"""From Failures to the commonest complaint, its correction and its criterion, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.commenting import KOREAN, LENGTH, ONE_OFF, SOURCES, commented_run, theme_of
from tests.support.dashboard import choose, click, expect_title, main_of, settle

pytestmark = pytest.mark.browser


def test_a_team_finds_its_commonest_complaint_corrects_it_and_asks_about_it(serve, new_page):
    commented_run()
    page = new_page()
    main = main_of(page)
    page.goto(f"{serve().url}/failures")
    click(page, "Group the new comments")
    expect(main).to_contain_text("commonest complaint is", timeout=30_000)
    main.get_by_role("link", name=theme_of(SOURCES[0]), exact=True).click()
    expect_title(page, "10 comments")
    expect(main).to_contain_text("4 comments")
    expect(main).not_to_contain_text(ONE_OFF)

    click(page, "Rename")
    page.get_by_label("New name").fill("Uncited *claims*")
    page.get_by_role("button", name="Save the name").click()
    expect(main).to_contain_text("now named “Uncited *claims*”")
    expect(page.get_by_label("New name")).to_be_hidden()

    settle(page)
    main.get_by_role("combobox", name="Theme").first.click()
    page.get_by_role("option", name=theme_of(LENGTH[0])).click()
    expect(main).to_contain_text("Moved 1 comment")
    assert theme_of(SOURCES[0]) == theme_of(LENGTH[0])
    click(page, "Undo")
    expect(main).to_contain_text("The themes are as they were.")

    main.get_by_role("link", name=theme_of(KOREAN[0]), exact=True).click()
    expect(main).to_contain_text("2 comments")
    click(page, "Merge")
    choose(page, "Merge it into", "Uncited *claims*")
    page.get_by_role("button", name="Merge them").click()
    expect(main).to_contain_text("6 comments")

    page.reload()
    click(page, "Make a criterion")
    expect(main).to_contain_text("Does this apply to the answer: “Uncited *claims*”?")
