"""Telling whether the user's own modules are the same in two processes.

A worker imports a module anew. So it lacks what a script has set in it, and what scoring has
collected there, and it has the file's newest text, which a notebook may not have reloaded.
"""

import os
import re
import sys
from collections import deque
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ragjury._paths import bundled

_MAX_DEPTH = 12


def loaded() -> list[str]:
    """The names of the imported modules that are neither installed packages' nor RagJury's."""
    return [name for name in list(sys.modules) if _is_users(name)]


def fingerprint(names: Iterable[str]) -> str | None:
    """Hash the code and the plain variables of some modules, if they can be read."""
    try:
        contents = [_described(_members(sys.modules.get(name)), set()) for name in names]
    # A proxy may raise anything when it is looked at.
    except Exception:
        return None
    return sha256(repr(contents).encode()).hexdigest()


def _is_users(module_name: str) -> bool:
    module = sys.modules.get(module_name)
    if not _is_module(module) or module_name.partition(".")[0] == "ragjury":
        return False
    # Asking a lazy module for an attribute would load it.
    file = object.__getattribute__(module, "__dict__").get("__file__")
    return isinstance(file, str) and _is_users_file(file)


@cache
def _is_users_file(file: str) -> bool:
    if {"site-packages", "dist-packages"} & set(Path(file).parts):
        return False
    others = Path(os.__file__).parent, bundled("evaluators")
    return not any(Path(file).resolve().is_relative_to(other.resolve()) for other in others)


def _is_module(value: object) -> bool:
    return issubclass(type(value), ModuleType)


def _members(owner: object) -> dict[str, Any]:
    """What a module, a class or an object holds, less its imports and Python's own records."""
    return {
        name: value
        for name, value in list(getattr(owner, "__dict__", {}).items())
        if type(value) is FunctionType or not (name.startswith("__") or _is_module(value))
    }


def _described(value: Any, seen: set[int], depth: int = 0) -> str:
    """Write a value without addresses. Of a library's object, only its type is written."""

    def each(items: Iterable[Any]) -> list[str]:
        return [_described(item, seen, depth + 1) for item in list(items)]

    if value is None or isinstance(value, str | bytes | int | float):
        return repr(value)
    if depth > _MAX_DEPTH or id(value) in seen:
        return "..."
    if isinstance(value, set | frozenset):
        return f"set({','.join(sorted(each(value)))})"
    if isinstance(value, tuple):
        return f"({','.join(each(value))})"
    if isinstance(value, re.Pattern):
        return repr((value.pattern, value.flags))
    if isinstance(value, CodeType):
        return ",".join(each([value.co_code, value.co_names, value.co_consts]))
    seen.add(id(value))
    if isinstance(value, dict):
        parts = each(value.keys()) + each(value.values())
    elif isinstance(value, list | deque):
        parts = each(value)
    elif isinstance(value, FunctionType):
        parts = each([value.__code__, value.__defaults__, value.__kwdefaults__])
    elif isinstance(value, SimpleNamespace) or _is_users(str(getattr(value, "__module__", ""))):
        parts = each(_members(value).items())
    else:
        parts = []
    return f"{type(value).__name__}({','.join(parts)})"
