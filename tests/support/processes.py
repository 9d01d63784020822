"""Real processes that start quickly, because they are forked with the libraries already imported.

A test of what a fresh interpreter imports must use `subprocess` instead.
"""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path


def ragjury_command(*arguments):
    return [sys.executable, "-m", "ragjury", *map(str, arguments)]


class ForkedProcess:
    """A `subprocess.Popen` for `python [-P] -m MODULE ...`. Its output may go to open files."""

    def __init__(self, command, stdout=None, stderr=None):
        start = command.index("-m")
        assert command[:start] in ([sys.executable], [sys.executable, "-P"]), command
        module, *arguments = command[start + 1 :]
        self.returncode = None

        ours, theirs = socket.socketpair()
        with ours, theirs:
            outputs = [stdout.fileno() if stdout else 1, stderr.fileno() if stderr else 2]
            socket.send_fds(_fork_server(), [b"!"], [theirs.fileno(), *outputs])
            self._messages = ours.makefile("rw")
        request = {
            "module": module,
            "arguments": arguments,
            "folder": str(Path.cwd()),
            "safe_path": "-P" in command[:start],
            "environment": dict(os.environ),
        }
        print(json.dumps(request), file=self._messages, flush=True)
        self.pid = int(self._messages.readline())
        self._watcher = threading.Thread(target=self._read_exit_status, daemon=True)
        self._watcher.start()

    def _read_exit_status(self):
        with self._messages:
            self.returncode = int(self._messages.readline())

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._watcher.join(timeout)
        assert self.returncode is not None, f"Process {self.pid} has not ended."
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, error_type, error, traceback):
        if error:
            self.kill()
        self.wait()


def run_forked(command, check=False):
    """Run a command to its end, as `subprocess.run` does, and capture its output as text."""
    with (
        new_log() as stdout,
        new_log() as stderr,
        ForkedProcess(command, stdout, stderr) as process,
    ):
        status = process.wait()
        assert status == 0 or not check, read_log(stderr)
        return subprocess.CompletedProcess(command, status, read_log(stdout), read_log(stderr))


def new_log():
    """A temporary file for a process's output."""
    return tempfile.TemporaryFile("a+", encoding="utf-8")


def read_log(log):
    log.seek(0)
    return log.read()


@cache
def _fork_server():
    """Start the server, and return the socket on which it takes requests."""
    ours, theirs = socket.socketpair()
    script = Path(__file__).with_name("fork_server.py")
    with theirs:
        # -P keeps this folder's modules from hiding libraries of the same name.
        command = [sys.executable, "-P", script, str(theirs.fileno())]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])

    @atexit.register
    def stop():
        ours.close()
        server.wait()

    return ours
