"""A large upload is a job, and a download that fails says why."""

from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import click, main_of, settle


def test_a_large_upload_outlasts_its_tab_and_its_error_or_result_is_kept(serve, new_page, write):
    ragjury.evaluate([{"id": 1, "answer": "So."}], name="taken", metrics="error_rate")
    rows = [{"id": n, "question": "Why?", "answer": "So it is. " * 9_000} for n in range(3)]
    url, page = serve().url, new_page()
    page.goto(f"{url}/import")
    settle(page)
    page.locator("input[type=file]").first.set_input_files(write("large.jsonl", rows))
    page.get_by_role("textbox", name="The run's name").fill("taken")
    page.keyboard.press("Tab")
    click(page, "Import and score")
    expect(main_of(page)).to_contain_text("A run named 'taken' exists already")

    # The form still has the file.
    page.get_by_role("link", name="From files").click()
    click(page, "Import and score")
    page.wait_for_url("**/import?view=uploads")
    page.close()

    page = new_page()
    page.goto(url)
    page.get_by_test_id("stSidebar").get_by_role("link", name="upload").click()
    expect(main_of(page)).to_contain_text("Stored the run large.")
    assert len(ragjury.load_run("large").cases()) == 3
    page.get_by_role("button", name="Dismiss").last.click()
    expect(main_of(page)).not_to_contain_text("exists already")
    page.get_by_role("link", name="Open the run").click()
    page.wait_for_url("**/scoring?run=large")
