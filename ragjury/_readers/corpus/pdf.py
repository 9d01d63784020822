"""Reading a PDF with PDFium, and saying why one cannot be read."""

import math
import re
import threading
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from ragjury._errors import InputError
from ragjury._readers import limits
from ragjury._readers.corpus.passages import Paragraph
from ragjury._readers.corpus.pdf_layout import Line, paragraphs_of
from ragjury._readers.corpus.pdf_lines import UNMAPPED, lines_of

# PDFium must not be called from two threads at once, and each browser has a thread.
_PDFIUM = threading.Lock()
_DIGITS = re.compile(r"\d+")
_MAX_UNMAPPED_SHARE = 0.3
# A scanner or a library may stamp a line or two on each page.
_MAX_STAMP_LENGTH = 200
_MAX_STAMP_LINES = 2
_MIN_SCAN_SHARE_OF_PAGE = 0.5
_MAX_PAGES_NAMED = 10


def pdf_paragraphs(content: bytes, name: str, notes: list[str]) -> list[Paragraph]:
    """The paragraphs of a PDF. Pages that are scans are named in `notes`."""
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(content)) as document:
            pages, scanned = _read_pages(document, name)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(f"{name} is encrypted. Save a copy without its password.") from None
        raise InputError(f"{name} is damaged, or is not a PDF.") from None

    text = "".join(line.text for lines in pages for line in lines)
    paragraphs = paragraphs_of(pages)
    # Slides that are pictures with captions differ from page to page, and stamps do not.
    own_lines = {_DIGITS.sub("", line.text) for lines in pages for line in lines}
    is_only_stamped = len(scanned) == len(pages) and len(own_lines) <= _MAX_STAMP_LINES
    if scanned and (is_only_stamped or not paragraphs):
        raise InputError(f"{name} is a scan, with no text in it. Run it through OCR first.")
    if text.count(UNMAPPED) > _MAX_UNMAPPED_SHARE * len(text):
        raise InputError(
            f"{name} has fonts whose letters cannot be read. Run it through OCR first."
        )
    if scanned:
        numbers = ", ".join(map(str, scanned[:_MAX_PAGES_NAMED]))
        rest = " and more" if scanned[_MAX_PAGES_NAMED:] else ""
        notes.append(
            f"These pages are pictures or scans, whose words are not read: {numbers}{rest}."
        )
    return paragraphs


def _read_pages(document: pypdfium2.PdfDocument, name: str) -> tuple[list[list[Line]], list[int]]:
    """Each page's lines, and the numbers of the pages that are scans."""
    if len(document) > limits.PDF_PAGES:
        raise InputError(
            f"{name} has {len(document):,} pages, over the limit of {limits.PDF_PAGES:,}. Split it."
        )
    document.init_forms()
    pages = []
    scanned = []
    for index in range(len(document)):
        if document.formenv:
            # This prints the values of a form's fields onto the page, in memory.
            with closing(document[index]) as page:
                page.flatten()
        with closing(document[index]) as page:
            lines = lines_of(page, index + 1)
            pages.append(lines)
            if _is_scan(page, lines):
                scanned.append(index + 1)
    return pages, scanned


def _is_scan(page: pypdfium2.PdfPage, lines: list[Line]) -> bool:
    if sum(len(line.text) for line in lines) > _MAX_STAMP_LENGTH:
        return False
    boxes = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    fills_page = area > _MIN_SCAN_SHARE_OF_PAGE * math.prod(page.get_size())
    return bool(boxes) and (fills_page or not lines)
