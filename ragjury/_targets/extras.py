"""Keeping the other fields of a system's reply as tags."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from ragjury._records.case import CONVERSATION, GROUPS, OUTPUT_FIELDS, is_golden
from ragjury._records.storable import storable
from ragjury._targets import secrets

MAX_TAGS = 50
MAX_TAG_LENGTH = 2_000
_MAX_NAME_LENGTH = 100
_MAX_DEPTH = 4
# Nobody chose to record these fields, so more of them pass for secrets than among the parameters.
_LIKE_A_SECRET_NAME = re.compile(r"(?i)(^|[._-])(api_?keys|auth|pwd|dsn|secrets|passwords)$")
_LIKE_A_SECRET = re.compile(r"\b(Bearer|Basic) [\w.~+/=-]*\d|(?i:password)=|\bsk-[\w-]{16}")


def as_tags(fields: Mapping[str, Any]) -> dict[str, str | list[str]]:
    """Turn fields into tags, with dots in nested names. Secrets and objects are left out."""
    renamed = {_free_name(str(name)): value for name, value in fields.items()}
    return dict(islice(_tags("", renamed, _MAX_DEPTH), MAX_TAGS))


def _free_name(name: str) -> str:
    """A name that cannot be taken for one of the case's own columns."""
    is_taken = is_golden(name) or name in (*OUTPUT_FIELDS, CONVERSATION, "scores", "unreadable")
    return f"reply.{name}" if is_taken or name.startswith(tuple(GROUPS.values())) else name


def _tags(
    prefix: str, fields: Mapping[Any, Any], depth: int
) -> Iterator[tuple[str, str | list[str]]]:
    for key, value in fields.items():
        name = storable(f"{prefix}{key}").strip()
        if secrets.is_secret(key, value) or not 0 < len(name) <= _MAX_NAME_LENGTH:
            continue
        if isinstance(value, Mapping):
            yield from _tags(f"{name}.", value, depth - 1) if depth else ()
            continue
        try:
            tag = _tag_value(value)
        except Exception:
            # It may be any object, such as a list that holds itself, and the answer matters more.
            continue
        if tag and not (_LIKE_A_SECRET_NAME.search(name) or _LIKE_A_SECRET.search(str(tag))):
            yield name, tag


def _tag_value(value: Any) -> str | list[str] | None:
    recorded = secrets.recordable(value)
    if isinstance(recorded, list):
        if len(recorded) <= MAX_TAGS and not any(isinstance(v, list | dict) for v in recorded):
            return [text for item in value if isinstance(text := _tag_value(item), str)]
    elif recorded is None or (recorded == type(value).__name__ and not isinstance(value, str)):
        return None
    text = recorded if isinstance(recorded, str) else json.dumps(recorded, ensure_ascii=False)
    return text if len(text) <= MAX_TAG_LENGTH else text[: MAX_TAG_LENGTH - 1] + "…"
