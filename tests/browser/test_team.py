"""Sign-in, and a team's whole job: label, adjudicate, publish."""

import sys

import pytest
from playwright.sync_api import expect

import ragjury
from ragjury._core import access
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import diff_versions, import_dataset
from ragjury._paths import bundled
from ragjury._ui.widgets.routes import PAGES
from tests.support.dashboard import choose, click, main_of, settle, status, visit
from tests.support.samples import numbered


def test_a_direct_link_to_any_page_shows_only_sign_in(serve, new_page):
    ragjury.evaluate(numbered(2), name="private-run")
    server, page = serve("dashboard", "--sign-in"), new_page()
    # The first page comes last, so that no other can lean on its having run.
    for path in reversed(PAGES):
        page.goto(f"{server.url}/{path}?demo=1&run=private-run&case=n000")
        expect(page.locator("h1")).to_have_text("Sign in")
        settle(page)
        shown = page.inner_text("body")
        assert not any(word in shown for word in ("private-run", "Question 0", "Overview")), path


@pytest.mark.parametrize("data", ["sample", "mtrag"])
def test_two_label_a_third_adjudicates_and_a_new_version_is_published(
    request, data, postgres, monkeypatch, serve, new_page
):
    monkeypatch.setenv("RAGJURY_DATABASE_URL", postgres.new_store())
    if data == "mtrag":
        folder = request.getfixturevalue("public_data") / "mtrag"
        ragjury.evaluate(folder / "gpt-4o.jsonl", folder / "golden.jsonl", name="system")
    else:
        ragjury.evaluate(numbered(20), name="system")
    workspace, server, lead = open_workspace(), serve("dashboard", "--sign-in"), new_page()
    lead.goto(f"{server.url}/#invitation={access.invite(workspace, 'Lead', 'admin')}")
    expect(lead.locator("h1")).to_contain_text("the gate")
    assert "invitation" not in lead.url

    visit(lead, "Queues")
    click(lead, "New queue")
    lead.get_by_role("textbox", name="Queue").fill("Round one")
    choose(lead, "Cases", "A random sample")
    for field, value in (("How many", "6"), ("Reviewers for each item", "2")):
        lead.get_by_role("spinbutton", name=field).fill(value)
        lead.keyboard.press("Enter")
        settle(lead)
    click(lead, "Create the queue")
    expect(lead.locator("h1")).to_have_text("12 labels still to give")

    visit(lead, "People")
    reviewers = []
    for name in ("One", "Two"):
        lead.get_by_role("textbox", name="Name").fill(name)
        click(lead, "Invite")
        expect(main_of(lead)).to_contain_text(f"Send {name} this link")
        settle(lead)
        reviewers.append(page := new_page())
        page.goto(lead.get_by_test_id("stCode").inner_text())
        page.get_by_role("link", name="Annotate").click()
        expect(status(page)).to_be_visible()
    for n in range(6):
        for page, first_two in zip(reviewers, ("5555", "2555"), strict=True):
            expect(page.locator(".annotation .question")).to_be_visible()
            page.keyboard.type(first_two if n < 2 else "3344")
    for page in reviewers:
        expect(page.locator(".annotation")).to_contain_text("finished")

    reviewers[0].goto(f"{server.url}/cases")
    expect(main_of(reviewers[0])).to_contain_text("Your role, reviewer, does not include this page")
    access.revoke(workspace, "One")
    visit(reviewers[0], "Review")
    expect(reviewers[0].locator("h1")).to_have_text("Sign in")

    visit(lead, "Agreement")
    expect(main_of(lead)).to_contain_text("2 items to adjudicate")
    lead.locator("a.clip").first.click()
    for remaining in (1, 0):
        expect(main_of(lead)).to_contain_text(f"{remaining} more to adjudicate")
        choose(lead, "Criterion 1", "5: Right")
        click(lead, "Adjudicate, and go to the next")
    expect(main_of(lead)).to_contain_text("Nothing to adjudicate")

    visit(lead, "Datasets")
    lead.get_by_role("link", name="From labels").click()
    click(lead, "Make it the reference")
    lead.get_by_role("link", name="Unpublished (1)").click()
    click(lead, "Publish version 2")
    expect(main_of(lead)).to_contain_text("From version 1 to 2: 0 added, 1 changed, 0 removed")
    expect(main_of(lead)).to_contain_text(
        "Lead promoted the answer of system from the queue Round one"
    )
    click(lead, "Rescore")
    expect(main_of(lead)).to_contain_text("✓ Done")
    rescored = ragjury.load_run("system@2")
    assert rescored.metrics["exact_match"].value == 1 / len(rescored)
    assert ragjury.load_run("system").metrics["human.correctness"].value == pytest.approx(22 / 6)


def test_a_proxy_or_another_host_name_is_refused_without_sign_in(serve, new_page):
    ragjury.evaluate(numbered(2))
    streamlit = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        str(bundled("app.py")),
        "--server.headless=true",
    ]
    page = new_page(extra_http_headers={"X-Forwarded-For": "192.0.2.1"})
    page.goto(f"{serve(command=[*streamlit, '--server.port={port}']).url}/cases")
    expect(page.get_by_role("alert")).to_contain_text("without sign-in")


def test_a_read_only_demo_offers_no_way_to_change_anything(filled_demo, serve, new_page):
    server, page = serve("demo", "--read-only"), new_page()
    for path in (
        "cases?case=q01",
        "queues?new=1",
        "datasets?case=s01",
        "rubrics?edit=1",
        "review",
        "people",
    ):
        page.goto(f"{server.url}/{path}")
        expect(page.get_by_test_id("stSidebar")).to_contain_text("Read-only")
        settle(page)
        # The hidden ones download tables.
        buttons = main_of(page).locator("[data-testid^=stBaseButton]:enabled:visible")
        expect(buttons).to_have_count(0)


def test_alone_one_edits_cases_and_rubrics(serve, new_page):
    workspace = open_workspace()
    import_dataset(
        workspace, [{"id": "s1", "question": "One?", "kind": ["a"]}], "gold", silver=True
    )
    server, page = serve(), new_page()
    page.goto(f"{server.url}/datasets?case=s1")
    page.get_by_role("textbox", name="Your name").fill("Editor")
    click(page, "Continue")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("You are Editor")
    settle(page)
    page.get_by_role("textbox", name="Reference").fill("Uno")
    page.get_by_role("textbox", name="Gold passages").fill("d1\nd2 = 3")
    click(page, "Save and approve")
    click(page, "Add a case")
    page.get_by_role("textbox", name="Question").fill("Two?")
    page.get_by_role("textbox", name="Tags").fill("kind = b")
    click(page, "Save to the draft")
    page.get_by_role("link", name="Unpublished (2)").click()
    click(page, "Publish version 2")
    expect(page.locator("h1")).to_have_text("Version 2 has 2 cases")
    expect(main_of(page)).to_contain_text("Editor approved")
    edited, added = diff_versions(workspace, "gold")[2]
    assert {name: now for name, (_, now) in edited.fields.items()} == {
        "reference": "Uno",
        "relevant_ids": {"d1": 1, "d2": 3},
        "review_status": "approved",
    }
    assert added.fields == {"question": (None, "Two?"), "kind": (None, "b")}

    page.goto(f"{server.url}/rubrics?rubric=Quick+rating&edit=1")
    page.get_by_role("textbox", name="Anchors").fill("0: No\n1: Somewhat\n2: Yes")
    page.keyboard.press("Tab")
    click(page, "Save as a new version")
    expect(main_of(page)).to_contain_text("Quick rating is at version 2")
    expect(main_of(page).locator(".entry")).to_have_count(3)
