"""Cutting a document's paragraphs into passages, whose ids come from their text.

A cut depends only on the paragraphs near it. So when a document is edited, the passages away from
the edit stay as they were, and keep their ids.
"""

import hashlib
import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ragjury._records.corpus import CorpusPassage
from ragjury.text import sentence_spans

# In characters. A longer paragraph is cut between sentences, into parts of about equal length.
_PASSAGE_LENGTH = 1_000
# In bytes, so that a script with few characters per word needs fewer of them.
_MIN_PASSAGE_BYTES = 200
_LONG_SENTENCE_PART = re.compile(r".{1,200}(?:\s+|$)|.{200}", re.DOTALL)
_ID_DIGITS = 8


@dataclass
class Paragraph:
    """A block of a document's text. `page_turns` are the offsets at which a new page begins."""

    text: str
    is_heading: bool = False
    page: int | None = None
    page_turns: list[int] = field(default_factory=list)

    def page_at(self, offset: int) -> int | None:
        """The page of the character at this offset."""
        return self.page and self.page + bisect_right(self.page_turns, offset)


def cut_into_passages(document: str, paragraphs: Iterable[Paragraph]) -> list[CorpusPassage]:
    """Cut a document. A heading, or a short paragraph, stays with what follows it."""
    groups: list[list[Paragraph]] = []
    for paragraph in paragraphs:
        for part in _parts(paragraph):
            if groups and _takes(groups[-1], part):
                groups[-1].append(part)
            else:
                groups.append([part])
    return with_derived_ids(
        CorpusPassage("", document, _page_of(group), "\n".join(part.text for part in group))
        for group in groups
    )


def _takes(group: list[Paragraph], following: Paragraph) -> bool:
    size = sum(len(part.text.encode()) for part in group)
    if all(part.is_heading for part in group):
        return size < _PASSAGE_LENGTH / 2
    is_same_section = not following.is_heading and following.page == _page_of(group)
    return is_same_section and size < _MIN_PASSAGE_BYTES


def _page_of(group: list[Paragraph]) -> int | None:
    # A heading may have been left behind on the page before.
    return next((part for part in group if not part.is_heading), group[0]).page


def _parts(paragraph: Paragraph) -> Iterator[Paragraph]:
    text = paragraph.text
    if len(text) <= _PASSAGE_LENGTH:
        yield paragraph
        return
    part_length = len(text) / math.ceil(len(text) / _PASSAGE_LENGTH)
    starts_by_part: dict[int, int] = {}
    for start, end in _sentences(text):
        # A sentence goes to the part in which its middle lies.
        starts_by_part.setdefault(int((start + end) / 2 / part_length), start)
    starts = list(starts_by_part.values())
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        if part := text[start:end].strip():
            yield Paragraph(part, page=paragraph.page_at(start))


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    """The spans of the sentences. One that has no end in sight is cut between words."""
    for start, end in sentence_spans(text):
        if end - start <= _PASSAGE_LENGTH / 2:
            yield start, end
        else:
            yield from (part.span() for part in _LONG_SENTENCE_PART.finditer(text, start, end))


def with_derived_ids(passages: Iterable[CorpusPassage]) -> list[CorpusPassage]:
    """Give each passage that has no id one of the form DOCUMENT#HASH.

    The hash leaves out white space, which changes when a document is laid out anew.
    """
    seen: Counter[str] = Counter()
    named = []
    for passage in passages:
        if not passage.id:
            digest = hashlib.sha256("".join(passage.text.split()).encode()).hexdigest()
            derived = f"{passage.document}#{digest[:_ID_DIGITS]}"
            seen[derived] += 1
            suffix = f"-{seen[derived]}" if seen[derived] > 1 else ""
            passage = passage._replace(id=derived + suffix)
        named.append(passage)
    return named
