"""A stream with four days of traffic, and a real endpoint to log to."""

import httpx

from ragjury._features.monitoring.ingest import add_records
from ragjury._features.monitoring.online_scoring import score_new_records
from ragjury._features.monitoring.streams import create_stream, list_streams
from tests.support.postgres import free_port
from tests.support.processes import ForkedProcess, new_log, ragjury_command, read_log
from tests.support.waiting import wait_for


def record(n, day=1):
    """A logged answer. Odd ones are unsupported, and the fourth day is slow."""
    return {
        "id": f"r{n}",
        "time": f"2026-03-{day:02}T{n % 24:02}:00:00Z",
        "user": f"user{n % 7}",
        "question": f"Where is town{n}?",
        "answer": f"Dragons built its {n} walls." if n % 2 else f"Town{n} lies on river{n}.",
        "contexts": [f"Town{n} lies on river{n}."],
        "latency_ms": (900 if day == 4 else 100) + n % 10,
        "language": "en" if n % 3 else "ko",
    }


def stream_of(workspace, name="chat"):
    return next(stream for stream in list_streams(workspace) if stream.name == name)


def catch_up(workspace):
    """Score the stream's new records, as the worker would."""
    return score_new_records(workspace, stream_of(workspace))


def fill(workspace):
    """Create the stream "chat", with 30 scored records on each of four days."""
    create_stream(workspace, "chat")
    for day in (3, 1, 4, 2):  # a backlog need not come in order
        rows = [record(n, day) for n in range(day * 100, day * 100 + 30)]
        assert not add_records(workspace, stream_of(workspace), rows).rejected
    assert catch_up(workspace) == ""


class Endpoint:
    """A running `ragjury stream serve`, which starts no worker."""

    def __init__(self, token, *options):
        port = free_port()
        self.token = token
        self.url = f"http://127.0.0.1:{port}"
        self._command = ragjury_command(
            "stream", "serve", f"--port={port}", "--no-worker", *options
        )
        self._log = new_log()
        self.start()

    def start(self):
        with new_log() as stdout:
            self.process = ForkedProcess(self._command, stdout=stdout, stderr=self._log)
            wait_for(lambda: read_log(stdout) or self.process.poll() is not None)
            assert "Taking records" in read_log(stdout), self.output()

    def post(self, route, headers=(), **body):
        headers = {"Authorization": f"Bearer {self.token}", **dict(headers)}
        return httpx.post(f"{self.url}/v1/{route}", headers=headers, timeout=60, **body)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def output(self):
        return read_log(self._log)
