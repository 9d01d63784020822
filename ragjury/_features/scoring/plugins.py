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
from ragjury._errors import InputError, describe_error, not_found_error
from ragjury._features.scoring.composite import Composite
from ragjury._judge.options import price_list
from ragjury._paths import bundled
from ragjury._records.evaluator import Evaluator
from ragjury._records.function_metric import FunctionMetric

MODULE_PREFIX = "_ragjury_evaluator_"
# A class to configure, or a decorated function.
Plugin = type[Evaluator] | FunctionMetric


def load_evaluators(settings: Settings) -> list[Evaluator]:
    """Ours first. A family's settings go to those of its evaluators that have such a field."""
    found: list[Plugin] = []
    for folder in (bundled("evaluators"), *settings.evaluator_folders):
        if not folder.is_dir():
            raise InputError(f"ragjury.toml, evaluator_folders: {folder} is not a folder.")
        for path in sorted(folder.glob("[!_.]*.py")):
            found += _plugins_in(path.resolve(), path.stat().st_mtime_ns)
        found += [Composite] * (Composite not in found)
    known: dict[str, list[str]] = {}
    for plugin in found:
        known.setdefault(family_of(plugin), []).extend(_settable(plugin))
    for family, options in settings.evaluators.items():
        if family not in known:
            raise InputError(
                f"ragjury.toml, evaluators: {not_found_error('family', family, sorted(known))}"
            )
        for option in options.keys() - set(known[family]):
            cause = not_found_error("setting", option, known[family])
            raise InputError(f"ragjury.toml, evaluators.{family}: {cause}")
    # A user's setting stays theirs when a later release adds a family and a field of its name.
    theirs = {(family_of(p), name) for p in found if not is_built_in(p) for name in _settable(p)}
    return [_configured(p, settings, theirs) if isinstance(p, type) else p for p in found]


def is_built_in(evaluator: Evaluator | type[Evaluator]) -> bool:
    return evaluator.__module__.startswith(("ragjury.", f"{_own_package()}."))


@cache
def _own_package() -> str:
    return _package_of(bundled("evaluators").resolve())


def _package_of(folder: Path) -> str:
    return f"{MODULE_PREFIX}{zlib.crc32(bytes(folder))}"


def family_of(evaluator: Evaluator | type[Evaluator]) -> str:
    kind = evaluator if isinstance(evaluator, type) else type(evaluator)
    from_file = kind.__module__.startswith(MODULE_PREFIX)
    return kind.family or (
        kind.__module__.partition(".")[2] if from_file else kind.__name__.lower()
    )


def _as_package(folder: Path) -> str:
    """So that a plug-in can import helpers: `from . import _helpers`."""
    package = _package_of(folder)
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(folder)]
    return package


def module_in(folder: Path, name: str) -> ModuleType:
    return importlib.import_module(f"{_as_package(folder)}.{name}")


@cache
def _plugins_in(path: Path, modified: int) -> list[Plugin]:
    """`modified` is part of the cache's key, so that an edited file is loaded again."""
    name = f"{_as_package(path.parent)}.{path.stem}"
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
        raise InputError(f"{where}: {describe_error(error)}") from error
    return [
        value
        for key, value in vars(module).items()
        if isinstance(value, FunctionMetric)
        or (isinstance(value, type) and issubclass(value, Evaluator))
        if value.__module__ == name and not key.startswith("_")
    ]


def _settable(plugin: Plugin) -> list[str]:
    fields = dataclasses.fields(plugin) if isinstance(plugin, type) else ()
    return [
        field.name for field in fields if not (field.name.startswith("_") and is_built_in(plugin))
    ]


def _configured(
    kind: type[Evaluator], settings: Settings, theirs: set[tuple[str, str]]
) -> Evaluator:
    where = f"ragjury.toml, evaluators.{family_of(kind)}"
    given = settings.evaluators.get(family_of(kind), {})
    if is_built_in(kind):
        given = {name: v for name, v in given.items() if (family_of(kind), name) not in theirs}
    if options := {name: given[name] for name in _settable(kind) if name in given}:
        from ragjury._readers.documents import validated

        evaluator = validated(options, kind, where)
    else:
        try:
            evaluator = kind()
        except Exception as error:
            raise InputError(f"{where}: {describe_error(error)}") from error
    supplied: dict[str, Any] = {}
    if is_built_in(evaluator) and hasattr(evaluator, "_prices"):
        supplied["_prices"] = price_list(settings.prices)
    if is_built_in(evaluator) and hasattr(evaluator, "_calibration"):
        supplied["_calibration"] = settings._calibration
    return dataclasses.replace(evaluator, **supplied) if supplied else evaluator
