"""What the labelling page leaves in a browser when its server has gone away."""

from playwright.sync_api import sync_playwright

from tests.compatibility.using import INVITATION
from tests.support.dashboard import CHROMIUM_FLAGS, Dashboard, find_chromium, status


def record_unsent_label(queue, rating):
    server = Dashboard("dashboard")
    try:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=find_chromium(), args=CHROMIUM_FLAGS
            )
            page = browser.new_page()
            page.goto(f"{server.url}/review?queue={queue}#invitation={INVITATION}")
            status(page).wait_for(timeout=120_000)
            server.kill()
            page.keyboard.press(str(rating))
            page.wait_for_function("Object.values(localStorage).some(v => v.includes('token'))")
            storage = page.evaluate("({...localStorage})")
            cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    finally:
        server.kill()
    return {
        "queue": queue,
        "rating": rating,
        "cookies": {name: value for name, value in cookies.items() if name.startswith("ragjury")},
        "local storage": {key: text for key, text in storage.items() if key.startswith("ragjury")},
    }
