"""A corpus: the documents that a golden set is written from, cut into passages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

# Where a retrieved document's metadata has an id, and where it names the file that it is from.
ID_KEYS = ("id", "chunk_id", "passage_id", "doc_id", "document_id")
SOURCE_KEYS = ("source", "file_name")
# A version 4 UUID, which is what most vector stores give a document.
_RANDOM_ID = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}")


@dataclass(frozen=True)
class StoredCorpus:
    """A corpus in the database."""

    id: int
    name: str
    passages: int
    # The sum of the passages' lengths in search terms.
    terms: int
    # The number that its next passage gets.
    next_number: int


class CorpusPassage(NamedTuple):
    """A part of a document. `page` is the one that it starts on, if the document has pages."""

    id: str
    document: str
    page: int | None
    text: str


class CorpusDocument(NamedTuple):
    """A document of a corpus. `file` is another name only if it came in a table of chunks."""

    name: str
    file: str
    passages: int
    last_page: int | None


def users_own_id(store_id: Any, metadata: Mapping[str, Any], parent_id: Any = None) -> Any:
    """The id by which a golden set would know a document from a vector store.

    `parent_id` is that of the document that this one was cut from.
    """
    if metadata.get("id") is not None:
        return metadata["id"]
    named = [metadata.get(key) for key in ID_KEYS]
    sources = [metadata.get(key) for key in SOURCE_KEYS]
    chosen = (
        candidate
        for candidate in (store_id, *named, parent_id, *sources)
        if candidate is not None and not _RANDOM_ID.fullmatch(str(candidate))
    )
    # A UUID that the user put into the metadata is at least the same in every index.
    any_id = (candidate for candidate in (*named, store_id) if candidate is not None)
    return next(chosen, next(any_id, None))
