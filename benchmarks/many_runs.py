"""500 runs with parameters: how soon the Runs page shows, beside MLflow's table of as many runs.

python -m benchmarks.many_runs [FOLDER]

It takes about ten minutes. A FOLDER keeps the databases for another time. MLflow is timed if the
variable MLFLOW names its command.
"""

import os
import statistics
import sys
import time
from contextlib import chdir
from itertools import product
from typing import Any

import httpx
from playwright.sync_api import Browser, sync_playwright

import ragjury
from benchmarks.measuring import print_table, scratch_folder
from benchmarks.synthetic import METRICS, write_golden, write_outputs
from tests.support.dashboard import Dashboard, launch_chromium, settle

CASES = 200
GRID: dict[str, list[object]] = {
    "chunk_size": [64, 128, 256, 512, 1024],
    "top_k": [1, 2, 3, 5, 10],
    "model": ["tiny", "small", "medium", "large"],
    "prompt": [f"v{number}" for number in range(1, 6)],
}
LOOKS = 5
# Each view, and a text that shows once its content is there.
VIEWS = {
    "The table": ("", "Page 1 of 25"),
    "The table, and all below it": ("", "Speed and cost"),
    "A search": ("search=top_k>=5", "Page 1 of 10"),
    "Sorted by verdict": ("sort=verdict", "Page 1 of 25"),
    "Which setting helped": ("view=parameters", "alone"),
    "Quality against cost": ("view=pareto", "The runs on the front"),
    "Side by side": ("view=cases", "Page 1 of"),
}
# Follows a link as a user does, and waits for the first frame that has the text.
FOLLOW = """([href, text]) => new Promise((resolve, reject) => {
  const main = document.querySelector("[data-testid=stMain]"), link = document.createElement("a");
  link.setAttribute("href", href);
  main.querySelector(".stHtml h1").append(link);
  const began = performance.now();
  link.click();
  const check = () => {
    if (document.querySelector("[data-testid=stMain]").textContent.includes(text)) {
      requestAnimationFrame(() => resolve(performance.now() - began));
    } else if (performance.now() - began > 60000) reject(new Error(`No "${text}" in ${href}`));
    else setTimeout(check, 10);
  };
  check();
})"""


def fill() -> None:
    """Store the runs, unless they are there already."""
    if len(ragjury.runs.list().runs):
        return
    ragjury.datasets.publish(write_golden(CASES), "golden")
    for number, values in enumerate(product(*GRID.values())):
        outputs = write_outputs(CASES, number / 25)
        parameters = dict(zip(GRID, values, strict=True))
        ragjury.evaluate(
            outputs, "golden", name=f"run-{number}", parameters=parameters, metrics=METRICS
        )


def time_views(browser: Browser) -> None:
    """Time each view on a server that has shown it before, with no verdict in its cache."""
    server = Dashboard("dashboard")
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    baselines = iter(range(500))

    def seconds(query: str, text: str, *, is_first_look: bool) -> float:
        if is_first_look:
            ragjury.datasets.set("golden", baseline=f"run-{next(baselines)}")
        page.goto(f"{server.url}/rubrics")
        page.wait_for_selector(".stHtml h1")
        settle(page)
        page.wait_for_function("window.ragjuryFollowsLinks")
        elapsed = float(page.evaluate(FOLLOW, [f"./runs?{query}", text])) / 1000
        settle(page)
        return elapsed

    def row(title: str) -> list[str]:
        seconds(*VIEWS[title], is_first_look=True)
        medians = (
            statistics.median(seconds(*VIEWS[title], is_first_look=first) for _ in range(LOOKS))
            for first in (True, False)
        )
        return [title, *(f"{median:.2f} s" for median in medians)]

    try:
        print_table(["View", "First look", "Again"], map(row, VIEWS))
        loads = [time_load(page, f"{server.url}/runs", "Page 1 of 25") for _ in range(LOOKS)]
        print(f"Loading the address anew: {statistics.median(loads):.2f} s")
    finally:
        page.close()
        server.kill()
    began = time.perf_counter()
    ragjury.list_runs()
    print(f"list_runs(), with every verdict: {time.perf_counter() - began:.2f} s")


def time_load(page: Any, url: str, text: str) -> float:
    """The time from entering an address until a text shows, with the browser's cache warm."""
    page.goto("about:blank")
    began = time.perf_counter()
    page.goto(url)
    page.wait_for_function("text => document.body.textContent.includes(text)", arg=text)
    return time.perf_counter() - began


class MlflowServer(Dashboard):  # type: ignore[misc]  # mypy does not follow the tests.
    def _is_healthy(self) -> bool:
        try:
            return httpx.get(f"http://127.0.0.1:{self.port}/health").is_success
        except httpx.TransportError:
            return False


def time_mlflow(browser: Browser, command: str) -> None:
    """Log the same runs' parameters and values to MLflow, and time its table."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    store = "--backend-store-uri=sqlite:///mlflow.db"
    server = MlflowServer(command=[command, "server", store, "--workers=1", "--port={port}"])
    try:
        api = httpx.Client(base_url=f"{server.url}/api/2.0/mlflow/", timeout=60)
        if not api.post("runs/search", json={"experiment_ids": ["0"]}).json().get("runs"):
            for number, listed in enumerate(ragjury.runs.list().runs):
                log_to_mlflow(api, number, ragjury.load_run(listed.run))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        url = f"{server.url}/#/experiments/0/runs"
        _, *loads = (time_load(page, url, "run-499") for _ in range(LOOKS + 1))
        print(f"MLflow, loading the address anew: {statistics.median(loads):.2f} s")
    finally:
        # Its server has processes of its own, which a kill would leave behind.
        server.process.terminate()
        server.process.wait()


def log_to_mlflow(api: httpx.Client, number: int, run: ragjury.Run) -> None:
    """Make the same run in MLflow, with its parameters and its metrics' values."""
    started = {"experiment_id": "0", "run_name": run.name, "start_time": 1 + number}
    batch = {
        "run_id": api.post("runs/create", json=started).json()["run"]["info"]["run_id"],
        "params": [{"key": name, "value": str(value)} for name, value in run.parameters.items()],
        "metrics": [
            {"key": name.replace("@", "_"), "value": aggregate.value, "timestamp": 1}
            for name, aggregate in run.metrics.items()
            if aggregate.value is not None
        ],
    }
    api.post("runs/log-batch", json=batch).raise_for_status()


def main() -> None:
    with chdir(sys.argv[1]) if sys.argv[1:] else scratch_folder(), sync_playwright() as playwright:
        fill()
        browser = launch_chromium(playwright)
        time_views(browser)
        if command := os.environ.get("MLFLOW"):
            time_mlflow(browser, command)


if __name__ == "__main__":
    main()
