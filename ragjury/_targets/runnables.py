"""A LangChain runnable or a LangGraph graph as the system under test."""

import inspect
from collections.abc import Collection, Mapping
from typing import Any, get_type_hints

from ragjury._errors import describe_error
from ragjury._formatting import format_list, short_repr
from ragjury._targets import chat
from ragjury._targets.event_loop import EventLoop
from ragjury._targets.objects import attributes, plain
from ragjury._targets.outputs import ANSWER_KEYS, as_row, is_known_key
from ragjury._targets.runnable_inputs import InferredInput, graph_builder, unwrapped
from ragjury._targets.settings import TargetSettings
from ragjury._targets.step_log import StepLog
from ragjury._targets.system import Call, Failed, Question, Row, System
from ragjury._targets.templates import Request, ResponsePaths

# A graph's state also has what was made on the way, such as the `result` of an SQL query.
_FINAL_KEYS = ("answer", "final_answer", "generation", "response", "output")


def is_runnable(target: Any) -> bool:
    """Tell whether a target is a runnable, as LangChain's chains and LangGraph's graphs are."""
    return hasattr(target, "ainvoke") and not inspect.isclass(target)


class RunnableSystem(System):
    """A runnable, set up to be asked. Its parameters and the tags are its `configurable`."""

    def __init__(
        self, runnable: Any, parameters: Mapping[str, Any], settings: TargetSettings
    ) -> None:
        self._runnable = runnable
        self._parameters = parameters
        self._inferred = InferredInput(runnable, settings.tag_arguments)
        self._request = None
        if settings.request is not None:
            self._request = Request(settings.request, parameters, settings.tag_arguments)
        self._paths = ResponsePaths(settings.response)
        self._reads_answer_by_path = "answer" in settings.response
        self._answer_notes: dict[str, str] = {}
        self._logs: dict[Call, StepLog] = {}
        self._is_graph = bool(graph_builder(runnable))
        context_schema = getattr(unwrapped(runnable), "context_schema", None)
        self._context_keys = list(get_type_hints(context_schema)) if context_schema else []
        self.takes_history = (self._request or self._inferred).has_history

        checkpointer = getattr(unwrapped(runnable), "checkpointer", None)
        has_checkpointer = hasattr(checkpointer, "get_tuple")
        # `RunnableWithMessageHistory` keeps its conversations by session.
        given = (*parameters, *settings.tag_arguments)
        has_sessions = hasattr(runnable, "get_session_history") and "session_id" not in given
        self.has_memory = has_checkpointer or has_sessions
        self._thread_key = "session_id" if has_sessions else "thread_id"
        self._loop = EventLoop(settings.timeout_s)
        self._is_async = not (has_checkpointer and self._is_sync_only(checkpointer))

    @property
    def notes(self) -> list[str]:
        """What was guessed about where the question goes and where the answer is."""
        return [*(() if self._request else self._inferred.notes), *self._answer_notes.values()]

    def ask(self, question: Question) -> Row:
        """Invoke the runnable. If it fails, the steps that led there are kept."""
        # The import is here because LangChain is slow to load, unless the target has done so.
        from ragjury._targets.langchain_steps import StepRecorder

        log = self._logs[question.call] = StepLog(question)
        recorder = StepRecorder(log)
        try:
            reply = self._invoke(question, recorder)
            if self._is_graph and isinstance(state := attributes(reply), Mapping):
                reply = self._outcome_of(state, recorder.written_keys, question, log)
            row = as_row(reply, question)
            if self._paths:
                row = self._paths.applied(row, plain(reply), question)
        except Failed as failure:
            return log.row | {"error": str(failure)}
        except Exception as error:
            return log.row | {"error": describe_error(error)}
        finally:
            del self._logs[question.call]
        if row.get("tags", {}).pop("__interrupt__", None):
            row["error"] = "The graph stopped at an interrupt, and waits for a person."
        return log.completing(row)

    def recorded_so_far(self, call: Call) -> Row:
        """The steps on a question that is still under way."""
        log = self._logs.get(call)
        return log.row if log else {}

    def close(self) -> None:
        """End the thread of the event loop."""
        self._loop.close()

    def _invoke(self, question: Question, recorder: Any) -> Any:
        if not self._request:
            given = self._inferred.filled(question, is_remembered=self._remembers(question))
        elif self._remembers(question) and "messages" in self._request.placeholders:
            given = self._request.filled(question._replace(history=[]))
        else:
            given = self._request.filled(question)
        configurable = {**self._parameters, **question.tags}
        context = {key: configurable[key] for key in self._context_keys if key in configurable}
        options = {"context": context} if context else {}
        if self.has_memory:
            configurable[self._thread_key] = question.thread_id
        config = {"configurable": configurable, "callbacks": [recorder]}
        if self._is_async:
            return self._loop.wait_for(self._runnable.ainvoke(given, config, **options))
        return self._runnable.invoke(given, config, **options)

    def _outcome_of(
        self, state: Mapping[str, Any], written: Collection[str], question: Question, log: StepLog
    ) -> dict[str, Any]:
        """What a graph made of this question, with its final answer under "answer"."""
        # A checkpointer's state still has what the earlier turns wrote.
        kept = (*written, "messages", "__interrupt__") if self._remembers(question) else state
        made = {key: value for key, value in state.items() if key in kept}
        if self._reads_answer_by_path:
            return made
        key = next((key for key in _FINAL_KEYS if made.get(key)), None)
        messages = made.get("messages")
        last_message: Any = messages[-1] if messages and isinstance(messages, list) else None
        if not key and chat.is_langchain_reply(last_message) and last_message.text:
            return made | {"answer": str(last_message.text)}
        if key := key or self._guess_answer_key(made, question, log):
            made["answer"] = made.pop(key)
        return made

    def _guess_answer_key(self, made: Row, question: Question, log: StepLog) -> str | None:
        """The key with a common name, with what a model wrote last, or with the only text."""
        texts = [
            key
            for key, value in made.items()
            if isinstance(value, str) and value.strip() and value != question.text
            if key not in question.tags
        ]
        by_model = [key for key in texts if made[key].strip() == log.last_reply.strip()]
        named = [key for key in ANSWER_KEYS if key in texts]
        # A model may also have written the query that a `result` answers.
        likely = [key for key in named if key in by_model] or named or by_model
        if not likely and len(texts) == 1 and not is_known_key(texts[0]):
            likely = texts
        key = next(iter(likely), None)
        if key and (others := [other for other in texts if other != key]):
            self._answer_notes[key] = (
                f"The answer was read from {short_repr(key)}, and not from {format_list(others)}. "
                "To decide that yourself, add --response answer=KEY."
            )
        return key

    def _remembers(self, question: Question) -> bool:
        """Whether the runnable itself has the earlier turns of a question's conversation."""
        return self.has_memory and question.is_follow_up

    def _is_sync_only(self, checkpointer: Any) -> bool:
        """Tell whether a checkpointer refuses async calls, as `SqliteSaver` does."""
        try:
            self._loop.wait_for(checkpointer.aget_tuple({"configurable": {"thread_id": "none"}}))
        except Exception as error:
            # Any other failure will show in each question's error.
            return isinstance(error, NotImplementedError)
        return False
