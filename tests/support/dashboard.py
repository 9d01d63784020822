"""A real dashboard process, and Chromium to look at it with."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from http.client import HTTPConnection

from tests.support.postgres import free_port

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
]


def find_chromium():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


class Dashboard:
    """`command` gets the port as `{port}`."""

    def __init__(self, *arguments, command=None, port=None):
        self.port = port or free_port()
        self.url = f"http://localhost:{self.port}"
        ragjury = [sys.executable, "-m", "ragjury", *arguments, "--no-browser", "--port={port}"]
        self.command = [part.format(port=self.port) for part in command or ragjury]
        self.log = tempfile.TemporaryFile("a+")  # noqa: SIM115 (lives as long as the process)
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=self.log, stderr=subprocess.STDOUT)
        for _ in range(600):
            assert self.process.poll() is None, self.output()
            connection = HTTPConnection("127.0.0.1", self.port, timeout=5)
            try:
                connection.request("GET", "/_stcore/health")
                if connection.getresponse().status == 200:
                    return
            except OSError:
                pass
            finally:
                connection.close()
            time.sleep(0.1)
        self.kill()
        raise TimeoutError(self.output())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def output(self):
        self.log.seek(0)
        return self.log.read()


def settle(page):
    """Wait until the page's script has run to its end."""
    page.wait_for_selector("[data-testid=stSidebar] .brand", state="attached")
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")


def choose(page, label, option):
    settle(page)
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def main_of(page):
    return page.get_by_test_id("stMain")


def status(page):
    """What the judging page says about saving."""
    return page.locator(".judging [role=status]")


def open_queue(page, url, queue, reviewer="One"):
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": reviewer, "url": url}])
    page.goto(f"{url}/review?queue={queue}")
    status(page).wait_for()
    return page
