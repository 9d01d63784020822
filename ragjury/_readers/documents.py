"""Reading a TOML or JSON document, such as the settings, into a validated model."""

import json
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from ragjury._errors import InputError
from ragjury._readers.files import read_text

T = TypeVar("T")


def read_document(path: Path, kind: type[T]) -> T:
    return parse_document(read_text(path), path, kind)


def parse_document(text: str, path: Path, kind: type[T]) -> T:
    text = unicodedata.normalize("NFC", text)
    try:
        content = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    return validated(content, kind, str(path))


def validated(content: Any, kind: type[T], where: str) -> T:
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        # People count from one.
        place = ".".join(str(p + 1 if isinstance(p, int) else p) for p in first["loc"])
        is_extra = first["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        cause = "there is no such key" if is_extra else first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            cause = "expected a table of keys and values"
        raise InputError(f"{where}{', ' if place else ''}{place}: {cause.rstrip('.')}.") from None
