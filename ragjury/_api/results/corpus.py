"""The results about corpora."""

from collections.abc import Iterable, Mapping
from typing import Any

from ragjury._api.results.base import Record, Result


class CorpusUpdate(Result):
    """A corpus after a change to it. Its other keys say what became of each file."""

    corpus: str


class CorpusHit(Record):
    """A passage that a search found. `page` is the one that it starts on, if it has pages."""

    id: str
    document: str
    page: int | None
    text: str
    score: float


class CorpusSearch(Result):
    """The passages that match a query, from the best. Its frame has a row for each."""

    hits: list[CorpusHit]

    _index = "id"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.hits


class CorpusList(Result):
    """Every corpus. Its frame has a row for each."""

    corpora: list[dict[str, Any]]

    _index = "corpus"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.corpora
