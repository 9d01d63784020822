"""The aiohttp application that takes records, feedback and traces. A token names the stream."""

import asyncio
import json
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError, ServiceError
from ragjury._features.monitoring import ingest, trace_intake
from ragjury._features.monitoring.streams import stream_for_token
from ragjury._formatting import pluralize
from ragjury._readers import otlp
from ragjury._records.stream import StreamInfo

_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_AddEvents = Callable[[Workspace, StreamInfo, Sequence[Any]], ingest.Receipt]

_log = logging.getLogger("ragjury")

_MAX_EVENTS = 1_000
_MAX_TRACE_ERRORS = 3
_MAINTENANCE_INTERVAL_S = 2
_BODY_TIMEOUT_S = 60


def build_application(
    workspace: Workspace, *, rate: float, max_bytes: int, max_trace_bytes: int, starts_worker: bool
) -> web.Application:
    """Build the application. The arguments are those of `serve_streams`."""
    routes = _Routes(workspace, rate, max_trace_bytes)

    async def maintain_in_background(_: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(_maintain(workspace, starts_worker))
        yield
        task.cancel()

    app = web.Application(client_max_size=max_bytes, middlewares=[_errors_as_json])
    app.router.add_post("/v1/records", routes.records)
    app.router.add_post("/v1/feedback", routes.feedback)
    app.router.add_post("/v1/traces", routes.traces)
    app.cleanup_ctx.append(maintain_in_background)
    return app


async def _maintain(workspace: Workspace, starts_worker: bool) -> None:
    """Every few seconds, store the overdue traces and see that a worker runs if one is needed."""
    while True:
        # The database may come back, so its failure does not end the loop.
        with suppress(RagJuryError):
            await asyncio.to_thread(trace_intake.finish_silent_traces, workspace)
            if starts_worker:
                await asyncio.to_thread(jobs.ensure_worker, workspace)
        await asyncio.sleep(_MAINTENANCE_INTERVAL_S)


def _error_response(
    status: int, message: str, headers: dict[str, str] | None = None
) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=headers)


class _Refused(Exception):
    """A request is refused with this HTTP status."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        self.response = _error_response(status, message, headers)


@web.middleware
async def _errors_as_json(request: web.Request, handler: _Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except _Refused as refused:
        return refused.response
    except InputError as error:
        return _error_response(400, str(error))
    except ServiceError:
        # The error's own message names the database, which is none of the client's business.
        message = "The database failed, so nothing was stored. Send the request again."
        return _error_response(503, message, {"Retry-After": "2"})
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        return _error_response(error.status, "POST to /v1/records, /v1/feedback or /v1/traces.")


class _RateLimit:
    """A token bucket: `rate` requests per second, of which one second's worth may come at once."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._capacity = max(rate, 1)
        self._available = self._capacity
        self._refilled_at = time.monotonic()

    def count_request(self) -> None:
        """Count one request, or refuse it if the limit is reached."""
        now = time.monotonic()
        refill = (now - self._refilled_at) * self._rate
        self._available = min(self._available + refill, self._capacity)
        self._refilled_at = now
        if self._available < 1:
            wait_s = math.ceil((1 - self._available) / self._rate)
            raise _Refused(
                429,
                f"The limit is {self._rate:g} requests per second. Send events in lists.",
                {"Retry-After": str(wait_s)},
            )
        self._available -= 1


class _Routes:
    """The request handlers. They parse and store in threads, to keep the event loop free."""

    def __init__(self, workspace: Workspace, rate: float, max_trace_bytes: int) -> None:
        self._workspace = workspace
        self._rate = rate
        self._warned_streams: set[int] = set()
        self._max_trace_bytes = max_trace_bytes
        self._rate_limits: dict[int, _RateLimit] = {}

    async def records(self, request: web.Request) -> web.Response:
        return await self._store_events(request, ingest.add_records)

    async def feedback(self, request: web.Request) -> web.Response:
        return await self._store_events(request, ingest.add_feedback)

    async def traces(self, request: web.Request) -> web.Response:
        stream, body = await self._admit(request.clone(client_max_size=self._max_trace_bytes))
        is_json = request.content_type == "application/json"

        def store() -> trace_intake.SpanReceipt:
            spans = otlp.read_spans(body, is_json=is_json)
            return trace_intake.add_spans(self._workspace, stream, spans)

        receipt = await asyncio.to_thread(store)
        messages = receipt.errors[:_MAX_TRACE_ERRORS]
        # OpenTelemetry's exporters do not show the reply, so nobody would learn why.
        if messages and stream.run_id not in self._warned_streams:
            self._warned_streams.add(stream.run_id)
            _log.warning("The stream %r left out a trace. %s", stream.name, messages[0])
        if receipt.late:
            late = pluralize(receipt.late, "span")
            messages.append(f"Ignored {late} of traces that are stored already.")
        return web.Response(
            body=otlp.reply(receipt.rejected, " ".join(messages), is_json=is_json),
            content_type="application/json" if is_json else "application/x-protobuf",
        )

    async def _store_events(self, request: web.Request, add: _AddEvents) -> web.Response:
        stream, body = await self._admit(request)
        receipt = await asyncio.to_thread(lambda: add(self._workspace, stream, _parse_events(body)))
        reply = {
            "stored": receipt.stored,
            "ignored": receipt.ignored,
            "rejected": [{"index": index, "error": error} for index, error in receipt.rejected],
        }
        return web.json_response(reply, status=422 if receipt.rejected else 200)

    async def _admit(self, request: web.Request) -> tuple[StreamInfo, bytes]:
        """Check the token and the rate limit, and only then read the body."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        stream = await asyncio.to_thread(stream_for_token, self._workspace, token.strip())
        if not stream or scheme.lower() != "bearer":
            message = "Send a stream's token, as 'Authorization: Bearer TOKEN'."
            raise _Refused(401, message, {"WWW-Authenticate": "Bearer"})
        self._rate_limits.setdefault(stream.run_id, _RateLimit(self._rate)).count_request()
        try:
            return stream, await asyncio.wait_for(request.read(), _BODY_TIMEOUT_S)
        except web.HTTPRequestEntityTooLarge:
            message = f"The body is over {request.client_max_size:,} bytes after decompression."
            raise _Refused(413, message) from None
        except (web.RequestPayloadError, HttpProcessingError, OSError):
            raise InputError("The body is truncated, or cannot be decompressed.") from None


def _parse_events(body: bytes) -> list[Any]:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not a JSON object or list: {error}.") from None
    if not isinstance(content, list):
        return [content]
    if len(content) > _MAX_EVENTS:
        raise _Refused(413, f"Send at most {_MAX_EVENTS:,} events per request.")
    return content
