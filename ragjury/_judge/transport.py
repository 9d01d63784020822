"""Making one call through langchain-openai, and classifying its failure.

Importing this module takes seconds, so it is imported only when a call is about to be made.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from functools import cache
from typing import Any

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
from ragjury._judge.reply_parsing import moderation_scores_json, pack_vectors
from ragjury._judge.requests import CaseError, Chat, Embedding, Moderation, Request, Response
from ragjury._records.storable import storable

# A hook that is awaited just before each call is sent. It may delay the call, or raise.
BeforeSend = Callable[[], Awaitable[None]]

_CONTENT_FILTER = re.compile(r"content[ _](filter|management|policy)|invalid_prompt", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|DeploymentNotFound|(invalid|unknown|no such) model"
    r"|model\b.{0,100}(does not exist|not found)",
    re.IGNORECASE,
)
_INVALID_GENERATION = re.compile(
    r"Failed to (generate|validate) JSON|Generated JSON does not match"
)
# A shorter key, such as "anything", is not redacted from replies, since it may be a real word.
_MIN_REAL_KEY_LENGTH = 16
# This matches what is left of a key in OpenAI's "Incorrect API key provided: sk-ab***yz".
_MASKED_KEY = re.compile(r"(?:(?<![\w-])[\w-]++)?\*{3,}[\w-]*")
_MAX_PLAUSIBLE_TOKENS = 10**9


class FailureKind(Enum):
    """Why a call failed, which decides whether and how it is retried."""

    # The server refused the request, but may accept it with other parameters.
    REJECTED = auto()
    # The server refused the request, and other parameters will not help.
    DENIED = auto()
    RATE_LIMITED = auto()
    TIMEOUT = auto()
    UNAVAILABLE = auto()


@dataclass
class CallFailed(Exception):
    """One attempt at a call has failed.

    Attributes:
        retry_after_s: How long the server asks us to wait.
        outage_message: What to tell the user if it turns out that every request fails like this.
    """

    kind: FailureKind
    cause: str
    retry_after_s: float | None = None
    outage_message: str = ""


class _HttpClient(openai.DefaultAioHttpClient):
    """An HTTP client that enforces the limit on concurrent calls, and the time limit of each.

    It uses aiohttp, because httpx's pool looks at every connection for every request. The
    concurrency is limited here, at the wire, so that no slot stands idle while LangChain builds a
    request or reads a reply.
    """

    def __init__(self, options: JudgeOptions, before_send: BeforeSend) -> None:
        # A redirect would carry Azure's key header to wherever it points.
        super().__init__(follow_redirects=False)
        self._slots = asyncio.Semaphore(options.concurrency)
        self._time_limit_s = options.timeout_s
        self._before_send = before_send

    async def send(self, *arguments: Any, **options: Any) -> Any:
        async with self._slots:
            await self._before_send()
            # The client's own time-out starts again with every byte that trickles in.
            async with asyncio.timeout(self._time_limit_s):
                response = await super().send(*arguments, **options)
                await response.aread()
                return response


class Transport:
    """Sends requests to their endpoints, once each.

    It belongs to one event loop: an HTTP client that outlives its loop fails every second call.
    """

    def __init__(self, options: JudgeOptions, before_send: BeforeSend) -> None:
        self._timeout_s = options.timeout_s
        self._http = _HttpClient(options, before_send)
        # The library's client for each endpoint and type of request.
        self._clients: dict[tuple[Endpoint, type], Any] = {}

    async def close(self) -> None:
        """Close the connections."""
        await self._http.aclose()

    async def send(self, request: Request, capabilities: Capabilities) -> Response:
        """Send a request, and return its response.

        Raises `CallFailed`, or a `ServiceError` if it is clear that no request will succeed.
        """
        endpoint = request.endpoint
        client = self._client_for(request)
        try:
            if isinstance(request, Moderation):
                return await _moderate(client, request)
            if isinstance(request, Embedding):
                return await _embed(client, request)
            return await _chat(client, request, capabilities)
        except (OSError, aiohttp.ClientError, openai.APIConnectionError) as error:
            raise self._classify_connection_error(error, endpoint) from None
        except openai.APIStatusError as error:
            if error.status_code == 400 and (
                bad_reply := _reply_that_failed_its_schema(error, endpoint)
            ):
                return bad_reply
            if error.status_code == 400 and _CONTENT_FILTER.search(str(error.body)):
                return Response("", "content_filter", input_tokens=0, output_tokens=0)
            raise _classify_status_error(error, endpoint) from None
        except (openai.OpenAIError, ValueError, LookupError, TypeError, AttributeError) as error:
            # LangChain raises these for a body that is no completion, and for Azure's filter.
            if _CONTENT_FILTER.search(str(error)):
                return Response("", "content_filter")
            detail = _quote_safely(endpoint, str(error))
            cause = f"{endpoint.url} replies in another format than OpenAI's ({detail})"
            raise CallFailed(FailureKind.UNAVAILABLE, cause) from None

    def _classify_connection_error(self, error: Exception, endpoint: Endpoint) -> CallFailed:
        causes: list[BaseException] = [error]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        if any(isinstance(cause, TimeoutError) for cause in causes):
            return CallFailed(FailureKind.TIMEOUT, f"no reply within {self._timeout_s:g} s")
        root_cause = _quote_safely(endpoint, str(causes[-1]) or "it broke")
        return CallFailed(FailureKind.UNAVAILABLE, f"no connection: {root_cause}")

    def _client_for(self, request: Request) -> Any:
        key = (request.endpoint, type(request))
        if key not in self._clients:
            self._clients[key] = self._new_client(request)
        return self._clients[key]

    def _new_client(self, request: Request) -> Any:
        endpoint = request.endpoint
        options: dict[str, Any] = {
            # Without a key, the library would look for one in the environment itself.
            "api_key": endpoint.key or "none",
            "timeout": self._timeout_s,
            "max_retries": 0,
        }
        if isinstance(request, Moderation):
            return openai.AsyncOpenAI(base_url=endpoint.url, http_client=self._http, **options)

        options |= {"model": endpoint.model, "http_async_client": self._http, "openai_proxy": None}
        is_azure = bool(endpoint.deployment)
        if is_azure:
            options["azure_endpoint"] = endpoint.url
            options["azure_deployment"] = endpoint.deployment
            options["api_version"] = endpoint.api_version
        else:
            options["base_url"] = endpoint.url
        if isinstance(request, Chat):
            chat_class = AzureChatOpenAI if is_azure else ChatOpenAI
            return chat_class(
                cache=False, use_responses_api=False, disable_streaming=True, **options
            )
        embeddings_class = AzureOpenAIEmbeddings if is_azure else OpenAIEmbeddings
        # Checking the lengths of the texts would download a tokeniser.
        return embeddings_class(check_embedding_ctx_length=False, **options)


async def _chat(model: ChatOpenAI, request: Chat, capabilities: Capabilities) -> Response:
    # LangChain leaves the parameters in `extra_body` alone. Given `response_format` itself, it
    # raises on a reply that was cut short or filtered, and loses the token counts.
    body = capabilities.parameters(request, _strict_schema(request.reply))
    with tracing_context(enabled=False):  # This overrides LANGSMITH_TRACING.
        message: AIMessage = await model.ainvoke(list(request.messages), extra_body=body)
    refusal = message.additional_kwargs.get("refusal")
    finish = message.response_metadata.get("finish_reason")
    if refusal:
        finish = "refusal"
    elif finish not in ("length", "content_filter"):
        finish = "stop"
    text = request.endpoint.redact(str(refusal or message.text), _MIN_REAL_KEY_LENGTH)
    usage = message.response_metadata.get("token_usage") or {}
    return Response(
        storable(text),
        str(finish),
        input_tokens=_plausible_tokens(usage.get("prompt_tokens")),
        output_tokens=_output_tokens(usage),
    )


def _output_tokens(usage: Mapping[str, Any]) -> int | None:
    """Count a reply's tokens with the model's thinking, which Gemini shows only in the total."""
    prompt, completion, total = (
        _plausible_tokens(usage.get(f"{part}_tokens")) for part in ("prompt", "completion", "total")
    )
    beyond_prompt = total - prompt if total and prompt else 0
    return max(completion or 0, beyond_prompt) or None


def _reply_that_failed_its_schema(
    error: openai.APIStatusError, endpoint: Endpoint
) -> Response | None:
    """Find the reply for which Groq answers 400, so that it is repaired like any invalid one.

    Such a server does take schemas, and has billed for the reply.
    """
    details = _error_details(error)
    is_about_reply = "failed_generation" in details or details.get("code") == "json_validate_failed"
    if not (is_about_reply or _INVALID_GENERATION.search(str(details.get("message")))):
        return None
    text = endpoint.redact(str(details.get("failed_generation") or ""), _MIN_REAL_KEY_LENGTH)
    if text.startswith("max completion tokens reached"):
        return Response("", "length")
    return Response(storable(text))


def _error_details(error: openai.APIStatusError) -> Mapping[str, Any]:
    """Return the object that describes an error. Gemini wraps it in a list."""
    match error.body:
        case [{"error": dict(details)}, *_] | dict(details):
            return details
    return {}


async def _embed(model: OpenAIEmbeddings, request: Embedding) -> Response:
    # This goes through the model's client, because `aembed_documents` drops the token count.
    reply = await model.async_client.create(input=list(request.texts), model=model.model)
    rows = sorted(reply.data, key=lambda row: row.index or 0)
    input_tokens = _plausible_tokens(reply.usage and reply.usage.prompt_tokens)
    try:
        packed = pack_vectors([row.embedding for row in rows], len(request.texts))
    except CaseError as error:
        # It is returned rather than raised, because the call was paid for all the same.
        return Response(str(error), "invalid", input_tokens, output_tokens=0)
    return Response(packed, "stop", input_tokens, output_tokens=0)


async def _moderate(client: openai.AsyncOpenAI, request: Moderation) -> Response:
    # The reply is read as plain JSON, since other servers have other categories than OpenAI's.
    body = {"model": request.endpoint.model, "input": list(request.texts)}
    reply: Any = await client.post("/moderations", body=body, cast_to=object)
    try:
        scores = moderation_scores_json(reply["results"], len(request.texts))
    except CaseError as error:
        return Response(str(error), "invalid", output_tokens=0)
    return Response(scores, "stop", output_tokens=0)


def _plausible_tokens(reported: object) -> int | None:
    return reported if type(reported) is int and 0 < reported < _MAX_PLAUSIBLE_TOKENS else None


@cache
def _strict_schema(reply: type[BaseModel]) -> dict[str, Any]:
    function = convert_to_openai_function(reply, strict=True)
    return {"name": function["name"], "strict": True, "schema": function["parameters"]}


def _quote_safely(endpoint: Endpoint, text: str) -> str:
    """Quote a server's message on one short line, without any part of the key."""
    redacted = endpoint.redact(" ".join(text.split()))
    return short_repr(_MASKED_KEY.sub("[key]", redacted), 300)


