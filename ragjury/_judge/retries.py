"""Getting one response out of a server that may be busy, broken or particular."""

import asyncio
import logging
import random
import threading
import time
from collections import Counter
from dataclasses import replace

from pydantic import BaseModel

from ragjury._errors import ServiceError
from ragjury._judge.capabilities import TOO_LONG, Capabilities
from ragjury._judge.endpoints import Endpoint
from ragjury._judge.options import JudgeOptions
from ragjury._judge.requests import CaseError, Chat, Request, Response
from ragjury._judge.transport import CallFailed, Transport
from ragjury._judge.usage_tracker import Stopped, UsageTracker

FIRST_WAIT_S = 0.5
_LONGEST_BACKOFF_S = 30
_MOST_ATTEMPTS = 50
_NOTICEABLE_WAIT_S = 5
# Asked to wait longer, the job ends instead, and can be resumed.
_LONGEST_WAIT_S = 300

_log = logging.getLogger("ragjury")


class Ping(BaseModel):
    ok: bool


class Caller:
    def __init__(
        self,
        options: JudgeOptions,
        meter: UsageTracker,
        dialect: Capabilities,
        stop: threading.Event,
    ) -> None:
        """Once `stop` is set, no further call is sent."""
        self.dialect = dialect
        self._stop = stop
        self._options, self._meter = options, meter
        self._transport = Transport(options, lambda: self._wait(0))
        self._successes: Counter[Endpoint] = Counter()
        self._paused_until = 0.0
        self._pinging = asyncio.Lock()

    async def close(self) -> None:
        await self._transport.close()

    async def call(self, request: Request) -> Response:
        """Raises a `CaseError` if only this request fails, and a `ServiceError` if all would."""
        endpoint = request.endpoint
        attempts = failures = timeouts = 0
        while attempts < _MOST_ATTEMPTS:
            attempts += 1
            successes = self._successes[endpoint]
            try:
                return await self._negotiate(request)
            except CallFailed as error:
                failure = error
            failures += 1
            # A call that timed out may have been billed, so it gets only one more try.
            timeouts += failure.kind == "timeout"
            wait_s = self._backoff(failure, failures, endpoint)
            is_final = failure.kind in ("rejected", "denied") or timeouts > 1
            if is_final or failures > self._options.retries:
                break
            await self._wait(wait_s)
            # A limit that lets other calls through will let this one through in time.
            if failure.kind == "limited" and self._successes[endpoint] > successes:
                failures = min(failures, self._options.retries - 1)
        await self._require_health(request)
        tries = f", after {attempts} tries" if attempts > 1 else ""
        raise CaseError(f"{endpoint} failed on this case{tries}: {failure.cause}.")

    def _backoff(self, failure: CallFailed, failures: int, endpoint: Endpoint) -> float:
        if failure.wait_s is not None:
            if failure.wait_s > _LONGEST_WAIT_S:
                raise ServiceError(
                    f"{endpoint} asks for a wait of {failure.wait_s / 60:,.0f} minutes: "
                    f"{failure.cause}."
                )
            if failure.wait_s >= _NOTICEABLE_WAIT_S and time.monotonic() > self._paused_until:
                _log.warning("%s asks for a wait of %.0f s.", endpoint, failure.wait_s)
            # It holds for every call, not just this one.
            self._paused_until = max(self._paused_until, time.monotonic() + failure.wait_s)
        return min(FIRST_WAIT_S * 2.0 ** (failures - 1), _LONGEST_BACKOFF_S) * random.uniform(
            0.5, 1
        )

    async def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self._stop.is_set():
            if (left := max(until, self._paused_until) - time.monotonic()) <= 0:
                return
            await asyncio.sleep(min(left, 0.1))
        raise Stopped

    async def _negotiate(self, request: Request) -> Response:
        """Send it, leaving out whatever parameters the server turns down."""
        dialect, is_lesson = self.dialect, False
        while True:
            try:
                async with self._meter.allowance(request, is_capped=dialect.is_capped):
                    response = await self._transport.send(request, dialect)
                    self._meter.record(request, response)
            except CallFailed as failure:
                if failure.kind == "timeout":
                    self._meter.record_unanswered(request)
                plainer = dialect.after(failure.cause, guess=not self._successes[request.endpoint])
                if failure.kind != "rejected" or not plainer or not isinstance(request, Chat):
                    raise
                # One long case, or one raised cap, says nothing about the other requests.
                is_usual = request.max_tokens == self._options.max_tokens
                dialect, is_lesson = plainer, is_usual and not TOO_LONG.search(failure.cause)
            except ServiceError:
                self._stop.set()  # before the next call can take this one's place
                raise
            else:
                self._successes[request.endpoint] += 1
                if is_lesson:
                    self.dialect = dialect
                return response

    async def _require_health(self, failed: Request) -> None:
        """Tell an outage from one bad case, so that an outage does not fill a run with errors."""
        endpoint = failed.endpoint
        successes = self._successes[endpoint]
        ping = (
            replace(failed, messages=(("user", 'Reply in JSON: {"ok": true}'),), reply=Ping)
            if isinstance(failed, Chat)
            else replace(failed, texts=("ok",))
        )
        async with self._pinging:
            if self._successes[endpoint] > successes:
                return
            try:
                await self._negotiate(ping)
            except CallFailed as failure:
                if self._successes[endpoint] == successes:
                    self._stop.set()
                    otherwise = f"{endpoint} is not working: {failure.cause}."
                    raise ServiceError(failure.if_general or otherwise) from None
