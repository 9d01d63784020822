"""Finding out what a LangChain runnable or a LangGraph graph wants to be given."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from ragjury._formatting import format_list, short_repr
from ragjury._targets.outputs import ANSWER_KEYS
from ragjury._targets.system import Question

# The keys under which a runnable may want the question and the history, the likeliest first.
_QUESTION_KEYS = ("question", "query", "input", "messages")
_HISTORY_KEYS = ("chat_history", "history", "messages")
_LIKE_A_QUESTION = re.compile("question|query|input|message|prompt|request|task|text")
_LIKE_AN_ID = re.compile(r"(^|_)ids?$")


def unwrapped(runnable: Any) -> Any:
    """The runnable that `with_retry` or `with_config` was called on."""
    while hasattr(runnable, "bound"):
        runnable = runnable.bound
    return runnable


def graph_builder(runnable: Any) -> Any:
    """The `StateGraph` that a runnable was compiled from, if it is a graph."""
    return getattr(unwrapped(runnable), "builder", None)


class InferredInput:
    """The input for a runnable, as its schema and its prompts suggest it."""

    def __init__(self, runnable: Any, tags: Collection[str]) -> None:
        self._keys = _input_keys(runnable)
        self._free_keys = [key for key in self._keys if key not in (*tags, *_HISTORY_KEYS)]
        self._question_key = next(self._likely_question_keys(), None)
        self._is_chat_model = hasattr(runnable, "bind_tools")
        builder = graph_builder(runnable)
        optional = [] if builder or not self._keys else _prompt_variables(runnable)
        self._history_key = next((k for k in _HISTORY_KEYS if k in (*self._keys, *optional)), None)
        # A graph's nodes read its messages, whatever else its state has.
        self._is_chat = "messages" in self._keys if builder else self._question_key == "messages"
        fields = getattr(builder and builder.input_schema, "model_fields", {})
        self._keys_with_defaults = [key for key in fields if not fields[key].is_required()]

    def _likely_question_keys(self) -> Iterator[str]:
        yield from (key for key in _QUESTION_KEYS if key in self._keys)
        not_ids = [key for key in self._free_keys if not _LIKE_AN_ID.search(key)]
        yield from filter(_LIKE_A_QUESTION.search, not_ids)
        yield from (*not_ids, *self._free_keys, *self._keys)

    @property
    def has_history(self) -> bool:
        """Whether it has a place for the earlier turns of a conversation."""
        return bool(self._history_key or self._is_chat_model)

    @property
    def notes(self) -> list[str]:
        """Say where the question goes, if that was a guess."""
        others = [key for key in self._free_keys if key not in (self._question_key, *ANSWER_KEYS)]
        if self._question_key in _QUESTION_KEYS or not others:
            return []
        return [
            f"The question was sent as {short_repr(self._question_key)}, and nothing as "
            f"{format_list(others)}. To decide that yourself, give the target a request."
        ]

    def filled(self, question: Question, *, is_remembered: bool) -> Any:
        """The input for one question. A graph's checkpointer may have its earlier messages."""
        if self._question_key is None:
            return question.messages if self._is_chat_model and question.history else question.text
        given = {key: value for key, value in question.tags.items() if key in self._keys}
        may_be_left_out = self._history_key in ("messages", *self._keys_with_defaults)
        if self._history_key and (question.history or not may_be_left_out):
            given[self._history_key] = question.history
        given[self._question_key] = question.text
        if self._is_chat:
            given["messages"] = question.messages[-1:] if is_remembered else question.messages
        return given


def _input_keys(runnable: Any) -> list[str]:
    """List the keys of a runnable's input. There are none if it takes plain text."""
    # Before Python 3.12, a graph whose state is a `typing.TypedDict` has no JSON schema.
    if builder := graph_builder(runnable):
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


def _prompt_variables(runnable: Any) -> list[str]:
    """The optional variables of a chain's prompts, which its schema leaves out."""
    # An `AgentExecutor` has its prompt in its agent.
    chain = getattr(getattr(runnable, "agent", None), "runnable", runnable)
    with suppress(Exception):
        return [name for prompt in chain.get_prompts() for name in prompt.optional_variables]
    return []
