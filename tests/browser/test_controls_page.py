"""Mixing controls into a queue, labelling them unawares, and reading the accuracy."""

from playwright.sync_api import expect

from tests.features.review.test_controls import create, set_up
from tests.support.dashboard import click, expect_title, main_of, open_queue, settle, status


def test_a_reviewer_labels_controls_unawares_and_the_admin_sees_the_misses(serve, new_page):
    set_up(size=6, settled=3)
    create()
    server = serve()
    admin = new_page()
    admin.goto(f"{server.url}/queues?queue=q")
    admin.get_by_role("spinbutton", name="Controls to mix in").fill("3")
    admin.keyboard.press("Enter")
    settle(admin)
    click(admin, "Set the controls")
    expect(main_of(admin)).to_contain_text("It mixes in 3 controls")

    page = open_queue(new_page(), server.url, "q", "Cy")
    annotation = page.locator(".annotation")
    expect(annotation).to_contain_text("9 left")
    for done in range(1, 10):
        question = annotation.locator(".question").inner_text()
        page.keyboard.press("1" if "old 1?" in question else "4")
        expect(annotation).to_contain_text(f"{done} done")
        if done == 4:
            expect(status(page)).to_contain_text("All saved")
            page.reload()
        if done < 9:
            expect(annotation.locator(".question")).not_to_have_text(question)
    expect(annotation).to_contain_text("This queue is finished")

    admin.goto(f"{server.url}/agreement?queue=q")
    expect(main_of(admin)).to_contain_text("6 items labelled by 1 reviewer")
    admin.get_by_role("link", name="67% (21% to 94%)").click()
    expect_title(admin, "The controls of Cy")
    expect(admin.locator("tbody tr").first).to_contain_text("adjudicated: 4")
    admin.get_by_role("link", name="old 1?").click()
    expect(main_of(admin)).to_contain_text("Ann")
