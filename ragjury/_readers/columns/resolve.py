"""Resolving a table's columns, from the strongest evidence to the weakest."""

import re
from collections.abc import Collection, Mapping

from ragjury._readers.columns import agents, known_sets
from ragjury._readers.columns.column import Basis, Column, Columns, Role
from ragjury._readers.columns.content import is_text
from ragjury._readers.columns.destination import (
    AGENT_FIELDS,
    IGNORE,
    TAG,
    TEXT_FIELDS,
    TIME_FIELDS,
    Destination,
    is_field,
)
from ragjury._readers.columns.inference import former_reading, infer_columns
from ragjury._readers.columns.names import ALIASES, FIELD_OF_ALIAS, unit_in_name
from ragjury._readers.columns.survey import Survey
from ragjury._readers.literals import structure_in
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import plain_name

# Most often this is the index that pandas saves.
_UNNAMED = re.compile(r"|unnamed:_\d+|__index_level_\d+__")


def resolve_columns(
    survey: Survey,
    role: Role,
    mapped: Mapping[str, Destination],
    *,
    infers: bool = True,
    rejected: Collection[str] = (),
) -> Columns:
    """Decide what each column of a table holds.

    Args:
        survey: The table's survey.
        role: Whether the table is a golden set or a system's outputs.
        mapped: The user's own mapping.
        infers: Whether to go by usual names and by content too. One record is too little for that.
        rejected: The columns that were inferred to be a field, and turned out not to fit it.
    """
    columns = Columns(survey, role)
    for column in columns:
        if _UNNAMED.fullmatch(plain_name(column.name)):
            column.destination = Destination(IGNORE)
    declared = _declared_by_format(survey)
    for name, destination in mapped.items():
        columns.assign(name, _with_known_unit(name, destination, declared), Basis.USER)
    _take_each(columns, declared, Basis.FORMAT)

    known_set = known_sets.detect_known_set(survey, role)
    columns.source_format = columns.source_format or known_set
    _take_each(columns, _by_own_name(columns, known_set), Basis.NAME)
    _take_aliases(columns)
    agents.take_agent_columns(columns, rejected)
    if role == "golden":
        _take_outputs_as_expected(columns)
    if known_set is SourceFormat.RAGAS:
        known_sets.take_ragas_scores(columns)
    if infers:
        infer_columns(columns, rejected)
        agents.take_conversations(columns, rejected)
    known_sets.add_label_readers(columns)
    known_sets.add_flags(columns)
    agents.drop_filled_nulls(columns)
    return columns


def _declared_by_format(survey: Survey) -> dict[str, Destination]:
    """What the table's format says of those of its columns that this table has."""
    declared = {}
    for column, text in survey.table.format_fields.items():
        name = survey.header_named(column) or survey.path_named(column)
        if name and (destination := Destination.parse(text)):
            declared[name] = destination
    return declared


def _with_known_unit(
    name: str, destination: Destination, declared: Mapping[str, Destination]
) -> Destination:
    """A time with no unit gets the one that its format or its column's name states."""
    if destination.field not in TIME_FIELDS or destination.options:
        return destination
    if name in declared and declared[name].field in TIME_FIELDS:
        return Destination(destination.field, declared[name].options)
    unit = unit_in_name(name)
    return destination.with_option(unit) if unit else destination


def _take_each(columns: Columns, destinations: Mapping[str, Destination], basis: Basis) -> None:
    """Assign the free columns. One whose field was decided on stronger evidence stays a tag."""
    taken = {column.field for column in columns} - {TAG, IGNORE}
    for name, destination in destinations.items():
        column = columns.get(name)
        if not column.is_free:
            continue
        if destination.field in taken:
            column.claim = destination.field
            continue
        also = former_reading(name) if basis is Basis.FORMAT else None
        is_new_field = destination.field not in (TAG, IGNORE, also)
        columns.assign(name, destination, basis, also if is_new_field else None)


def _by_own_name(columns: Columns, known_set: SourceFormat | None) -> dict[str, Destination]:
    """The field of each header that has a field's name, or a name special to its format."""
    survey = columns.survey
    special_names: dict[str, str] = {}
    if known_set is not None:
        special_names = known_sets.SPECIAL_NAMES.get(known_set, {})
    elif columns.role == "golden" and not survey.header_named("reference_contexts"):
        special_names = {"context": "reference_contexts"}

    destinations = {}
    for header in survey.headers:
        name = plain_name(header)
        if name in special_names:
            destinations[header] = Destination(special_names[name])
        elif name.startswith("scores.") and is_field(name):
            destinations[header] = Destination(f"scores.{header.partition('.')[2].strip()}")
        elif name == "scores" and (_holds_lists(survey, header) or survey.is_keyed_by_ids(header)):
            continue  # These are a retriever's scores, one for each passage.
        elif is_field(name) and name not in FIELD_OF_ALIAS and name not in AGENT_FIELDS:
            destinations[header] = Destination(name)
    return destinations


def _holds_lists(survey: Survey, header: str) -> bool:
    cells = survey.sample(header)
    return bool(cells) and all(isinstance(structure_in(cell), list) for cell in cells)


def _take_aliases(columns: Columns) -> None:
    """Give each field that has no column yet the free column with its likeliest alias."""
    for field, aliases in ALIASES.items():
        for header in filter(None, map(columns.survey.header_named, aliases)):
            if field in TEXT_FIELDS and _only_wraps(columns.survey, header, field):
                continue
            _take_each(columns, {header: Destination(field)}, Basis.NAME)


def _only_wraps(survey: Survey, header: str, field: str) -> bool:
    """Whether a column such as `response` holds objects of several values, and no usual text."""
    cells = survey.sample(header)
    return bool(cells) and all(
        isinstance(cell, dict) and len(cell) > 1 and not is_text(cell, field) for cell in cells
    )


def _take_outputs_as_expected(columns: Columns) -> None:
    """In a golden file that has no results, answers, passages and calls are the expected ones."""
    calls = columns.holder_of("tool_calls")
    expects_calls = columns.holder_of("expected_tools") or columns.holder_of("reference_tool_calls")
    if calls and _is_named(calls, "tool_calls") and not expects_calls:
        columns.assign(calls.name, Destination("reference_tool_calls"), Basis.NAME, calls.also)

    answer = columns.holder_of("answer")
    if answer and _is_named(answer, "answer", "output") and not columns.holder_of("reference"):
        columns.assign(answer.name, Destination("reference"), Basis.NAME)

    passages = columns.holder_of("contexts")
    is_open = not (columns.holder_of("answer") or columns.holder_of("reference_contexts"))
    if is_open and passages and _is_named(passages, "context", "contexts"):
        columns.assign(passages.name, Destination("reference_contexts"), Basis.NAME)


def _is_named(column: Column, *names: str) -> bool:
    return column.basis is Basis.NAME and plain_name(column.name) in names
