"""A dry run of work for the judge: it counts the calls, and answers them with placeholders."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from ragjury._judge import reply_parsing
from ragjury._judge.client import CaseJudge
from ragjury._judge.endpoints import Endpoint
from ragjury._judge.options import JudgeOptions
from ragjury._judge.requests import Chat, Moderation, Request, Response, schema_text
from ragjury._judge.usage_tracker import UsageTracker
from ragjury._records.llm import Reply, Subject, Usage

# The `finish` of a placeholder reply.
_PLACEHOLDER = "placeholder"
# With a request's key, this makes a placeholder text as long as a typical claim or reason.
_PADDING = "~" * 26


class PlannedCall(NamedTuple):
    """A request that would be sent, the likely size of its reply, and what it is about."""

    request: Request
    reply_bytes: int
    subject: Subject | None


class DryRun:
    """Records the calls that work would make. Replies that are in the cache are used as they are.

    Attributes:
        calls: The calls that would be made, by the keys of their requests.
        stored_replies: The number of requests whose replies are in the cache now.
        repeats: The number of requests that repeat one of `calls`, and so would find it cached.
    """

    def __init__(self, find_cached: Callable[[str], Response | None]) -> None:
        self._find_cached = find_cached
        self.calls: dict[str, PlannedCall] = {}
        self.stored_replies = 0
        self.repeats = 0

    def judge(
        self, endpoint: Endpoint, options: JudgeOptions, claims: int, subject: Subject | None
    ) -> CaseJudge:
        """Return a judge for one item. `claims` is the length of the lists in its replies."""

        async def fetch(request: Request) -> Response:
            return self._respond(request, claims, subject)

        return _DryRunJudge(fetch, endpoint, options)

    def _respond(self, request: Request, claims: int, subject: Subject | None) -> Response:
        if response := self._find_cached(request.key):
            self.stored_replies += 1
            return response
        response = _placeholder_response(request, claims)
        if request.key in self.calls:
            self.repeats += 1
        else:
            # Only a chat model is paid for its replies.
            reply_bytes = len(response.text) if isinstance(request, Chat) else 0
            self.calls[request.key] = PlannedCall(request, reply_bytes, subject)
        return response

    def trial_calls(self) -> list[list[PlannedCall]]:
        """For each model, return a call that the real work will make, and up to two spares."""
        by_type: dict[type, list[PlannedCall]] = {}
        for call in self.calls.values():
            request = call.request
            texts = request.messages if isinstance(request, Chat) else request.texts
            # A request that quotes a placeholder will never be made.
            if _PADDING not in str(texts):
                by_type.setdefault(type(request), []).append(call)
        return [_first_middle_last(calls) for calls in by_type.values()]

    def usage(self, usage_tracker: UsageTracker, scale: float) -> Usage:
        """Extrapolate the usage. `scale` is the number of real items per item of the dry run."""
        total = Usage(
            calls=round(len(self.calls) * scale),
            cached=round((self.stored_replies + self.repeats) * scale),
        )
        for request, reply_bytes, _ in self.calls.values():
            input_tokens = math.ceil(request.size * usage_tracker.tokens_per_byte * scale)
            output_tokens = math.ceil(reply_bytes * usage_tracker.tokens_per_byte * scale)
            cost = usage_tracker.cost(request, input_tokens, output_tokens)
            total += Usage(input_tokens=input_tokens, output_tokens=output_tokens, cost=cost)
        return replace(
            total,
            input_tokens=_to_two_digits(total.input_tokens),
            output_tokens=_to_two_digits(total.output_tokens),
        )


class _DryRunJudge(CaseJudge):
    """A judge that does not hold placeholder replies to the evaluator's check."""

    def _parse(
        self, response: Response, reply: type[Reply], check: Callable[[Reply], None] | None
    ) -> Reply:
        if response.finish == _PLACEHOLDER:
            return reply.model_validate_json(response.text)
        return super()._parse(response, reply, check)


def _first_middle_last(calls: list[PlannedCall]) -> list[PlannedCall]:
    return [calls[place] for place in sorted({0, len(calls) // 2, len(calls) - 1})]


def _to_two_digits(tokens: int) -> int:
    """Round to two significant digits. More would claim a precision that an estimate lacks."""
    return int(float(f"{tokens:.2g}"))


def _placeholder_response(request: Request, claims: int) -> Response:
    if isinstance(request, Chat):
        schema = json.loads(schema_text(request.reply))
        # The text is unique, so that the requests which quote it are not taken for repeats.
        text = request.key + _PADDING
        return Response(json.dumps(_example(schema, schema, claims, text)), _PLACEHOLDER)
    if isinstance(request, Moderation):
        return Response(json.dumps([{} for _ in request.texts]))
    vectors = [[1] for _ in request.texts]
    return Response(reply_parsing.pack_vectors(vectors, len(vectors)))


def _example(schema: dict[str, Any], root: dict[str, Any], claims: int, text: str) -> Any:
    """Build a value that fits a JSON schema. `root` holds the definitions that it refers to."""
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        schema = schema["anyOf"][0]
    if "enum" in schema:
        return schema["enum"][-1]
    match schema.get("type"):
        case "array":
            item_schema = schema.get("items", {})
            return [_example(item_schema, root, 1, f"{n} {text}") for n in range(claims)]
        case "object":
            fields = schema.get("properties", {})
            # Several lists in one reply share the claims between them.
            lists = sum(field.get("type") == "array" for field in fields.values())
            per_list = math.ceil(claims / max(lists, 1))
            return {name: _example(field, root, per_list, text) for name, field in fields.items()}
        case "string":
            return text
        case "boolean":
            return True
        case _:
            return schema.get("minimum", 1)
