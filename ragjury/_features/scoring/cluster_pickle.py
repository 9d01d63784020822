"""Pickling evaluators, so that a Dask worker on another machine can load them.

Plug-ins are loaded by path, so a worker cannot import them by name. It finds the built-in ones in
its own install. A user's plug-in travels with the Python files of its folder.
"""

import atexit
import io
import pickle
import shutil
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from ragjury._errors import InputError, describe_error
from ragjury._features.scoring import plugins
from ragjury._features.scoring.apply import BatchScorer
from ragjury._paths import bundled
from ragjury._records.function_metric import FunctionMetric

# A folder's files, as pairs of a relative path and the content. None means the built-in folder.
SourceFiles = tuple[tuple[str, bytes], ...] | None
# Where a plug-in's class or function is: the folder's files, the module's name, and its own name.
PluginReference = tuple[SourceFiles, str, str]

_loading = threading.Lock()


def dumps(scorer: BatchScorer) -> bytes:
    """Pickle a scorer, with the source of the user's plug-ins that it holds."""
    buffer = io.BytesIO()
    try:
        _PluginPickler(buffer).dump(scorer)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(f"An evaluator cannot be sent to the workers: {error}.") from None
    return buffer.getvalue()


def loads(pickled: bytes) -> BatchScorer:
    """Unpickle a scorer once per process, so that whatever an evaluator loads stays loaded."""
    with _loading:
        return _load_once(pickled)


@cache
def _load_once(pickled: bytes) -> BatchScorer:
    scorer: BatchScorer = _PluginUnpickler(io.BytesIO(pickled)).load()
    return scorer


class _PluginPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a plug-in's classes and functions as references into their folder."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._files_by_package: dict[str, SourceFiles] = {}

    def persistent_id(self, value: Any) -> PluginReference | None:
        if not (callable(value) or isinstance(value, FunctionMetric)):
            return None
        full_module_name = str(getattr(value, "__module__", ""))
        if not full_module_name.startswith(plugins.MODULE_PREFIX):
            return None
        members = vars(sys.modules[full_module_name])
        name = next((name for name, member in members.items() if member is value), None)
        if not name:
            return None
        package, _, module_name = full_module_name.partition(".")
        if package not in self._files_by_package:
            is_built_in = plugins.is_built_in(value)
            self._files_by_package[package] = None if is_built_in else _source_files(package)
        return self._files_by_package[package], module_name, name


class _PluginUnpickler(pickle.Unpickler):
    """Loads the plug-ins that `_PluginPickler` referred to."""

    def persistent_load(self, reference: PluginReference) -> Any:
        files, module_name, name = reference
        try:
            return getattr(plugins.module_in(_folder_with(files), module_name), name)
        except Exception as error:
            cause = describe_error(error)
            raise InputError(f"A worker cannot load {module_name}.py: {cause}") from None


def _source_files(package: str) -> SourceFiles:
    """Read a plug-in folder's own Python files, and those of its subfolders that were imported.

    The rest stays behind, because the folder may be a whole project's.
    """
    folder = Path(sys.modules[package].__path__[0])
    paths = set(folder.glob("*.py"))
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None) if name.startswith(f"{package}.") else None
        if file and Path(file).is_relative_to(folder):
            paths.add(Path(file))
    return tuple((path.relative_to(folder).as_posix(), path.read_bytes()) for path in sorted(paths))


@cache
def _folder_with(files: SourceFiles) -> Path:
    """Write a user's files to a folder that lasts as long as the worker."""
    if files is None:
        return bundled("evaluators").resolve()
    folder = Path(tempfile.mkdtemp(prefix="ragjury-evaluators-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, content in files:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folder
