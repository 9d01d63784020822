"""A LlamaIndex query engine or retriever as the system under test."""

import sys
from contextvars import ContextVar
from typing import Any

from ragjury._errors import describe_error
from ragjury._targets import chat
from ragjury._targets.objects import plain
from ragjury._targets.outputs import as_row
from ragjury._targets.step_log import StepLog
from ragjury._targets.streams import StreamedReply
from ragjury._targets.system import Call, Question, Row, System

# The target has imported it. RagJury does not depend on LlamaIndex.
_INSTRUMENTATION = "llama_index.core.instrumentation"


def is_query_engine(target: Any) -> bool:
    """Tell whether a target is one of LlamaIndex's query engines or retrievers."""
    bases = {base.__name__ for base in type(target).__mro__}
    return _INSTRUMENTATION in sys.modules and bool(bases & {"BaseQueryEngine", "BaseRetriever"})


class _StepRecorder:
    """Writes the events of one question into its log."""

    def __init__(self, log: StepLog) -> None:
        self._log = log
        self._model_starts: dict[Any, float] = {}
        self._retrieval: tuple[Any, Row] | None = None
        self._last_raw_reply: Any = None

    def record(self, event: Any) -> None:
        match event.class_name():
            case "LLMChatStartEvent" | "LLMCompletionStartEvent":
                self._model_starts[event.span_id] = self._log.now_ms()
            case "LLMChatEndEvent" | "LLMCompletionEndEvent" if event.response is not None:
                self._add_reply(event)
            # What a retriever's own retrievers find is not yet its result.
            case "RetrievalStartEvent" if self._retrieval is None:
                step = self._log.begin("retrieval", query=str(event.str_or_query_bundle))
                self._retrieval = (event.span_id, step)
            case "RetrievalEndEvent" if self._retrieval and self._retrieval[0] == event.span_id:
                self._log.end_retrieval(self._retrieval[1], event.nodes, is_in_tool=False)
                self._retrieval = None

    def _add_reply(self, event: Any) -> None:
        response = event.response
        # A model that chats by way of its completions reports each reply twice.
        if response.raw is not None and response.raw is self._last_raw_reply:
            return
        self._last_raw_reply = response.raw
        raw = plain(response.raw)
        raw = raw if isinstance(raw, dict) else {}
        message = getattr(response, "message", None)
        calls = plain(message.additional_kwargs.get("tool_calls") or []) if message else []
        reply = {
            "answer": message.content if message else response.text,
            "tool_calls": [call["function"] for call in calls if "function" in call],
            **(chat.tokens_in(raw.get("usage")) or chat.tokens_in(response.additional_kwargs)),
        }
        if raw.get("model"):
            reply["model"] = raw["model"]
        self._log.add_reply(reply, self._model_starts.get(event.span_id, self._log.now_ms()))


class QueryEngineSystem(System):
    """A query engine, set up to be asked. It listens to LlamaIndex's events until it is closed."""

    def __init__(self, engine: Any) -> None:
        self._logs: dict[Call, StepLog] = {}
        self._query = engine.query if hasattr(engine, "query") else engine.retrieve
        # All questions' events come through one dispatcher, in the context that caused them.
        self._recorder: ContextVar[_StepRecorder | None] = ContextVar("recorder", default=None)
        self._dispatcher = sys.modules[_INSTRUMENTATION].get_dispatcher()
        self._dispatcher.add_event_handler(self)

    def handle(self, event: Any, **_: Any) -> None:
        """Take an event from the dispatcher."""
        if recorder := self._recorder.get():
            recorder.record(event)

    def ask(self, question: Question) -> Row:
        """Query the engine, and read its response, which may be streamed."""
        log = self._logs[question.call] = StepLog(question)
        self._recorder.set(_StepRecorder(log))
        streamed = StreamedReply()
        try:
            response = self._query(question.text)
            if not hasattr(response, "response_gen"):
                return log.completing(as_row(response, question))
            for part in response.response_gen:
                streamed.add(part, {"answer": part, chat.CALL_PIECES: []})
        except Exception as error:
            return log.row | {"error": describe_error(error)}
        finally:
            del self._logs[question.call]
        passages = as_row(response.source_nodes, question)
        return log.completing({"answer": "", **passages, **streamed.row})

    def recorded_so_far(self, call: Call) -> Row:
        """The steps on a question that is still under way."""
        log = self._logs.get(call)
        return log.row if log else {}

    def close(self) -> None:
        """Stop listening."""
        handlers = self._dispatcher.event_handlers
        self._dispatcher.event_handlers = [handler for handler in handlers if handler is not self]
