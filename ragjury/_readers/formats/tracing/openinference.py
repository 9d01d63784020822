"""The attributes of OpenInference, as its `spec/semantic_conventions.md` has them."""

from collections.abc import Mapping
from typing import Any

from ragjury._readers.formats.tracing.spans import Kind, Span, items_under, payload_of
from ragjury._readers.literals import structure_in
from ragjury._records.corpus import users_own_id

KIND = "openinference.span.kind"
# The attributes that are read. Others, such as a request's headers, may hold secrets.
ATTRIBUTES = (
    r"openinference\.span\.kind|(in|out)put\.value|session\.id|tool\.(name|id)|llm\.model_name"
    r"|llm\.token_count\.(prompt|completion)"
    r"|llm\.(in|out)put_messages\.\d+\.message\.(role|content|name|tool_call_id|tool_calls\..*"
    r"|contents\.\d+\.message_content\.(type|text))"
    r"|(retrieval\.|reranker\.output_)documents\.\d{1,4}\.document\.(id|content|metadata)"
)
_KINDS = {
    "CHAIN": Kind.CHAIN,
    "AGENT": Kind.CHAIN,
    "LLM": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "RETRIEVER": Kind.RETRIEVAL,
    "RERANKER": Kind.RERANKING,
    "EMBEDDING": Kind.EMBEDDING,
}


def describe(span: Span, attributes: Mapping[str, Any]) -> None:
    """Fill in what OpenInference's attributes say about a span."""
    span.kind = _KINDS.get(str(attributes.get(KIND)), Kind.OTHER)
    span.input = payload_of(attributes.get("input.value"))
    span.output = payload_of(attributes.get("output.value"))
    span.conversation_id = attributes.get("session.id")
    # Only a model's own span is counted, because a chain may repeat its messages and its counts.
    if span.kind is Kind.MODEL:
        span.prompt = list(map(_message, items_under(attributes, "llm.input_messages")))
        span.reply = list(map(_message, items_under(attributes, "llm.output_messages")))
        span.model = attributes.get("llm.model_name")
        span.count_tokens(
            attributes.get("llm.token_count.prompt"), attributes.get("llm.token_count.completion")
        )
    elif span.kind is Kind.TOOL:
        span.tool = attributes.get("tool.name")
        result, record = _result_and_record(span.output)
        span.take_result(result, record)
        span.call_id = attributes.get("tool.id") or record.get("tool_call_id")
    else:
        span.documents = _documents(attributes)


def _message(fields: Mapping[str, Any]) -> dict[str, Any]:
    parts = items_under(fields, "message.contents")
    texts = [
        {"type": "text", "text": part["message_content.text"]}
        for part in parts
        if "message_content.text" in part and part.get("message_content.type", "text") == "text"
    ]
    calls = [
        {
            "id": call.get("tool_call.id"),
            "name": call.get("tool_call.function.name"),
            "arguments": call.get("tool_call.function.arguments"),
        }
        for call in items_under(fields, "message.tool_calls")
    ]
    return {
        "role": fields.get("message.role", "assistant"),
        "content": fields.get("message.content") or texts,
        "name": fields.get("message.name"),
        "tool_call_id": fields.get("message.tool_call_id"),
        "tool_calls": calls,
    }


def _result_and_record(output: Any) -> tuple[Any, Mapping[str, Any]]:
    """What a tool returned, and the framework's record that it is wrapped in."""
    match output:
        # LangChain's `ToolMessage`, in each of the forms in which it has been written.
        case (
            {"type": "tool", "data": {**message}}
            | {"lc": _, "kwargs": {**message}}
            | {"type": "tool", **message}
        ):
            return message.get("content"), {str(key): value for key, value in message.items()}
        # LlamaIndex's `ToolOutput`.
        case {"tool_name": _, "raw_output": result}:
            return result, output
    return output, {}


def _documents(attributes: Mapping[str, Any]) -> list[dict[str, Any]]:
    recorded = items_under(attributes, "reranker.output_documents")
    recorded = recorded or items_under(attributes, "retrieval.documents")
    documents = []
    for fields in recorded:
        metadata = structure_in(fields.get("document.metadata"))
        if not isinstance(metadata, Mapping):
            metadata = {key.removeprefix("document.metadata."): fields[key] for key in fields}
        own_id = users_own_id(fields.get("document.id"), metadata)
        documents.append({"id": own_id, "content": fields.get("document.content")})
    return documents
