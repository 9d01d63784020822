"""The writing screen's view of the corpus: a search, the list of documents, or one to read."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from ragjury._features.corpus import MAX_QUERY_LENGTH, find_hits
from ragjury._records.corpus import StoredCorpus
from ragjury._records.storable import storable
from ragjury._store.corpus import passages
from ragjury._store.database import Transaction

_HITS = 20
_PAGE_SIZE = 30


class FinderRequest(BaseModel):
    """What the screen wants to show.

    Attributes:
        text: The query, a part of the documents' names, or the name of the document to read.
        around: The id of a passage of that document, whose page takes the place of `offset`.
    """

    view: Literal["documents", "search", "read"] = "documents"
    text: str = ""
    offset: int = Field(default=0, ge=0, lt=2**31)
    around: str | None = None


def find(tx: Transaction, corpus: StoredCorpus, request: FinderRequest) -> dict[str, Any]:
    """One page of passages or of documents, with the offsets of the pages on either side."""
    text = storable(request.text)
    offset = request.offset
    if request.view == "search":
        hits = find_hits(tx, corpus, text[:MAX_QUERY_LENGTH], _HITS)
        return {"passages": [hit.passage._asdict() for hit in hits]}

    if request.view == "documents":
        documents = passages.list_documents(tx, corpus)
        named = [doc._asdict() for doc in documents if text.casefold() in doc.name.casefold()]
        kind, entries = "documents", named[offset : offset + _PAGE_SIZE + 1]
    else:
        for passage in passages.with_ids(tx, corpus, [storable(request.around or "")]).values():
            offset = passages.position_in_document(tx, corpus, passage) // _PAGE_SIZE * _PAGE_SIZE
        page = passages.of_document(tx, corpus, text, offset, _PAGE_SIZE + 1)
        kind, entries = "passages", [passage._asdict() for passage in page]
    return {
        kind: entries[:_PAGE_SIZE],
        "previous": max(offset - _PAGE_SIZE, 0) if offset else None,
        "next": offset + _PAGE_SIZE if entries[_PAGE_SIZE:] else None,
    }
