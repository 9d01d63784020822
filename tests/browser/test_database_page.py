"""The Database page, on a real server."""

import psycopg2
import pytest
from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import main_of, settle
from tests.support.postgres import PASSWORD
from tests.support.samples import HOSTILE


def test_the_demo_finds_its_faults_runs_a_drill_and_removes_its_server(
    filled_demo, postgres, serve, new_page
):
    server, page = serve("demo", "--postgres"), new_page()
    try:
        page.goto(f"{server.url}/database")
        expect(main_of(page).locator("h1")).to_contain_text("Not healthy")
        for words in ("gin_trgm_ops", "VALIDATE CONSTRAINT", "p95 latency", "Seq Scan of papers"):
            expect(main_of(page)).to_contain_text(words)
        settle(page)
        place = main_of(page).locator(".lead").first.inner_text().split(" at ")[1].split(",")[0]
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


def test_a_wrong_password_is_explained(user_db, serve, new_page, monkeypatch):
    monkeypatch.setenv("RAGJURY_DIAGNOSE_URL", user_db.url.replace(PASSWORD, f"{PASSWORD}x"))
    server, page = serve(), new_page()
    page.goto(f"{server.url}/database")
    expect(page.get_by_role("alert")).to_contain_text("password authentication failed")
    assert PASSWORD not in page.content() + server.output()
