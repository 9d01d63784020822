"""From a verdict to its evidence, in Chromium."""

import re

from playwright.sync_api import expect

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.review.queues import list_queues
from tests.support.dashboard import main_of, open_queue, settle, status
from tests.support.reviewing import Reviewer, labels, make_queue
from tests.support.samples import numbered


def test_compare_find_the_cause_check_the_metric_and_queue_more_labels(serve, new_page):
    rows = [
        row | {"question": "Which?", "reference": f"answer {n}"}
        for n, row in enumerate(numbered(150))
    ]
    ragjury.evaluate(rows, name="base")
    spoilt = [row | {"answer": "answer lost"} if n % 2 else row for n, row in enumerate(rows)]
    ragjury.evaluate(spoilt, name="run")
    workspace = open_workspace()
    make_queue(workspace, selection={"size": 24})
    Reviewer(workspace, "One").finish(
        lambda item: {"rating": 1 if "lost" in item["sides"][0]["answer"] else 5}
    )
    server, page = serve(), new_page()
    title = main_of(page).locator("h1")

    page.goto(f"{server.url}/compare")
    expect(title).to_contain_text("run is worse than base")
    expect(page.locator(".moved ins").first).to_have_text("lost")
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert download.value.suggested_filename == "run-vs-base-report.html"
    assert "run is worse than base" in download.value.path().read_text()

    page.goto(f"{server.url}/failures")
    expect(title).to_contain_text("75 of 150 cases fail")
    expect(main_of(page)).to_contain_text("half = odd")

    page.goto(f"{server.url}/alignment")
    expect(title).to_contain_text("follows people best, on rating")
    recommended = title.inner_text().split()[0]
    settle(page)
    page.get_by_role("button", name="Calibrate").click()
    expect(page.get_by_role("alert")).to_contain_text("Calibrating needs people's ratings")

    page.goto(f"{server.url}/runs")
    expect(main_of(page)).to_contain_text(f"24 labels and {recommended}")
    settle(page)
    page.get_by_role("button", name="more random cases").click()
    expect(main_of(page)).to_contain_text("✓ Added")
    assert list_queues(workspace)[0][1].items > 24
    expect(main_of(page)).to_contain_text("The queue already holds")

    # Every answer of "base" is its reference, so it counts only once it is chosen.
    make_queue(workspace, "both", runs=("base", "run"), selection={"size": 20})
    Reviewer(workspace, "One", "both").finish(lambda item: {"rating": 3})
    page.goto(f"{server.url}/alignment?queue=both")
    expect(main_of(page)).to_contain_text("It leaves out 'base'")
    settle(page)
    page.get_by_test_id("stMultiSelect").locator("input").click()
    page.get_by_role("option", name="base").click()
    expect(main_of(page)).to_contain_text("20 rated answers of 'base', 'run'")
    expect(page).to_have_url(re.compile("runs=base%2Crun"))
    page.go_back()
    expect(main_of(page)).to_contain_text("It leaves out 'base'")


def test_the_detectors_marks_show_in_a_case_and_a_reviewer_corrects_them(serve, new_page):
    passages = ["Cats purr.", "The tower is 330 metres tall. It stands in Paris."]
    answer = "😀 It stands in Paris. The tower is 500 metres tall. It stands in Rome."
    ragjury.evaluate([{"id": 1, "question": "Tower?", "answer": answer, "contexts": passages}])
    workspace = open_workspace()
    make_queue(workspace, show_scores=True)
    server, page = serve(), new_page()

    page.goto(f"{server.url}/cases?case=1")
    expect(page.locator(".answer mark")).to_have_text(["500", "Rome."])
    expect(page.locator(".passages .used").last).to_have_text("It stands in Paris.")
    settle(page)
    page.locator(".answer a.source").click()
    expect(page.locator(".pointed")).to_contain_text("330 metres")

    open_queue(page, server.url, "q")
    page.get_by_role("button", name="Start from the detector's 2 marks").click()
    page.locator(".markable mark").last.click()
    page.keyboard.press("2")
    expect(page.locator(".annotation.idle")).to_be_visible()
    expect(status(page)).not_to_contain_text("not saved")
    ((_, _, verdict),) = labels(workspace)
    assert [answer[span.start : span.end] for span in verdict.spans] == ["500"]
