"""A Python function, class or LangChain runnable as the system under test."""

import asyncio
import importlib
import inspect
import re
import runpy
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ragjury._errors import InputError, describe_error
from ragjury._formatting import format_list, short_repr
from ragjury._targets.outputs import Question, Row, StreamedReply, as_row

# The name of the target that comes with RagJury.
DEMO = "demo"
_DEMO_REFERENCE = "ragjury._demo.assistant:System"
# The keys under which a runnable may want the question, the likeliest first.
_INPUT_KEYS = ("question", "query", "input")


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


class FunctionSystem:
    """A Python callable, set up to be asked.

    A class is made once, with the parameters and the corpus. A function gets them with each
    question.
    """

    def __init__(
        self,
        target: Any,
        parameters: Mapping[str, Any],
        corpus: Mapping[str, str] | None,
        timeout_s: float,
    ) -> None:
        arguments = dict(parameters)
        if corpus is not None:
            arguments["corpus"] = corpus
        try:
            if inspect.isclass(target):
                target = target(**arguments)
                arguments = {}
            self.index_fingerprint = _index_fingerprint(target)
        except Exception as error:
            raise CannotStart(f"The target cannot be set up: {describe_error(error)}") from None
        self._callable = target
        self._arguments = arguments
        self._timeout_s = timeout_s
        # A function gets these beside the question only if it asks for them.
        self._case_arguments = [
            name for name in ("history", "case_id") if name in _parameters_of(target)
        ]
        self._input_key = None
        if _is_runnable(target):
            self._input_key = _input_key(target)
        else:
            self._check_signature()
        # There is one loop for the whole round, since an async client fails on any but its first.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._run_loop, daemon=True).start()

    def ask(self, question: Question) -> Row:
        """Call the target, and read its reply, which may be awaitable or come in parts."""
        streamed = StreamedReply(time.perf_counter())
        reply = self._call(question)
        if inspect.isawaitable(reply):
            reply = self._wait_for(reply)
        if inspect.isasyncgen(reply):
            self._wait_for(_gather(reply, streamed))
        elif inspect.isgenerator(reply):
            for part in reply:
                streamed.add(as_row(part))
        else:
            return as_row(reply)
        return {"answer": ""} | streamed.row

    def close(self) -> None:
        """End the thread of the event loop."""
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _run_loop(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    def _check_signature(self) -> None:
        if not callable(self._callable):
            type_name = type(self._callable).__name__
            raise InputError(f"The target is a {type_name}, which cannot be called.")
        if not _parameters_of(self._callable):
            return
        try:
            signature = inspect.signature(self._callable)
            signature.bind("", **dict.fromkeys(self._case_arguments), **self._arguments)
        except TypeError as error:
            others = f" and {format_list(self._arguments)}" if self._arguments else ""
            raise InputError(
                f"The target cannot be called with a question{others}: {error}."
            ) from None

    def _call(self, question: Question) -> Any:
        text = question["question"]
        if _is_runnable(self._callable):
            runnable_input = {self._input_key: text} if self._input_key else text
            return self._callable.ainvoke(runnable_input, {"configurable": self._arguments})
        case_values = {"history": question["history"], "case_id": question["id"]}
        case_arguments = {name: case_values[name] for name in self._case_arguments}
        return self._callable(text, **case_arguments, **self._arguments)

    def _wait_for(self, awaitable: Awaitable[Any]) -> Any:
        async def within_time() -> Any:
            try:
                return await asyncio.wait_for(awaitable, self._timeout_s + 0.1)
            except SystemExit as error:
                # It would end the loop for every question.
                raise RuntimeError(f"it called sys.exit({error})") from None

        return asyncio.run_coroutine_threadsafe(within_time(), self._loop).result()


async def _gather(parts: AsyncIterator[Any], streamed: StreamedReply) -> None:
    async for part in parts:
        streamed.add(as_row(part))


def _is_runnable(target: Any) -> bool:
    return hasattr(target, "ainvoke") and not inspect.isclass(target)


def _parameters_of(target: Any) -> Mapping[str, inspect.Parameter]:
    """List a callable's parameters. A runnable and some built-in functions tell none."""
    try:
        return {} if _is_runnable(target) else inspect.signature(target).parameters
    except (TypeError, ValueError):
        return {}


def _index_fingerprint(target: Any) -> str | None:
    """Read the target's `index_fingerprint`, which may be a value or a method."""
    fingerprint = getattr(target, "index_fingerprint", None)
    if callable(fingerprint):
        fingerprint = fingerprint()
    return None if fingerprint is None else str(fingerprint)


def _input_key(runnable: Any) -> str | None:
    """Find the key under which a runnable wants the question, or None if it takes plain text."""
    try:
        schema = runnable.get_input_jsonschema()
    except Exception:
        return None
    names = list(schema.get("properties", ()))
    if "root" in names:
        return None
    if not names:
        return "input" if schema.get("type") == "object" else None
    return next((key for key in _INPUT_KEYS if key in names), names[0])
