"""The `Judge` that evaluators are given: each request is paid for once, and each reply checked."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from ragjury._judge import reply_parsing
from ragjury._judge.endpoints import Endpoint, embedding_endpoint, moderation_endpoint
from ragjury._judge.options import JudgeOptions
from ragjury._judge.requests import (
    CaseError,
    Chat,
    Embedding,
    Moderation,
    Request,
    Response,
    prompt,
)
from ragjury._judge.usage_tracker import UsageTracker
from ragjury._records.llm import Reply

if TYPE_CHECKING:
    from ragjury._judge.retries import Caller

# What Ragas uses when it wants several different replies.
_SAMPLING_TEMPERATURE = 0.3
_RAISED_CAP = 4
_LONGEST_ECHO = 4_000


class Cache(Protocol):
    async def find(self, key: str) -> Response | None: ...

    async def keep(self, request: Request, response: Response) -> None:
        """Returns once the response is safely stored."""


class Client:
    """Shared by all the cases of a job."""

    def __init__(
        self, caller: "Caller", cache: Cache, meter: UsageTracker, concurrency: int
    ) -> None:
        self._caller, self._cache, self._meter = caller, cache, meter
        # A few more than may be at the server, so that the next ones are ready to leave.
        self._in_flight = asyncio.Semaphore(concurrency + concurrency // 2)
        self._under_way: dict[str, asyncio.Task[Response]] = {}

    async def fetch(self, request: Request) -> Response:
        """Equal requests that are made at the same time share one call."""
        if task := self._under_way.get(request.key):
            response = await task
            self._meter.record_reuse(request)
            return response
        task = self._under_way[request.key] = asyncio.create_task(self._fetch(request))
        try:
            return await task
        finally:
            del self._under_way[request.key]

    async def _fetch(self, request: Request) -> Response:
        if response := await self._cache.find(request.key):
            self._meter.record_reuse(request)
            return response
        # A call is in flight until its reply is stored, which bounds what a crash can lose.
        async with self._in_flight:
            response = await self._caller.call(request)
            await self._cache.keep(request, response)
        return response


@dataclass
class CaseJudge:
    """For one metric on one case. `spoiled` lists the cached replies that ended in its error."""

    fetch: Callable[[Request], Awaitable[Response]]
    endpoint: Endpoint
    options: JudgeOptions

    def __post_init__(self) -> None:
        self.spoiled: list[str] = []

    async def ask(
        self,
        task: str,
        reply: type[Reply],
        data: Mapping[str, object] | None = None,
        *,
        check: Callable[[Reply], None] | None = None,
        sample: int = 0,
    ) -> Reply:
        messages = (("user", prompt(task, reply, data)),)
        request = Chat(
            self.endpoint, messages, reply, self.options.max_tokens, self.options.temperature
        )
        if sample:
            warm = max(request.temperature, _SAMPLING_TEMPERATURE)
            request = replace(request, temperature=warm, seed=sample)
        asked = []
        try:
            for is_repair in (False, True):
                asked.append(request.key)
                response = await self.fetch(request)
                try:
                    return self._parse(response, reply, check)
                except ValueError as error:
                    fault = str(error).rstrip(".")
                    request = request if is_repair else _repair(request, response, fault)
            advice = " Raise judge.max_tokens." if response.finish == "length" else ""
            raise CaseError(
                f"The judge's reply was unusable, also on a second try: {fault}.{advice}"
            )
        except CaseError:
            self.spoiled += asked
            raise

    def _parse(
        self, response: Response, reply: type[Reply], check: Callable[[Reply], None] | None
    ) -> Reply:
        return reply_parsing.parse(response, reply, check)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        if not texts:
            return []
        request = Embedding(embedding_endpoint(), tuple(texts))
        return reply_parsing.unpack(await self._whole(request, "an embedding"))

    async def moderate(self, texts: Sequence[str]) -> list[dict[str, float]]:
        if not texts:
            return []
        request = Moderation(moderation_endpoint(), tuple(texts))
        return list(json.loads(await self._whole(request, "its scores")))

    async def _whole(self, request: Request, what: str) -> str:
        response = await self.fetch(request)
        if response.finish != "stop":
            self.spoiled.append(request.key)
            raise CaseError(response.text or f"The server's content filter withheld {what}.")
        return response.text


def _repair(request: Chat, response: Response, fault: str) -> Chat:
    if response.finish == "length":
        return replace(request, max_tokens=request.max_tokens * _RAISED_CAP)
    correction = (
        f"That reply cannot be used: {fault}. Do the same task again, and reply with the JSON "
        "object alone."
    )
    exchange = ("assistant", response.text[:_LONGEST_ECHO].strip() or "…"), ("user", correction)
    return replace(request, messages=(*request.messages, *exchange))
