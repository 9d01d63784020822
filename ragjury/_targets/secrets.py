"""Keeping a target's keys out of what is recorded about it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any

from ragjury._records.storable import storable

_SECRET_NAME = re.compile(
    r"(^|_)(token|secret|password|passwd|authorization|credentials?|apikey|cookies?|jwt)$"
    r"|(^|(api|access|secret|private|subscription|auth|client|license)_)key$"
    r"|(openai|anthropic|azure|gemini|google|groq|cohere|mistral|aws|hf|llm)_key$"
)
_TOKENISERS_TOKEN = re.compile(r"(^|_)(pad|eos|bos|unk|sep|cls|mask|stop)_token$")
# The places where camelCase, kebab-case and plain words have a boundary.
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|[- ]")
# What follows a URL's scheme. The group is the part between its password and its query.
_URL_REST = re.compile(r"(?<=://)(?:[^/\s]*@)?([^?\s]*)\S*")
_REDACTED = "[secret]"
# A shorter secret is a placeholder, and would match ordinary words.
_MIN_SECRET_LENGTH = 6


def values_in(settings: Any) -> Iterator[str]:
    """Yield the values that are named like a secret, at any depth of a mapping."""
    if not isinstance(settings, Mapping):
        return
    for name, value in settings.items():
        if is_secret(name, value):
            yield str(value)
        else:
            yield from values_in(value)


def redacted(text: str, secrets: Iterable[str]) -> str:
    """Replace each of the secrets in a text."""
    for secret in secrets:
        if len(secret) >= _MIN_SECRET_LENGTH:
            text = text.replace(secret, _REDACTED)
    return text


def redacted_within(value: Any, secrets: Collection[str]) -> Any:
    """Replace each of the secrets in the texts of a JSON value."""
    if not secrets:
        return value
    if isinstance(value, Mapping):
        return {key: redacted_within(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [redacted_within(item, secrets) for item in value]
    return redacted(value, secrets) if isinstance(value, str) else value


def recordable(value: Any) -> Any:
    """Turn a value into JSON, without secret-named values or a URL's password and query."""
    if isinstance(value, Enum):
        return recordable(value.value)
    # A sweep's values are often NumPy's numbers, which have no dimension.
    if getattr(value, "ndim", None) == 0:
        return recordable(value.item())
    if hasattr(value, "tolist") and not isinstance(value, type):
        return recordable(value.tolist())
    if isinstance(value, set | frozenset):
        return sorted(map(recordable, value), key=str)
    if is_dataclass(value) and not isinstance(value, type):
        # A field that its class keeps out of its text may be a secret.
        return recordable({f.name: getattr(value, f.name) for f in fields(value) if f.repr})
    if isinstance(value, Mapping):
        return {
            storable(str(name)): _REDACTED if is_secret(name, item) else recordable(item)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [recordable(item) for item in value]
    if isinstance(value, str):
        return storable(_URL_REST.sub(r"\1", value))
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        # JSON has neither infinity nor NaN.
        return value if abs(value) < 1e300 else str(value)
    if isinstance(value, os.PathLike | date | Decimal):
        return storable(str(value))
    # An object's own text may hold a key, or an address that differs every time.
    return type(value).__name__


def unrecorded(parameters: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """By their dotted names, the texts of the values that `recordable` gives only in part.

    Secrets are left out. The texts may still hold one, so they are only for hashing.
    """
    texts: dict[str, str] = {}
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            texts |= unrecorded(value, f"{prefix}{name}.")
        elif not is_secret(name, value) and _loses_detail(value):
            texts[f"{prefix}{name}"] = repr(value)
    return texts


def _loses_detail(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_loses_detail, value))
    if isinstance(value, str):
        return _URL_REST.sub(r"\1", value) != value
    return bool(recordable(value) == type(value).__name__)


def is_secret(name: object, value: object) -> bool:
    """Tell whether a value is named like a key or a password."""
    # A dotted name stands for a nested one.
    snake_case = _WORD_BOUNDARY.sub("_", str(name).rpartition(".")[2]).lower()
    counts_tokens = snake_case.endswith("token") and isinstance(value, Real)
    if counts_tokens or _TOKENISERS_TOKEN.search(snake_case):
        return False
    return bool(_SECRET_NAME.search(snake_case))
