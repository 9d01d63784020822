"""A reviewer at work while one large run is being imported and another scored.

python -m benchmarks.annotation_under_load [CASES]
"""

import os
import subprocess
import sys
import time

import numpy as np
from playwright.sync_api import Browser, expect, sync_playwright

from benchmarks.annotation import WATCH
from benchmarks.measuring import scratch_folder
from benchmarks.page_times import DATABASES, new_database
from benchmarks.synthetic import write_golden, write_outputs
from ragjury._core.workspace import open_workspace
from tests.support.dashboard import Dashboard, launch_chromium, open_queue, status
from tests.support.reviewing import labels, make_queue

CASES = 100_000


def start(*arguments: str) -> "subprocess.Popen[bytes]":
    """Start a `ragjury` command in the background."""
    command = [sys.executable, "-m", "ragjury", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def annotation_under_load(browser: Browser, server: Dashboard, database: str, cases: int) -> None:
    """A key every 400 ms, for as long as one run is imported while another is being scored."""
    evaluate = ("evaluate", write_outputs(cases, 1), "--golden", write_golden(cases))
    start(*evaluate, "--name", "first", "--metrics", "mrr").wait()
    workspace, queue = open_workspace(), "under load"
    make_queue(workspace, queue, ["first"], selection={"size": 2_000})
    page = open_queue(browser.new_page(), server.url, queue)
    page.evaluate(WATCH.replace(r"match(/\d+/)[0]", "trim()"))
    loads = [
        start(*evaluate, "--name", "second", "--metrics", "mrr"),
        start("score", "first", "--metrics", "bleu,chrf,meteor,grounding"),
    ]
    keys = 0
    unsaved = []
    while loads[0].poll() is None:
        page.keyboard.press(str(1 + keys % 5))
        keys += 1
        time.sleep(0.4)
        unsaved.append(keys - len(labels(workspace, queue)))
    assert (loads[0].returncode, loads[1].poll()) == (0, None), "The load did not last."
    loads[1].kill()
    expect(status(page)).to_contain_text("All saved", timeout=60_000)
    assert len(labels(workspace, queue)) == keys
    times = [press["ms"] for press in page.evaluate("presses") if "ms" in press]
    spread = ", ".join(f"{ms:.0f} ms" for ms in np.percentile(times, [50, 95, 100]))
    print(
        f"{database}: {keys} keys, {len(labels(workspace, queue))} labels; the next item after "
        f"{spread} (median, p95, slowest); at most {max(unsaved)} waited to be saved"
    )
    page.close()


def main(cases: int = CASES) -> None:
    """Print the figures for each database."""
    with scratch_folder(), sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for database in DATABASES:
            with new_database(database) as os.environ["RAGJURY_DATABASE_URL"]:
                server = Dashboard("dashboard")
                try:
                    annotation_under_load(browser, server, database, cases)
                finally:
                    server.kill()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
