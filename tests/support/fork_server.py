"""A process that imports the heavy libraries once, and forks a new process for each request.

`tests.support.processes` starts it and talks to it. None of RagJury's own modules are loaded here,
so each command still imports them itself, in its own order.
"""

import gc
import importlib
import json
import os
import runpy
import socket
import sys
from contextlib import suppress
from functools import cache

LIBRARIES = (
    "aiohttp.web",
    "alembic.command",
    "httpx",
    "jinja2",
    "langchain_openai",
    "numpy",
    "openai.resources.chat",
    "pandas",
    "psycopg2",
    "pydantic",
    "rich.console",
    "scipy.special",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "starlette.applications",
    "streamlit.web.cli",
    "uvicorn",
)


def scan_for_components_once():
    """Streamlit reads every installed package's metadata for each app, which is slow."""
    from streamlit.components.v2 import manifest_scanner

    manifest_scanner.scan_component_manifests = cache(manifest_scanner.scan_component_manifests)
    manifest_scanner.scan_component_manifests()


def main():
    gc.disable()
    for name in LIBRARIES:
        importlib.import_module(name)
    scan_for_components_once()
    # Otherwise each child would scan these objects, and so copy the memory that holds them.
    gc.freeze()
    gc.enable()

    with socket.socket(fileno=int(sys.argv[1])) as requests:
        channel, stdout, stderr = fork_for_each_request(requests)
    with socket.socket(fileno=channel) as connection, connection.makefile("rw") as messages:
        request = json.loads(messages.readline())
        fork_and_report(messages)
    run_module(request, stdout, stderr)


def fork_for_each_request(requests):
    """Return only in a child, with its request's file descriptors. The server ends with pytest."""
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 1, 3)
        reap_children()
        if not message:
            os._exit(0)
        if os.fork() == 0:
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)


def reap_children():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def fork_and_report(messages):
    """Return only in the child. The parent reports the child's id, and later its exit status."""
    pid = os.fork()
    if pid == 0:
        return
    try:
        print(pid, file=messages, flush=True)
        _, status = os.waitpid(pid, 0)
        print(os.waitstatus_to_exitcode(status), file=messages, flush=True)
    finally:
        os._exit(0)


def run_module(request, stdout, stderr):
    """Do what `python -m` does, in the test's folder and environment."""
    for descriptor, standard in ((stdout, 1), (stderr, 2)):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    if not request["safe_path"]:
        sys.path.insert(0, request["folder"])
    sys.argv = [request["module"], *request["arguments"]]
    runpy.run_module(request["module"], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
