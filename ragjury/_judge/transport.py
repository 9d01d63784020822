"""One call through langchain-openai, and what its failure means. Importing this takes seconds."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, Literal

import aiohttp
import openai
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_function
from langchain_openai import AzureChatOpenAI, AzureOpenAIEmbeddings, ChatOpenAI, OpenAIEmbeddings
from langsmith import tracing_context
from pydantic import BaseModel

from ragjury._errors import ServiceError
from ragjury._formatting import short_repr
from ragjury._judge.capabilities import Capabilities
from ragjury._judge.endpoints import Endpoint
from ragjury._judge.options import JudgeOptions
from ragjury._judge.reply_parsing import category_scores, pack
from ragjury._judge.requests import CaseError, Chat, Embedding, Moderation, Request, Response
from ragjury._records.storable import storable

# Awaited just before each call leaves. It may hold the call back, or raise.
GoAhead = Callable[[], Awaitable[None]]

_FILTERED = re.compile(r"content[ _](filter|management|policy)|invalid_prompt", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|(invalid|unknown|no such) model"
    r"|model\b.{0,100}(does not exist|not found)",
    re.IGNORECASE,
)
# A shorter one, such as "anything", may be a word of the reply.
_SHORTEST_REAL_KEY = 16
# What is left of a key in OpenAI's "Incorrect API key provided: sk-ab***yz".
_MASKED_KEY = re.compile(r"[\w-]*\*{3,}[\w-]*")


@dataclass
class CallFailed(Exception):
    """A "rejected" request may pass with other parameters, and a "denied" one will not."""

    kind: Literal["rejected", "denied", "limited", "timeout", "unavailable"]
    cause: str
    # How long the server asks us to wait.
    wait_s: float | None = None
    # What to tell the user if it turns out that every request fails so.
    if_general: str = ""


class _Http(openai.DefaultAioHttpClient):
    """aiohttp, because httpx's pool looks at every connection for every request.

    The limit on calls is kept here, at the wire, so that no slot stands idle while LangChain
    builds a request or reads a reply.
    """

    def __init__(self, options: JudgeOptions, go_ahead: GoAhead) -> None:
        # A redirect would carry Azure's key header to wherever it points.
        super().__init__(follow_redirects=False)
        self._slots = asyncio.Semaphore(options.concurrency)
        self._limit_s, self._go_ahead = options.timeout_s, go_ahead

    async def send(self, *arguments: Any, **options: Any) -> Any:
        async with self._slots:
            await self._go_ahead()
            # The client's own time-out starts again with every byte that trickles in.
            async with asyncio.timeout(self._limit_s):
                response = await super().send(*arguments, **options)
                await response.aread()
                return response


class Transport:
    """Belongs to one event loop: an HTTP client that outlives its loop fails every second call."""

    def __init__(self, options: JudgeOptions, go_ahead: GoAhead) -> None:
        self._timeout_s = options.timeout_s
        self._http = _Http(options, go_ahead)
        self._models: dict[tuple[Endpoint, type], Any] = {}

    async def close(self) -> None:
        await self._http.aclose()

    async def send(self, request: Request, dialect: Capabilities) -> Response:
        endpoint, model = request.endpoint, self._model(request)
        try:
            if isinstance(request, Moderation):
                return await _moderate(model, request)
            if isinstance(request, Embedding):
                return await _embed(model, request)
            return await _chat(model, request, dialect)
        except (OSError, aiohttp.ClientError, openai.APIConnectionError) as error:
            causes: list[BaseException] = [error]
            while causes[-1].__cause__:
                causes.append(causes[-1].__cause__)
            if any(isinstance(cause, TimeoutError) for cause in causes):
                raise CallFailed("timeout", f"no reply within {self._timeout_s:g} s") from None
            cause = _said(endpoint, str(causes[-1]) or "it broke")
            raise CallFailed("unavailable", f"no connection: {cause}") from None
        except openai.APIStatusError as error:
            if error.status_code == 400 and _FILTERED.search(str(error.body)):
                return Response("", "content_filter", 0, 0)
            raise _meaning(error, endpoint) from None
        except (openai.OpenAIError, ValueError, LookupError, TypeError, AttributeError) as error:
            # LangChain raises these for a body that is no completion, and for Azure's filter.
            if _FILTERED.search(str(error)):
                return Response("", "content_filter")
            cause = (
                f"{endpoint.url} replies in another format than OpenAI's "
                f"({_said(endpoint, str(error))})"
            )
            raise CallFailed("unavailable", cause) from None

    def _model(self, request: Request) -> Any:
        endpoint, kind = request.endpoint, type(request)
        if kind is Moderation and (endpoint, kind) not in self._models:
            self._models[endpoint, kind] = openai.AsyncOpenAI(
                api_key=endpoint.key or "none",
                base_url=endpoint.url,
                timeout=self._timeout_s,
                max_retries=0,
                http_client=self._http,
            )
        if (endpoint, kind) not in self._models:
            options: dict[str, Any] = {
                "model": endpoint.model,
                "api_key": endpoint.key or "none",  # or the client would look for one itself
                "timeout": self._timeout_s,
                "max_retries": 0,
                "http_async_client": self._http,
                "openai_proxy": None,
            }
            if is_azure := bool(endpoint.deployment):
                options["azure_endpoint"] = endpoint.url
                options["azure_deployment"] = endpoint.deployment
                options["api_version"] = endpoint.api_version
            else:
                options["base_url"] = endpoint.url
            self._models[endpoint, kind] = (
                (AzureChatOpenAI if is_azure else ChatOpenAI)(
                    cache=False, use_responses_api=False, disable_streaming=True, **options
                )
                if kind is Chat
                # Checking lengths would download a tokeniser.
                else (AzureOpenAIEmbeddings if is_azure else OpenAIEmbeddings)(
                    check_embedding_ctx_length=False, **options
                )
            )
        return self._models[endpoint, kind]


async def _chat(model: ChatOpenAI, request: Chat, dialect: Capabilities) -> Response:
    # In `extra_body`, LangChain leaves these alone. Given `response_format` itself, it raises on
    # a reply that was cut short or filtered, and loses the token counts.
    body = dialect.parameters(request, _strict_schema(request.reply))
    with tracing_context(enabled=False):  # whatever LANGSMITH_TRACING says
        message: AIMessage = await model.ainvoke(list(request.messages), extra_body=body)
    finish = message.response_metadata.get("finish_reason")
    refusal = message.additional_kwargs.get("refusal")
    usage = message.response_metadata.get("token_usage") or {}
    return Response(
        storable(request.endpoint.redact(str(refusal or message.text), _SHORTEST_REAL_KEY)),
        "refusal" if refusal else finish if finish in ("length", "content_filter") else "stop",
        _tokens(usage.get("prompt_tokens")),
        _tokens(usage.get("completion_tokens")),
    )


async def _embed(model: OpenAIEmbeddings, request: Embedding) -> Response:
    # Through the model's client, because `aembed_documents` drops the token count.
    found = await model.async_client.create(input=list(request.texts), model=model.model)
    rows = sorted(found.data, key=lambda row: row.index or 0)
    tokens = _tokens(found.usage and found.usage.prompt_tokens)
    try:
        return Response(
            pack([row.embedding for row in rows], len(request.texts)), "stop", tokens, 0
        )
    except CaseError as error:
        return Response(str(error), "invalid", tokens, 0)  # it was paid for all the same


async def _moderate(client: openai.AsyncOpenAI, request: Moderation) -> Response:
    # As plain JSON, since other servers have other categories than OpenAI's.
    body = {"model": request.endpoint.model, "input": list(request.texts)}
    found: Any = await client.post("/moderations", body=body, cast_to=object)
    try:
        return Response(category_scores(found["results"], len(request.texts)), "stop", None, 0)
    except CaseError as error:
        return Response(str(error), "invalid", None, 0)


def _tokens(reported: object) -> int | None:
    return reported if type(reported) is int and 0 < reported < 10**9 else None


@cache
def _strict_schema(reply: type[BaseModel]) -> dict[str, Any]:
    function = convert_to_openai_function(reply, strict=True)
    return {"name": function["name"], "strict": True, "schema": function["parameters"]}


def _said(endpoint: Endpoint, text: str) -> str:
    return short_repr(_MASKED_KEY.sub("[key]", endpoint.redact(" ".join(text.split()))), 300)


def _meaning(error: openai.APIStatusError, endpoint: Endpoint) -> Exception:
    status, whole = error.status_code, str(error.body)
    message = error.body.get("message") if isinstance(error.body, dict) else None
    cause = f"{status} {_said(endpoint, str(message or error.body or ''))}"
    if status == 402 or "insufficient_quota" in whole:
        return ServiceError(f"{endpoint} has no credit left for this key: {cause}.")
    verdict = ""
    if status in (401, 403):
        advice = "Check" if endpoint.key else "Set"
        verdict = f"{endpoint} rejected the key: {cause}. {advice} {endpoint.key_variable}."
    elif status < 400 or status in (404, 405, 501) or _UNKNOWN_MODEL.search(whole):
        verdict = (
            f"{endpoint} is an unknown model, or the wrong address: {cause}. "
            f"Check {endpoint.model_variable} and {endpoint.url}."
        )
    if verdict and status in (400, 403, 422):
        # A firewall may have disliked this one text, or the message may be quoting it.
        return CallFailed("denied", cause, if_general=verdict)
    if verdict and status not in (429, 502, 503):
        return ServiceError(verdict)
    if status in (408, 409, 429) or status >= 500:
        kind: Any = "limited" if status == 429 else "unavailable"
        return CallFailed(kind, cause, _retry_after(error.response.headers))
    details = ", ".join(_said(endpoint, str(part)) for part in (error.code, error.param) if part)
    return CallFailed("rejected", f"{cause} ({details})" if details else cause)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0, float(milliseconds) / 1000)
        value = headers.get("retry-after", "")
        if re.fullmatch(r"[\d.]+", value):
            return float(value)
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
