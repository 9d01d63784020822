"""Writing down a system's steps while it answers one question."""

import time
from typing import Any

from ragjury._records.steps import passages_found
from ragjury._targets.chat import TOKEN_FIELDS
from ragjury._targets.documents import documents_row
from ragjury._targets.system import Question, Row

# The key of a row under which the steps are that RagJury saw, and that the system did not report.
RECORDED_STEPS = "recorded_steps"


class StepLog:
    """The steps on one question, in the order in which they began."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._started_at = time.perf_counter()
        self._steps: list[Row] = [{"type": "message", "role": "user", "content": question.text}]
        # What the answer was made from, as far as the retrievals tell.
        self._passages: list[Row] = []
        self._has_seen_a_model = False
        self._has_refused = False
        # The text that a model wrote last.
        self.last_reply = ""

    def now_ms(self) -> float:
        """The time since the question was put."""
        return (time.perf_counter() - self._started_at) * 1000

    def begin(self, step_type: str, **fields: Any) -> Row:
        """Add a step that begins now."""
        step = {"type": step_type, "start_ms": self.now_ms(), **fields}
        self._steps.append(step)
        return step

    def end(self, step: Row, **fields: Any) -> None:
        """Note that a step ends now."""
        step.update(fields, duration_ms=self.now_ms() - step["start_ms"])

    def add_reply(self, reply: Row, start_ms: float) -> list[Row]:
        """Add a model's reply, which ends now. Returns the steps of the calls that it asks for."""
        calls = [
            {"type": "tool_call", "name": call.get("name") or "?", "arguments": call["arguments"]}
            for call in reply.get("tool_calls", ())
        ]
        steps = list(calls)
        if reply.get("answer") or not calls:
            message = {"type": "message", "role": "assistant", "start_ms": start_ms}
            self.end(message, content=reply.get("answer") or "")
            steps.insert(0, message)
        steps[0] |= {name: reply[name] for name in ("model", *TOKEN_FIELDS) if name in reply}
        self._steps += steps
        self._has_seen_a_model = True
        self._has_refused = "refusal" in reply.get("tags", ())
        self.last_reply = reply.get("answer") or ""
        return calls

    def end_retrieval(self, step: Row, documents: list[Any], *, is_in_tool: bool) -> None:
        """Note what a retrieval found. An agent's searches add up; any other replaces the last."""
        self.end(step, **documents_row(documents, self._question))
        self._passages = [*self._passages, step] if is_in_tool else [step]

    def add_passages(self, documents: list[Any]) -> None:
        """Note the documents that a tool returned."""
        self._passages.append(documents_row(documents, self._question))

    @property
    def row(self) -> Row:
        """The steps, with the passages, the tokens and the model that they amount to."""
        # After a time-out, the system may go on adding to them.
        steps = [dict(step) for step in self._steps.copy()]
        row: Row = {RECORDED_STEPS: steps} if steps[1:] else {}
        for step in steps:
            if "model" in step:
                row["model"] = step["model"]
            for name in TOKEN_FIELDS:
                if name in step:
                    row[name] = row.get(name, 0) + step[name]
        return row | passages_found(self._passages)

    def completing(self, reply: Row) -> Row:
        """Add what was recorded to a system's reply, whose own passages and steps count first."""
        recorded = self.row
        reply = dict(reply)
        if self._has_refused and not reply.get("answer"):
            # An output parser passes on only the content, which a refusal leaves empty.
            reply |= {"answer": self.last_reply, "tags": reply.get("tags", {}) | {"refusal": True}}
        if self._has_seen_a_model:
            reply.pop("messages", None)
            # A last message that calls no tool says nothing about the earlier ones.
            if not reply.get("tool_calls"):
                reply.pop("tool_calls", None)
        elif "messages" in reply:
            recorded.pop(RECORDED_STEPS, None)
        if reply.keys() & {"contexts", "context_ids"}:
            recorded.pop("contexts", None)
            recorded.pop("context_ids", None)
        # A reply's own counts are often those of its last model call alone.
        tokens = {name: recorded[name] for name in TOKEN_FIELDS if name in recorded}
        return recorded | reply | tokens
