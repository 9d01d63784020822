"""A real dashboard process, and Chromium to look at it with."""

import os
import shutil
import subprocess
from http.client import HTTPConnection

from tests.support.postgres import free_port
from tests.support.processes import new_log, ragjury_command, read_log
from tests.support.waiting import wait_for

CHROMIUM_FLAGS = [
    "--disable-gpu",
    # Emulating a GPU takes a third of a page's processor time, and no page uses WebGL.
    "--disable-software-rasterizer",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
]
# The headless shell comes first: it has no browser window to build, which halves a page's cost.
CHROMIUM_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def find_chromium():
    """The path of the browser that CHROMIUM names, or else of any Chromium that is installed."""
    for name in (os.environ.get("CHROMIUM"), *CHROMIUM_NAMES):
        if name and (path := shutil.which(name)):
            return path
    return None


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)


class Dashboard:
    """A running server: `ragjury ARGUMENTS`, or `command`, in which `{port}` is filled in."""

    def __init__(self, *arguments, command=None, port=None, base_path="", popen=subprocess.Popen):
        self.port = port or free_port()
        self.url = f"http://localhost:{self.port}{base_path}"
        self._base_path = base_path
        if base_path:
            arguments = (*arguments, "--base-path", base_path)
        command = command or ragjury_command(*arguments, "--no-browser", "--port={port}")
        self._command = [part.format(port=self.port) for part in command]
        self._popen = popen
        self._log = new_log()
        self.start()

    def start(self):
        self.process = self._popen(self._command, stdout=self._log, stderr=self._log)
        try:
            wait_for(lambda: self.process.poll() is not None or self._is_healthy())
        except AssertionError:
            self.kill()
        assert self.process.poll() is None, f"The server did not start:\n{self.output()}"

    def _is_healthy(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=5)
        try:
            connection.request("GET", f"{self._base_path}/_stcore/health")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def output(self):
        return read_log(self._log)


def settle(page):
    """Wait until the page's script has run to its end."""
    page.wait_for_selector("[data-testid=stSidebar] .brand", state="attached")
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")


def choose(page, label, option):
    """Pick an option of a select box."""
    settle(page)
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def main_of(page):
    """The page without its sidebar."""
    return page.get_by_test_id("stMain")


def status(page):
    """The line in which the annotation page says whether the labels are saved."""
    return page.locator(".annotation [role=status]")


def open_queue(page, url, queue, reviewer="One"):
    """Open a queue's annotation page as this reviewer, and wait until it takes keys."""
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": reviewer, "url": url}])
    page.goto(f"{url}/review?queue={queue}")
    status(page).wait_for()
    return page


def case_on_screen(page):
    """The id of the `numbered` case that the annotation page shows."""
    return f"n{int(page.locator('.annotation .question').inner_text()[9:-1]):03}"


def visit(page, title):
    """Follow a link of the sidebar."""
    settle(page)
    page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()


def click(page, name):
    """Click a button of the page."""
    settle(page)
    main_of(page).get_by_role("button", name=name).first.click()


def download(page, name):
    """Click a button that downloads a file, and return the file's path."""
    with page.expect_download() as started:
        click(page, name)
    return started.value.path()


def expect_title(page, text):
    """Wait until the page's title has this text, and the last page's title is gone."""
    page.locator("h1", has_text=text).wait_for()
    page.locator("h1", has_not_text=text).first.wait_for(state="detached")
