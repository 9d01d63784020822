"""Reading a TOML or JSON document, such as the settings, into a validated model."""

import json
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, TypeVar

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from ragjury._errors import InputError
from ragjury._readers.files import read_text

T = TypeVar("T")

# What word processors, web pages and Windows paths put into a line. The first match wins.
_ADVICE = (
    (r"^\s*```", "Remove the lines with ```."),
    (r"[=:]\s*\[?\s*[“”„‘’]", "Type straight quotes in place of the curly ones."),
    ("\N{NO-BREAK SPACE}", "That line has a no-break space; type its spaces again."),
    (r'"[^"]*\\', "Write a path with / in place of \\."),
)


class StrictModel(BaseModel):
    """A table of a user's file: immutable, with no unknown key and no infinite number.

    A key that has been renamed keeps its old spelling through a field's `AliasChoices`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _has_one_spelling_of_each_key(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        for field in cls.model_fields.values():
            if isinstance(field.validation_alias, AliasChoices):
                names = [str(name) for name in field.validation_alias.choices if name in content]
                if len(names) > 1:
                    raise ValueError(f"{' and '.join(names)} are the same setting; give only one")
        return content


def read_document(path: Path, kind: type[T]) -> T:
    """Read a JSON or TOML file into an instance of `kind`."""
    return parse_document(read_text(path), path, kind)


def parse_document(text: str, path: Path, kind: type[T]) -> T:
    """Parse a document into an instance of `kind`. It is TOML, unless `path` ends in .json."""
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text))
    try:
        content = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read: {error}.{_advice(text, error)}") from None
    return validated(content, kind, str(path))


def _advice(text: str, error: Exception) -> str:
    """How to mend the line that a parser stopped at, if it has a fault that is hard to see."""
    place = re.search(r"line (\d+),? column", str(error))
    # The line is not quoted, as it may hold a password.
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    return next((f" {advice}" for marks, advice in _ADVICE if re.search(marks, line)), "")


def validated(content: Any, kind: type[T], where: str) -> T:
    """Validate plain values as an instance of `kind`.

    Raises:
        InputError: With `where`, the path of the first invalid key, and what is wrong with it.
    """
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
    # People count the items of a list from one.
    key_path = ".".join(str(key + 1 if isinstance(key, int) else key) for key in first["loc"])
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        cause = "there is no such key"
    elif first["type"] == "model_type":
        cause = "expected a table of keys and values"
    else:
        cause = first["msg"].removeprefix("Value error, ").rstrip(".")
    location = f"{where}, {key_path}" if key_path else where
    raise InputError(f"{location}: {cause}.") from None
