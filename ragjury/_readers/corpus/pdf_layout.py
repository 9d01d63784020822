"""From a PDF's lines to its paragraphs. A PDF says only where its letters stand."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from ragjury._readers.corpus.passages import Paragraph
from ragjury._readers.corpus.unwrapping import Unwrapper

_SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’)\]」』]*\s*$")
_LIST_MARK = re.compile(r"[•◦▪●○■※\ufffd]|[-–*]\s|\d{1,2}[.)]\s")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_NUMBER = re.compile(r"\d{1,5}")
# A header may be on every second page only.
_MIN_SHARE_OF_PAGES = 0.4
_MAX_HEADING_LENGTH = 200
_MIN_INKED_SHARE = 0.6
# No column of prose is narrower, but a small table may be all that a document has.
_MIN_WRAPPED_EMS = 12
# Per point of size. Double spacing is just under this.
_MAX_LINE_SPACING = 2.6
# These are ratios to what is usual in the document.
_HEADING_SIZE = 1.1
_PARAGRAPH_SPACING = 1.2
_RUNNING_HEAD_SPACING = 2.2
_FULL_LINE_WIDTH = 0.75


class Line(NamedTuple):
    """A line of text, measured in points up from the foot of its page.

    PDFium joins a line that ends in a hyphen to the next, so a line has two baselines.
    """

    text: str
    page: int
    size: float
    first_baseline: float
    last_baseline: float
    left: float
    width: float
    # Whether it stands in the top or the bottom tenth of its page.
    is_in_margin: bool


class _Style(NamedTuple):
    """The size of a document's body text, its line spacing per point, and a full line's width."""

    size: float
    spacing: float
    width: float


def paragraphs_of(pages: Sequence[Sequence[Line]]) -> list[Paragraph]:
    """Join the lines into paragraphs, also across pages, without the headers and footers."""
    if not any(pages):
        return []
    style = _usual_style([line for lines in pages for line in lines])
    lines = _without_running_heads(pages, style)
    if not lines:
        return []
    unwrapper = Unwrapper(line.text for line in lines)
    blocks = [[lines[0]]]
    for line, following in pairwise(lines):
        if _ends_paragraph(line, following, style):
            blocks.append([])
        blocks[-1].append(following)
    return [_joined(block, style, unwrapper) for block in blocks]


def _usual_style(lines: Sequence[Line]) -> _Style:
    characters_by_size: Counter[float] = Counter()
    for line in lines:
        characters_by_size[line.size] += len(line.text)
    size = characters_by_size.most_common(1)[0][0]
    widths = sorted(line.width for line in lines if line.size == size)
    full_width = widths[len(widths) * 9 // 10]
    # Only a line that breaks off mid-sentence shows the spacing inside a paragraph.
    spacings = [
        spacing
        for line, following in pairwise(lines)
        if line.size == size and not _SENTENCE_END.search(line.text)
        if (spacing := _spacing(line, following)) and spacing < _MAX_LINE_SPACING
    ]
    return _Style(size, median_low(spacings or [1.2]), full_width)


def _spacing(line: Line, following: Line) -> float | None:
    """How far the next line lies below, per point of size. None at a new page or column."""
    drop = line.last_baseline - following.first_baseline
    return drop / line.size if line.page == following.page and drop > 0 and line.size else None


def _without_running_heads(pages: Sequence[Sequence[Line]], style: _Style) -> list[Line]:
    """Leave out each first or last line of a page that other pages repeat in the same place."""
    candidates = [line for lines in pages for line in _set_apart(lines, style)]
    counts = Counter(form for line in candidates for form in _forms(line))
    minimum = max(2, _MIN_SHARE_OF_PAGES * len(pages))
    running = {line for line in candidates if any(counts[form] >= minimum for form in _forms(line))}
    return [line for lines in pages for line in lines if line not in running]


def _set_apart(lines: Sequence[Line], style: _Style) -> Iterator[Line]:
    """A page's highest and lowest line, if they do not look like a part of its text."""
    ordered = sorted(lines, key=lambda line: line.first_baseline)
    if len(lines) < 2:
        return
    for line, neighbour in ((ordered[0], ordered[1]), (ordered[-1], ordered[-2])):
        distance = abs(line.first_baseline - neighbour.first_baseline)
        is_far = distance > _RUNNING_HEAD_SPACING * style.spacing * style.size
        is_small = line.size * _HEADING_SIZE < style.size
        # TeX puts a page's number well inside the page.
        if line.text.strip().isdecimal() or (line.is_in_margin and (is_far or is_small)):
            yield line


def _forms(line: Line) -> Iterator[tuple[object, ...]]:
    """What a running head has in common on every page: all of it, or all but the page's number."""
    place = round(line.first_baseline)
    yield place, line.text
    for number in _NUMBER.finditer(line.text):
        yield (
            place,
            line.text[: number.start()],
            int(number[0]) - line.page,
            line.text[number.end() :],
        )


def _is_full(line: Line, style: _Style) -> bool:
    """Whether a line was wrapped. A table's row may be as wide, but is mostly gaps."""
    ems = sum(1 if unicodedata.east_asian_width(letter) == "W" else 0.5 for letter in line.text)
    is_dense = ems * line.size >= _MIN_INKED_SHARE * line.width
    return is_dense and ems >= _MIN_WRAPPED_EMS and line.width >= _FULL_LINE_WIDTH * style.width


def _ends_paragraph(line: Line, following: Line, style: _Style) -> bool:
    if max(line.size, following.size) > _HEADING_SIZE * min(line.size, following.size):
        return True
    ends_sentence = bool(_SENTENCE_END.search(line.text))
    spacing = _spacing(line, following)
    if spacing is None:
        return ends_sentence or not _is_full(line, style) or following.page > line.page + 1
    is_spaced = spacing > _PARAGRAPH_SPACING * style.spacing
    return is_spaced or (ends_sentence and not _is_full(line, style))


def _joined(lines: list[Line], style: _Style, unwrapper: Unwrapper) -> Paragraph:
    def cleaned(line: Line) -> str:
        text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), line.text)
        return " ".join(unwrapper.with_hyphens(text).replace("\ufffd", " ").split())

    pieces = [cleaned(lines[0])]
    length = len(pieces[0])
    page_turns = []
    for line, following in pairwise(lines):
        is_wrapped = _is_full(line, style) and not _LIST_MARK.match(following.text)
        joint = unwrapper.joint(line.text, following.text) if is_wrapped else "\n"
        if following.page != line.page:
            page_turns.append(length)
        pieces.append(joint + cleaned(following))
        length += len(pieces[-1])
    is_heading = lines[0].size > _HEADING_SIZE * style.size and length < _MAX_HEADING_LENGTH
    return Paragraph("".join(pieces).strip(), is_heading, lines[0].page, page_turns)
