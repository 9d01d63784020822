"""A metric from a plain function."""

import inspect
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, ClassVar, overload

from ragjury._errors import InputError
from ragjury._records.case import Case
from ragjury._records.evaluator import Evaluator
from ragjury._records.metric import Metric, Score


@dataclass(frozen=True)
class FunctionMetric(Evaluator):
    function: ClassVar[Callable[..., Any]]
    declared: ClassVar[Metric]
    parameters: ClassVar[tuple[str, ...]]
    # A hash of the function's text, so that an edit makes another fingerprint.
    code: str = field(default="")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return type(self).function(*arguments, **named)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [self.declared]

    def score(self, case: Case) -> dict[str, Score]:
        given = {name: case if name == "case" else case.get(name) for name in self.parameters}
        result = self(**{name: value for name, value in given.items() if value is not None})
        if result is None:
            result = Score.skipped("The function returned None.")
        return {self.declared.name: result}


@overload
def metric(function: Callable[..., Any], /, **declaration: Any) -> FunctionMetric: ...
@overload
def metric(**declaration: Any) -> Callable[[Callable[..., Any]], FunctionMetric]: ...
def metric(function: Callable[..., Any] | None = None, /, **declaration: Any) -> Any:
    """Make a function a metric, with the function's name, and its docstring as the meaning.

    Each parameter gets the case's column of that name, or with the name `case` the whole case.
    A case that lacks one without a default is skipped. The function returns a number, a boolean,
    a `Score`, or `None` to skip. `declaration` takes the fields of `Metric`, such as `bounds`.
    """
    if function is None:
        return lambda function: metric(function, **declaration)
    if not inspect.isfunction(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"@metric goes on a plain function, not on {function!r}.")
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise InputError(f"Name each parameter of {function.__name__} after a column, or `case`.")
    usual: dict[str, Any] = {
        "name": function.__name__,
        "meaning": " ".join((function.__doc__ or "Your own metric.").split("\n\n")[0].split()),
        "needs": tuple(p.name for p in parameters if p.default is p.empty and p.name != "case"),
    }
    try:
        declared = Metric(**(usual | declaration))
    except (TypeError, ValueError) as error:
        raise InputError(f"@metric on {function.__name__}: {error}.") from None
    if declared.name == "<lambda>":
        raise InputError("A lambda has no name. Give one: metric(name=...).")
    members = {
        "__module__": function.__module__,
        "__doc__": function.__doc__,
        "function": function,
        "declared": declared,
        "parameters": tuple(p.name for p in parameters),
    }
    kind: type[FunctionMetric] = type(declared.name, (FunctionMetric,), members)
    return kind(_code_of(function))


def _code_of(function: Any) -> str:
    try:
        text = inspect.getsource(function)
    except OSError:  # typed at a prompt
        code = function.__code__
        constants = [value for value in code.co_consts if isinstance(value, str | float | int)]
        text = repr((code.co_code, code.co_names, constants))
    # A limit may also sit in a default, a variable of the module or an enclosing function.
    values = [function.__defaults__, function.__kwdefaults__]
    with suppress(ValueError):  # it uses a helper that is defined further down
        around = inspect.getclosurevars(function)
        values += [*around.nonlocals.values(), *around.globals.values()]
    plain = sorted(map(_plain, values))
    return sha256(repr((text, plain)).encode()).hexdigest()[:16]


def _plain(value: Any, depth: int = 0) -> str:
    """The same text in every process, so nothing with an address in it."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset) and depth < 5:
        parts = [_plain(item, depth + 1) for item in value]
        return repr(parts if isinstance(value, list | tuple) else sorted(parts))
    value = value.pattern if isinstance(value, re.Pattern) else value
    return repr(value) if isinstance(value, str | float | int) else ""
