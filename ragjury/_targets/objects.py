"""Reading the objects of libraries that RagJury does not import, by their attributes."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any


def attributes(value: Any) -> Any:
    """Turn a Pydantic model, a dataclass or a named tuple into a dict, and leave the rest."""
    if hasattr(value, "model_fields_set"):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else value


def plain(value: Any) -> Any:
    """Turn such objects into dicts at any depth. What JSON has no form for becomes its text."""
    value = attributes(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)


def first_present(fields: Mapping[str, Any], names: Iterable[str]) -> Any:
    """The value under the first of these names that has one."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)
