"""Loading evaluators by path: ours from `evaluators/`, users' from the folders they name."""

import dataclasses
import importlib.util
import sys
import traceback
import zlib
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ragjury._core.settings import Settings
from ragjury._errors import InputError, unknown
from ragjury._paths import bundled
from ragjury._records.evaluator import Evaluator

_MODULE_PREFIX = "_ragjury_evaluator_"


def load_evaluators(settings: Settings) -> list[Evaluator]:
    classes: list[type[Evaluator]] = []
    for folder in (bundled("evaluators"), *settings.evaluator_folders):
        if not folder.is_dir():
            raise InputError(f"ragjury.toml, evaluator_folders: {folder} is not a folder.")
        for path in sorted(folder.glob("[!_.]*.py")):
            classes += _classes_in(path.resolve(), path.stat().st_mtime_ns)
    families = {family_of(kind) for kind in classes}
    for family in settings.evaluators.keys() - families:
        raise InputError(f"ragjury.toml, evaluators: {unknown('family', family, sorted(families))}")
    return [_configured(kind, settings.evaluators.get(family_of(kind), {})) for kind in classes]


def family_of(evaluator: Evaluator | type[Evaluator]) -> str:
    kind = evaluator if isinstance(evaluator, type) else type(evaluator)
    from_file = kind.__module__.startswith(_MODULE_PREFIX)
    return kind.family or (
        kind.__module__.partition(".")[2] if from_file else kind.__name__.lower()
    )


@cache
def _classes_in(path: Path, modified: int) -> list[type[Evaluator]]:
    """`modified` is part of the cache's key, so that an edited file is loaded again."""
    # Its folder becomes a package, so that it can import helpers: `from . import _helpers`.
    package = f"{_MODULE_PREFIX}{zlib.crc32(bytes(path.parent))}"
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(path.parent)]
    name = f"{package}.{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    # Dataclasses look their module up by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        where = f"{path}, line {frames[-1].lineno}" if frames else path
        raise InputError(f"{where}: {describe(error)}") from error
    return [
        value
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Evaluator)
        if value.__module__ == name and not key.startswith("_")
    ]


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _configured(kind: type[Evaluator], options: dict[str, Any]) -> Evaluator:
    where = f"ragjury.toml, evaluators.{family_of(kind)}"
    if not options:
        try:
            return kind()
        except Exception as error:
            raise InputError(f"{where}: {describe(error)}") from error
    from ragjury._readers.documents import validated

    known = [field.name for field in dataclasses.fields(kind)]
    for option in options.keys() - set(known):
        raise InputError(f"{where}: {unknown('setting', option, known)}")
    return validated(options, kind, where)
