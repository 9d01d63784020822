"""Evaluators in a form that another machine can open.

Plug-ins are loaded by path, so a worker cannot import them by name. It finds ours in its own
install, and gets the Python files of a user's folder with them.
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
from ragjury._features.scoring.apply import Work
from ragjury._paths import bundled
from ragjury._records.function_metric import FunctionMetric

# A folder's files, by their paths in it. Ours are not sent.
Files = tuple[tuple[str, bytes], ...] | None

_opening = threading.Lock()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._files: dict[str, Files] = {}

    def persistent_id(self, thing: Any) -> tuple[Files, str, str] | None:
        if not (callable(thing) or isinstance(thing, FunctionMetric)):
            return None
        home = str(getattr(thing, "__module__", ""))
        if not home.startswith(plugins.MODULE_PREFIX):
            return None
        package, _, module = home.partition(".")
        names = (name for name, value in vars(sys.modules[home]).items() if value is thing)
        if not (name := next(names, None)):
            return None
        if package not in self._files:
            folder = Path(sys.modules[package].__path__[0])
            # Those that were imported, since the folder may be a whole project's.
            loaded = (m for key, m in list(sys.modules.items()) if key.startswith(f"{package}."))
            files = {Path(file) for m in loaded if (file := getattr(m, "__file__", None))}
            paths = sorted({*folder.glob("*.py"), *(f for f in files if f.is_relative_to(folder))})
            own = tuple((p.relative_to(folder).as_posix(), p.read_bytes()) for p in paths)
            self._files[package] = None if plugins.is_built_in(thing) else own
        return self._files[package], module, name


class _Opener(pickle.Unpickler):
    def persistent_load(self, reference: tuple[Files, str, str]) -> Any:
        files, module, name = reference
        try:
            return getattr(plugins.module_in(_folder(files), module), name)
        except Exception as error:
            cause = describe_error(error)
            raise InputError(f"A worker cannot load {module}.py: {cause}") from None


@cache
def _folder(files: Files) -> Path:
    if files is None:
        return bundled("evaluators").resolve()
    folder = Path(tempfile.mkdtemp(prefix="ragjury-evaluators-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def pack(work: Work) -> bytes:
    try:
        _Packer(file := io.BytesIO()).dump(work)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(f"An evaluator cannot be sent to the workers: {error}.") from None
    return file.getvalue()


def unpack(parcel: bytes) -> Work:
    """Once a process, so that whatever an evaluator loads stays loaded."""
    with _opening:
        return _opened(parcel)


@cache
def _opened(parcel: bytes) -> Work:
    work: Work = _Opener(io.BytesIO(parcel)).load()
    return work
