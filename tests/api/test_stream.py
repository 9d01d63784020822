"""`ragjury.Stream` logs from inside an application, and never gets in its way."""

import logging
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

import ragjury


def test_the_logger_stores_what_it_can_and_never_raises(caplog):
    class Hostile:
        def __str__(self):
            raise RuntimeError("no text")

    stream = ragjury.Stream("chat")
    passages = ["The Seine."]
    key = stream.log("Which river?", "The Seine.", contexts=passages, user=7)
    passages.clear()
    stream.feedback(key, thumbs_up=True, clicked="seine")
    assert stream.flush()
    stream.log("Why?", Hostile())
    stream.log("When?", "Later", time=datetime.now(UTC) + timedelta(days=9))
    stream.feedback(key, thumbs_up="yes")
    assert (stream.flush(), stream.dropped) == (False, 3)
    assert len([r for r in caplog.records if r.levelno == logging.WARNING]) == 3
    assert stream.flush()
    run = ragjury.load_run("chat")
    assert run.cases()["contexts"][key] == ["The Seine."]
    assert run.metrics["human.thumbs_up"].value == 1

    nowhere = ragjury.Stream(url="not a url")
    nowhere.log("Why?", "So.")
    assert (nowhere.flush(), nowhere.dropped) == (False, 1)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_logs_too(endpoint):
    stream = ragjury.Stream(url=endpoint.url, token=endpoint.token)
    stream.log("Before?", "Yes.")
    assert stream.flush()
    if not (child := os.fork()):
        stream.log("After?", "Yes.")
        os._exit(not stream.flush(20))
    assert os.waitpid(child, 0)[1] == 0
    assert list(ragjury.load_run("chat").cases()["question"]) == ["Before?", "After?"]


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import ragjury; ragjury.Stream", {"sqlalchemy", "numpy", "httpx"}),
        (
            "import ragjury._features.monitoring",
            {"aiohttp", "google.protobuf", "httpx", "phonenumbers"},
        ),
    ],
)
def test_logging_loads_no_library_that_it_does_not_need(statement, unwanted):
    command = [sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert unwanted.isdisjoint(loaded)
