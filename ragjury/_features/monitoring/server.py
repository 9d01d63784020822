"""The HTTP server that applications log to. A token names the stream."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError, ServiceError
from ragjury._features.monitoring import ingest, streams
from ragjury._readers import otlp
from ragjury._records.stream import StreamInfo

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Adder = Callable[[Workspace, StreamInfo, Sequence[Any]], ingest.Receipt]

MOST_EVENTS = 1_000
_UPKEEP_S = 2
_BODY_S = 60


class _Refused(Exception):
    def __init__(self, status: int, cause: str, headers: dict[str, str] | None = None) -> None:
        self.response = web.json_response({"error": cause}, status=status, headers=headers)


class _Allowance:
    """So many requests a second, of which one second's worth may come at once."""

    def __init__(self, rate: float) -> None:
        self._rate, self._most = rate, max(rate, 1)
        self._left, self._at = self._most, time.monotonic()

    def take(self) -> None:
        before, self._at = self._at, time.monotonic()
        self._left = min(self._left + (self._at - before) * self._rate, self._most)
        if self._left < 1:
            wait = {"Retry-After": str(math.ceil((1 - self._left) / self._rate))}
            raise _Refused(429, f"Over {self._rate:g} requests a second. Send lists.", wait)
        self._left -= 1


@web.middleware
async def _as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except _Refused as refused:
        return refused.response
    except InputError as error:
        return _Refused(400, str(error)).response
    except ServiceError:  # its message names the database
        cause = "The database failed, so nothing was stored. Send it again."
        return _Refused(503, cause, {"Retry-After": "2"}).response
    except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
        return _Refused(error.status, "POST to /v1/records, /v1/feedback or /v1/traces.").response


def ingest_application(
    workspace: Workspace, *, rate: float, most_bytes: int, upkeep: Callable[[], None]
) -> web.Application:
    """`upkeep` is called every few seconds."""
    allowances: dict[int, _Allowance] = {}

    async def admit(request: web.Request) -> tuple[StreamInfo, bytes]:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        stream = await asyncio.to_thread(streams.for_token, workspace, token.strip())
        if not stream or scheme.lower() != "bearer":
            cause = "Send a stream's token, as 'Authorization: Bearer TOKEN'."
            raise _Refused(401, cause, {"WWW-Authenticate": "Bearer"})
        allowances.setdefault(stream.run_id, _Allowance(rate)).take()
        try:
            return stream, await asyncio.wait_for(request.read(), _BODY_S)
        except web.HTTPRequestEntityTooLarge:
            raise _Refused(413, f"The body is over {most_bytes:,} bytes, unpacked.") from None
        except (web.RequestPayloadError, HttpProcessingError, OSError):
            raise InputError("The body is cut short, or cannot be unpacked.") from None

    def taking(add: Adder) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            stream, body = await admit(request)
            receipt = await asyncio.to_thread(lambda: add(workspace, stream, _events(body)))
            return web.json_response(asdict(receipt), status=422 if receipt.rejected else 200)

        return handle

    async def traces(request: web.Request) -> web.Response:
        stream, body = await admit(request)
        is_json = request.content_type == "application/json"
        rejected, cause = await asyncio.to_thread(
            lambda: ingest.add_spans(workspace, stream, otlp.read_spans(body, is_json=is_json))
        )
        kind = "application/json" if is_json else "application/x-protobuf"
        return web.Response(body=otlp.reply(rejected, cause, is_json=is_json), content_type=kind)

    async def keep_up() -> None:
        while True:
            with suppress(RagJuryError):  # the database may come back
                await asyncio.to_thread(ingest.finish_silent_traces, workspace)
                await asyncio.to_thread(upkeep)
            await asyncio.sleep(_UPKEEP_S)

    async def in_background(_: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(keep_up())
        yield
        task.cancel()

    app = web.Application(client_max_size=most_bytes, middlewares=[_as_json])
    app.router.add_post("/v1/records", taking(ingest.add_records))
    app.router.add_post("/v1/feedback", taking(ingest.add_feedback))
    app.router.add_post("/v1/traces", traces)
    app.cleanup_ctx.append(in_background)
    return app


def _events(body: bytes) -> list[Any]:
    try:
        given = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is no JSON object or list: {error}.") from None
    if isinstance(given, list) and len(given) > MOST_EVENTS:
        raise _Refused(413, f"Send at most {MOST_EVENTS:,} at once.")
    return given if isinstance(given, list) else [given]


def serve_ingest(app: web.Application, host: str, port: int, ready: Callable[[], None]) -> None:
    try:
        web.run_app(app, host=host, port=port, print=lambda _: ready(), access_log=None)
    except OSError as error:
        cause = error.strerror or "no such address"
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}.") from None
