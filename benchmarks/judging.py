"""How soon the next item shows, and whether quick keys land on the item that was on screen.

Run: python -m benchmarks.judging
"""

import os
import sys
import tempfile
import time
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
# Faster than anyone reads, and faster than anyone types.
GAPS_MS = (400, 30)

# For each key: what was on screen, and the time until a frame with another question was drawn.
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


def press_keys(page: Page, gap_ms: int) -> None:
    page.evaluate(WATCH)
    started = time.perf_counter()
    for n in range(KEYS):
        time.sleep(max(0, started + n * gap_ms / 1000 - time.perf_counter()))
        page.keyboard.press(str(1 + n % 5))
    print(
        f"(keys went out {(time.perf_counter() - started) / KEYS * 1000:.0f} ms apart)",
        file=sys.stderr,
    )


def report(name: str, page: Page, stored: list[tuple[int, int]]) -> None:
    """A label is right if it is the only key that was pressed while its item was on screen."""
    presses = page.evaluate("presses")
    items = [press.get("item") for press in presses]
    meant = {
        (int(p["item"]), int(p["key"]))
        for p in presses
        if p.get("item") and items.count(p["item"]) == 1
    }
    times = [press["ms"] for press in presses if "ms" in press]
    spread = " | ".join(f"{ms:.0f} ms" for ms in np.percentile(times, [50, 95, 100]))
    print(f"| {name} | {len(stored)} | {len(meant & set(stored))} | {spread} |")


def ours(browser: Browser, gap_ms: int, name: str, database: str) -> None:
    os.environ["RAGJURY_DATABASE_URL"] = database
    sentence = "A sentence of ordinary length that fills an answer or a passage. "
    rows = [
        {"id": n, "question": f"Question {n}?", "answer": sentence * 11, "reference": sentence * 8}
        | {"contexts": [f"{n}.{rank} {sentence * 22}" for rank in range(3)]}
        for n in range(KEYS)
    ]
    ragjury.evaluate(rows, metrics="error_rate")
    make_queue(open_workspace())
    server = Dashboard("dashboard")
    try:
        page = open_queue(
            browser.new_page(viewport={"width": 1440, "height": 900}), server.url, "q"
        )
        page.wait_for_timeout(1000)
        press_keys(page, gap_ms)
        expect(status(page)).to_have_text("✓ All saved", timeout=30_000)
        report(
            f"{gap_ms} ms | {name}",
            page,
            [(int(case), v.answers["rating"]) for case, _, v in labels(open_workspace())],
        )
        page.close()
    finally:
        server.kill()


def peer(browser: Browser, gap_ms: int, script: Path) -> None:
    flags = [
        "--server.headless=true",
        "--server.address=127.0.0.1",
        "--browser.gatherUsageStats=false",
    ]
    flags += [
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
        press_keys(page, gap_ms)
        page.wait_for_timeout(2000)
        lines = map(str.split, Path("native.txt").read_text().splitlines())
        Path("native.txt").unlink()
        report(f"{gap_ms} ms | Streamlit's buttons", page, [(int(a), int(b)) for a, b in lines])
    finally:
        server.kill()


if __name__ == "__main__":
    native = Path(__file__).resolve().with_name("native_buttons.py")
    print("| Keys apart | Page | Stored | On the right item | Next item: median | p95 | slowest |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        postgres = Postgres(find_programs(), fsync="on")
        try:
            for gap in GAPS_MS:
                ours(chromium, gap, "RagJury, SQLite", f"sqlite:///{folder}/{gap}.db")
                ours(chromium, gap, "RagJury, PostgreSQL", postgres.new_database())
                peer(chromium, gap, native)
        finally:
            postgres.remove()
