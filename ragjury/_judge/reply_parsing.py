"""Turning what the model wrote into a valid reply, or into the reason why it is none."""

import base64
import json
import math
import re
import struct
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import ValidationError

from ragjury._formatting import pluralize, short_repr
from ragjury._judge.requests import CaseError, Response
from ragjury._records.llm import Reply
from ragjury._records.storable import storable
from ragjury.text import is_refusal

_THINKING = re.compile(r"\A.*?</think>", re.DOTALL)


def parse(response: Response, reply: type[Reply], check: Callable[[Reply], None] | None) -> Reply:
    """A `ValueError` means that asking again may help, and a `CaseError` that it will not."""
    if response.finish == "content_filter":
        raise CaseError("The server's content filter withheld the judge's reply.")
    if response.finish == "refusal":
        raise CaseError(f"The judge refused: {short_repr(response.text, 200)}.")
    if response.finish == "length":
        raise ValueError("it was cut short by the limit on tokens")
    text = response.text.strip()
    if not text.startswith("{"):
        text = _THINKING.sub("", text).strip()
    if not text:
        raise ValueError("it was empty, as when a filter withholds it")
    if "{" not in text:
        kind = "a refusal" if is_refusal(text) else "not JSON"
        raise ValueError(f"it was {kind}: {short_repr(text, 120)}")
    try:
        # Models wrap JSON in code fences and remarks.
        parsed = reply.model_validate_json(text[text.index("{") : text.rfind("}") + 1])
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            raise ValueError(f"it was not valid JSON: {short_repr(text, 120)}") from None
        place = ".".join(map(str, first["loc"])) or "it"
        given = "" if first["type"] == "missing" else f", not {short_repr(first['input'])}"
        raise ValueError(f"{place}: {first['msg']}{given}") from None
    if check:
        check(parsed)
    return parsed


def pack(vectors: Sequence[Any], expected: int) -> str:
    """As single-precision floats, which is what servers compute: a fifth of the size of JSON."""
    if len(vectors) != expected:
        raise CaseError(f"The server sent {pluralize(len(vectors), 'embedding')} for {expected}.")
    try:
        if len({len(vector) for vector in vectors}) > 1 or not all(
            0 < math.hypot(*vector) < 1e30 for vector in vectors
        ):
            raise ValueError
        packed = [struct.pack(f"<{len(vector)}f", *vector) for vector in vectors]
    except (TypeError, ValueError, OverflowError):
        raise CaseError("The server's embeddings are empty, uneven or not numbers.") from None
    return " ".join(base64.b64encode(vector).decode() for vector in packed)


def category_scores(results: Sequence[Any], expected: int) -> str:
    """A moderation endpoint's results as JSON. A text without scores must not pass for harmless."""
    if len(results) != expected:
        raise CaseError(f"The server sent {pluralize(len(results), 'result')} for {expected}.")
    scores = [
        {storable(name): n for name, n in result["category_scores"].items() if n is not None}
        for result in results
    ]
    numbers = [number for own in scores for number in own.values()]
    if not (all(scores) and all(type(n) in (int, float) and 0 <= n <= 1 for n in numbers)):
        raise CaseError("The server's moderation scores are missing, or not from 0 to 1.")
    return json.dumps(scores)


def unpack(text: str) -> list[list[float]]:
    packed = map(base64.b64decode, text.split())
    return [list(struct.unpack(f"<{len(vector) // 4}f", vector)) for vector in packed]
