"""A Python function, class or LangChain runnable as the system under test."""

import asyncio
import importlib
import inspect
import re
import runpy
import sys
import threading
import time
from collections.abc import Awaitable, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._targets.outputs import Row, Stream, as_row

_DEMO = "ragjury._demo.assistant:System"
_INPUT_KEYS = ("question", "query", "input")


class CannotStart(InputError):
    """A class raised when it was given its parameters."""


def load(reference: Any) -> Any:
    if not isinstance(reference, str):
        return reference
    place, _, attribute = (_DEMO if reference == "demo" else reference).rpartition(":")
    folder = str(Path(place).resolve().parent if place.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        importlib.invalidate_caches()
        names = (
            runpy.run_path(place) if place.endswith(".py") else vars(importlib.import_module(place))
        )
        first, *rest = attribute.split(".")
        if first not in names:
            raise AttributeError(f"it has no {short_repr(first)}")
        return reduce(getattr, rest, names[first])
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Cannot load {short_repr(reference, 200)}: {type(error).__name__}: {error}"
        ) from None


def label(reference: Any) -> str:
    if isinstance(reference, str):
        return reference
    thing = reference if hasattr(reference, "__qualname__") else type(reference)
    return f"{thing.__module__}:{thing.__qualname__}"


def identity(reference: Any) -> str:
    """What tells two lambdas, partials or chains apart, and is the same in the next process."""
    code = getattr(reference, "__code__", None)
    body = code and code.co_name == "<lambda>" and (code.co_code, code.co_consts, code.co_names)
    return re.sub(r" at 0x\w+", "", repr([reference, body]))


def _takes(thing: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return {} if _is_runnable(thing) else inspect.signature(thing).parameters
    except (TypeError, ValueError):
        return {}


def _is_runnable(thing: Any) -> bool:
    return hasattr(thing, "ainvoke") and not inspect.isclass(thing)


def takes_corpus(thing: Any) -> bool:
    return "corpus" in _takes(thing)


class FunctionSystem:
    """A class is made once, with the parameters and the corpus; a function gets them each time."""

    def __init__(
        self,
        thing: Any,
        parameters: Mapping[str, Any],
        corpus: Mapping[str, str] | None,
        timeout_s: float,
    ) -> None:
        self._given = dict(parameters) | ({} if corpus is None else {"corpus": corpus})
        self._timeout_s = timeout_s
        try:
            if inspect.isclass(thing):
                thing, self._given = thing(**self._given), {}
            offered = getattr(thing, "index_fingerprint", None)
            offered = offered() if callable(offered) else offered
        except Exception as error:
            raise CannotStart(
                f"The target cannot be set up: {type(error).__name__}: {error}"
            ) from None
        self.fingerprint = None if offered is None else str(offered)
        self._thing = thing
        self._key: str | None = None
        self._extras = [name for name in ("history", "case_id") if name in _takes(thing)]
        self._check()
        # One loop for the whole run: an async client fails on any loop but its first.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    def _check(self) -> None:
        if _is_runnable(self._thing):
            self._key = _input_key(self._thing)
        elif not callable(self._thing):
            raise InputError(
                f"The target is a {type(self._thing).__name__}, which cannot be called."
            )
        elif _takes(self._thing):
            try:
                inspect.signature(self._thing).bind(
                    "", **dict.fromkeys(self._extras), **self._given
                )
            except TypeError as error:
                given = f" and {format_list(self._given)}" if self._given else ""
                raise InputError(
                    f"The target cannot be called with a question{given}: {error}."
                ) from None

    def ask(self, question: Mapping[str, Any]) -> Row:
        began, text = time.perf_counter(), question["question"]
        if _is_runnable(self._thing):
            config = {"configurable": self._given}
            reply = self._thing.ainvoke({self._key: text} if self._key else text, config)
        else:
            known = {"history": question["history"], "case_id": question["id"]}
            reply = self._thing(text, **{name: known[name] for name in self._extras}, **self._given)
        if inspect.isawaitable(reply):
            reply = self._wait(reply)
        stream = Stream(began)
        if inspect.isasyncgen(reply):

            async def gather() -> None:
                async for part in reply:
                    stream.add(as_row(part))

            self._wait(gather())
        elif inspect.isgenerator(reply):
            for part in reply:
                stream.add(as_row(part))
        else:
            return as_row(reply)
        return {"answer": ""} | stream.row

    def _wait(self, work: Awaitable[Any]) -> Any:
        async def within_time() -> Any:
            try:
                return await asyncio.wait_for(work, self._timeout_s + 0.1)
            except SystemExit as error:  # it would end the loop for every question
                raise RuntimeError(f"it called sys.exit({error})") from None

        return asyncio.run_coroutine_threadsafe(within_time(), self._loop).result()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)


def _input_key(runnable: Any) -> str | None:
    """The key under which it wants the question, or None if it takes the text itself."""
    try:
        schema = runnable.get_input_jsonschema()
    except Exception:
        return None
    names = list(schema.get("properties", ()))
    if "root" in names or (not names and schema.get("type") != "object"):
        return None
    return next((key for key in _INPUT_KEYS if key in names), names[0] if names else "input")
