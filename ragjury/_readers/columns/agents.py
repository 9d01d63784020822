"""Telling whether a column that has the name of an agent's field holds that field.

`steps` may as well be a count, and `repeat` a yes or no. Such a column stays a tag.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from ragjury._readers.agent_cells import STEP_READERS, TOOL_LABELS, items_in, repeat_in
from ragjury._readers.cells import Cells
from ragjury._readers.columns.column import Basis, Columns, Preprocessor
from ragjury._readers.columns.destination import AGENT_FIELDS, MESSAGES, TAG, Destination
from ragjury._readers.columns.names import words_of
from ragjury._readers.columns.survey import Survey
from ragjury._readers.table import Table, plain_name
from ragjury._records.case import CONVERSATION

# By these keys, a list that was cut short still shows what it was.
_TELLING_KEYS = {MESSAGES: "role", "steps": "type"}
_OTHER_NAMES = (
    *("turns", "conversation", "conversations", "dialog", "dialogue", "chat"),
    *("trajectory", "traj", "transcript"),
)
_ARGUMENT_KEYS = ("arguments", "args", "input", "input_parameters")


def take_agent_columns(columns: Columns, rejected: Collection[str]) -> None:
    """Assign the free columns that have the name of an agent's field, and hold it."""
    survey = columns.survey
    for column in list(columns):
        field = plain_name(column.name)
        if not column.is_free or column.name in rejected or columns.holder_of(field):
            continue
        if words_of(column.name) == CONVERSATION and CONVERSATION not in survey.headers:
            if not columns.holder_of(CONVERSATION):
                columns.assign(column.name, Destination(CONVERSATION), Basis.NAME, TAG)
        elif field == "repeat":
            # In a golden set, it only tells apart the rows of a case that has several.
            is_used = columns.role == "outputs" or _has_repeated_ids(columns)
            if is_used and holds_repeats(survey, column.name):
                columns.assign(column.name, Destination(field), Basis.NAME, TAG)
        elif field in AGENT_FIELDS and holds_steps(survey, column.name, field):
            also = TAG if _holds_only_names(survey, column.name) else None
            columns.assign(column.name, Destination(field), Basis.NAME, also)


def take_conversations(columns: Columns, rejected: Collection[str]) -> None:
    """In a file that has no question otherwise, read a column such as `turns` as the messages."""
    if columns.holder_of("question") or columns.holder_of(MESSAGES):
        return
    for column in columns:
        is_named_so = words_of(column.name) in _OTHER_NAMES and column.name not in rejected
        if is_named_so and column.is_free and holds_steps(columns.survey, column.name, MESSAGES):
            columns.assign(column.name, Destination(MESSAGES), Basis.INFERRED)
            return


def holds_repeats(survey: Survey, name: str) -> bool:
    """Whether a column has values, and each is a whole number."""
    try:
        return any(number is not None for number in list(map(repeat_in, survey.cells(name))))
    except ValueError:
        return False


def _has_repeated_ids(columns: Columns) -> bool:
    ids = columns.holder_of("id")
    return ids is not None and not columns.survey.is_unique(ids.name)


def holds_steps(survey: Survey, name: str, field: str) -> bool:
    """Whether any of a column's first cells begins as messages, steps or calls do."""
    if filled := [cell for cell in survey.values(name) if cell != "[]"]:
        return any(begins_as(field, cell, survey.table) for cell in filled)
    # An agent may have called no tool at all, or none in its first rows.
    has_lists = any(cell in ([], "[]") for cell in survey.sample(name))
    return field.endswith("tool_calls") and has_lists


def begins_as(field: str, cell: Any, table: Table) -> bool:
    """Whether a cell's first item is one of this field's."""
    try:
        value = items_in(cell, Cells(table))
    except ValueError:
        key = _TELLING_KEYS.get(field, "name")
        return bool(re.match(rf"""(?s)\s*\[\s*\{{.*['"]{key}['"]""", cell))
    if not isinstance(value, list | dict):
        return False
    try:
        STEP_READERS[field](value[:1] if isinstance(value, list) else value)
    except ValueError:
        return False
    return True


def _holds_only_names(survey: Survey, name: str) -> bool:
    cells = survey.values(name)
    return bool(cells) and not any(re.search(r"[{(]", str(cell)) for cell in cells)


def drop_filled_nulls(columns: Columns) -> None:
    """Have the nulls dropped with which Arrow gives every call the arguments of all the others."""
    survey = columns.survey
    of_calls = [column for column in columns if column.field in (*STEP_READERS, *TOOL_LABELS)]
    samples = (survey.sample(column.name) for column in of_calls)
    # They go from all these columns or from none, or an expected null would never be matched.
    if survey.table.is_columnar or any(map(_share_their_keys, samples)):
        for column in of_calls:
            column.preprocessor = partial(_without_nulls_then, column.preprocessor)


def _without_nulls_then(preprocessor: Preprocessor | None, cell: Any) -> Any:
    return preprocessor(_without_nulls(cell)) if preprocessor else _without_nulls(cell)


def _share_their_keys(cells: list[Any]) -> bool:
    """Whether different tools all have the same arguments, as in a DataFrame read from Parquet."""
    calls = list(_calls_with_objects(cells))
    names = {str(name) for name, _ in calls}
    return len(names) > 1 and len({frozenset(arguments) for _, arguments in calls}) == 1


def _calls_with_objects(value: Any) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    if isinstance(value, list):
        for item in value:
            yield from _calls_with_objects(item)
    elif isinstance(value, dict):
        key = next((key for key in _ARGUMENT_KEYS if isinstance(value.get(key), dict)), None)
        if key is None:
            yield from _calls_with_objects(list(value.values()))
        else:
            yield value.get("name"), value[key]


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
