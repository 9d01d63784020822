"""Finding the excerpts of a corpus that bear on a fact."""

import re
from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from typing import Any

from ragjury.text import overlap_tokens, sentences

EXCERPT_WORDS = 150
# bm25s takes neither an empty list nor an empty word.
_NO_WORD = " "
_PART = re.compile(r".{1,1000}(?:\s|$)|.{1000}")


class Bm25Index:
    """A corpus cut into excerpts of whole sentences, searched with BM25."""

    def __init__(self, documents: Mapping[str, str]) -> None:
        self._documents = documents
        self.digest = sha256(repr(sorted(documents.items())).encode()).hexdigest()[:16]

    @cached_property
    def _excerpts(self) -> list[tuple[str, str]]:
        excerpts = []
        for name, text in sorted(self._documents.items()):
            # A "sentence" with no end, as in a table, is cut too.
            parts = [part for sentence in sentences(text) for part in _PART.findall(sentence)]
            start = 0
            words = 0
            for end, part in enumerate(parts, 1):
                words += len(overlap_tokens(part))
                if words >= EXCERPT_WORDS or end == len(parts):
                    excerpts.append((name, " ".join(parts[start:end])))
                    start = end
                    words = 0
        return excerpts

    @cached_property
    def _index(self) -> Any:
        import bm25s

        index = bm25s.BM25()
        index.index(
            [overlap_tokens(text) or [_NO_WORD] for _, text in self._excerpts], show_progress=False
        )
        return index

    def search(self, fact: str, limit: int) -> list[tuple[str, str]]:
        """Find the excerpts that match a fact best, each with its document's id."""
        scores = self._index.get_scores(overlap_tokens(fact) or [_NO_WORD])
        best = (-scores).argsort(kind="stable")[:limit]
        return [self._excerpts[index] for index in best if scores[index] > 0]
