"""Ways to use RagJury that the recorder and the tests share, so that both do the very same."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import httpx
import streamlit as st
from click.testing import CliRunner
from streamlit.runtime.state.query_params import QueryParams
from streamlit.testing.v1 import AppTest

import ragjury
from ragjury._cli import main
from tests.compatibility import databases
from tests.support.postgres import free_port

# The recorder has the release give these out, in place of random ones.
INVITATION = "example-invitation"
STREAM_TOKEN = "rj_example-token"
# A study stores its file's full path, so every recording is made in this folder.
RECORDING_FOLDER = "/tmp/ragjury-recording"
INTERRUPTED_RUN = "run --golden towns@1 --target town_guide:answer --name resumed --metrics mrr"

_EXPORT = Path("exported.jsonl")


def run_command(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def json_result(line):
    """A command's exit status, what it prints with --json, and the rows that it exports."""
    result = run_command(f"{line} --json")
    outcome = {"exit status": result.exit_code}
    if result.exit_code in (0, 1):
        outcome["document"] = json.loads(result.stdout.replace(str(Path.cwd()), RECORDING_FOLDER))
    if _EXPORT.exists():
        outcome["rows"] = [json.loads(row) for row in _EXPORT.read_bytes().splitlines()]
        _EXPORT.unlink()
    return outcome


def interrupting(what):
    """While this is entered, `project/town_guide.py` interrupts a "run" or a "study"."""
    return mock.patch.dict(os.environ, INTERRUPT=what)


def metric_declarations():
    """By name, what each built-in metric's numbers mean, and the family that it belongs to."""
    held = ("family", "needs", "bounds", "higher_is_better", "reducer", "unit")
    metrics = json_result("metrics")["document"]["metrics"]
    return {name: {key: metric[key] for key in held} for name, metric in metrics.items()}


def metric_fingerprints():
    """By name, the fingerprint that each built-in metric's scores are stored under."""
    url = f"sqlite:///{Path('fingerprints.db').resolve()}"
    with chdir("fingerprints"), mock.patch.dict(os.environ, RAGJURY_MODERATION_MODEL="model-a"):
        ragjury.evaluate(
            "../every_field.jsonl", metrics="all", rubric="answer_quality", database=url
        )
    rows = databases.query(url, "SELECT name, fingerprint FROM run_metrics")
    return {row["name"]: row["fingerprint"] for row in rows}


def table_columns():
    """The columns of the DataFrames that a `Run` gives."""
    run = ragjury.load_run("base")
    frames = {
        "summary": run.summary(),
        "summary by a tag": run.summary(by="region"),
        "cases": run.cases(),
        "scores": run.scores(),
        "claims": run.claims(),
        "classes": run.classes("intent"),
        "confusion": run.confusion("intent"),
        "robustness": ragjury.load_run("live").robustness(),
    }
    return {
        name: {"index": list(frame.index.names), "columns": dict.fromkeys(frame.columns, True)}
        for name, frame in frames.items()
    }


@contextmanager
def _background_command(*arguments):
    """A command in a process of its own. It has printed its first line when this is entered."""
    command = [sys.executable, "-m", "ragjury", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), f"{arguments} did not start"
            yield
        finally:
            process.kill()


def http_replies(requests):
    """What `ragjury stream serve` replies to each request, with the recorded stream's token."""
    port = free_port()
    replies = []
    with _background_command("stream", "serve", f"--port={port}", "--no-worker"):
        for request in requests:
            response = httpx.post(
                f"http://127.0.0.1:{port}{request['route']}",
                headers={"Authorization": f"Bearer {request.get('token', STREAM_TOKEN)}"},
                json=request["body"],
                timeout=60,
            )
            replies.append({"status": response.status_code, "body": response.json()})
    return replies


def drop_unfinished_work(url):
    """Leave a store nothing to do, or the dashboard would start a worker that outlives the test."""
    databases.query(url, "UPDATE jobs SET state = 'cancelled' WHERE state = 'queued'")
    databases.query(url, "UPDATE streams SET scored_to = (SELECT max(id) FROM outputs)")


class Visit(NamedTuple):
    """What a page showed."""

    # The query parameters that it looked at, and those whose values its drop-downs took.
    description: dict
    selected: list
    html: str


class Pages:
    """The dashboard without a browser, as a person whose browser holds these cookies sees it."""

    def __init__(self, cookies):
        self._cookies = cookies
        script = Path(ragjury.__file__).parent.parent / "app.py"
        self._app = AppTest.from_file(str(script), default_timeout=120)

    def visit(self, url):
        address = httpx.URL(url)
        page = address.path.strip("/")
        self._app.switch_page(f"pages/{page}.py" if page else "app.py")
        self._app.query_params = dict(address.params)
        with (
            mock.patch.object(type(st.context), "cookies", self._cookies),
            _watching_query_parameters() as parameters,
        ):
            self._app.run()
        assert not self._app.exception, f"{url}: {self._app.exception[0].message}"
        selected = [box.value for box in self._app.selectbox]
        html = "".join(element.proto.body for element in self._app.main.get("html"))
        description = {
            "looks at": dict.fromkeys(sorted(parameters), True),
            "selects": {name: text for name, text in address.params.items() if text in selected},
        }
        return Visit(description, selected, html)


@contextmanager
def _watching_query_parameters():
    names = set()

    def watched(method):
        def look_up(parameters, name):
            names.add(name)
            return method(parameters, name)

        return look_up

    methods = {name: watched(getattr(QueryParams, name)) for name in ("__getitem__", "get_all")}
    with mock.patch.multiple(QueryParams, **methods):
        yield names
