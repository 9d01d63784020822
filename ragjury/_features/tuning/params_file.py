"""The JSON file that the user's system reads its parameters from, which `apply_to` names."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ragjury._errors import InputError
from ragjury._features.tuning.config import StudyConfig
from ragjury._readers.documents import read_document
from ragjury._writers import write_text


def starting_parameters(config: StudyConfig) -> dict[str, Any]:
    """Return what the system runs with now: the file's values, or else each parameter's `start`."""
    content = _read(Path(config.apply_to))
    values = {}
    for name, parameter in config.parameters.items():
        values[name] = content.get(name, parameter.start)
        try:
            parameter.check(values[name])
        except ValueError as error:
            raise InputError(f"{config.apply_to}, {name}: {error}.") from None
    return values


def holds(path: Path, parameters: Mapping[str, Any]) -> bool:
    """Whether the file has these values, beside any other keys."""
    content = _read(path)
    return content | dict(parameters) == content


def apply(path: Path, parameters: Mapping[str, Any], previous: Mapping[str, Any]) -> None:
    """Write parameters into the file, and keep its other keys.

    What the file held goes to NAME.previous.json first. `previous` fills in the parameters that
    the file did not have.
    """
    if holds(path, parameters):
        return
    content = _read(path)
    _write(path.with_suffix(".previous.json"), dict(previous) | content, like=path)
    _write(path, content | dict(parameters), like=path)


def log_path(path: Path) -> Path:
    """Return the file beside it that logs the study's rounds."""
    return path.with_suffix(".rounds.json")


def _read(path: Path) -> dict[str, Any]:
    return read_document(path, dict[str, Any]) if path.exists() else {}


def _write(path: Path, content: Mapping[str, Any], like: Path) -> None:
    # The file may hold secrets, so its copy gets the same permissions.
    write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", path, like=like)
