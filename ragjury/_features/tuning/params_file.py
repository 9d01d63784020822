"""The JSON file that the user's system reads its parameters from."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ragjury._errors import InputError
from ragjury._features.tuning.config import StudyConfig
from ragjury._readers.documents import read_document
from ragjury._writers import write_text


def _current(path: Path) -> dict[str, Any]:
    return read_document(path, dict[str, Any]) if path.exists() else {}


def starting(plan: StudyConfig) -> dict[str, Any]:
    """What the system runs with now: the file's values, or else the study's."""
    current = _current(Path(plan.apply_to))
    values = {name: current.get(name, one.start) for name, one in plan.parameters.items()}
    for name, value in values.items():
        try:
            plan.parameters[name].check(value)
        except ValueError as error:
            raise InputError(f"{plan.apply_to}, {name}: {error}.") from None
    return values


def holds(path: Path, parameters: Mapping[str, Any]) -> bool:
    return (current := _current(path)) == current | dict(parameters)


def apply(path: Path, parameters: Mapping[str, Any], before: Mapping[str, Any]) -> None:
    """Other keys of the file stay. What it held goes to NAME.previous.json first."""
    current = _current(path)
    if (changed := current | dict(parameters)) != current:
        for target, content in ((previous_of(path), dict(before) | current), (path, changed)):
            write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", target, like=path)


def previous_of(path: Path) -> Path:
    return path.with_suffix(".previous.json")


def log_of(path: Path) -> Path:
    return path.with_suffix(".rounds.json")
