"""Gold passages' ids and grades as people type them: "doc-3, doc-4 = 2", one or more to a line."""

import json
import re
from collections.abc import Callable, Mapping

from ragjury._errors import InputError
from ragjury._formatting import short_repr

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# In a web address, a comma with no space after it is part of the address.
_ADDRESS = r'[^\s,;"]*(?:\?|://)(?:[^,;]|[,;](?=\S))*'
_ENTRY = re.compile(rf"\s*({_QUOTED}[^,;]*|{_ADDRESS}|[^,;]+)")
_SPACED_GRADE = re.compile(r"(?P<id>.+?)(?:(?<!\s)\s++=\s*+|=\s++)(?P<grade>[^=\"]*)")
_UNSPACED_GRADE = re.compile(r"(?P<id>[^?]+)=(?P<grade>-?[0-9.]+)")
_NEEDS_QUOTES = re.compile(r'[,;="\n]')


def write_gold_ids(grades: Mapping[str, float]) -> str:
    """One line for each passage. An id that could be misread is in quotes."""
    return "\n".join(f"{_quoted_if_needed(key)} = {grade:g}" for key, grade in grades.items())


def _quoted_if_needed(passage_id: str) -> str:
    needs_quotes = _NEEDS_QUOTES.search(passage_id)
    return json.dumps(passage_id, ensure_ascii=False) if needs_quotes else passage_id


def read_gold_ids(text: str, is_known: Callable[[str], bool]) -> dict[str, str]:
    """Each typed id with its grade, still as text. An id that `is_known` needs no quotes."""
    grades: dict[str, str] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        graded = _SPACED_GRADE.fullmatch(line)
        is_one_id = is_known(line) or (graded and is_known(graded["id"]))
        entries = [line] if is_one_id else [entry.strip() for entry in _ENTRY.findall(line)]
        grades.update(_id_and_grade(entry, is_known) for entry in entries if entry)
    return grades


def _id_and_grade(entry: str, is_known: Callable[[str], bool]) -> tuple[str, str]:
    if is_known(entry):
        return entry, "1"
    graded = _SPACED_GRADE.fullmatch(entry)
    if not graded and (graded := _UNSPACED_GRADE.fullmatch(entry)):
        passage_id, grade = graded["id"], graded["grade"]
        if not (is_known(passage_id) or passage_id.endswith('"')):
            raise InputError(
                f"{short_repr(entry)} could be one id, or an id and its grade. Write "
                f'"{entry}" in quotes, or {passage_id} = {grade} with spaces.'
            )
    passage_id, grade = (graded["id"], graded["grade"] or "1") if graded else (entry, "1")
    if not re.fullmatch(_QUOTED, passage_id):
        return passage_id, grade
    try:
        return json.loads(passage_id), grade
    except ValueError:
        raise InputError(f"Inside quotes, write a backslash twice: {passage_id}") from None
