"""Loading a Python target, and a function or a class as the system under test."""

import importlib
import inspect
import re
import runpy
import sys
from collections.abc import Collection, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ragjury._errors import InputError, describe_error
from ragjury._formatting import format_list, short_repr
from ragjury._targets.event_loop import EventLoop
from ragjury._targets.outputs import as_row
from ragjury._targets.query_engines import QueryEngineSystem, is_query_engine
from ragjury._targets.runnables import RunnableSystem, is_runnable
from ragjury._targets.settings import TargetSettings
from ragjury._targets.streams import StreamedReply
from ragjury._targets.system import Question, Row, System

# The name of the target that comes with RagJury.
DEMO = "demo"
_DEMO_REFERENCE = "ragjury._demo.assistant:System"


class CannotStart(InputError):
    """A class raised when it was given its parameters."""


def load(reference: Any) -> Any:
    """Import "module:name" or "file.py:name". Anything but a string is the callable itself."""
    if not isinstance(reference, str):
        return reference
    location, _, attribute = (_DEMO_REFERENCE if reference == DEMO else reference).rpartition(":")
    is_file = location.endswith(".py")
    folder = str(Path(location).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        importlib.invalidate_caches()
        members = runpy.run_path(location) if is_file else vars(importlib.import_module(location))
        name, *nested_names = attribute.split(".")
        if name not in members:
            raise AttributeError(f"it has no {short_repr(name)}")
        return reduce(getattr, nested_names, members[name])
    except (Exception, SystemExit) as error:
        cause = describe_error(error)
        raise InputError(f"Cannot load {short_repr(reference, 200)}: {cause}") from None


def display_name(reference: Any) -> str:
    """Name a callable as "module:name". An instance is named after its class."""
    if isinstance(reference, str):
        return reference
    named = reference if hasattr(reference, "__qualname__") else type(reference)
    return f"{named.__module__}:{named.__qualname__}"


def identity(reference: Any) -> str:
    """Make a text that tells lambdas, partials and chains apart, and is the same in any process."""
    code = getattr(reference, "__code__", None)
    body: object = None
    if code:
        # A named function is known by its name. False is what existing keys were made with.
        is_lambda = code.co_name == "<lambda>"
        body = (code.co_code, code.co_consts, code.co_names) if is_lambda else False
    return re.sub(r" at 0x\w+", "", repr([reference, body]))


def takes_corpus(target: Any) -> bool:
    """Tell whether a function or class has a parameter named `corpus`."""
    return "corpus" in _parameters_of(target)


def start(target: Any, settings: TargetSettings, corpus: Mapping[str, str] | None) -> System:
    """Set a Python target up to be asked.

    A class is made once, with the parameters and the corpus. A function gets them with each
    question.
    """
    arguments = dict(settings.parameters)
    tags = settings.tag_arguments
    if corpus is not None:
        arguments["corpus"] = corpus
    try:
        if inspect.isclass(target):
            target = target(**arguments)
            arguments = {}
        index_fingerprint = _index_fingerprint(target)
    except Exception as error:
        raise CannotStart(f"The target cannot be set up: {describe_error(error)}") from None
    system: System
    if is_runnable(target):
        system = RunnableSystem(target, arguments, settings)
    elif settings.request or settings.response:
        raise InputError("Only an endpoint, a runnable or a graph has a request or a response.")
    elif is_query_engine(target):
        if unwanted := [*arguments, *tags]:
            raise InputError(
                f"A query engine takes only the question, so it cannot be given "
                f"{format_list(unwanted)}. Call it from a function that has such parameters."
            )
        system = QueryEngineSystem(target)
    else:
        system = FunctionSystem(target, arguments, tags, settings.timeout_s)
    system.index_fingerprint = index_fingerprint
    return system


class FunctionSystem(System):
    """A Python callable, set up to be asked."""

    def __init__(
        self, function: Any, arguments: Mapping[str, Any], tags: Collection[str], timeout_s: float
    ) -> None:
        self._callable = function
        self._arguments = arguments
        declared = _parameters_of(function)
        # A function gets these beside the question only if it asks for them.
        self._case_arguments = [name for name in ("history", "case_id") if name in declared]
        # With a default, it may stand for a thread that the function has to create itself.
        thread = None if "thread_id" in arguments else declared.get("thread_id")
        self.has_memory = thread is not None and thread.default is inspect.Parameter.empty
        if self.has_memory:
            self._case_arguments.append("thread_id")
        self.takes_history = "history" in declared
        self._check_signature(tags)
        self._loop = EventLoop(timeout_s)

    def ask(self, question: Question) -> Row:
        """Call the target, and read its reply, which may be awaitable or come in parts."""
        streamed = StreamedReply()

        async def gather(parts: Any) -> None:
            async for part in parts:
                streamed.add(part, as_row(part, question))

        reply = self._call(question)
        if inspect.isawaitable(reply):
            reply = self._loop.wait_for(reply)
        if hasattr(reply, "__anext__"):
            self._loop.wait_for(gather(reply))
        elif hasattr(reply, "__next__"):
            for part in reply:
                streamed.add(part, as_row(part, question))
        else:
            return as_row(reply, question)
        return {"answer": ""} | streamed.row

    def close(self) -> None:
        """End the thread of the event loop."""
        self._loop.close()

    def _check_signature(self, tags: Collection[str]) -> None:
        if not callable(self._callable):
            type_name = type(self._callable).__name__
            hint = "Give a function that takes the question, asks it and returns its reply."
            if type_name == "StateGraph":
                hint = "Give the graph that its compile() returns."
            raise InputError(f"The target is a {type_name}, which cannot be called. {hint}")
        if not _parameters_of(self._callable):
            return
        given = [*self._arguments, *tags]
        try:
            signature = inspect.signature(self._callable)
            signature.bind("", **dict.fromkeys(self._case_arguments), **dict.fromkeys(given))
        except TypeError as error:
            others = f" and {format_list(given)}" if given else ""
            raise InputError(
                f"The target cannot be called with a question{others}: {error}."
            ) from None

    def _call(self, question: Question) -> Any:
        case_values = {
            "history": question.history,
            "case_id": question.call.case_id,
            "thread_id": question.thread_id,
        }
        case_arguments = {name: case_values[name] for name in self._case_arguments}
        return self._callable(question.text, **case_arguments, **self._arguments, **question.tags)


def _parameters_of(target: Any) -> Mapping[str, inspect.Parameter]:
    """List a callable's parameters. A runnable and some built-in functions tell none."""
    try:
        return {} if is_runnable(target) else inspect.signature(target).parameters
    except (TypeError, ValueError):
        return {}


def _index_fingerprint(target: Any) -> str | None:
    """Read the target's `index_fingerprint`, which may be a value or a method."""
    fingerprint = getattr(target, "index_fingerprint", None)
    if callable(fingerprint):
        fingerprint = fingerprint()
    return None if fingerprint is None else str(fingerprint)
