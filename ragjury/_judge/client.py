"""The `Judge` that evaluators are given. Each request is paid for once, and each reply checked."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Protocol

from ragjury._judge import cut_prompts, reply_parsing
from ragjury._judge.endpoints import (
    Endpoint,
    embedding_endpoint,
    judge_endpoint,
    moderation_endpoint,
)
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
from ragjury._records.llm import Judge, Reply, Subject

if TYPE_CHECKING:
    from ragjury._judge.retries import RetryingCaller

# Ragas uses this temperature when it wants several different replies.
_SAMPLING_TEMPERATURE = 0.3
# A reply that was cut short is asked for again with this many times the token limit.
_TOKEN_LIMIT_FACTOR = 4
# A repair request quotes at most this many characters of the bad reply.
_MAX_QUOTED_CHARS = 4_000


class Cache(Protocol):
    """Where responses are stored, by the keys of their requests."""

    async def find(self, key: str) -> Response | None:
        """Return the stored response, if there is one."""

    async def keep(self, request: Request, response: Response, subject: Subject | None) -> None:
        """Store a response, and return once it is safe."""


class Client:
    """Gets responses from the cache or else from the server. All the cases of a job share one."""

    def __init__(
        self, caller: "RetryingCaller", cache: Cache, usage_tracker: UsageTracker, concurrency: int
    ) -> None:
        self._caller = caller
        self._cache = cache
        self._usage_tracker = usage_tracker
        # This allows a few more calls than may be at the server, so that the next ones are ready.
        self._in_flight = asyncio.Semaphore(concurrency + concurrency // 2)
        self._fetches_by_key: dict[str, asyncio.Task[Response]] = {}

    async def fetch(self, request: Request, subject: Subject | None = None) -> Response:
        """Return a request's response. Equal requests that overlap in time share one call."""
        if shared := self._fetches_by_key.get(request.key):
            response = await shared
            self._usage_tracker.record_reuse(request)
            return response
        task = asyncio.create_task(self._find_or_call(request, subject))
        self._fetches_by_key[request.key] = task
        try:
            return await task
        finally:
            del self._fetches_by_key[request.key]

    async def _find_or_call(self, request: Request, subject: Subject | None) -> Response:
        if response := await self._cache.find(request.key):
            self._usage_tracker.record_reuse(request)
            return response
        # A call is in flight until its reply is stored, which bounds what a crash can lose.
        async with self._in_flight:
            response = await self._caller.call(request)
            await self._cache.keep(request, response, subject)
        return response


@dataclass
class CaseJudge:
    """The `Judge` for one metric on one case.

    Attributes:
        invalid_cache_keys: The keys of the cached replies that ended in an error. They must be
            forgotten, or a retry of the case would find the same replies.
    """

    fetch: Callable[[Request], Awaitable[Response]]
    endpoint: Endpoint
    options: JudgeOptions
    invalid_cache_keys: list[str] = field(default_factory=list)
    seed: int | None = None

    async def ask(
        self,
        task: str,
        reply: type[Reply],
        data: Mapping[str, object] | None = None,
        *,
        check: Callable[[Reply], None] | None = None,
        sample: int = 0,
    ) -> Reply:
        """Put a task to the model, and once more if its reply is invalid. See `Judge.ask`."""
        messages = (("user", prompt(task, reply, data)),)
        request = Chat(
            self.endpoint,
            messages,
            reply,
            self.options.max_tokens,
            self.options.temperature,
            self.seed,
        )
        if sample:
            temperature = max(request.temperature, _SAMPLING_TEMPERATURE)
            request = replace(request, temperature=temperature, seed=sample)
        keys = []
        try:
            for is_first_try in (True, False):
                keys.append(request.key)
                response = await self.fetch(request)
                # The cache may hold such a reply from a release that did not notice it.
                if cut_prompts.is_clearly_cut(request, response):
                    raise cut_prompts.cut_prompt_error(request, response)
                try:
                    return self._parse(response, reply, check)
                except ValueError as error:
                    fault = str(error).rstrip(".")
                if is_first_try:
                    request = _repair_request(request, response, fault)
            advice = " Raise judge.max_tokens." if response.finish == "length" else ""
            raise CaseError(
                f"The judge's reply was unusable, also on a second try: {fault}.{advice}"
            )
        except CaseError:
            self.invalid_cache_keys += keys
            raise

    def _parse(
        self, response: Response, reply: type[Reply], check: Callable[[Reply], None] | None
    ) -> Reply:
        return reply_parsing.parse(response, reply, check)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return a vector for each text, from the embedding model."""
        if not texts:
            return []
        request = Embedding(embedding_endpoint(), tuple(texts))
        return reply_parsing.unpack_vectors(await self._fetch_text(request, "an embedding"))

    async def moderate(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Return each text's score in each category of the moderation model."""
        if not texts:
            return []
        request = Moderation(moderation_endpoint(), tuple(texts))
        return list(json.loads(await self._fetch_text(request, "its scores")))

    async def _fetch_text(self, request: Request, expected: str) -> str:
        """Return the text of a complete response. `expected` names it in an error."""
        response = await self.fetch(request)
        if response.finish != "stop":
            self.invalid_cache_keys.append(request.key)
            raise CaseError(response.text or f"The server's content filter withheld {expected}.")
        return response.text


def asking_anew(judge: Judge) -> Judge:
    """The same judge, with a seed that keeps its requests from finding the first replies."""
    assert isinstance(judge, CaseJudge)
    return replace(judge, seed=1)


def with_model(judge: Judge, model: str, temperature: float) -> Judge:
    """The same judge, asking another model on its server."""
    assert isinstance(judge, CaseJudge)
    endpoint = judge.endpoint if model == judge.endpoint.model else judge_endpoint(model)
    return replace(
        judge, endpoint=endpoint, options=replace(judge.options, temperature=temperature)
    )


def _repair_request(request: Chat, response: Response, fault: str) -> Chat:
    """Return the request for a second try, after a response with this fault."""
    if response.finish == "length":
        return replace(request, max_tokens=request.max_tokens * _TOKEN_LIMIT_FACTOR)
    bad_reply = response.text[:_MAX_QUOTED_CHARS].strip() or "…"
    correction = (
        f"That reply cannot be used: {fault}. Do the same task again, and reply with the JSON "
        "object alone."
    )
    messages = (*request.messages, ("assistant", bad_reply), ("user", correction))
    return replace(request, messages=messages)
