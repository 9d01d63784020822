"""A researcher's week on the Runs page, in Chromium."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import choose, main_of, settle
from tests.support.sweeps import sweep

pytestmark = pytest.mark.browser


def click(page, role, name):
    settle(page)
    main_of(page).get_by_role(role, name=name, exact=True).first.click()


def downloaded(page, ending):
    with page.expect_download() as download:
        click(page, "button", ending)
    return io.BytesIO(download.value.path().read_bytes())


def test_sort_search_download_and_put_side_by_side(serve, new_page):
    sweep()
    ragjury.load_run("small-3").set({"seed": "007"}, note="=1+1")
    page = new_page()
    page.goto(f"{serve().url}/runs")
    names = page.locator("table.experiments td.name b")
    click(page, "link", "cost_mean")
    expect(names.first).to_have_text("small-1")
    settle(page)
    page.get_by_role("textbox", name="Search").fill("small top_k>1")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["small-3", "small-10"])
    page.reload()
    expect(names).to_have_text(["small-3", "small-10"])

    sheet = pd.read_excel(downloaded(page, "XLSX"), dtype=object)
    first = sheet.loc[0, ["run", "seed", "note", "verdict", "exact_match"]]
    assert (len(sheet), first.tolist()) == (2, ["small-3", "007", "=1+1", "better", 0.75])
    assert pd.read_csv(downloaded(page, "CSV")).loc[0, "note"] == "'=1+1"

    click(page, "checkbox", "Pick all on this page")
    click(page, "link", "Put them side by side")
    expect(main_of(page)).to_contain_text("differ in exact_match on 1 of 40 shared cases")
    click(page, "link", "1.000")
    expect(main_of(page)).to_contain_text("This case in 6 runs")
    page.go_back()
    page.go_back()
    expect(main_of(page)).to_contain_text("2 runs picked")


def test_a_download_works_before_the_components_have_started(serve, new_page):
    sweep()
    page = new_page()
    # A component's script is a blob. Behind a large chart, it starts a second after the page shows.
    page.add_init_script(
        "URL.createObjectURL = () => 'data:text/javascript,export default () => {}'"
    )
    page.goto(f"{serve().url}/runs")
    expect(main_of(page)).to_contain_text("small-3")
    assert "small-3" in pd.read_csv(downloaded(page, "CSV"))["run"].tolist()
    assert page.evaluate("window.ragjuryOtherTabs") is None


def test_from_the_pareto_front_to_a_run_and_tidying_up(serve, new_page):
    sweep()
    page = new_page()
    url = serve().url
    page.goto(f"{url}/runs?view=pareto")
    expect(main_of(page)).to_contain_text("small-3 has 70% less cost_mean")
    assert pd.read_csv(downloaded(page, "CSV"))["exact_match"].tolist() == [0.25, 0.75, 0.775]
    point = page.locator(".scatterlayer .trace").last.locator(".point").nth(1)
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("small-3")
    point.click(force=True)
    expect(page.get_by_role("heading", name="small-3", exact=True)).to_be_visible()

    settle(page)
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("textbox", name="New name").fill("chosen")
    page.get_by_role("button", name="Rename the run").click()
    expect(page.get_by_role("heading", name="chosen", exact=True)).to_be_visible()
    expect(page).to_have_url(re.compile("run=chosen"))
    page.keyboard.press("Escape")
    click(page, "button", "Pin as the baseline")
    expect(main_of(page)).to_contain_text("The baseline of golden is chosen.")
    settle(page)
    page.get_by_role("button", name="Parameters and note").click()
    page.get_by_role("textbox", name="Parameters to add").fill("prompt=v2")
    page.get_by_role("textbox", name="Note").fill("Good value")
    page.get_by_role("button", name="Save").click()
    expect(main_of(page)).to_contain_text("prompt = v2")
    assert ragjury.load_run("chosen").note == "Good value"

    page.goto(f"{url}/runs?picked=large-1,large-3,large-10")
    names = page.locator("table.experiments td.name b")
    click(page, "button", "Archive 3 runs")
    expect(names).to_have_count(3)
    click(page, "button", "Undo")
    expect(names).to_have_count(6)
    click(page, "link", "large-1")
    click(page, "button", "Archive")
    expect(names).to_have_count(5)
    choose(page, "Archived runs", "Show only these")
    expect(names).to_have_text(["large-1"])
    click(page, "link", "large-1")
    expect(main_of(page)).to_contain_text("large-1 is archived")
    settle(page)
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete it for good").click()
    expect(main_of(page)).to_contain_text("Deleted large-1.")
    assert len(ragjury.list_runs(archived=True)) == 5
