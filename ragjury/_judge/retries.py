"""Retrying calls to a server that may be busy, broken, or particular about its parameters."""

import asyncio
import logging
import random
import threading
import time
from collections import Counter
from dataclasses import replace

from pydantic import BaseModel

from ragjury._errors import ServiceError
from ragjury._judge import cut_prompts
from ragjury._judge.capabilities import CONTEXT_TOO_LONG, Capabilities
from ragjury._judge.endpoints import Endpoint
from ragjury._judge.options import JudgeOptions
from ragjury._judge.requests import CaseError, Chat, Request, Response
from ragjury._judge.transport import CallFailed, FailureKind, Transport
from ragjury._judge.usage_tracker import Stopped, UsageTracker

# The wait before a retry starts at this, and doubles up to the maximum.
FIRST_WAIT_S = 0.5
_MAX_BACKOFF_S = 30
_MAX_ATTEMPTS = 50
# A server's request to wait is logged from this length on.
_MIN_LOGGED_PAUSE_S = 5
# If the server asks for a longer wait, the job ends instead, and can be resumed.
_MAX_PAUSE_S = 300
_STOP_CHECK_INTERVAL_S = 0.1

_log = logging.getLogger("ragjury")


# The reply to a health check. A docstring would be sent to the server, as part of the schema.
class Ping(BaseModel):
    ok: bool