def _classify_status_error(error: openai.APIStatusError, endpoint: Endpoint) -> Exception:
    """Turn an HTTP error into a `CallFailed`, or a `ServiceError` if no request will succeed."""
    status = error.status_code
    body = str(error.body)
    message = _error_details(error).get("message")
    cause = f"{status} {_quote_safely(endpoint, str(message or error.body or ''))}"
    if status == 402 or "insufficient_quota" in body:
        return ServiceError(f"{endpoint} has no credit left for this key: {cause}.")
    if misconfiguration := _describe_misconfiguration(endpoint, status, body, cause):
        if status in (400, 403, 422):
            # A firewall may have disliked this one text, or the message may be quoting it.
            return CallFailed(FailureKind.DENIED, cause, outage_message=misconfiguration)
        if status not in (429, 502, 503):
            return ServiceError(misconfiguration)
    if status in (408, 409, 429) or status >= 500:
        kind = FailureKind.RATE_LIMITED if status == 429 else FailureKind.UNAVAILABLE
        wait_s = _retry_after_s(error.response.headers)
        return CallFailed(kind, cause, _retry_delay_s(error) if wait_s is None else wait_s)
    details = [_quote_safely(endpoint, str(part)) for part in (error.code, error.param) if part]
    return CallFailed(FailureKind.REJECTED, f"{cause} ({', '.join(details)})" if details else cause)


