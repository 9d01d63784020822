"""The Database page, on a real server."""

import re

import psycopg2
import pytest
from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import choose, click, expect_title, main_of, settle
from tests.support.postgres import PASSWORD
from tests.support.samples import HOSTILE


def test_the_demo_finds_its_faults_runs_a_drill_and_removes_its_server(
    filled_demo, postgres, serve, new_page
):
    server, page = serve("demo"), new_page()
    try:
        page.goto(f"{server.url}/database")
        expect(main_of(page).locator("h1")).to_contain_text("Not healthy")
        expect(main_of(page).locator(".lead").first).to_have_text(re.compile(r"PostgreSQL \d+\.\d"))
        for words in ("gin_trgm_ops", "Deletes 1,200 rows", "1 resolved", "Seq Scan of papers"):
            expect(main_of(page)).to_contain_text(words)
        settle(page)
        place = main_of(page).locator(".lead").first.inner_text().split(" at ")[1].split()[0]
        page.get_by_text("Dump the database").click()
        settle(page)
        page.get_by_role("button", name="Run the drills").click()
        expect(main_of(page)).to_contain_text("came back with equal checksums", timeout=90_000)
        page.goto(f"{server.url}/database?database=store")
        expect(main_of(page)).to_contain_text("Every page and index is sound")
    finally:
        server.process.terminate()
        server.process.wait()
    with pytest.raises(psycopg2.OperationalError, match="refused"):
        psycopg2.connect(f"postgresql://{place}")


def test_names_stay_text_and_a_visitor_can_only_look(user_db, serve, new_page, monkeypatch):
    name = HOSTILE[:60].replace("'", "")
    user_db.sql(f"CREATE TABLE \"{name}\" AS SELECT 'private' AS a FROM generate_series(1, 2)")
    monkeypatch.setenv("RAGJURY_DIAGNOSE_URL", user_db.url)
    ragjury.diagnose(unique=f"{name}.a")
    page = new_page()
    page.goto(f"{serve('dashboard', '--read-only').url}/database")
    expect(main_of(page)).to_contain_text(name)
    expect(main_of(page)).to_contain_text("Drills")
    settle(page)
    expect(main_of(page).get_by_role("button", name="Check now")).to_have_count(0)
    expect(main_of(page).get_by_role("textbox")).to_have_count(0)
    assert "private" not in page.content()
    assert PASSWORD not in page.content()


def test_an_admin_sets_up_checks_and_a_second_tab_cannot_overwrite_an_edit(
    user_db, serve, new_page, monkeypatch
):
    user_db.sql(
        """CREATE TABLE "*t*" (id int PRIMARY KEY, a int, b int); CREATE TABLE "!" (id int);
           INSERT INTO "*t*" VALUES (1, 1, 1), (2, 1, 1)"""
    )
    monkeypatch.setenv("RAGJURY_DIAGNOSE_URL", user_db.url)
    server, page, other = serve(), new_page(), new_page()
    page.goto(f"{server.url}/database")
    expect(main_of(page)).to_contain_text("duplicates, NULLs and query times")
    page.get_by_role("link", name="Set up unique keys").click()
    page.get_by_role("combobox", name="Table").wait_for()
    choose(page, "Table", 'public."*t*"')
    choose(page, "Columns", "a")
    page.get_by_role("option", name="b", exact=True).click()
    page.keyboard.press("Escape")
    click(page, "Add the key")
    expect_title(page, "Not checked since the set-up changed")

    page.get_by_role("link", name="Queries").click()
    page.get_by_role("textbox", name="Name").fill("q")
    for sql, said in (("SELECT nope", '"nope" does not exist'), ("SELECT 1", "Saved: query q")):
        page.get_by_role("textbox", name="SQL").fill(sql)
        click(page, "Add the query")
        expect(main_of(page)).to_contain_text(said)

    other.goto(page.url)
    for tab in (page, other):
        expect(tab.get_by_role("button", name="Edit")).to_have_count(2)
        tab.get_by_role("button", name="Edit").last.click()
        expect(tab.get_by_role("textbox", name="SQL")).to_have_value("SELECT 1")
    for tab, sql, said in (
        (other, "SELECT 2", "Saved"),
        (page, "SELECT 3", "Somebody has changed"),
    ):
        tab.get_by_role("textbox", name="SQL").fill(sql)
        click(tab, "Save")
        expect(main_of(tab)).to_contain_text(said)
    click(page, "Remove")
    click(page, "Undo")
    expect(main_of(page)).to_contain_text("as it was before")
    assert ragjury.setup_checks().setup == {
        "queries": [{"name": "q", "sql": "SELECT 2"}],
        "tables": [{"name": 'public."*t*"', "unique": [["a", "b"]]}],
    }
    click(page, "Check now")
    expect(main_of(page)).to_contain_text('New Duplicate rate: public."*t*".a+b')
