from playwright.sync_api import expect

from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring.ingest import add_feedback
from tests.support.dashboard import main_of
from tests.support.streams import fill, stream_of

HOSTILE = "![x](http://example.invalid/x.png) <b>$5 and $6</b>"


def test_from_traffic_and_documents_to_silver_cases(serve, new_page, judge, write):
    fill(workspace := open_workspace())
    add_feedback(workspace, stream_of(workspace), [{"id": "r100", "report": HOSTILE}])
    url, page = serve().url, new_page()
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": "One", "url": url}])
    page.goto(f"{url}/monitoring?run=chat@2026-03-01..2026-03-02")
    expect(main_of(page)).to_contain_text("60 answers from 7 users")
    page.get_by_role("link", name="Problem reports").click()
    expect(main_of(page)).to_contain_text(HOSTILE)
    page.get_by_role("button", name="Resolve: a real problem").click()
    expect(main_of(page)).to_contain_text("0 open reports, 1 resolved")
    page.get_by_role("link", name="Drift and sampling").click()
    page.get_by_role("button", name="Sample into silver cases").click()
    expect(main_of(page)).to_contain_text("30 silver cases waiting")

    page.get_by_role("link", name="Generate", exact=True).click()
    text = " ".join(f"Town {n} lies on river {n}." for n in range(9))
    page.locator("input[type=file]").set_input_files(write("towns.md", text))
    expect(main_of(page)).to_contain_text("towns.md")
    page.get_by_label("Cases", exact=True).fill("2")
    page.get_by_role("button", name="Estimate the cost").click()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Approve them").click()
    expect(main_of(page)).to_contain_text("2 silver cases waiting")
