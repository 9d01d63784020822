"""The annotation page: how soon the next item shows, and whether quick keys land on the right one.

Run: python -m benchmarks.annotation
"""

import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page, expect, sync_playwright

import ragjury
from ragjury._core.workspace import open_workspace
from tests.support.dashboard import CHROMIUM_FLAGS, Dashboard, find_chromium, open_queue, status
from tests.support.postgres import Postgres, find_programs
from tests.support.reviewing import labels, make_queue

KEYS = 200
# The time between keys: faster than anyone reads, and faster than anyone types.
INTERVALS_MS = (400, 30)

# Records for each key what was on screen, and the time until another question was drawn.
WATCH = """() => {
  const shown = () => document.querySelector(".question")?.textContent.match(/\\d+/)[0];
  window.presses = [];
  window.addEventListener("keydown", (event) => {
    const press = { item: shown(), key: event.key };
    presses.push(press);
    const check = () => requestAnimationFrame(() => {
      if (shown() === press.item) check();
      else setTimeout(() => (press.ms = performance.now() - event.timeStamp));
    });
    check();
  }, true);
}"""


def press_keys(page: Page, interval_ms: int) -> None:
    """Press the keys 1 to 5 in turn, at a steady pace."""
    page.evaluate(WATCH)
    started = time.perf_counter()
    for number in range(KEYS):
        time.sleep(max(0, started + number * interval_ms / 1000 - time.perf_counter()))
        page.keyboard.press(str(1 + number % 5))
    actual_ms = (time.perf_counter() - started) / KEYS * 1000
    print(f"(keys went out {actual_ms:.0f} ms apart)", file=sys.stderr)


def print_row(name: str, page: Page, stored: list[tuple[int, int]]) -> None:
    """Print one row of the table, given the stored labels as (item, rating).

    A label is right if it is the only key that was pressed while its item was on screen.
    """
    presses = page.evaluate("presses")
    presses_per_item = Counter(press.get("item") for press in presses)
    intended = {
        (int(press["item"]), int(press["key"]))
        for press in presses
        if press.get("item") and presses_per_item[press["item"]] == 1
    }
    times = [press["ms"] for press in presses if "ms" in press]
    percentiles = " | ".join(f"{ms:.0f} ms" for ms in np.percentile(times, [50, 95, 100]))
    print(f"| {name} | {len(stored)} | {len(intended & set(stored))} | {percentiles} |")


def measure_ragjury(browser: Browser, interval_ms: int, name: str, database: str) -> None:
    """Measure the annotation page on items of a realistic length."""
    os.environ["RAGJURY_DATABASE_URL"] = database
    sentence = "A sentence of ordinary length that fills an answer or a passage. "
    rows = [
        {
            "id": number,
            "question": f"Question {number}?",
            "answer": sentence * 11,
            "reference": sentence * 8,
            "contexts": [f"{number}.{rank} {sentence * 22}" for rank in range(3)],
        }
        for number in range(KEYS)
    ]
    ragjury.evaluate(rows, metrics="error_rate")
    make_queue(open_workspace())
    server = Dashboard("dashboard")
    try:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        open_queue(page, server.url, "q")
        page.wait_for_timeout(1000)
        press_keys(page, interval_ms)
        expect(status(page)).to_have_text("✓ All saved", timeout=30_000)
        stored = [
            (int(case_id), label.answers["rating"])
            for case_id, _, label in labels(open_workspace())
        ]
        print_row(f"{interval_ms} ms | {name}", page, stored)
        page.close()
    finally:
        server.kill()


def measure_native_buttons(browser: Browser, interval_ms: int, script: Path) -> None:
    """Measure the same task with Streamlit's own buttons."""
    flags = [
        "--server.headless=true",
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
        "--server.fileWatcherType=none",
        "--runner.postScriptGC=false",
        "--server.port={port}",
    ]
    server = Dashboard(command=[sys.executable, "-m", "streamlit", "run", str(script), *flags])
    try:
        page = browser.new_page()
        page.goto(server.url)
        page.get_by_role("button", name="5").wait_for()
        page.wait_for_timeout(1000)
        press_keys(page, interval_ms)
        page.wait_for_timeout(2000)
        log = Path("native.txt")
        lines = [line.split() for line in log.read_text().splitlines()]
        log.unlink()
        stored = [(int(item), int(rating)) for item, rating in lines]
        print_row(f"{interval_ms} ms | Streamlit's buttons", page, stored)
    finally:
        server.kill()


if __name__ == "__main__":
    native_script = Path(__file__).resolve().with_name("native_buttons.py")
    print("| Keys apart | Page | Stored | On the right item | Next item: median | p95 | slowest |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        postgres = Postgres(find_programs(), fsync="on")
        try:
            for interval in INTERVALS_MS:
                sqlite_url = f"sqlite:///{folder}/{interval}.db"
                measure_ragjury(chromium, interval, "RagJury, SQLite", sqlite_url)
                measure_ragjury(chromium, interval, "RagJury, PostgreSQL", postgres.new_database())
                measure_native_buttons(chromium, interval, native_script)
        finally:
            postgres.remove()
