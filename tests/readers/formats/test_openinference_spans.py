"""Traces in OpenInference's attributes whose case is not where it usually is."""

import json

import pytest

from ragjury._readers.formats.tracing import case_of_trace, read_span


def span(kind, given=None, returned=None, *, parent="", error=None, **others):
    attributes = {"openinference.span.kind": kind, **others}
    for name, value in (("input.value", given), ("output.value", returned)):
        if value is not None:
            attributes[name] = value if isinstance(value, str) else json.dumps(value)
    record = {"spanId": kind, "parentSpanId": parent, "startTimeUnixNano": 1 + bool(parent)}
    record |= {"endTimeUnixNano": 9, "status": {"code": 2, "message": error} if error else {}}
    return read_span(record, attributes)


@pytest.mark.parametrize(("given", "is_a_case"), [("Where is it?", True), ("docs/a.pdf", False)])
def test_a_question_that_fails_after_its_embedding_is_not_indexing(given, is_a_case):
    case = case_of_trace(
        [span("CHAIN", given, error="Timed out"), span("EMBEDDING", parent="CHAIN")]
    )
    assert (case and case.fields["error"]) == ("Timed out" if is_a_case else None)


def test_a_streamed_response_is_what_the_model_wrote():
    reply = {"llm.output_messages.0.message.content": "In Italy."}
    root = span("CHAIN", "Where is Rome?", {"response_gen": "<generator object>"})
    assert (
        case_of_trace([root, span("LLM", parent="CHAIN", **reply)]).fields["answer"] == "In Italy."
    )


def test_the_documents_that_a_graph_kept_are_its_passages():
    found = {f"retrieval.documents.{n}.document.content": text for n, text in enumerate("AB")}
    kept = {"documents": [{"page_content": "B", "metadata": {"id": "b"}}], "answer": "Yes."}
    spans = [span("CHAIN", {"question": "Q?"}, kept), span("RETRIEVER", parent="CHAIN", **found)]
    fields = case_of_trace(spans).fields
    assert (fields["contexts"], fields["context_ids"]) == (["B"], ["b"])
