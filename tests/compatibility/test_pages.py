"""Links that people have kept, and what their browsers hold, still work."""

import json
import time

import httpx
import pytest
import streamlit as st

from tests.compatibility import databases, using
from tests.compatibility.comparing import surface_losses

pytestmark = pytest.mark.slow


def test_links_lead_to_the_same_views(release, old_store, judge):
    using.drop_unfinished_work(old_store())
    pages = using.Pages(release.surface["browser"]["cookies"])
    visits = {url: pages.visit(url) for url in release.surface["pages"]}
    descriptions = {url: visit.description for url, visit in visits.items()}
    assert surface_losses(release.surface["pages"], descriptions) == []

    # A view that a page no longer knew would fall back to another of these.
    for url, visit in visits.items():
        if "view" in httpx.URL(url).params:
            assert [other for other in visits if visits[other].html == visit.html] == [url]

    # The draft is still a draft; `test_stores` holds that no version has its changes.
    changes = visits["/datasets?dataset=towns&view=changes"].html
    assert "Which bridge is still a draft?" in changes
    assert "unpublished" in changes
    # A study's parts are the newest datasets, and are passed over.
    assert "every_field" in visits["/datasets"].selected


def test_a_cookie_holds_the_name_of_someone_who_works_alone(old_store, project, monkeypatch):
    using.drop_unfinished_work(old_store())
    (project / "ragjury.toml").unlink()
    get_option = st.get_option
    monkeypatch.setattr(
        st, "get_option", lambda name: "localhost" if name == "server.address" else get_option(name)
    )
    # Without a name, this page asks for one instead of listing the queues.
    assert "unlabelled" in using.Pages({"ragjury_reviewer": "reviewer-a"}).visit("/review").html


def test_a_label_that_waited_in_a_browser_is_stored(release, old_store, serve, new_page):
    url, held = old_store(), release.surface["browser"]
    using.drop_unfinished_work(url)
    (label,) = (json.loads(text) for text in held["local storage"].values() if '"token"' in text)
    server = serve()
    origin = {
        "origin": server.url,
        "localStorage": [
            {"name": key, "value": text} for key, text in held["local storage"].items()
        ],
    }
    page = new_page(storage_state={"cookies": [], "origins": [origin]})
    page.context.add_cookies(
        [{"name": name, "value": text, "url": server.url} for name, text in held["cookies"].items()]
    )
    page.goto(f"{server.url}/review?queue={held['queue']}")

    lookup = f"SELECT item_id, answers FROM judgments WHERE token = '{label['token']}'"
    deadline = time.monotonic() + 120
    while not (stored := databases.query(url, lookup)):
        assert time.monotonic() < deadline, "The label has not been stored."
        page.wait_for_timeout(200)
    assert stored[0]["item_id"] == label["item"]
    assert json.loads(stored[0]["answers"]) == {"rating": held["rating"]}
