"""The dashboard as a process, in Chromium."""

import re
import socket
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import ragjury
from ragjury._paths import bundled
from tests.support.dashboard import choose, main_of, settle
from tests.support.samples import GOLDEN, HOSTILE, OUTPUTS, numbered


# The smoke test opens every page of the demo.
def test_a_direct_link_on_a_fresh_server_shows_the_demo(filled_demo, serve, new_page):
    page = new_page()
    page.goto(f"{serve('demo').url}/cases")
    expect(main_of(page).locator("h1")).to_be_visible()
    settle(page)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("model-written")
    expect(page.get_by_test_id("stException")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.unmigrated
def test_streamlit_run_on_an_empty_database_says_what_to_do_and_offers_the_demo(serve, new_page):
    streamlit = [sys.executable, "-m", "streamlit", "run", str(bundled("app.py"))]
    server = serve(command=[*streamlit, "--server.port={port}", "--server.headless=true"])
    page = new_page()
    for path in ("runs", "cases", "review", ""):
        page.goto(f"{server.url}/{path}")
        expect(main_of(page)).to_contain_text("ragjury evaluate answers.csv")
    page.get_by_text("Look at the demo first").click()
    expect(main_of(page).locator("h1")).to_contain_text("bm25-tools-rerank", timeout=90_000)
    page.get_by_test_id("stSidebar").get_by_text("Runs").click()
    expect(main_of(page)).to_contain_text("hit@k: gold in the top k")

    with pytest.raises(ConnectionRefusedError):  # bound to one loopback address, not to all
        socket.create_connection(("127.0.0.2", server.port), timeout=5)
    assert [socket_status(server, host) for host in ("localhost", "other.invalid")] == [101, 403]


def socket_status(server, host):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=10)
    handshake = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    key = {"Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}
    connection.request("GET", "/_stcore/stream", headers={"Host": host, **handshake, **key})
    return connection.getresponse().status


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_the_worst_answer_is_found_rated_and_still_rated_after_a_restart(database, serve, new_page):
    ragjury.evaluate(OUTPUTS, GOLDEN, name="sys")
    server, page = serve(), new_page()
    page.goto(server.url)
    expect(main_of(page)).to_contain_text("It fails on: token_f1 or exact_match; recall@5.")
    page.locator(".card", has_text="token_f1").locator("a.big").click()
    page.locator("table a").first.click()
    for text in (
        "Largest planet?",
        "Jupiter",
        "Saturn has rings.",
        "not retrieved: d4",
        "Shared words: 0",
    ):
        expect(main_of(page)).to_contain_text(text)
    page.get_by_role("textbox", name="Your name").fill("Reviewer One")
    page.keyboard.press("Enter")
    expect(page.get_by_test_id("stSidebar")).to_contain_text("You are Reviewer One")
    settle(page)

    page.get_by_role("radio", name="2").click()
    page.get_by_placeholder("Comment").fill("Wrong planet")
    page.get_by_role("button", name="Save").click()
    expect(main_of(page)).to_contain_text("Saved: you gave 2 of 5")
    server.kill()

    server.start()
    stranger = new_page()
    stranger.goto(page.url)
    expect(stranger.locator(".scores")).to_contain_text(
        re.compile(r"human.rating\s*2.*Wrong planet", re.S)
    )
    stranger.goto(server.url)
    expect(main_of(stranger)).to_contain_text("recall@5; human.overall or human.rating.")
    stranger.goto(f"{server.url}/runs")
    expect(stranger.locator("table").first).to_contain_text("human.rating")


def test_the_address_holds_the_whole_view_and_back_takes_one_step(serve, new_page):
    ragjury.evaluate(numbered(60, "{n}"), name="old", metrics="token_f1")
    ragjury.evaluate(numbered(60), name="new", metrics="token_f1")
    server, page = serve(), new_page(permissions=["clipboard-read", "clipboard-write"])
    title, rows = main_of(page).locator("h1"), page.locator("tbody tr")
    history = []

    def arrive(address, shown):
        """Wait for a view, and hold that it is one new entry in the browser's history."""
        expect(page).to_have_url(f"{server.url}/{address}")
        expect(main_of(page)).to_contain_text(shown)
        settle(page)
        history.append((address, shown, page.evaluate("history.length")))
        assert history[-1][2] - history[0][2] == len(history) - 1

    page.goto(f"{server.url}/cases?tag=half&value=odd")
    odd = "cases?tag=half&value=odd&run=new&metric=token_f1"
    arrive(odd, "30 of 60 cases, worst token_f1 first")
    # The view keeps its run when a newer one is stored.
    ragjury.evaluate(numbered(60), name="newest", metrics="token_f1")
    page.get_by_role("link", name="Next").click()
    arrive(f"{odd}&page=2", "Page 2 of 2")
    expect(rows).to_have_count(5)
    choose(page, "Order", "Best first")
    arrive(f"{odd}&order=best", "30 of 60 cases, best token_f1 first")
    page.get_by_placeholder("Question, answer or id").fill("n00")
    page.keyboard.press("Enter")
    found = f"{odd}&order=best&search=n00"
    arrive(found, "5 of 60 cases, best token_f1 first")
    page.get_by_role("link", name="Question 5?").click()
    arrive(f"{found}&case=n005", "1 of 5")
    page.get_by_role("link", name="Next").click()
    arrive(f"{found}&case=n001", "2 of 5")
    page.get_by_test_id("stSidebar").get_by_text("Cases").click()
    arrive("cases?run=new&metric=token_f1", "Page 1 of 3")
    page.get_by_role("button", name="Send to reviewers").click()
    arrive("queues?run=new&metric=token_f1&new=1", "Add cases to a queue")
    page.get_by_test_id("stSidebar").get_by_text("Metrics").click()
    arrive("metrics?run=new", "new is measured on")
    page.get_by_role("link", name="60 scored").first.click()
    arrive("cases?run=new&metric=token_f1&only=scored", "Page 1 of 3")
    page.get_by_role("button", name="Copy link to this view").click()
    expect(main_of(page)).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == page.url
    page.get_by_test_id("stSidebar").get_by_text("Overview").click()
    arrive("?run=new&earlier=old", "Across runs")
    # Plotly takes the pointer's events in a layer above the points.
    page.locator(".scatterlayer .point").first.click(force=True)
    arrive("cases?run=old&metric=token_f1", "Page 1 of 3")

    for move, views in ((page.go_back, history[-2::-1]), (page.go_forward, history[1:3])):
        for address, shown, _ in views:
            move()
            expect(page).to_have_url(f"{server.url}/{address}")
            expect(main_of(page)).to_contain_text(shown)
            settle(page)
    expect(title).to_have_text("30 of 60 cases, best token_f1 first")


def test_a_cell_of_the_confusion_matrix_opens_its_cases(serve, new_page):
    said = [("a", "a"), ("a", HOSTILE), ("a", HOSTILE), ("b", "a")]
    ragjury.evaluate(
        {"question": f"Q{n}", "expected_x": [a], "predicted_x": [b], "latency_ms": n, "cost": 0.001}
        for n, (a, b) in enumerate(said)
    )
    page = new_page()
    page.goto(f"{serve().url}/metrics")
    expect(main_of(page)).to_contain_text("The data has no reference and no answer.")
    page.get_by_role("link", name="Speed and cost").click()
    expect(main_of(page)).to_contain_text("0.004 USD")
    page.get_by_role("link", name="Predicted labels").click()
    expect(main_of(page).locator("h1")).to_contain_text("mistake is a taken for <img")
    expect(main_of(page).locator("img, .katex")).to_have_count(0)
    page.locator(".matrix").get_by_role("link", name="2").click()
    expect(page.locator("tbody a.clip")).to_have_text(["Q1", "Q2"])


def test_users_text_is_shown_as_text_and_stale_links_explain_themselves(serve, new_page):
    name = HOSTILE[:95]
    texts = dict.fromkeys(("id", "question", "answer", "reference", "contexts", name), HOSTILE)
    for run in ("plain", name):
        ragjury.evaluate([texts | {"scores": {name: 1}}], name=run)
    server, page = serve(), new_page()
    for path in (
        "",
        "runs",
        "compare",
        "failures",
        "cases",
        f"cases?{urlencode({'case': HOSTILE})}",
    ):
        page.goto(f"{server.url}/{path}")
        expect(main_of(page)).to_contain_text(name)
        settle(page)
        expect(main_of(page).locator("img, .katex, a[href*='localhost:1']")).to_have_count(0)
    expect(page.locator(".question")).to_have_text(HOSTILE)
    for query, message in (
        ("run=gone", "No run is named 'gone'"),
        ("case=gone", "has no case 'gone'"),
    ):
        page.goto(f"{server.url}/cases?{query}")
        expect(page.get_by_role("alert")).to_contain_text(message)
