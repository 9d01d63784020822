"""Telling a file's encoding. A doubtful one is refused, since a wrong guess garbles silently."""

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
    return content.decode(encoding_of(content, table))


def encoding_of(content: bytes, table: Table, *, is_whole: bool = True) -> str:
    """If it is only a file's beginning, it may stop in the middle of a character."""
    declared = next((name for bom, name in _BOMS if content.startswith(bom)), None)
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
    broken = table.fault(row, None, "the text is damaged, or in a mixture of encodings.")
    # Mostly valid UTF-8 is damaged UTF-8. Reading it as anything else would garble all of it.
    lenient = content.decode("utf-8", "replace")
    if declared or len(re.findall("[^\x00-\x7f\ufffd]", lenient)) >= lenient.count("\ufffd"):
        raise broken
    korean, western = (content.decode(name, "replace") for name in ("cp949", "cp1252"))
    if _looks_korean(korean):
        table.notes.append("Not UTF-8; read as CP949 (Korean).")
        return "cp949"
    if _looks_western(western):
        table.notes.append("Not UTF-8; read as Windows-1252.")
        return "cp1252"
    raise table.fault(row, None, "the encoding is not one that can be told. Save it as UTF-8.")


def _looks_korean(text: str) -> bool:
    """Other encodings decode as CP949 too, but into Hanja or rare syllables."""
    foreign = re.findall(r"[^\x00-\x7f]", text)
    common = sum("가" <= c <= "힣" and len(c.encode("euc_kr")) == 2 for c in foreign)
    return "\ufffd" not in foreign and common >= 0.85 * len(foreign)


def _looks_western(text: str) -> bool:
    """Accented letters stand among plain ones. Long runs of them are another script, garbled."""
    runs = re.findall(r"[^\x00-\x7f]+", text)
    return "\ufffd" not in text and sum(len(run) > 2 for run in runs) <= 0.1 * len(runs)
