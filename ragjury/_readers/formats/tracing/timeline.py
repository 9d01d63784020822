"""The steps of a trace: what its models wrote, what its tools did and what was retrieved."""

from collections.abc import Iterator, Sequence
from typing import Any

from ragjury._readers import payloads
from ragjury._readers.formats import traces
from ragjury._readers.formats.tracing.spans import Kind, Span, readable_steps
from ragjury._readers.messages import arguments_of
from ragjury._readers.messages.calls import call_id_of
from ragjury._records.corpus import ranked_ids, users_own_id
from ragjury._records.steps import passages_found

# A step, or some of its fields, while it is put together.
Fields = dict[str, Any]

_QUERY = payloads.TextKind((*traces.QUESTION.keys, "query_bundle"), "user")


class Timeline:
    """The steps of some spans, which are given in the order in which they began.

    Attributes:
        model_calls: The spans of the models, without those that only wrap another.
    """

    def __init__(self, spans: Sequence[Span]) -> None:
        self.steps: list[Fields] = []
        self._spans_by_id = {span.id: span for span in spans}
        self._start = spans[0].start
        self.model_calls = _innermost_model_calls(spans)
        # The calls that a model has asked for and that have no span yet, each with its id.
        self._requested: list[tuple[str | None, Fields]] = []
        self._retrievals: list[Fields] = []

        model_calls = set(map(id, self.model_calls))
        for span in spans:
            if id(span) in model_calls:
                self._take_results_from(span.prompt)
                self._add_reply(span)
            elif span.kind is Kind.TOOL and span.tool and not self._is_run_again(span):
                self._add_tool_call(span)
            elif span.documents or span.kind is Kind.RETRIEVAL:
                self._add_retrieval(span)

    @property
    def passages(self) -> dict[str, Any]:
        """What the answer was made from: the last retrieval, or all of an agent's searches."""
        return passages_found(self._retrievals)

    def _add_reply(self, span: Span) -> None:
        steps: list[Fields] = [dict(step) for step in readable_steps(span.reply)]
        calls = [step for step in steps if step["type"] == "tool_call"]
        ids = list(_call_ids(span.reply))
        self._requested += zip(
            ids if len(ids) == len(calls) else [None] * len(calls), calls, strict=True
        )
        if not steps:
            text = None if span.reply else payloads.text_in(span.output, payloads.ANSWER)
            steps = [{"type": "message", "role": "assistant", "content": text or ""}]
        if steps[0]["type"] == "message":
            steps[0] |= self._facts_of(span)
        steps[0] |= span.tokens | ({"model": str(span.model)} if span.model else {})
        self.steps += steps

    def _add_tool_call(self, span: Span) -> None:
        step = self._take_request(span)
        if step is None:
            step = {"type": "tool_call", "name": span.tool}
            self.steps.append(step)
        if "arguments" not in step and span.input is not None:
            step["arguments"] = _arguments(span)
        step |= {**span.outcome, **self._facts_of(span)}

    def _take_request(self, span: Span) -> Fields | None:
        """Find the request that a tool ran for: by its id, else by its arguments or its name."""

        def likeness(position: int) -> tuple[bool, bool, int]:
            call_id, step = self._requested[position]
            asked = step.get("arguments")
            # LangChain records the value alone, if a tool has one parameter.
            values = list(asked.values()) if isinstance(asked, dict) else None
            has_same_arguments = asked == _arguments(span) or values == [span.input]
            return bool(call_id) and call_id == span.call_id, has_same_arguments, -position

        named = [at for at, (_, step) in enumerate(self._requested) if step["name"] == span.tool]
        return self._requested.pop(max(named, key=likeness))[1] if named else None

    def _take_results_from(self, prompt: Sequence[Any]) -> None:
        """Give the calls that have no span the results that the next prompt has for them."""
        if not self._requested:
            return
        answered = [step for step in readable_steps(prompt) if "result" in step]
        for _, step in reversed(self._requested):
            for position in reversed(range(len(answered))):
                known = answered[position]
                if (known["name"], known.get("arguments")) == (step["name"], step.get("arguments")):
                    step |= answered.pop(position)
                    break
        self._requested = [request for request in self._requested if "result" not in request[1]]

    def _add_retrieval(self, span: Span) -> None:
        around = {outer.kind for outer in self._spans_around(span) if outer.documents or outer.tool}
        # What a retriever's own retrievers find is not yet its result.
        if Kind.RETRIEVAL in around:
            return
        step: Fields = {"type": "retrieval", **self._facts_of(span), **_ranking(span.documents)}
        if query := payloads.text_in(span.input, _QUERY):
            step["query"] = query
        if not span.documents and (texts := traces.passages_of(span.output)):
            step["contexts"] = texts
        self.steps.append(step)
        if not step.keys() & {"contexts", "context_ids"}:
            return
        if Kind.TOOL not in around:
            self._retrievals.clear()
        elif span.kind is Kind.RERANKING:
            del self._retrievals[-1:]
        self._retrievals.append(step)

    def _is_run_again(self, span: Span) -> bool:
        """Whether a tool's span only repeats its parent, as with two instrumented layers."""
        parent = self._spans_by_id.get(span.parent_id)
        return parent is not None and parent is not span and parent.tool == span.tool

    def _spans_around(self, span: Span) -> Iterator[Span]:
        seen = {span.id}
        while span.parent_id in self._spans_by_id and span.parent_id not in seen:
            span = self._spans_by_id[span.parent_id]
            seen.add(span.id)
            yield span

    def _facts_of(self, span: Span) -> Fields:
        """A span's times and its error, as a step has them."""
        facts: Fields = {"error": span.error} if span.error else {}
        if span.start and span.end >= span.start:
            facts["start_ms"] = (span.start - self._start) / 1e6
            facts["duration_ms"] = (span.end - span.start) / 1e6
        return facts


