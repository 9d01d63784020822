"""From 100 labels to a judge's second version, in Chromium."""

import pytest
from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import main_of, settle
from tests.support.workbench import attentive, labelled_run, stubborn

pytestmark = pytest.mark.browser


def click(page, role, name):
    settle(page)
    main_of(page).get_by_role(role, name=name, exact=True).first.click()


def test_from_labels_to_a_version_that_wins_on_the_test_part(judge, serve, new_page):
    labelled_run()
    judge.script = attentive
    page = new_page()
    page.goto(f"{serve().url}/scoring")
    main = main_of(page)
    click(page, "link", "Judges")
    click(page, "button", "Create the judge")
    expect(main).to_contain_text("Version 1 of good is not checked against people")

    click(page, "button", "Measure on the development part")
    expect(main).to_contain_text("Waiting to be started")
    assert not judge.calls
    click(page, "button", "Start")
    expect(main).to_contain_text("Version 1 of good has a kappa of 0.")
    click(page, "link", "Read the disagreements")
    expect(main).to_contain_text("It has the river.")
    expect(main).to_contain_text("Reject a hedge.")
    click(page, "button", "Send the label for adjudication")
    expect(main).to_contain_text("Waits for adjudication")

    click(page, "button", "Learn from the labels")
    click(page, "button", "Start")
    expect(main).to_contain_text("Version 2 beats version 1 on the test part")
    click(page, "button", "Use version 2")
    expect(main).to_contain_text("Version 2 of good has a kappa of 1.00")
    page.reload()
    click(page, "link", "Versions")
    expect(main).to_contain_text("+ Reject a hedge.")

    settle(page)
    page.get_by_role("textbox", name="Instructions").fill("Be <b>kind</b>.")
    click(page, "button", "Save as a new version")
    expect(main).to_contain_text("Version 3 is saved")
    click(page, "button", "Undo")
    expect(main).to_contain_text("Version 2 of good is in force")
    click(page, "link", "Versions")
    click(page, "button", "Put version 3 in force")
    expect(main).to_contain_text("Version 3 of good is in force")
    click(page, "link", "Agreement")
    judge.script = stubborn
    click(page, "button", "Learn from the labels")
    click(page, "button", "Start")
    expect(main).to_contain_text("Not improved: of")
    expect(main).to_contain_text("The test part has been looked at once")

    click(page, "link", "Disagreements")
    click(page, "button", "Make it an example")
    expect(main).to_contain_text("Version 4 has this example")
    assert len(ragjury.judges.show("good").examples) == 1
