"""Running the HTTP server that applications log to. `http_app` has its routes."""

from collections.abc import Callable

from ragjury._core.user_keys import load_user_keys
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError


def serve_streams(
    workspace: Workspace,
    *,
    host: str,
    port: int,
    rate: float,
    max_bytes: int,
    max_trace_bytes: int,
    starts_worker: bool,
    on_ready: Callable[[], None],
) -> None:
    """Accept records, feedback and traces for every stream, until the process is interrupted.

    Args:
        rate: The maximum number of requests per second, for each stream.
        max_bytes: The maximum size of a request's body, after decompression.
        max_trace_bytes: The same for a batch of spans.
        starts_worker: Whether to start a worker whenever records wait to be scored.
        on_ready: Called once the server is listening.
    """
    # Imported here, so that only a process that serves loads aiohttp and protobuf.
    from aiohttp import web

    from ragjury._features.monitoring.http_app import build_application

    load_user_keys()  # An unusable key is better told now than with each request.
    app = build_application(
        workspace,
        rate=rate,
        max_bytes=max_bytes,
        max_trace_bytes=max_trace_bytes,
        starts_worker=starts_worker,
    )
    try:
        web.run_app(app, host=host, port=port, print=lambda _: on_ready(), access_log=None)
    except OSError as error:
        cause = error.strerror or "no such address"
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}.") from None
