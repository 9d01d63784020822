"""The recall curves of the Database page."""

from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import main_of
from tests.support.faults.rag import index, store


def test_each_vector_index_has_a_curve_with_its_current_and_recommended_value(
    vector_db, serve, new_page, monkeypatch
):
    failing = index('"Emb" vector_l2_ops', "ivfflat", "WITH (lists = 10)")
    vector_db.sql(store(rows=200) + index() + failing)
    monkeypatch.setenv("RAGJURY_DIAGNOSE_URL", vector_db.url)
    low, sound = [check for check in ragjury.diagnose().checks if check.curve]
    assert (low.status, sound.status) == ("warn", "pass")
    page = new_page()
    page.goto(f"{serve().url}/database")
    for check in (low, sound):
        (current,) = [point for point in check.curve if point["is_current"]]
        (chosen,) = [point for point in check.curve if point["is_recommended"]]
        chart = main_of(page).locator(".js-plotly-plot", has_text=f"by {current['setting']}")
        expect(chart.locator(".textpoint")).to_have_text([str(p["value"]) for p in check.curve])
        both = ", recommended" if chosen is current else ""
        expect(chart).to_contain_text(f"current{both}: {current['value']}")
        expect(chart).to_contain_text(f"recommended: {chosen['value']}")
