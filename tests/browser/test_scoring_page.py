"""Judging from the dashboard, with the worker that the dashboard starts."""

from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import choose, main_of, settle
from tests.support.judged import set_judge, towns
from tests.support.samples import HOSTILE


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def test_start_leave_come_back_cancel_resume_and_retry(judge, serve, new_page):
    def script(call):
        return "Bananas." if call.mentions("town7?") else {"reasoning": HOSTILE, "verdict": True}

    set_judge(concurrency=2)
    judge.script, judge.delay_s = script, 1
    run = ragjury.evaluate(towns(200))
    url = f"{serve().url}/scoring"
    page = new_page()
    page.goto(url)
    choose(page, "Have the judge answer a rubric", "Thumbs up or down")
    press(page, "Estimate the cost")
    expect(main_of(page)).to_contain_text("≈ 200")
    assert len(judge.calls) == 1
    press(page, "Start")
    expect(main_of(page)).to_contain_text("is being scored")
    page.close()

    page = new_page()
    page.goto(url)
    expect(main_of(page)).to_contain_text(" left")
    settle(page)
    press(page, "Cancel")
    expect(main_of(page)).to_contain_text("still to work out")
    judge.delay_s = 0
    press(page, "Resume")
    press(page, "Start")
    expect(main_of(page)).to_contain_text("with 1 error")
    assert len(judge.calls) == 201

    judge.script = lambda call: None
    press(page, "Retry 1 error")
    press(page, "Start")
    expect(page.get_by_text("✓ Done")).to_have_count(2)
    assert run.metrics["judge.thumbs_up"].scored == 200

    page.goto(url.replace("scoring", "cases?case=t1"))
    expect(page.locator(".claim")).to_contain_text(HOSTILE)
    expect(main_of(page)).to_contain_text("Judged by gpt-4o-mini")


def test_with_no_key_the_page_says_how_to_connect_and_still_scores(serve, new_page):
    run = ragjury.evaluate(towns(3), metrics="exact_match")
    page = new_page()
    page.goto(f"{serve().url}/scoring")
    expect(main_of(page)).to_contain_text("OPENAI_BASE_URL")
    settle(page)
    # The list is long, and draws only the options that are in view.
    page.get_by_role("combobox", name="Metrics to add").press_sequentially("token_f1")
    page.get_by_role("option", name="token_f1", exact=True).click()
    page.keyboard.press("Escape")
    press(page, "Score")
    expect(main_of(page)).to_contain_text("✓ Done")
    assert run.metrics["token_f1"].scored == 3
