"""A LangChain runnable or a LangGraph graph as the system under test."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any

from ragjury._errors import describe_error
from ragjury._targets.event_loop import EventLoop
from ragjury._targets.outputs import as_row
from ragjury._targets.step_log import StepLog
from ragjury._targets.system import Failed, Question, Row

# The keys under which a runnable may want the question and the history, the likeliest first.
_QUESTION_KEYS = ("question", "query", "input", "messages")
_HISTORY_KEYS = ("chat_history", "history", "messages")


def is_runnable(target: Any) -> bool:
    """Tell whether a target is a runnable, as LangChain's chains and LangGraph's graphs are."""
    return hasattr(target, "ainvoke") and not inspect.isclass(target)


class RunnableSystem:
    """A runnable, set up to be asked. Its parameters and the tags are its `configurable`."""

    def __init__(
        self, runnable: Any, parameters: Mapping[str, Any], tags: Collection[str], timeout_s: float
    ) -> None:
        self.index_fingerprint: str | None = None
        self._runnable = runnable
        self._parameters = parameters
        self._input_keys = _input_keys(runnable)
        free_keys = [key for key in self._input_keys if key not in (*tags, *_HISTORY_KEYS)]
        self._question_key = _first_among(_QUESTION_KEYS, self._input_keys) or next(
            iter(free_keys or self._input_keys), None
        )
        self._history_key = _first_among(_HISTORY_KEYS, self._input_keys)
        self._is_chat_model = hasattr(runnable, "bind_tools")
        checkpointer = getattr(_unwrapped(runnable), "checkpointer", None)
        self.has_memory = hasattr(checkpointer, "get_tuple")
        self.takes_history = bool(self._history_key or self._is_chat_model)
        self._loop = EventLoop(timeout_s)
        self._is_async = not (self.has_memory and self._is_sync_only(checkpointer))

    def ask(self, question: Question) -> Row:
        """Invoke the runnable. If it fails, the steps that led there are kept."""
        # The import is here because LangChain is slow to load, unless the target has done so.
        from ragjury._targets.langchain_steps import StepRecorder

        log = StepLog(question.text)
        configurable = {**self._parameters, **question.tags}
        if self.has_memory:
            configurable["thread_id"] = question.thread_id
        config = {"configurable": configurable, "callbacks": [StepRecorder(log)]}
        try:
            if self._is_async:
                reply = self._loop.wait_for(self._runnable.ainvoke(self._input(question), config))
            else:
                reply = self._runnable.invoke(self._input(question), config)
            row = as_row(reply, question)
        except Failed as failure:
            return log.row | {"error": str(failure)}
        except Exception as error:
            return log.row | {"error": describe_error(error)}
        if row.get("tags", {}).pop("__interrupt__", None):
            row["error"] = "The graph stopped at an interrupt, and waits for a person."
        return log.completing(row)

    def close(self) -> None:
        """End the thread of the event loop."""
        self._loop.close()

    def _input(self, question: Question) -> Any:
        if self._question_key is None:
            return question.messages if self._is_chat_model and question.history else question.text
        if self.has_memory and question.is_follow_up and self._history_key == "messages":
            # The checkpointer has the earlier messages.
            question = question._replace(history=[])
        given = {key: value for key, value in question.tags.items() if key in self._input_keys}
        if self._history_key and (question.history or self._history_key != "messages"):
            given[self._history_key] = question.history
        is_chat = self._question_key == "messages"
        return given | {self._question_key: question.messages if is_chat else question.text}

    def _is_sync_only(self, checkpointer: Any) -> bool:
        """Tell whether a checkpointer refuses async calls, as `SqliteSaver` does."""
        try:
            self._loop.wait_for(checkpointer.aget_tuple({"configurable": {"thread_id": "none"}}))
        except Exception as error:
            # Any other failure will show in each question's error.
            return isinstance(error, NotImplementedError)
        return False


def _first_among(names: Collection[str], keys: Collection[str]) -> str | None:
    return next((name for name in names if name in keys), None)


def _unwrapped(runnable: Any) -> Any:
    """The runnable that `with_retry` or `with_config` was called on."""
    while hasattr(runnable, "bound"):
        runnable = runnable.bound
    return runnable


def _input_keys(runnable: Any) -> list[str]:
    """List the keys of a runnable's input. There are none if it takes plain text."""
    # Before Python 3.12, a graph whose state is a `typing.TypedDict` has no JSON schema.
    if builder := getattr(_unwrapped(runnable), "builder", None):
        keys = list(builder.schemas[builder.input_schema])
        return ["input"] if keys == ["__root__"] else keys
    try:
        schema = runnable.get_input_jsonschema()
    except Exception:
        return []
    names = list(schema.get("properties", ()))
    if "root" in names:
        return []
    return names or (["input"] if schema.get("type") == "object" else [])
