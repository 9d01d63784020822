"""Keeping a target's keys out of what is recorded about it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any

from ragjury._records.storable import storable

_SECRET_NAME = re.compile(
    r"(^|_)(token|secret|password|passwd|authorization|credentials?|apikey)$"
    r"|(^|(api|access|secret|private|subscription)_)key$"
)
# The places where camelCase and kebab-case have a word boundary.
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|-")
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
        if _is_secret_name(name):
            yield str(value)
        else:
            yield from values_in(value)


def redacted(text: str, secrets: Iterable[str]) -> str:
    """Replace each of the secrets in a text."""
    for secret in secrets:
        if len(secret) >= _MIN_SECRET_LENGTH:
            text = text.replace(secret, _REDACTED)
    return text


def recordable(value: Any) -> Any:
    """Turn a value into JSON, without secret-named values or a URL's password and query."""
    if isinstance(value, Enum):
        return recordable(value.value)
    # A sweep's values are often NumPy's numbers, which have no dimension.
    if getattr(value, "ndim", None) == 0:
        return recordable(value.item())
    if isinstance(value, Mapping):
        return {
            storable(str(name)): _REDACTED if _is_secret_name(name) else recordable(item)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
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


def _is_secret_name(name: object) -> bool:
    snake_case = _WORD_BOUNDARY.sub("_", str(name)).lower()
    return bool(_SECRET_NAME.search(snake_case))
