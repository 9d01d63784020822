"""From an offered blend to a saved metric and back, in Chromium."""

import pytest
from playwright.sync_api import expect

import ragjury
from tests.support.blending import rated_run
from tests.support.dashboard import click, main_of, settle

pytestmark = pytest.mark.browser


def test_a_blend_is_offered_saved_and_deleted(serve, new_page):
    rated_run()
    page = new_page()
    page.goto(f"{serve().url}/alignment")
    main = main_of(page)
    expect(main).to_contain_text("A blend follows people better than the best single metric")
    settle(page)
    main.get_by_label("Name of the blend").fill("not allowed")
    click(page, "Save as a metric")
    expect(main).to_contain_text("A blend's name needs")
    main.get_by_label("Name of the blend").fill("ours")
    click(page, "Save as a metric")
    expect(main).to_contain_text("Saved blend.ours, version 1")
    expect(main).to_contain_text("blend.ours follows people best")
    assert "blend.ours" in ragjury.load_run("run").metrics

    click(page, "Delete…")
    page.get_by_role("button", name="Delete the blend").click()
    expect(main).to_contain_text("Deleted blend.ours and its scores on 1 run")
