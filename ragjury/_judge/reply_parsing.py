"""Parsing and validating what the models send: JSON replies, embeddings and moderation scores."""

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

# What a reasoning model writes before its answer.
_THINKING = re.compile(r"\A.*?</think>", re.DOTALL)
_MAX_VECTOR_NORM = 1e30
_BYTES_PER_FLOAT = 4


def parse(response: Response, reply: type[Reply], check: Callable[[Reply], None] | None) -> Reply:
    """Parse a response as the model `reply`, and apply the evaluator's `check` to it.

    A `ValueError` means that asking again may help, and a `CaseError` that it will not. The
    `ValueError`'s message goes into the repair prompt, and so into a cache key.
    """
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
        raise ValueError(_first_fault(error, text)) from None
    if check:
        check(parsed)
    return parsed


def _first_fault(error: ValidationError, text: str) -> str:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"it was not valid JSON: {short_repr(text, 120)}"
    path = ".".join(map(str, fault["loc"])) or "it"
    if fault["type"] == "missing":
        return f"{path}: {fault['msg']}"
    return f"{path}: {fault['msg']}, not {short_repr(fault['input'])}"


def pack_vectors(vectors: Sequence[Any], expected: int) -> str:
    """Validate embeddings, and encode each as base64 of its single-precision floats.

    That is the precision that servers compute in, and it takes a fifth of the size of JSON.
    """
    if len(vectors) != expected:
        raise CaseError(f"The server sent {pluralize(len(vectors), 'embedding')} for {expected}.")
    invalid = CaseError("The server's embeddings are empty, uneven or not numbers.")
    try:
        are_even = len({len(vector) for vector in vectors}) <= 1
        if not (are_even and all(0 < math.hypot(*vector) < _MAX_VECTOR_NORM for vector in vectors)):
            raise invalid
        packed = [struct.pack(f"<{len(vector)}f", *vector) for vector in vectors]
    except (TypeError, ValueError, OverflowError):
        raise invalid from None
    return " ".join(base64.b64encode(vector).decode() for vector in packed)


def unpack_vectors(text: str) -> list[list[float]]:
    """Decode what `pack_vectors` has encoded."""
    packed = map(base64.b64decode, text.split())
    return [list(struct.unpack(f"<{len(raw) // _BYTES_PER_FLOAT}f", raw)) for raw in packed]


def moderation_scores_json(results: Sequence[Any], expected: int) -> str:
    """Validate a moderation endpoint's results, and return each text's category scores as JSON.

    A text without scores is an error, because it must not pass for harmless.
    """
    if len(results) != expected:
        raise CaseError(f"The server sent {pluralize(len(results), 'result')} for {expected}.")
    scores_per_text = [
        {
            storable(category): score
            for category, score in result["category_scores"].items()
            if score is not None
        }
        for result in results
    ]
    for scores in scores_per_text:
        if not (scores and all(map(_is_probability, scores.values()))):
            raise CaseError("The server's moderation scores are missing, or not from 0 to 1.")
    return json.dumps(scores_per_text)


def _is_probability(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= 1
