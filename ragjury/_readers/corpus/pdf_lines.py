"""The lines of one page of a PDF, each measured in the direction in which it is written."""

import math
import re
from collections import Counter
from contextlib import closing
from ctypes import c_double
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from ragjury._readers.corpus.pdf_layout import Line

# This stands for a letter of a font that does not say which letters it draws.
UNMAPPED = "\ufffd"
_UNMAPPED_CODES = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff]")
_LINE = re.compile(r"\S[^\r\n]*")
_INSIDE_NUMBER = re.compile(r"(?<=\d)(?=[-−]?\d)")
_MARGIN_SHARE = 0.1
_MAX_SUPERSCRIPT_SIZE = 0.9
_SAMPLED_GLYPHS = 20


class _Glyph(NamedTuple):
    """A drawn character. It is written at `angle` to the page's foot, in radians."""

    size: float
    angle: float
    x: float
    y: float

    def height_of(self, x: float, y: float) -> float:
        """How high a point is, for someone who holds the page so as to read this character."""
        return y * math.cos(self.angle) - x * math.sin(self.angle)

    @property
    def baseline(self) -> float:
        return self.height_of(self.x, self.y)

    @property
    def left(self) -> float:
        return self.x * math.cos(self.angle) + self.y * math.sin(self.angle)


def lines_of(page: pypdfium2.PdfPage, number: int) -> list[Line]:
    """A page's lines, in the order in which the file stores them."""
    with closing(page.get_textpage()) as text_page:
        upright = _upright_rotation(text_page)
        if upright == page.get_rotation():
            return _lines(page, text_page, number)
    # PDFium orders the text as the page is shown, which mixes up lines that are shown sideways.
    page.set_rotation(upright)
    with closing(page.get_textpage()) as text_page:
        return _lines(page, text_page, number)


def _upright_rotation(text_page: pypdfium2.PdfTextPage) -> int:
    """The page's rotation, in degrees, at which most of its text can be read."""
    count = text_page.count_chars()
    sampled = (_glyph(text_page, i) for i in range(0, count, count // _SAMPLED_GLYPHS + 1))
    turns = Counter(
        round(math.degrees(glyph.angle) / 90) % 4 for glyph in sampled if glyph.size > 1
    )
    return 90 * max(turns, key=turns.__getitem__, default=0)


def _lines(page: pypdfium2.PdfPage, text_page: pypdfium2.PdfTextPage, number: int) -> list[Line]:
    text = text_page.get_text_range()
    box = page.get_bbox()
    lines: list[Line] = []
    # PDFium counts in UTF-16, in which some characters take two places.
    position = counted_to = 0
    for match in _LINE.finditer(text):
        position += _utf16_length(text[counted_to : match.start()])
        counted_to = match.start()
        line = _line(text_page, match[0], position, number, box)
        if lines and _continues(lines[-1], line):
            line = _merged(lines.pop(), line)
        lines.append(line)
    return lines


def _continues(line: Line, piece: Line) -> bool:
    """Whether a piece goes on to the right. PDFium breaks at a raised mark, and between cells."""
    is_level = abs(piece.first_baseline - line.last_baseline) < 0.6 * max(line.size, piece.size)
    return is_level and piece.left > line.left


def _merged(line: Line, piece: Line) -> Line:
    is_small = piece.size < _MAX_SUPERSCRIPT_SIZE * line.size
    if is_small and piece.first_baseline > line.last_baseline:
        text, baseline = f"{line.text.rstrip()}^{piece.text}", line.last_baseline
    else:
        joint = "" if piece.text[0] in ".,;:)" else " "
        text, baseline = f"{line.text.rstrip()}{joint}{piece.text}", piece.last_baseline
    return line._replace(
        text=text,
        size=max(line.size, piece.size),
        last_baseline=baseline,
        width=piece.left + piece.width - line.left,
    )


def _line(
    text_page: pypdfium2.PdfTextPage, text: str, position: int, page: int, box: tuple[float, ...]
) -> Line:
    def glyph_at(offset: int) -> _Glyph:
        index = position + _utf16_length(text[: max(offset, 0)])
        return _glyph(text_page, max(raw.FPDFText_GetCharIndexFromTextIndex(text_page, index), 0))

    def power_sign(gap: re.Match[str]) -> str:
        before, after = glyph_at(gap.start() - 1), glyph_at(gap.start())
        is_small = after.size < _MAX_SUPERSCRIPT_SIZE * before.size
        return "^" if is_small and after.baseline > before.baseline else ""

    end = len(text.rstrip()) - 1
    first, last = glyph_at(0), glyph_at(end)
    # A footnote's mark at either end is smaller than its line, and raised.
    opening = max(first, glyph_at(min(2, end)), key=lambda glyph: glyph.size)
    closing_glyph = max(last, glyph_at(end - 4), key=lambda glyph: glyph.size)
    foot, head = sorted((opening.height_of(*box[:2]), opening.height_of(*box[2:])))
    margin = _MARGIN_SHARE * (head - foot)
    return Line(
        text=_UNMAPPED_CODES.sub(UNMAPPED, _INSIDE_NUMBER.sub(power_sign, text)),
        page=page,
        size=opening.size,
        first_baseline=opening.baseline,
        last_baseline=closing_glyph.baseline,
        left=first.left,
        width=abs(last.left - first.left) + last.size / 2,
        is_in_margin=not foot + margin < opening.baseline < head - margin,
    )


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _glyph(text_page: pypdfium2.PdfTextPage, index: int) -> _Glyph:
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    size = raw.FPDFText_GetFontSize(text_page, index) * math.hypot(matrix.c, matrix.d)
    x, y = c_double(), c_double()
    raw.FPDFText_GetCharOrigin(text_page, index, x, y)
    return _Glyph(round(size, 1), math.atan2(matrix.b, matrix.a), x.value, y.value)
