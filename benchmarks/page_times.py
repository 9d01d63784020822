"""Timing the dashboard's views in Chromium, for this checkout and for the earlier release."""

import json
import statistics
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright
from sqlalchemy import text

from benchmarks.cloning import writing
from benchmarks.releases import ragjury_of
from tests.support.dashboard import Dashboard, launch_chromium
from tests.support.postgres import Postgres, find_programs

DATABASES = ("SQLite", "PostgreSQL")
REVIEWER = "Benchmark one"

# Follows a link as a user does. It waits until the script has ended, and then for the first frame
# in which every chart is drawn.
_FOLLOW = """(href) => new Promise((resolve, reject) => {
  const app = document.querySelector("[data-testid=stApp]"), link = document.createElement("a");
  const all = (selector) => [...app.querySelectorAll(selector)];
  const title = () => app.querySelector("[data-testid=stMain] h1")?.textContent, left = title();
  let hasRun = false;
  const observer = new MutationObserver(() => (hasRun = true));
  observer.observe(app, { attributeFilter: ["data-test-script-state"] });
  link.setAttribute("href", href);
  document.body.append(link);
  const began = performance.now();
  link.click();
  const check = () => {
    const isDrawn = hasRun && title() !== left && app.dataset.testScriptState === "notRunning"
      && !all("[data-testid=stSkeleton]").some((skeleton) => skeleton.offsetHeight)
      && all("[data-testid=stPlotlyChart]").every((chart) => chart.querySelector(".subplot"));
    if (isDrawn) requestAnimationFrame(() => resolve(performance.now() - began));
    else if (performance.now() - began > 600000) reject(new Error(`${href} did not show`));
    else setTimeout(check, 10);
  };
  check();
})"""
# The earlier release stops listening for a moment whenever the page changes.
_IS_LISTENING = "window.ragjuryFollowsLinks || window.ragjuryLinks?.signal.aborted === false"
_FAILURES = "[data-testid=stException], .notice.bad[role=alert]"


@contextmanager
def new_database(kind: str) -> Iterator[str]:
    """The URL of an empty database of one of the `DATABASES`, for as long as the context lasts."""
    if kind == "SQLite":
        try:
            yield f"sqlite:///{Path('measured.db').resolve()}"
        finally:
            for file in Path().glob("measured.db*"):
                file.unlink()
        return
    server = Postgres(find_programs(), fsync="on", max_wal_size="4GB")
    try:
        yield server.new_database()
    finally:
        server.remove()


def command(source: Path, url: str, *arguments: str) -> list[str]:
    """The command line of `ragjury ARGUMENTS`, from a folder of source and on a database."""
    return ["env", f"RAGJURY_DATABASE_URL={url}", *ragjury_of(source, *arguments)]


def run_json(source: Path, url: str, *arguments: str) -> Any:
    """Run a command, and return what it prints with `--json`."""
    line = command(source, url, *arguments, "--json")
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


@contextmanager
def browsing(serve: list[str]) -> Iterator[tuple[Page, Dashboard]]:
    """Start a dashboard with this command, and open its Rubrics page, which has little on it."""
    server = Dashboard(command=[*serve, "--no-browser", "--port={port}"])
    try:
        with sync_playwright() as playwright:
            context = launch_chromium(playwright).new_context(
                viewport={"width": 1440, "height": 900}
            )
            context.add_cookies(
                [{"name": "ragjury_reviewer", "value": REVIEWER, "url": server.url}]
            )
            page = context.new_page()
            page.set_default_timeout(600_000)
            page.goto(f"{server.url}/rubrics")
            page.wait_for_selector("[data-test-script-state=notRunning] .stHtml h1")
            yield page, server
    finally:
        server.kill()


def follow(page: Page, view: str, lacks: str = _FAILURES) -> float:
    """Go from the Rubrics page to a view and back, and return the seconds until all of it showed.

    It must then have no error, and nothing that the selector `lacks` matches.
    """
    seconds = _click(page, view)
    unwanted = page.locator(f"{_FAILURES}, {lacks}").all_inner_texts()
    assert not unwanted, f"/{view}: {unwanted}"
    _click(page, "rubrics")
    return seconds


def _click(page: Page, view: str) -> float:
    page.wait_for_timeout(100)
    page.wait_for_function(_IS_LISTENING)
    return float(page.evaluate(_FOLLOW, f"./{view}")) / 1000


def first_looks(source: Path, url: str, views: Iterable[str], looks: int) -> dict[str, float]:
    """By view, the median time of some looks, for each of which the server has nothing cached.

    One look before those loads the code that the view needs, in the server and in the browser.
    """
    seconds = {}
    with browsing(command(source, url, "dashboard")) as (page, server):
        for view in views:
            times = []
            for _ in range(1 + looks):
                _outdate_caches(url)
                times.append(follow(page, view))
            seconds[view] = statistics.median(times[1:])
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
        print(f"The dashboard's peak memory, from {source.name}: {peak:,.0f} MB", flush=True)
    return seconds


def _outdate_caches(url: str) -> None:
    """The pages' caches of numbers have a run's revision or its time of creation in their key."""
    with writing(url) as tx:
        later = "created_at + interval '1 second'"
        if tx.dialect.name == "sqlite":
            later = "datetime(created_at, '1 second') || substr(created_at, 20)"
        tx.execute(text(f"UPDATE runs SET revision = revision + 1, created_at = {later}"))


def in_seconds(seconds: float | None) -> str:
    """A time as a cell of a table."""
    return "" if seconds is None else f"{seconds:.2f} s"


def summary_row(work: str, earlier: float, ours: float) -> list[str]:
    """A row of the summary that `make bench` prints."""
    return [
        work,
        f"Earlier release: {in_seconds(earlier)}",
        in_seconds(ours),
        f"{ours / earlier:.2f}",
    ]
