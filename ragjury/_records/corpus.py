"""A corpus: the documents that a golden set is written from, cut into passages."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

# Where a retrieved document's metadata has an id, and where it names the file that it is from.
_CHUNK_KEYS = ("chunk_id", "passage_id", "document_id")
_SOURCE_KEYS = ("source", "file_name")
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


def is_random_id(value: Any) -> bool:
    """Whether an id is a random UUID."""
    return bool(_RANDOM_ID.fullmatch(str(value)))


def users_own_id(
    store_id: Any, metadata: Mapping[str, Any], parent_id: Any = None, *, has_uuids: bool = False
) -> Any:
    """The id by which a golden set would know a document from a vector store.

    `parent_id` is that of the document that this one was cut from. A golden set that `has_uuids`
    may have been made from the store's own ids.
    """
    own = [metadata.get("id"), _unless_random(store_id), metadata.get("doc_id")]
    of_chunks = [metadata.get(key) for key in _CHUNK_KEYS]
    # A bare number counts the chunks of one document.
    own += [value for value in of_chunks if not isinstance(value, int)]
    own += [_unless_random(parent_id), *(metadata.get(key) for key in _SOURCE_KEYS), *of_chunks]
    candidates = [value for value in (*own, store_id) if value is not None]
    preferred = list(filter(is_random_id, candidates)) if has_uuids else []
    return next(iter(preferred or candidates), None)


def _unless_random(value: Any) -> Any:
    return None if is_random_id(value) else value


def ranked_ids(ids: Iterable[Any]) -> list[Any]:
    """A ranking in which a document with no id keeps its rank, or those after it would move up."""
    return [f"(no id {rank})" if key is None else key for rank, key in enumerate(ids, 1)]
