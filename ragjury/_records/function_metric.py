"""The `@metric` decorator, which makes a metric of a plain function."""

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
    """An evaluator around one decorated function, which can still be called as that function."""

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
        arguments = {}
        for name in self.parameters:
            value = case if name == "case" else case.get(name)
            if value is not None:
                arguments[name] = value
        result = self(**arguments)
        if result is None:
            result = Score.skipped("The function returned None.")
        return {self.declared.name: result}


@overload
def metric(function: Callable[..., Any], /, **declaration: Any) -> FunctionMetric: ...
@overload
def metric(**declaration: Any) -> Callable[[Callable[..., Any]], FunctionMetric]: ...
def metric(function: Callable[..., Any] | None = None, /, **declaration: Any) -> Any:
    """Make a function a metric, with the function's name, and its docstring as the description.

    Each parameter gets the case's column of that name, or with the name `case` the whole case.
    A case that lacks one without a default is skipped. The function returns a number, a boolean,
    a `Score`, or `None` to skip. `declaration` takes any attribute of `Metric`, such as `role`.
    """
    if function is None:
        return lambda function: metric(function, **declaration)
    if not inspect.isfunction(function) or inspect.iscoroutinefunction(function):
        raise InputError(f"@metric goes on a plain function, not on {function!r}.")
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
        raise InputError(f"Name each parameter of {function.__name__} after a column, or `case`.")
    first_paragraph = (function.__doc__ or "Your own metric.").split("\n\n")[0]
    defaults: dict[str, Any] = {
        "name": function.__name__,
        "meaning": " ".join(first_paragraph.split()),
        "needs": tuple(p.name for p in parameters if p.default is p.empty and p.name != "case"),
    }
    try:
        declared = Metric(**(defaults | declaration))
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
    subclass: type[FunctionMetric] = type(declared.name, (FunctionMetric,), members)
    return subclass(_code_hash(function))


def _code_hash(function: Any) -> str:
    """Hash a function's text together with the plain values that it reads."""
    try:
        text = inspect.getsource(function)
    except OSError:
        # A function that was typed at a prompt has no source file.
        code = function.__code__
        constants = [value for value in code.co_consts if isinstance(value, str | float | int)]
        text = repr((code.co_code, code.co_names, constants))
    # A limit may also sit in a default, a variable of the module or an enclosing function.
    values = [function.__defaults__, function.__kwdefaults__]
    # This fails if the function uses a helper that is defined further down.
    with suppress(ValueError):
        closure = inspect.getclosurevars(function)
        values += [*closure.nonlocals.values(), *closure.globals.values()]
    written_values = sorted(map(_stable_repr, values))
    return sha256(repr((text, written_values)).encode()).hexdigest()[:16]


def _stable_repr(value: Any, depth: int = 0) -> str:
    """Write a value the same way in every process, leaving out whatever has an address."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | set | frozenset) and depth < 5:
        parts = [_stable_repr(item, depth + 1) for item in value]
        return repr(parts if isinstance(value, list | tuple) else sorted(parts))
    if isinstance(value, re.Pattern):
        value = value.pattern
    return repr(value) if isinstance(value, str | float | int) else ""
