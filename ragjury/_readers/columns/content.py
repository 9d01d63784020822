"""Whether what a column holds fits a field, judged by a sample of its cells."""

import re
from collections.abc import Sequence
from typing import Any

from ragjury._readers import payloads
from ragjury._readers.cells import Cells, split_unit
from ragjury._readers.columns.agents import holds_steps
from ragjury._readers.columns.destination import AGENT_FIELDS, MESSAGES, PASSAGE_FIELDS, TIME_FIELDS
from ragjury._readers.columns.names import words_of
from ragjury._readers.columns.survey import Survey, has_words
from ragjury._readers.literals import structure_in

TEXT_KINDS = {
    "question": payloads.QUESTION,
    "answer": payloads.ANSWER,
    "reference": payloads.REFERENCE,
}
# A column named `documents` may hold the passages' texts or their ids.
ID_FIELD_OF = {"contexts": "context_ids", "reference_contexts": "relevant_ids"}

_FILE_NAME = re.compile(r".{1,150}\.(pdf|docx?|txt|md|html?|pptx|xlsx|csv|json)\b.{0,20}", re.I)
_TEXT_NAME = re.compile("context|content|passage|chunk|text|ctx", re.IGNORECASE)
# More words than a title has, words that end in a full stop, or a run of Chinese or Japanese.
_SENTENCE = re.compile(r"(?<!\S)(?:\S++ ++){7}|\w \w+[.!?]$|[\u3040-\u9fff]{15}|[。！？]")
_MAX_CLASS_LENGTH = 40
# A number above this in a column of times is a timestamp.
_MAX_DURATION = 1e9


def fitting_field(survey: Survey, name: str, field: str) -> str | None:
    """The field, if the column's content fits it; for passages, perhaps that of their ids."""
    values = survey.values(name)
    if not values:
        return None
    if field in PASSAGE_FIELDS:
        if all(isinstance(value, int | float) or str(value).isdecimal() for value in values):
            return None  # These are counts.
        if holds_passages(survey, name, is_named_so=bool(_TEXT_NAME.search(name))):
            return field
        return ID_FIELD_OF[field] if _lists_sources(survey, name) else None
    if field in AGENT_FIELDS:
        fits = field != "repeat" and _holds_agents_work(survey, name, field)
    elif field == "id":
        fits = survey.is_unique(name)
    elif field in TIME_FIELDS:
        fits = holds_durations(survey, name)
    elif field == "scores":
        are_objects = all(isinstance(structure_in(value), dict) for value in values)
        fits = are_objects and not survey.is_keyed_by_ids(name)
    elif field in ("question", "answer"):
        fits = all(is_text(value, field) for value in values)
    else:
        fits = True
    return field if fits else None


def _holds_agents_work(survey: Survey, name: str, field: str) -> bool:
    """Whether a column has messages or calls, and not those of a request, as `input.messages`."""
    is_request = field == MESSAGES and words_of(name).startswith(("input", "request", "vars"))
    return not is_request and holds_steps(survey, name, field)


def _lists_sources(survey: Survey, name: str) -> bool:
    """Whether a column names documents, rather than a setting such as `chunks: small`."""
    values = survey.values(name)
    has_lists = any(
        len(_parts_of(value)) > 1 or isinstance(structure_in(value), list) for value in values
    )
    is_constant = len(values) > 2 and len(set(map(str, values))) == 1
    is_bare_name = "_" not in words_of(name)
    return holds_ids(survey, name) and (has_lists or not (is_constant or is_bare_name))


def is_text(value: Any, field: str) -> bool:
    """Whether a cell is a text or a number, or an object that wraps one."""
    if field == "reference" and isinstance(value, dict) and "text" in value:
        return True  # SQuAD lists several there.
    if isinstance(value, list | dict):
        return payloads.text_in(value, TEXT_KINDS[field]) is not None
    return not isinstance(value, bool)


def is_boolean(value: Any) -> bool:
    """Whether a cell is true or false, or a text that says so."""
    return str(value).strip().casefold() in ("true", "false")


def holds_passages(survey: Survey, name: str, *, is_named_so: bool = False) -> bool:
    """Whether most items in a column's cells are sentences. If it is named so, words will do."""
    try:
        items = [
            item
            for cell in survey.values(name)
            for item in payloads.passages_in(structure_in(cell))
        ]
    except ValueError:
        return False
    return 2 * sum(map(_has_words if is_named_so else _is_sentence, items)) > len(items)


def holds_durations(survey: Survey, name: str) -> bool:
    """Whether a column's cells are numbers, and too small to be timestamps."""
    numbers = numbers_in(survey, name)
    return numbers is not None and max(numbers) < _MAX_DURATION


def holds_ids(survey: Survey, name: str) -> bool:
    """Whether each of a column's cells is a list of short ids, titles or file names."""
    cells = Cells(survey.table)
    try:
        ids = [doc_id for cell in survey.values(name) for doc_id in cells.ids(cell) or ()]
    except ValueError:
        return False
    return bool(ids) and not any(map(_is_sentence, ids))


def _has_words(item: object) -> bool:
    return any(map(has_words, _parts_of(item)))


def _is_sentence(item: object) -> bool:
    parts = _parts_of(item)
    words = sum(len(part.split()) for part in parts)
    # Commas divide a long sentence too, but into longer parts than a list of titles has.
    return any(map(_SENTENCE.search, parts)) or words >= max(10, 3 * len(parts))


def _parts_of(item: object) -> list[str]:
    """The parts of a text that may list several things, without those that are file names."""
    parts = re.split(r"[,;|\n]", item[:1000]) if isinstance(item, str) else []
    return [part.strip() for part in parts if not _FILE_NAME.fullmatch(part.strip())]


def shares_classes(classes: Sequence[Any], values: Sequence[Any]) -> bool:
    """Whether both are short labels, and at least half of the values are among the classes."""
    known = {str(label).strip().casefold() for label in classes}
    labels = [str(value).strip().casefold() for value in values]
    are_short = all(len(label) <= _MAX_CLASS_LENGTH for label in (*known, *labels))
    return are_short and 0 < len(labels) <= 2 * sum(label in known for label in labels)


def numbers_in(survey: Survey, name: str) -> list[float] | None:
    """The sample of a column as numbers, if all of it is numbers or true and false."""
    # The decimal mark does not matter here, but 1,234 is refused without one.
    cells = Cells(survey.table, decimal=".")
    try:
        numbers = [cells.number(split_unit(cell)[0]) for cell in survey.values(name)]
    except ValueError:
        return None
    return [number for number in numbers if number is not None] or None
