"""Importing people's ratings from the dashboard."""

from openpyxl import Workbook
from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import choose, main_of, settle


def test_a_workbook_is_mended_with_buttons_and_pickers(serve, new_page):
    cases = [{"id": n, "question": f"Where is gate {n}?", "answer": "Upstairs."} for n in (1, 2)]
    old = ragjury.evaluate(cases, name="old", metrics="error_rate")
    ragjury.evaluate(cases, name="new", metrics="error_rate")
    book = Workbook()
    book.active.append(["Read the guidelines first."])
    sheet = book.create_sheet("Round 1")
    for row in (
        ["Ratings of May"],
        ["Question", "Ann", "Bo", "Cy", "Notes"],
        ["Where is gate 1?", 4, 2, 1, "Which floor?"],
        ["Where is gate 2?", 5, 5, 1, None],
    ):
        sheet.append(row)
    book.save("may.xlsx")

    page = new_page()
    page.goto(f"{serve().url}/import?view=ratings")
    settle(page)
    page.locator("input[type=file]").set_input_files("may.xlsx")
    expect(page.get_by_role("alert")).to_contain_text("reviewers or criteria")
    expect(main_of(page)).to_contain_text("2 rows in 'Round 1', under the header in row 2")
    expect(main_of(page)).not_to_contain_text("--")
    settle(page)
    page.get_by_role("button", name="Apply").first.click()
    expect(page.get_by_role("alert")).to_contain_text("'new', 'old' have its cases")
    settle(page)
    page.get_by_role("button", name="Apply").last.click()
    expect(main_of(page)).to_contain_text("6 ratings are ready")
    choose(page, "Column 4 of the ratings", "left out")
    expect(main_of(page)).to_contain_text("2 reviewers ('Ann', 'Bo') rated 2 answers of 'old'")
    expect(main_of(page)).not_to_contain_text("--")
    assert "human.rating" not in old.metrics

    settle(page)
    page.get_by_role("button", name="Import the ratings").click()
    expect(main_of(page)).to_contain_text("Read 4 ratings by 2 reviewers")
    assert old.metrics["human.rating"].value == 4
