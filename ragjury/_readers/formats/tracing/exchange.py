"""Finding a trace's question, history and answer, which frameworks wrap in many ways."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._readers import payloads
from ragjury._readers.formats import traces
from ragjury._readers.formats.tracing.spans import Kind, Span, readable_steps
from ragjury._readers.formats.tracing.timeline import Timeline
from ragjury._records.steps import Step

# What a tracer writes for an object that has no JSON, such as `StopEvent(result=…`.
_PRINTED_OBJECT = re.compile(r"[A-Z]\w+\(\w+=|<[\w.]+ object")
# Under these keys a text splitter, an extractor or an index is given its documents.
_DOCUMENT_KEYS = frozenset({"nodes", "documents", "docs", "chunks", "texts", "text"})
_HISTORY_KEYS = ("chat_history", "history")
_REPLYING = (Kind.CHAIN, Kind.MODEL, Kind.OTHER)


def outermost(spans: Sequence[Span]) -> list[Span]:
    """The spans with an input that are part of no other such span, in their order.

    A web server's span, or the application's own, may be around them.
    """
    candidates = [span for span in spans if span.input is not None or span.prompt] or spans
    ids = {span.id for span in candidates}
    found: list[Span] = []
    for span in candidates:
        # The span between two others may not have been kept.
        if span.parent_id not in ids and not (found and span.end and span.end < found[-1].end):
            found.append(span)
    return found or [candidates[0]]


def is_indexing(spans: Sequence[Span]) -> bool:
    """Whether a trace is that of splitting or embedding documents, which asks nothing."""
    kinds = {span.kind for span in spans}
    roots = outermost(spans)
    if kinds & {Kind.RETRIEVAL, Kind.TOOL} or any(map(_asks, roots)):
        return False
    if Kind.EMBEDDING in kinds and Kind.MODEL not in kinds:
        outputs = [span.output for span in roots if span.kind is not Kind.EMBEDDING]
        if not any(isinstance(output, str | Mapping) for output in outputs):
            return True
    given, returned = roots[0].input, roots[0].output
    is_given_documents = isinstance(given, Mapping) and bool(_DOCUMENT_KEYS & given.keys())
    # A classifier is given a text too, and it calls a model.
    is_classifier = is_given_documents and "text" in given and Kind.MODEL in kinds
    return is_given_documents and isinstance(returned, list) and not is_classifier


def _asks(span: Span) -> bool:
    """Whether an application's span was given a question. Indexing may be given a file's name."""
    if span.kind is Kind.EMBEDDING:
        return False
    if isinstance(span.input, Mapping):
        return not span.input.keys().isdisjoint(("question", "query", "input", "messages"))
    return isinstance(span.input, str) and len(span.input.split()) > 1


def question_of(roots: Sequence[Span], timeline: Timeline) -> Any:
    """What the user asked."""
    root = next((span for span in roots if span.kind is not Kind.EMBEDDING), roots[0])
    question = _asked_of(root, timeline)
    replying = next((span for span in roots if span.kind in _REPLYING), root)
    if replying is root:
        return question
    # A search came first. Its query may be rewritten, and a prompt may have the passages in it.
    asked = _asked_of(replying, timeline)
    has_passage = any(text and text in str(asked) for text in timeline.passages.get("contexts", ()))
    return question if question and (has_passage or not isinstance(asked, str)) else asked


def _asked_of(root: Span, timeline: Timeline) -> Any:
    given = root.input
    if question := _last_said("user", readable_steps(root.prompt)):
        return question
    # Beside a question, the messages are its history.
    keys = given.keys() if isinstance(given, Mapping) else set()
    if not keys & {"question", "query", "input"} and (text := _last_said("user", _steps_in(given))):
        return text
    if payloads.text_in(given, traces.QUESTION) is None:
        values = list(given.values()) if isinstance(given, Mapping) else []
        queries = (step["query"] for step in timeline.steps if "query" in step)
        if query := next((query for query in queries if query in values), None):
            return query
        is_flat = bool(values) and not any(isinstance(value, dict | list) for value in values)
        for call in () if is_flat else timeline.model_calls[:1]:
            if question := _last_said("user", readable_steps(call.prompt)):
                return question
    return traces.text_of(given, traces.QUESTION)


def history_of(root: Span, timeline: Timeline, question: Any) -> list[dict[str, str]]:
    """The turns before the question, from what the application or else its model was given."""
    if isinstance(root.input, Mapping):
        for key in _HISTORY_KEYS:
            if turns := _turns(_steps_in(root.input.get(key))):
                return turns
    sources = [readable_steps(root.prompt), _steps_in(root.input)]
    # Outside a conversation, a prompt's earlier messages are more likely to be examples.
    if root.conversation_id is not None:
        sources += [readable_steps(call.prompt) for call in timeline.model_calls[:1]]
    for turns in map(_turns, sources):
        asked_at = [at for at, turn in enumerate(turns) if turn["role"] == "user"]
        if asked_at and asked_at[-1] and turns[asked_at[-1]]["content"] == question:
            return turns[: asked_at[-1]]
    return []


def answer_of(roots: Sequence[Span], timeline: Timeline) -> Any:
    """What the application replied, as text wherever the trace has that."""
    replying = [span for span in roots if span.kind in _REPLYING]
    written = [
        step["content"]
        for step in timeline.steps
        if step.get("role") == "assistant" and step["content"]
    ]
    if not replying:
        return roots[-1].outcome.get("result")
    root = next((s for s in reversed(replying) if s.output is not None or s.reply), replying[-1])
    output = root.output
    if root.reply:
        return _last_said("assistant", readable_steps(root.reply)) or ""
    if output is None or (isinstance(output, str) and _PRINTED_OBJECT.match(output)):
        return written[-1] if written and not root.error else output
    if isinstance(output, Mapping) and "response_gen" in output and written:
        # LlamaIndex's streaming response has no text yet when its span ends.
        return written[-1]
    if not isinstance(output, Mapping):
        steps = _steps_in(output)
        return _answer_among(steps) if steps else traces.text_of(output, payloads.ANSWER)

    # A chain hands back what it was given, beside what it made.
    given = root.input if isinstance(root.input, Mapping) else {}
    made = {key: value for key, value in output.items() if given.get(key) != value}
    named = {key: value for key, value in made.items() if key != "messages"}
    if (text := payloads.text_in(named, payloads.ANSWER)) is not None:
        return text
    if steps := _steps_in(made):
        return _answer_among(steps)
    for key in payloads.ANSWER.keys:
        if steps := _steps_in([named.get(key)]):
            return _answer_among(steps)
    # Under a key of the application's own, the answer is known by what a model wrote.
    texts = [value for value in made.values() if isinstance(value, str) and value != root.input]
    if holding := [text for text in texts if any(part.strip() in text for part in written)]:
        return max(holding, key=len)
    return traces.text_of(output, payloads.ANSWER)


def _steps_in(payload: Any) -> list[Step]:
    """The steps of a payload that is a message, a list of messages, or a state that has one."""
    if isinstance(payload, Mapping):
        payload = payload.get("messages", payload)
    match payload:
        case [[{}, *_] as messages]:  # LangChain gives a model a batch of one prompt.
            return readable_steps(messages)
        case list():
            return readable_steps(payload)
        case {}:
            return readable_steps([payload])
    return []


def _answer_among(steps: Sequence[Step]) -> str:
    """The last word of a conversation: the assistant's, or a tool's that ended the turn."""
    last = steps[-1]
    return last.get("content", "") if last.get("role") == "assistant" else last.get("result", "")


def _last_said(role: str, steps: Sequence[Step]) -> str | None:
    return next((step["content"] for step in reversed(steps) if step.get("role") == role), None)


def _turns(steps: Sequence[Step]) -> list[dict[str, str]]:
    return [
        {"role": step["role"], "content": step["content"]}
        for step in steps
        if step.get("role") in ("user", "assistant")
    ]
