"""Chunking: cutting a corpus into the passages that questions are written from."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ragjury.text import sentence_spans

# In characters. A single sentence may be up to twice as long.
_PASSAGE_LENGTH = 1_500
# In bytes, so that a script with few characters per word needs fewer of them.
_MIN_PASSAGE_BYTES = 80


class Passage(NamedTuple):
    """A part of a document, with that document's id. One of a stored corpus has its own too."""

    document: str
    text: str
    id: str | None = None


def split_into_passages(corpus: Mapping[str, str]) -> list[Passage]:
    """Cut each document between sentences."""
    return without_scraps(
        [Passage(name, text) for name in sorted(corpus) for text in _chunks(corpus[name])]
    )


def without_scraps(passages: list[Passage]) -> list[Passage]:
    """Leave out the scraps, such as a lone heading, unless the corpus has nothing else."""
    substantial = [
        passage for passage in passages if len(passage.text.encode()) >= _MIN_PASSAGE_BYTES
    ]
    return substantial or passages


def _chunks(text: str) -> Iterator[str]:
    sentence_ends = [end for _, end in sentence_spans(text)]
    start = 0
    previous_end = 0
    for end in [*sentence_ends, len(text)]:
        if end - start > _PASSAGE_LENGTH and previous_end > start:
            yield text[start:previous_end].strip()
            start = previous_end
        # A text with no sentence marks is cut at a fixed length.
        while end - start > 2 * _PASSAGE_LENGTH:
            yield text[start : start + _PASSAGE_LENGTH].strip()
            start += _PASSAGE_LENGTH
        previous_end = end
    if rest := text[start:].strip():
        yield rest
