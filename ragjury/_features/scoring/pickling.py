"""Pickling evaluators, so that a worker on this machine or another can load them.

Plug-ins are loaded by path, so a worker cannot import them by name. It finds the built-in ones in
its own install. To another machine, a user's plug-in travels with the Python files of its folder.
"""

import atexit
import io
import math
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
from ragjury._features.scoring.batches import BatchScorer
from ragjury._paths import bundled
from ragjury._records.function_metric import FunctionMetric

# A folder's files, as pairs of a relative path and the content.
SourceFiles = tuple[tuple[str, bytes], ...]
# A folder of plug-ins, by its path or its files. None means the built-in folder.
Folder = Path | SourceFiles | None
# Where a plug-in's class or function is: the folder, the module's name, and its own name.
PluginReference = tuple[Folder, str, str]

_loading = threading.Lock()


def dumps(scorer: BatchScorer, *, with_source: bool = False, max_bytes: float = math.inf) -> bytes:
    """Pickle a scorer. `with_source` adds the files of the user's plug-ins that it holds."""
    buffer = _LimitedBuffer(max_bytes)
    try:
        _PluginPickler(buffer, with_source).dump(scorer)
    # An object's own `__reduce__` may raise anything.
    except Exception as error:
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


class _LimitedBuffer(io.BytesIO):
    def __init__(self, max_bytes: float) -> None:
        super().__init__()
        self._max_bytes = max_bytes

    def write(self, content: Any) -> int:
        if self.tell() + memoryview(content).nbytes > self._max_bytes:
            raise pickle.PicklingError("it is too large")
        return super().write(content)


class _PluginPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a plug-in's classes and functions as references into their folder."""

    def __init__(self, file: io.BytesIO, with_source: bool) -> None:
        super().__init__(file)
        self._with_source = with_source
        self._folders: dict[str, Folder] = {}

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
        if package not in self._folders:
            self._folders[package] = None if plugins.is_built_in(value) else self._folder(package)
        return self._folders[package], module_name, name

    def _folder(self, package: str) -> Folder:
        path = Path(sys.modules[package].__path__[0])
        return _source_files(package, path) if self._with_source else path


class _PluginUnpickler(pickle.Unpickler):
    """Loads the plug-ins that `_PluginPickler` referred to."""

    def persistent_load(self, reference: PluginReference) -> Any:
        folder, module_name, name = reference
        try:
            return getattr(plugins.module_in(_path_of(folder), module_name), name)
        except Exception as error:
            cause = describe_error(error)
            raise InputError(f"A worker cannot load {module_name}.py: {cause}") from None


def _source_files(package: str, folder: Path) -> SourceFiles:
    """Read a plug-in folder's own Python files, and those of its subfolders that were imported.

    The rest stays behind, because the folder may be a whole project's.
    """
    paths = set(folder.glob("*.py"))
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__file__", None) if name.startswith(f"{package}.") else None
        if file and Path(file).is_relative_to(folder):
            paths.add(Path(file))
    return tuple((path.relative_to(folder).as_posix(), path.read_bytes()) for path in sorted(paths))


def _path_of(folder: Folder) -> Path:
    if folder is None:
        return bundled("evaluators").resolve()
    return folder if isinstance(folder, Path) else _folder_with(folder)


@cache
def _folder_with(files: SourceFiles) -> Path:
    """Write a user's files to a folder that lasts as long as the worker."""
    folder = Path(tempfile.mkdtemp(prefix="ragjury-evaluators-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, content in files:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return folder
