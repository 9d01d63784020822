"""Values that a user types as NAME=VALUE, after an option or in a form."""

import json
import math
from collections.abc import Iterable
from typing import Any

from ragjury._errors import InputError


def named_values(texts: Iterable[str], option: str, separator: str = "=") -> dict[str, str]:
    """Parse texts like NAME=VALUE. `option` says where they were typed, for the error."""
    values = {}
    for text in texts:
        name, has_separator, value = text.partition(separator)
        if not (name.strip() and has_separator):
            # The message does not repeat the text, since its value may be a secret.
            raise InputError(f"{option} takes NAME{separator}VALUE.")
        values[name.strip()] = value.strip()
    return values


def parameters_from(texts: Iterable[str], option: str = "--param") -> dict[str, Any]:
    """Parse a run's parameters. A value that is JSON, such as a number, is read as that."""
    return {name: json_or_text(text) for name, text in named_values(texts, option).items()}


def json_or_text(text: str) -> Any:
    """Parse a text as JSON, if it is that."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    # A short git hash such as 123e456 is too large to be meant as a number.
    return text if isinstance(value, float) and math.isinf(value) and "e" in text else value
