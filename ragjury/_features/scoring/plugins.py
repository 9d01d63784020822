"""Loading evaluators by path: the built-in ones from `evaluators/`, users' from their folders."""

import dataclasses
import importlib.util
import sys
import traceback
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from ragjury._core.settings import Settings
from ragjury._errors import InputError, RagJuryError, describe_error, not_found_error
from ragjury._features.scoring.composite import Composite
from ragjury._formatting import short_repr
from ragjury._judge.prices import PriceList
from ragjury._paths import bundled
from ragjury._records.evaluator import Evaluator, EvaluatorContext
from ragjury._records.function_metric import FunctionMetric

MODULE_PREFIX = "_ragjury_evaluator_"
# A plug-in is a class to configure, or a decorated function.
Plugin = type[Evaluator] | FunctionMetric


def load_evaluators(settings: Settings, context: EvaluatorContext | None = None) -> list[Evaluator]:
    """Load and configure every evaluator, the built-in ones first.

    A family's settings go to those of its evaluators that have such a field. Without a `context`,
    the evaluators get the `default_context`.
    """
    context = context or default_context(settings)
    plugins = [*_plugins_in_folder(bundled("evaluators")), Composite]
    for folder in settings.evaluator_folders:
        plugins += _plugins_in_folder(folder)
    _check_settings(settings, plugins)
    # A user's setting stays theirs when a later release adds a family and a setting of its name.
    users_settings = {
        (family_of(plugin), name)
        for plugin in plugins
        if not is_built_in(plugin)
        for name in _setting_names(plugin)
    }
    evaluators = [
        _configure(plugin, settings, users_settings) if isinstance(plugin, type) else plugin
        for plugin in plugins
    ]
    return [give_context(evaluator, context) for evaluator in evaluators]


def default_context(settings: Settings) -> EvaluatorContext:
    """The context where there is no database: the prices, and no stored state."""
    return EvaluatorContext(prices=PriceList(settings.prices))


def give_context(evaluator: Evaluator, context: EvaluatorContext) -> Evaluator:
    """Call an evaluator's `bind_context`, and name the evaluator if that fails."""
    try:
        prepared = evaluator.bind_context(context)
        if not isinstance(prepared, Evaluator):
            raise TypeError("bind_context must return the evaluator")
    except RagJuryError:
        raise
    except Exception as error:
        family = short_repr(family_of(evaluator))
        cause = describe_error(error)
        raise InputError(f"The evaluator {family} cannot take its context: {cause}") from error
    return prepared


def is_built_in(evaluator: Evaluator | type[Evaluator]) -> bool:
    """Whether the evaluator comes with RagJury."""
    return evaluator.__module__.startswith(("ragjury.", f"{_built_in_package()}."))


def family_of(evaluator: Evaluator | type[Evaluator]) -> str:
    """An evaluator's family: the one that it declares, else its file's name, else its class's."""
    cls = evaluator if isinstance(evaluator, type) else type(evaluator)
    if cls.family:
        return cls.family
    if cls.__module__.startswith(MODULE_PREFIX):
        return cls.__module__.partition(".")[2]
    return cls.__name__.lower()


def module_in(folder: Path, name: str) -> ModuleType:
    """Import a module from a folder of evaluators."""
    return importlib.import_module(f"{_register_package(folder)}.{name}")


@cache
def _built_in_package() -> str:
    return _package_name(bundled("evaluators").resolve())


def _package_name(folder: Path) -> str:
    return f"{MODULE_PREFIX}{zlib.crc32(bytes(folder))}"


def _register_package(folder: Path) -> str:
    """Make the folder a package, so that a plug-in can use `from . import _helpers`."""
    package = _package_name(folder)
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(folder)]
    return package


def _plugins_in_folder(folder: Path) -> list[Plugin]:
    if not folder.is_dir():
        raise InputError(f"ragjury.toml, evaluator_folders: {folder} is not a folder.")
    return [
        plugin
        for path in sorted(folder.glob("[!_.]*.py"))
        for plugin in _plugins_in_file(path.resolve(), path.stat().st_mtime_ns)
    ]


@cache
def _plugins_in_file(path: Path, modified: int) -> list[Plugin]:
    """Run a file, and return the evaluators that it defines under public names.

    `modified` is part of the cache's key, so that an edited file is loaded again.
    """
    module_name = f"{_register_package(path.parent)}.{path.stem}"
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    # Dataclasses look their module up by name.
    sys.modules[module_name] = module
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        stack = traceback.extract_tb(error.__traceback__)
        frames = [frame for frame in stack if frame.filename == str(path)]
        where = f"{path}, line {frames[-1].lineno}" if frames else path
        raise InputError(f"{where}: {describe_error(error)}") from error
    return [
        value
        for name, value in vars(module).items()
        if _is_plugin(value) and value.__module__ == module_name and not name.startswith("_")
    ]


def _is_plugin(value: object) -> bool:
    if isinstance(value, type):
        return issubclass(value, Evaluator)
    return isinstance(value, FunctionMetric)


def _setting_names(plugin: Plugin) -> dict[str, str]:
    """By each name that `ragjury.toml` may use for a plug-in's setting, the field that it sets."""
    if not isinstance(plugin, type):
        return {}
    names = {}
    for field in dataclasses.fields(plugin):
        if field.name.startswith("_") and is_built_in(plugin):
            continue
        names[field.name] = field.name
        # The key is not "alias", which pydantic would take to replace the field's name.
        if alias := field.metadata.get("also_called"):
            names[alias] = field.name
    return names


def _check_settings(settings: Settings, plugins: Sequence[Plugin]) -> None:
    """Refuse a family or a setting that no evaluator has."""
    names_by_family: dict[str, list[str]] = {}
    for plugin in plugins:
        names_by_family.setdefault(family_of(plugin), []).extend(_setting_names(plugin))
    for family, options in settings.evaluators.items():
        if family not in names_by_family:
            cause = not_found_error("family", family, sorted(names_by_family))
            raise InputError(f"ragjury.toml, evaluators: {cause}")
        for name in options:
            if name not in names_by_family[family]:
                cause = not_found_error("setting", name, names_by_family[family])
                raise InputError(f"ragjury.toml, evaluators.{family}: {cause}")


def _configure(
    cls: type[Evaluator], settings: Settings, users_settings: set[tuple[str, str]]
) -> Evaluator:
    """Build an evaluator from those of its family's settings that are meant for it."""
    family = family_of(cls)
    where = f"ragjury.toml, evaluators.{family}"
    options = settings.evaluators.get(family, {})
    arguments: dict[str, Any] = {}
    for name, field_name in _setting_names(cls).items():
        if name not in options or (is_built_in(cls) and (family, name) in users_settings):
            continue
        if field_name in arguments:
            raise InputError(f"{where}: {name} and {field_name} are one setting. Give only one.")
        arguments[field_name] = options[name]
    if arguments:
        from ragjury._readers.documents import validated

        return validated(arguments, cls, where)
    try:
        return cls()
    except Exception as error:
        raise InputError(f"{where}: {describe_error(error)}") from error
