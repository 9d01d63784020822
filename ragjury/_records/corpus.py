"""A corpus: the documents that a golden set is written from, cut into passages."""

from dataclasses import dataclass
from typing import NamedTuple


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