class RetryingCaller:
    """Makes calls, with exponential backoff and within the budget.

    Once `stop` is set, no further call is sent. The caller sets it itself on an outage.

    Attributes:
        capabilities: What has been learnt so far about the parameters that the server accepts.
    """

    def __init__(
        self,
        options: JudgeOptions,
        usage_tracker: UsageTracker,
        capabilities: Capabilities,
        stop: threading.Event,
    ) -> None:
        self.capabilities = capabilities
        self._options = options
        self._usage_tracker = usage_tracker
        self._stop = stop
        self._transport = Transport(options, before_send=lambda: self._wait(0))
        self._successes: Counter[Endpoint] = Counter()
        self._paused_until = 0.0
        self._health_check_lock = asyncio.Lock()
        # By a suspicious number of prompt tokens, whether the server cuts prompts to that.
        self._cuts_at: dict[int | None, bool] = {}
        self._probe_lock = asyncio.Lock()

    async def close(self) -> None:
        """Close the connections."""
        await self._transport.close()

    async def call(self, request: Request) -> Response:
        """Return the server's response to a request.

        Raises a `CaseError` if only this request fails, and a `ServiceError` if all would.
        """
        endpoint = request.endpoint
        attempts = failures = timeouts = 0
        while attempts < _MAX_ATTEMPTS:
            attempts += 1
            successes_before = self._successes[endpoint]
            try:
                response = await self._send_with_fallbacks(request)
                if isinstance(request, Chat) and await self._was_cut(request, response):
                    raise cut_prompts.cut_prompt_error(request, response)
                return response
            except CallFailed as error:
                failure = error
            failures += 1
            if failure.kind is FailureKind.TIMEOUT:
                timeouts += 1
            if failure.retry_after_s is not None:
                self._pause_all_calls(endpoint, failure.retry_after_s, failure.cause)
            # A call that timed out may have been billed, so it gets only one more try.
            is_final = failure.kind in (FailureKind.REJECTED, FailureKind.DENIED) or timeouts > 1
            if is_final or failures > self._options.retries:
                break
            await self._wait(_backoff_s(failures))
            # A rate limit that lets other calls through will let this one through in time.
            others_succeed = self._successes[endpoint] > successes_before
            if failure.kind is FailureKind.RATE_LIMITED and others_succeed:
                failures = min(failures, self._options.retries - 1)
        await self._check_health(request)
        tries = f", after {attempts} tries" if attempts > 1 else ""
        raise CaseError(f"{endpoint} failed on this case{tries}: {failure.cause}.")

    async def _was_cut(self, request: Chat, response: Response) -> bool:
        """Find out whether the server cut the prompt, if need be by sending it a longer one."""
        if cut_prompts.is_clearly_cut(request, response):
            return True
        if not cut_prompts.fills_a_window(request, response):
            return False
        async with self._probe_lock:
            if response.input_tokens not in self._cuts_at:
                to_probe = await self._send_with_fallbacks(cut_prompts.longer_probe(request))
                self._cuts_at[response.input_tokens] = cut_prompts.probe_shows_cut(
                    response, to_probe
                )
            return self._cuts_at[response.input_tokens]

    def _pause_all_calls(self, endpoint: Endpoint, pause_s: float, cause: str) -> None:
        """Obey a server's request to wait, which holds for every call and not only for one."""
        if pause_s > _MAX_PAUSE_S:
            raise ServiceError(
                f"{endpoint} asks for a wait of {pause_s / 60:,.0f} minutes: {cause}."
            )
        if pause_s >= _MIN_LOGGED_PAUSE_S and time.monotonic() > self._paused_until:
            _log.warning("%s asks for a wait of %.0f s.", endpoint, pause_s)
        self._paused_until = max(self._paused_until, time.monotonic() + pause_s)

    async def _wait(self, seconds: float) -> None:
        """Wait for this long, and for any pause to end. Raises `Stopped` once `stop` is set."""
        until = time.monotonic() + seconds
        while not self._stop.is_set():
            left_s = max(until, self._paused_until) - time.monotonic()
            if left_s <= 0:
                return
            await asyncio.sleep(min(left_s, _STOP_CHECK_INTERVAL_S))
        raise Stopped

    async def _send_with_fallbacks(self, request: Request) -> Response:
        """Send a request, and again without each parameter that the server rejects."""
        capabilities = self.capabilities
        holds_for_all_requests = False
        while True:
            try:
                async with self._usage_tracker.reserve_budget(
                    request, limits_tokens=capabilities.limits_tokens
                ):
                    response = await self._transport.send(request, capabilities)
                    self._usage_tracker.record(request, response)
            except CallFailed as failure:
                if failure.kind is FailureKind.TIMEOUT:
                    self._usage_tracker.record_unanswered(request)
                if failure.kind is not FailureKind.REJECTED or not isinstance(request, Chat):
                    raise
                has_worked = self._successes[request.endpoint] > 0
                fallback = capabilities.fallback(failure.cause, guess=not has_worked)
                if fallback is None:
                    raise
                capabilities = fallback
                # One long case, or one raised token limit, says nothing about the other requests.
                holds_for_all_requests = (
                    request.max_tokens == self._options.max_tokens
                    and not CONTEXT_TOO_LONG.search(failure.cause)
                )
            except ServiceError:
                self._stop.set()  # This must happen before the next call takes this one's slot.
                raise
            else:
                self._successes[request.endpoint] += 1
                if holds_for_all_requests:
                    self.capabilities = capabilities
                if 0 < request.max_tokens < (response.output_tokens or 0):
                    self.capabilities = self.capabilities.after_overlong_reply()
                return response

    async def _check_health(self, failed: Request) -> None:
        """Raise a `ServiceError` if even a trivial request fails.

        This tells an outage from one bad case, so that an outage does not fill a run with errors.
        """
        endpoint = failed.endpoint
        successes_before = self._successes[endpoint]
        async with self._health_check_lock:
            if self._successes[endpoint] > successes_before:
                return
            try:
                await self._send_with_fallbacks(_trivial_request(failed))
            except CallFailed as failure:
                if self._successes[endpoint] == successes_before:
                    self._stop.set()
                    raise ServiceError(
                        failure.outage_message or f"{endpoint} is not working: {failure.cause}."
                    ) from None


def _backoff_s(failures: int) -> float:
    """Return the wait before the next try: exponential backoff, with jitter."""
    return min(FIRST_WAIT_S * 2.0 ** (failures - 1), _MAX_BACKOFF_S) * random.uniform(0.5, 1)


def _trivial_request(like: Request) -> Request:
    if isinstance(like, Chat):
        return replace(like, messages=(("user", 'Reply in JSON: {"ok": true}'),), reply=Ping)
    return replace(like, texts=("ok",))
