"""The paragraphs of HTML, and of Markdown and DOCX, which are first turned into HTML."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ragjury._errors import InputError
from ragjury._readers import limits
from ragjury._readers.corpus.passages import Paragraph

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "summary"})
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "details", "div", "dl", "figure", "footer"),
    *("form", "header", "hr", "main", "ol", "p", "pre", "section", "table", "ul"),
}
_LINES = frozenset({"br", "caption", "dd", "dt", "figcaption", "li", "tr"})
_CELLS = frozenset({"td", "th"})
# Without these marks, a power or a struck-out price would run into the number beside it.
_MARKS = {"sup": ("^", ""), "s": (" ~~", "~~ "), "strike": (" ~~", "~~ ")}
_UNSEEN = frozenset(
    {"del", "iframe", "nav", "noscript", "script", "select", "style", "svg", "template"}
)
# Word wraps an encrypted document in the container of its old format.
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def text_paragraphs(text: str) -> list[Paragraph]:
    """The paragraphs of a plain text, which blank lines separate."""
    lines = "\n".join(line.rstrip() for line in text.splitlines())
    return [Paragraph(block.strip()) for block in lines.split("\n\n") if block.strip()]


def markdown_paragraphs(text: str) -> list[Paragraph]:
    """The paragraphs of Markdown. Tags stay text, since `<name>` is often a placeholder."""
    from markdown_it import MarkdownIt

    # The parser drops what is nested deeper than its limit, which a list of ten levels reaches.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 200}).enable("table")
    return html_paragraphs(parser.render(text))


def docx_paragraphs(content: bytes, name: str, notes: list[str]) -> list[Paragraph]:
    """The paragraphs of a Word document, with its tables and footnotes."""
    import mammoth

    if content.startswith(_OLD_OFFICE_SIGNATURE):
        raise InputError(
            f"{name} is encrypted, or in Word's old format. Save it as .docx without a password."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = [
                part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))
            ]
        if sum(part.file_size for part in parts) > limits.MARKUP_BYTES:
            raise limits.too_large(name, "unpacked, its text is", limits.MARKUP_BYTES)
        converted = mammoth.convert_to_html(io.BytesIO(content), convert_image=lambda image: [])
    except InputError:
        raise
    except Exception:  # The archive's and the XML's parsers raise many kinds of error.
        raise InputError(f"{name} is damaged, or is not a Word document.") from None
    if any("oMath" in message.message for message in converted.messages):
        notes.append("Its equations are not read.")
    return html_paragraphs(converted.value)


def html_paragraphs(html: str | bytes) -> list[Paragraph]:
    """The paragraphs that a browser shows, less the menus. A list or a table is one paragraph.

    Bytes are read in the encoding that they declare.
    """
    from selectolax.lexbor import LexborHTMLParser

    paragraphs = []
    pieces: list[str] = []
    open_rows = open_pres = 0
    numbers: dict[int, int] = {}
    for node, is_start in _walk(LexborHTMLParser(html, encoding=True).body):
        tag = node.tag
        if tag == "-text" and is_start:
            text = node.text_content or ""
            pieces.append(text if open_pres else re.sub(r"\s+", " ", text))
        elif tag in _LINES:
            pieces.append(f"\n{_item_number(node, numbers)}" if is_start else "\n")
        elif tag in _MARKS:
            pieces.append(_MARKS[tag][0 if is_start else 1])
        elif tag in _CELLS and is_start:
            pieces.append(" | ")
        elif tag in _BLOCKS and open_rows and tag not in _HEADINGS:
            pieces.append(" ")
        elif tag in _BLOCKS:
            is_heading = tag in _HEADINGS and not is_start
            paragraphs.append(Paragraph(_tidied(pieces), is_heading))
            pieces = []
        step = 1 if is_start else -1
        open_rows += step * (tag in ("li", "tr"))
        open_pres += step * (tag == "pre")
    paragraphs.append(Paragraph(_tidied(pieces)))
    return [paragraph for paragraph in paragraphs if paragraph.text]


def _item_number(node: "LexborNode", numbers: dict[int, int]) -> str:
    """The number before an item of an ordered list. `numbers` has each list's last one."""
    ordered = node.parent
    if node.tag != "li" or ordered is None or ordered.tag != "ol":
        return ""
    start = ordered.attributes.get("start") or ""
    first = int(start) if start.isdecimal() and len(start) < 10 else 1
    number = numbers[ordered.mem_id] = numbers.get(ordered.mem_id, first - 1) + 1
    return f"{number}. "


def _walk(root: "LexborNode | None") -> Iterator[tuple["LexborNode", bool]]:
    """Each node that is shown, at its start and at its end. A page may nest too deep to recurse."""
    waiting = [] if root is None else [(root, True)]
    while waiting:
        node, is_start = waiting.pop()
        if node.tag in _UNSEEN or (node.is_element_node and "hidden" in node.attrs):
            continue
        yield node, is_start
        if is_start:
            waiting.append((node, False))
            waiting += [(child, True) for child in node.iter(include_text=True)][::-1]


def _tidied(pieces: list[str]) -> str:
    lines = (" ".join(line.split()).removeprefix("| ") for line in "".join(pieces).split("\n"))
    return "\n".join(line for line in lines if line.strip("| "))
