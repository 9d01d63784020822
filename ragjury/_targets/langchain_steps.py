"""Recording what a LangChain runnable or a LangGraph graph does, through its callbacks."""

import json
import threading
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from ragjury._errors import describe_error
from ragjury._targets import chat
from ragjury._targets.documents import langchain_documents
from ragjury._targets.objects import attributes, plain
from ragjury._targets.step_log import StepLog
from ragjury._targets.system import Row


class StepRecorder(BaseCallbackHandler):
    """Writes the models' replies, the tools' calls and the retrievals into a log."""

    # Otherwise an async run would hand each callback to a thread, and lose their order.
    run_inline = True

    def __init__(self, log: StepLog) -> None:
        self._log = log
        # Tools run in parallel.
        self._lock = threading.Lock()
        self._parents: dict[UUID, UUID | None] = {}
        self._model_starts: dict[UUID, float] = {}
        self._running: dict[UUID, Row] = {}
        # The calls that a model has asked for and that no tool has begun, each with its id.
        self._requested: list[tuple[Any, Row]] = []
        self._tools_that_searched: set[UUID] = set()
        # The keys of a graph's state that its nodes have written.
        self.written_keys: set[str] = set()

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **run: Any) -> None:
        self._parents[run_id] = run.get("parent_run_id")

    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        if run.get("parent_run_id"):
            self.written_keys.update(_updated_keys(outputs))
        # Take the results of the calls that no tool ran, such as those with a wrong name.
        messages = outputs.get("messages") if isinstance(outputs, dict) else None
        for message in messages if isinstance(messages, list) and self._requested else ():
            call_id = getattr(message, "tool_call_id", None)
            if call_id and (step := self._take_request(call_id, None)):
                step |= _outcome(message)

    def on_llm_start(self, serialized: Any, prompts: Any, *, run_id: UUID, **_: Any) -> None:
        self._model_starts[run_id] = self._log.now_ms()

    def on_chat_model_start(
        self, serialized: Any, messages: Any, *, run_id: UUID, **_: Any
    ) -> None:
        self._model_starts[run_id] = self._log.now_ms()

    def on_llm_end(self, response: Any, *, run_id: UUID, **_: Any) -> None:
        generation = response.generations[0][0]
        message = getattr(generation, "message", None)
        if chat.is_langchain_reply(message):
            reply = chat.langchain_reply_row(message)
            reply.setdefault("tool_calls", chat.joined_calls(reply.get(chat.CALL_PIECES, ())))
        else:
            usage = (response.llm_output or {}).get("token_usage")
            reply = {"answer": generation.text, "tool_calls": [], **chat.tokens_in(usage)}
        with self._lock:
            steps = self._log.add_reply(reply, self._model_starts.pop(run_id))
            ids = [call.get("id") for call in reply["tool_calls"]]
            self._requested += zip(ids, steps, strict=True)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **run: Any) -> None:
        self._parents[run_id] = run.get("parent_run_id")
        name = serialized["name"]
        if step := self._take_request(run.get("tool_call_id"), name):
            step["start_ms"] = self._log.now_ms()
        else:
            arguments = input_str if run.get("inputs") is None else plain(run["inputs"])
            step = self._log.begin("tool_call", name=name, arguments=arguments)
        self._running[run_id] = step

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._log.end(self._running.pop(run_id), **_outcome(output))
        # A tool that asks a vector store directly sets off no retriever's callback.
        documents = langchain_documents(getattr(output, "artifact", output))
        if documents and run_id not in self._tools_that_searched:
            with self._lock:
                self._log.add_passages(documents)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if step := self._running.pop(run_id, None):
            self._log.end(step, error=describe_error(error))

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **run: Any) -> None:
        self._parents[run_id] = run.get("parent_run_id")
        # What a retriever's own retrievers find is not yet its result.
        if not self._running_around(run_id, "retrieval"):
            self._running[run_id] = self._log.begin("retrieval", query=str(query))

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **_: Any) -> None:
        if step := self._running.pop(run_id, None):
            tools = self._running_around(run_id, "tool_call")
            with self._lock:
                self._tools_that_searched.update(tools)
                self._log.end_retrieval(step, documents, is_in_tool=bool(tools))

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self.on_tool_error(error, run_id=run_id)

    def _take_request(self, call_id: Any, name: str | None) -> Row | None:
        """Find the model's request that a tool is run for: by its id, or failing that by name."""
        with self._lock:
            for position, (requested_id, step) in enumerate(self._requested):
                if requested_id == call_id if call_id else step["name"] == name:
                    del self._requested[position]
                    return step
        return None

    def _running_around(self, run_id: UUID, step_type: str) -> list[UUID]:
        """The runs of one type that this run is a part of."""
        found = []
        parent = self._parents.get(run_id)
        while parent is not None:
            if self._running.get(parent, {}).get("type") == step_type:
                found.append(parent)
            parent = self._parents.get(parent)
        return found


def _updated_keys(outputs: Any) -> list[str]:
    """The keys in what a node returned: a part of the state, a `Command` or a list of those."""
    if isinstance(outputs, list):
        return [key for part in outputs for key in _updated_keys(part)]
    update = attributes(outputs.update if hasattr(outputs, "goto") else outputs)
    return list(update) if isinstance(update, dict) else []


def _outcome(output: Any) -> Row:
    """What a tool returned, as a step's result and its error."""
    if hasattr(output, "tool_call_id"):
        text = str(output.text)
        return {"result": text, "error": text if output.status == "error" else None}
    value = plain(output)
    return {"result": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}
