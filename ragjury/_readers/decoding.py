"""Detecting a file's encoding. A doubtful file is refused, as a wrong guess garbles silently."""

import codecs
import re

from ragjury._readers.table import Table

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(content: bytes, table: Table) -> str:
    """Decode a whole file in its detected encoding."""
    return content.decode(detect_encoding(content, table))


def detect_encoding(content: bytes, table: Table, *, is_whole: bool = True) -> str:
    """Detect a Unicode encoding, CP949 or Windows-1252. The last two are noted on the table.

    Pass `is_whole=False` for a file's beginning, which may stop in the middle of a character.
    """
    declared = next((name for bom, name in _BOMS if content.startswith(bom)), None)
    # ASCII text in UTF-16 without a byte order mark has a zero in every other byte.
    head = content[:8]
    if not declared and len(head) == 8 and head.count(0) == 4:
        declared = "utf-16-le" if head[0] else "utf-16-be"
    try:
        codecs.getincrementaldecoder(declared or "utf-8")().decode(content, is_whole)
    except UnicodeDecodeError as error:
        row = content.count(b"\n", 0, error.start) + 1
    else:
        return declared or "utf-8"

    if not is_whole:
        content = content.rpartition(b"\n")[0] or content
    if declared or _is_damaged_utf8(content):
        raise table.fault(row, None, "the text is damaged, or in a mixture of encodings.")
    if _looks_korean(content.decode("cp949", "replace")):
        table.notes.append("Not UTF-8; read as CP949 (Korean).")
        return "cp949"
    if _looks_western(content.decode("cp1252", "replace")):
        table.notes.append("Not UTF-8; read as Windows-1252.")
        return "cp1252"
    raise table.fault(row, None, "the file's encoding could not be detected. Save it as UTF-8.")


def _is_damaged_utf8(content: bytes) -> bool:
    """Whether most of the non-ASCII text is valid UTF-8, which any other encoding would garble."""
    text = content.decode("utf-8", "replace")
    return len(re.findall("[^\x00-\x7f\ufffd]", text)) >= text.count("\ufffd")


def _looks_korean(text: str) -> bool:
    """Whether nearly all the non-ASCII characters are common Hangul syllables.

    Other encodings decode as CP949 too, but into Hanja or rare syllables.
    """
    non_ascii = re.findall(r"[^\x00-\x7f]", text)
    # The common syllables are those that EUC-KR encodes in two bytes.
    common = sum("가" <= char <= "힣" and len(char.encode("euc_kr")) == 2 for char in non_ascii)
    return "\ufffd" not in non_ascii and common >= 0.85 * len(non_ascii)


def _looks_western(text: str) -> bool:
    """Whether accented letters stand among plain ones. Long runs are another script, garbled."""
    runs = re.findall(r"[^\x00-\x7f]+", text)
    return "\ufffd" not in text and sum(len(run) > 2 for run in runs) <= 0.1 * len(runs)
