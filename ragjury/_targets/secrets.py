"""Keeping a target's keys out of what is recorded about it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ragjury._records.storable import storable

_SECRET = re.compile(
    r"(^|_)(token|secret|password|passwd|authorization|credentials?|apikey)$"
    r"|(^|(api|access|secret|private|subscription)_)key$"
)
_SHORTEST = 6


def _is_secret(name: object) -> bool:
    return bool(_SECRET.search(re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", str(name)).lower()))


def values_in(settings: Any) -> Iterator[str]:
    if isinstance(settings, Mapping):
        for name, value in settings.items():
            yield from [str(value)] if _is_secret(name) else values_in(value)


def redacted(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[secret]") if len(secret) >= _SHORTEST else text
    return text


def recordable(value: Any) -> Any:
    """As JSON, without what is named like a secret, and without a URL's password and query."""
    if isinstance(value, Mapping):
        return {str(k): "[secret]" if _is_secret(k) else recordable(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [recordable(item) for item in value]
    if isinstance(value, str):
        return storable(re.sub(r"(?<=://)(?:[^/\s]*@)?([^?\s]*)\S*", r"\1", value))
    if value is None or isinstance(value, int) or (isinstance(value, float) and abs(value) < 1e300):
        return value
    # An object's own text may hold a key, or an address that differs every time.
    return str(value) if isinstance(value, float | os.PathLike) else type(value).__name__
