"""Counting what an evaluator would ask. Replies that are not in the cache are made up."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ragjury._judge import reply_parsing
from ragjury._judge.client import CaseJudge
from ragjury._judge.requests import Chat, Moderation, Request, Response, schema_text
from ragjury._judge.usage_tracker import UsageTracker
from ragjury._records.llm import Reply, Usage

_MADE_UP = "made up"
# With a request's key, as long as a usual claim or reason.
_PADDING = "~" * 26


class DryRun:
    def __init__(self, find: Callable[[str], Response | None]) -> None:
        self._find = find
        # Replies that were in the cache, and those with the ones that would be by their turn.
        self.found = self.cached = 0
        # Each request that would be sent, and the bytes of its likely reply.
        self.calls: dict[str, tuple[Request, int]] = {}

    def respond(self, request: Request, claims: int) -> Response:
        """`claims` is how long the lists in a made-up reply are."""
        if response := self._find(request.key):
            self.found, self.cached = self.found + 1, self.cached + 1
            return response
        if isinstance(request, Chat):
            schema = json.loads(schema_text(request.reply))
            # Unique words, so that the requests which follow from them are not taken for repeats.
            words = request.key + _PADDING
            response = Response(json.dumps(_example(schema, schema, claims, words)), _MADE_UP)
            size = len(response.text)
        elif isinstance(request, Moderation):
            response, size = Response(json.dumps([{}] * len(request.texts))), 0
        else:
            response, size = (
                Response(reply_parsing.pack([[1]] * len(request.texts), len(request.texts))),
                0,
            )
        self.cached += request.key in self.calls
        self.calls.setdefault(request.key, (request, size))
        return response

    def trials(self) -> list[list[Request]]:
        """For each model, a request that the job itself will make, and two in case that fails."""
        real: dict[type, list[Request]] = {}
        for request, _ in self.calls.values():
            texts = request.messages if isinstance(request, Chat) else request.texts
            if _PADDING not in str(texts):
                real.setdefault(type(request), []).append(request)
        return [list(dict.fromkeys([r[0], r[len(r) // 2], r[-1]])) for r in real.values()]

    def usage(self, meter: UsageTracker, scale: float) -> Usage:
        """`scale` is the number of cases for each that was rehearsed."""
        total = Usage(cached=round(self.cached * scale), calls=round(len(self.calls) * scale))
        for request, size in self.calls.values():
            sent, received = (
                math.ceil(length * meter.tokens_a_byte * scale) for length in (request.size, size)
            )
            total += Usage(0, 0, sent, received, meter.cost(request, sent, received))
        # More digits would claim a precision that a guess does not have.
        sent, received = (int(float(f"{n:.2g}")) for n in (total.input_tokens, total.output_tokens))
        return replace(total, input_tokens=sent, output_tokens=received)


class DryRunJudge(CaseJudge):
    def _parse(
        self, response: Response, reply: type[Reply], check: Callable[[Reply], None] | None
    ) -> Reply:
        if response.finish == _MADE_UP:
            return reply.model_validate_json(response.text)
        return super()._parse(response, reply, check)


def _example(schema: dict[str, Any], root: dict[str, Any], claims: int, words: str) -> Any:
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return schema["enum"][-1]
    kind = schema.get("type", "")
    if kind == "array":
        return [_example(schema.get("items", {}), root, 1, f"{n} {words}") for n in range(claims)]
    if kind == "object":
        fields = schema.get("properties", {})
        # Several lists in one reply share the claims between them.
        lists = sum(field.get("type") == "array" for field in fields.values()) or 1
        each = math.ceil(claims / lists)
        return {name: _example(field, root, each, words) for name, field in fields.items()}
    return {"string": words, "boolean": True}.get(kind, schema.get("minimum", 1))
