"""Reading retrieved documents: texts, mappings, LangChain's documents and LlamaIndex's nodes."""

from collections.abc import Iterable, Mapping
from typing import Any

from ragjury._records.corpus import ranked_ids, users_own_id
from ragjury._targets.objects import attributes, first_present
from ragjury._targets.system import Question, Row

_TEXT_KEYS = ("page_content", "text", "content")


def documents_row(documents: Iterable[Any], question: Question) -> Row:
    """Read retrieved documents as `contexts` and `context_ids`, as far as they have them."""
    pairs = [_text_and_id(document, question.has_uuids) for document in documents]
    texts = [text for text, _ in pairs]
    ids = [document_id for _, document_id in pairs]
    row: Row = {}
    if None not in texts:
        row["contexts"] = texts
    if any(document_id is not None for document_id in ids):
        row["context_ids"] = ranked_ids(ids)
    return row


def langchain_documents(value: Any) -> list[Any]:
    """The value if it is a list of LangChain's documents, and otherwise an empty list."""
    is_list = isinstance(value, list)
    return value if is_list and all(hasattr(item, "page_content") for item in value) else []


def _text_and_id(document: Any, has_uuids: bool) -> tuple[Any, Any]:
    if type(document) is tuple and document:
        # A search may give each document with its score.
        document = document[0]
    node = getattr(document, "node", document)
    if hasattr(node, "ref_doc_id"):
        own_id = users_own_id(node.node_id, node.metadata, node.ref_doc_id, has_uuids=has_uuids)
        return node.get_content(), own_id
    document = attributes(document)
    if not isinstance(document, Mapping):
        return document, None
    metadata = document.get("metadata")
    metadata = metadata if isinstance(metadata, Mapping) else {}
    document_id = first_present(document, ("id", "doc_id"))
    if document_id is None or "page_content" in document:
        document_id = users_own_id(document_id, metadata, has_uuids=has_uuids)
    return first_present(document, _TEXT_KEYS), document_id
