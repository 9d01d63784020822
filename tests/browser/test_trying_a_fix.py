"""From a faulty pgvector store to a passing check, as an admin goes in the browser."""

from playwright.sync_api import expect

from tests.support.dashboard import click, main_of, settle
from tests.support.faults import rag
from tests.support.postgres import PASSWORD

SEARCH = f"""SELECT id FROM {rag.TABLE} ORDER BY "Emb" <-> '[1,0,0,1,0,0,1,0]' LIMIT 5"""


def test_set_up_try_on_a_copy_apply_with_psql_and_pass(vector_db, serve, new_page, monkeypatch):
    vector_db.sql(rag.store("vector"))
    monkeypatch.setenv("RAGJURY_DIAGNOSE_URL", vector_db.url)
    monkeypatch.setenv("RAGJURY_POSTGRES_BIN", str(vector_db.server.programs))
    server, page = serve(), new_page()
    page.goto(f"{server.url}/database")
    page.get_by_role("link", name="Set up queries").click()
    page.get_by_role("textbox", name="Name").fill("Nearest")
    page.get_by_role("textbox", name="SQL").fill(SEARCH)
    click(page, "Add the query")
    expect(main_of(page)).to_contain_text("Saved: query Nearest")
    page.get_by_role("link", name="Diagnosis").click()
    click(page, "Check now")

    finding = page.locator("[class*=st-key-finding-]", has_text="has no vector index")
    expect(finding).to_contain_text("vector_l2_ops")
    settle(page)
    finding.get_by_role("button", name="Try this fix").click()
    expect(finding).to_contain_text("about 1,200 rows")
    assert vector_db.scratch_objects() == []
    finding.get_by_role("button", name="Copy and try").click()
    expect(finding).to_contain_text("You can close this tab")
    page.reload()
    expect(finding).to_contain_text("Proven on a copy", timeout=90_000)
    before, after = finding.locator(".before-after").first.locator("table").all()
    expect(before).to_contain_text("Seq Scan of My Chunks")
    expect(before).to_contain_text("Costliest")
    expect(after).to_contain_text("Index Scan of My Chunks")
    expect(finding.get_by_role("row", name="Query: Nearest")).to_contain_text("looks at 5 rows")
    assert vector_db.sql("SELECT FROM pg_indexes WHERE indexdef ~ 'hnsw'") == []
    assert vector_db.scratch_objects() == []
    assert PASSWORD not in page.content()

    vector_db.psql("\n".join(finding.locator("[data-testid=stCode] code").all_text_contents()))
    click(page, "Check now")
    expect(finding).to_have_count(0)
    expect(main_of(page)).to_contain_text("Resolved Vector indexes")
    expect(main_of(page).get_by_role("row", name="Vector indexes").last).to_contain_text("Pass")