def _innermost_model_calls(spans: Sequence[Span]) -> list[Span]:
    """LlamaIndex has several spans for one call, and some for methods that call no model."""
    calls = [
        span
        for span in spans
        if span.kind is Kind.MODEL
        if span.reply or span.tokens or span.error or isinstance(span.output, str)
    ]
    parents = {span.id: span.parent_id for span in spans if span.kind is Kind.MODEL}
    wrappers = set()
    for span in calls:
        outer = span.parent_id
        while (
            outer in parents and outer not in wrappers and (span.reply or span.tokens or span.error)
        ):
            wrappers.add(outer)
            outer = parents[outer]
    return [span for span in calls if span.id not in wrappers]


def _call_ids(messages: Sequence[Any]) -> Iterator[str | None]:
    for message in messages:
        if isinstance(message, dict):
            parts = [part for part in message.get("parts") or () if isinstance(part, dict)]
            yield from (call_id_of(part) for part in parts if part.get("type") == "tool_call")
            yield from map(call_id_of, message.get("tool_calls") or ())


def _arguments(span: Span) -> Any:
    given = span.input
    # LlamaIndex records the call of a Python function.
    if isinstance(given, dict) and given.keys() == {"kwargs"}:
        given = given["kwargs"]
    return arguments_of(given)


def documents_beside(output: Any) -> Fields:
    """The ranking of LangChain's documents in a chain's output, which are those that it used."""
    for key in traces.PASSAGES_KEYS if isinstance(output, dict) else ():
        documents = []
        for item in output[key] if isinstance(output.get(key), list) else ():
            match item:
                case {"page_content": text, "metadata": dict(metadata)}:
                    own_id = users_own_id(item.get("id"), metadata)
                    documents.append({"id": own_id, "content": text})
        if documents:
            return _ranking(documents)
    return {}


def _ranking(documents: Sequence[dict[str, Any]]) -> Fields:
    """A document without a text or an id keeps its place, or those after it would move up."""
    ranking: Fields = {}
    if any(document.get("content") is not None for document in documents):
        ranking["contexts"] = [str(document.get("content") or "") for document in documents]
    if any(document.get("id") is not None for document in documents):
        ids = ranked_ids(document.get("id") for document in documents)
        ranking["context_ids"] = list(map(str, ids))
    return ranking
