"""Uses an installed `ragjury` command from the working folder. `.ci/smoke` runs this."""

import json
import os
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from ragjury._ui.widgets.routes import PAGES
from tests.support.dashboard import Dashboard, launch_chromium, settle


def main(command, paths):
    del os.environ["PYTHONPATH"]  # Otherwise the command would import the checkout.
    Path("answers.csv").write_text("question,answer,reference\nCapital of France?,Paris.,Paris\n")
    report = json.loads(subprocess.check_output([command, "evaluate", "answers.csv", "--json"]))
    assert report["metrics"]["exact_match"]["value"] == 1

    # With no server's programs, the Database page shows its recording, which must be installed too.
    os.environ["RAGJURY_POSTGRES_BIN"] = str(Path.cwd())
    server = Dashboard(command=[command, "demo", "--no-browser", "--port={port}"])
    try:
        with sync_playwright() as playwright:
            page = launch_chromium(playwright).new_page()
            for path in paths:
                page.goto(f"{server.url}/{path}")
                expect(page.locator("h1")).to_be_visible(timeout=60_000)
                settle(page)
                expect(page.get_by_test_id("stException")).to_have_count(0)
                # Hidden by our Streamlit settings, so those were installed and found.
                expect(page.get_by_test_id("stSidebarNav")).to_have_count(0)
    finally:
        server.kill()


if __name__ == "__main__":
    command, source = sys.argv[1:]
    # Both sources install the same files, so only the wheel has every page opened.
    main(command, paths=PAGES if source.endswith(".whl") else [""])