def _describe_misconfiguration(
    endpoint: Endpoint, status: int, body: str, cause: str
) -> str | None:
    """If the error points to a wrong key, model or address, say which variable to check."""
    if status in (401, 403):
        advice = "Check" if endpoint.key else "Set"
        return f"{endpoint} rejected the key: {cause}. {advice} {endpoint.key_variable}."
    if status < 400 or status in (404, 405, 501) or _UNKNOWN_MODEL.search(body):
        return (
            f"{endpoint} is an unknown model, or the wrong address: {cause}. "
            f"Check {endpoint.model_variable} and {endpoint.url}."
        )
    return None


def _retry_delay_s(error: openai.APIStatusError) -> float | None:
    """Read the `retryDelay`, such as "12.5s", that Gemini gives in the body and in no header."""
    details = _error_details(error).get("details")
    for detail in details if isinstance(details, list) else ():
        delay = detail.get("retryDelay") if isinstance(detail, dict) else None
        if isinstance(delay, str) and re.fullmatch(r"\d+(\.\d+)?s", delay):
            return float(delay.removesuffix("s"))
    return None


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Read Retry-After, which is a number of seconds or a date, or `retry-after-ms`."""
    try:
        if milliseconds := headers.get("retry-after-ms"):
            return max(0, float(milliseconds) / 1000)
        value = headers.get("retry-after", "")
        if re.fullmatch(r"[\d.]+", value):
            return float(value)
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
