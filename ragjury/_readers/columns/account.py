"""The account of a file's columns: what became of each, and which readings are in doubt."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.columns import scores
from ragjury._readers.columns.column import Basis, Column, Columns
from ragjury._readers.columns.content import fitting_field, holds_durations, is_text
from ragjury._readers.columns.destination import (
    AGENT_FIELDS,
    IGNORE,
    LOWER,
    MESSAGES,
    SKIP_EMPTY,
    TAG,
    TEXT_FIELDS,
    is_field,
)
from ragjury._readers.columns.groupings import grouping_warnings
from ragjury._readers.columns.names import GOLDEN_COUNTERPARTS, time_field_of
from ragjury._readers.columns.suggestions import likely_columns
from ragjury._readers.remedies import ReadWarning
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import plain_name
from ragjury._records.case import CONVERSATION, GOLDEN_FIELDS, OUTPUT_FIELDS, is_golden


def describe_columns(columns: Columns) -> str:
    """Say the format, and what became of each column that does not have a field's name."""
    renamed = []
    tags = []
    displaced = []
    unused = []
    for column in columns.shown:
        if column.is_unused:
            unused.append(column.name)
        elif column.label:
            renamed.append(f"{column.name} as {column.label}")
        elif column.flag:
            meaning = f"not {column.flag.field}" if column.flag.is_negated else column.flag.field
            renamed.append(f"{column.name} as {meaning}")
        elif column.claim and (holder := columns.holder_of(column.claim)):
            displaced.append(
                f"Kept {short_repr(column.name)} as a tag, since {short_repr(holder.name)} is the "
                f"{column.claim}."
            )
        elif column.field == TAG and column.name == CONVERSATION:
            continue
        elif column.field == TAG:
            tags.append(column.name)
        elif column.field not in (IGNORE, plain_name(column.name), column.name):
            renamed.append(f"{column.name} as {column.destination}")
    ignored = [column.name for column in columns.shown if column.field == IGNORE]
    unpacked = [name for name in ignored if name in columns.survey.table.unpacked]
    ignored = [name for name in ignored if name not in unpacked]

    sentences = []
    if columns.source_format:
        sentences.append(f"Read as {columns.source_format.display_name}.")
    if renamed:
        sentences.append(f"Took {', '.join(renamed)}.")
    if tags:
        sentences.append(f"Kept {format_list(tags, 12)} as {'tags' if tags[1:] else 'a tag'}.")
    sentences += displaced
    if ignored:
        sentences.append(f"Left out {format_list(ignored, 12)}.")
    if unpacked:
        sentences.append(f"Kept nothing else from inside {format_list(unpacked, 12)}.")
    if unused:
        is_golden_file = columns.role == "golden"
        reason = (
            "which a golden set does not hold" if is_golden_file else "which the golden set decides"
        )
        sentences.append(f"Left out {format_list(unused, 12)}, {reason}.")
    return " ".join(sentences)


def column_warnings(columns: Columns) -> Iterator[ReadWarning]:
    """Warn of the columns that may hold something else than they are read as."""
    yield from _rival_claims(columns)
    yield from _misspelt_fields(columns)
    if columns.source_format is None:
        yield from grouping_warnings(columns)
    if columns.role == "outputs":
        yield from _possible_scores(columns)
        yield from _scores_of_faults(columns)
        yield from _times_without_unit(columns)


def _rival_claims(columns: Columns) -> Iterator[ReadWarning]:
    survey = columns.survey
    for rival in columns:
        holder = columns.holder_of(rival.claim) if rival.claim and rival.is_free else None
        if holder is None or holder.basis in (Basis.USER, Basis.FORMAT):
            continue
        field = holder.field
        is_copy = survey.sample(rival.name) == survey.sample(holder.name)
        # An object that wraps no text, such as a raw reply's status, could not be read as one.
        values = survey.values(rival.name)
        fits = values and (field not in TEXT_FIELDS or not _has_bare_objects(values, field))
        if is_copy or not fits or (columns.role == "golden" and not is_golden(field)):
            continue
        rival_name, holder_name = short_repr(rival.name), short_repr(holder.name)
        remedies = [survey.table.remedy(f"If it is {rival_name}", {rival.name: field})]
        counterpart = GOLDEN_COUNTERPARTS.get(field)
        if counterpart and not columns.holder_of(counterpart):
            remedies += [
                survey.table.remedy(
                    f"If it is {rival_name}, and {holder_name} is the {counterpart}",
                    {rival.name: field, holder.name: counterpart},
                ),
                survey.table.remedy(
                    f"If {rival_name} is the {counterpart}", {rival.name: counterpart}
                ),
            ]
        yield survey.table.warning(
            f"Both {holder_name} and {rival_name} could be the {field}. It is read from "
            f"{holder_name}.",
            *remedies,
        )


def _has_bare_objects(values: Sequence[object], field: str) -> bool:
    return any(isinstance(value, dict) and not is_text(value, field) for value in values)


def _misspelt_fields(columns: Columns) -> Iterator[ReadWarning]:
    table = columns.survey.table
    fields = (*GOLDEN_FIELDS, *OUTPUT_FIELDS, MESSAGES)
    absent = [name for name in fields if not columns.holder_of(name)]
    for column in columns:
        if not column.is_free or column.claim or column.label or time_field_of(column.name):
            continue
        name = plain_name(column.name)
        close = [] if name in absent else get_close_matches(name, absent, n=1, cutoff=0.85)
        # `step` and `message` are common names for other things.
        if close and (
            close[0] not in AGENT_FIELDS or fitting_field(columns.survey, column.name, close[0])
        ):
            yield table.warning(
                f"{short_repr(column.name)} is kept as a tag. Was {close[0]} meant?",
                table.remedy("If so", {column.name: close[0]}),
            )


def _possible_scores(columns: Columns) -> Iterator[ReadWarning]:
    survey = columns.survey
    nested = [path for path in survey.paths if columns[survey.parent_of(path)].is_free]
    taken = {column.field for column in columns}
    destinations: dict[str, str] = {}
    for name in [*survey.headers, *nested]:
        field = f"scores.{scores.score_name(name)}"
        column = columns.get(name)
        is_open = column.is_free and not (column.label or column.flag or field in taken)
        if is_open and is_field(field) and scores.may_be_score(survey, name):
            destinations[name] = field
            taken.add(field)
    if destinations:
        yield survey.table.warning(
            f"The numbers in {format_list(destinations)} look like scores, but are kept as tags.",
            survey.table.remedy("To import them as scores", destinations),
        )


def _scores_of_faults(columns: Columns) -> Iterator[ReadWarning]:
    table = columns.survey.table
    # DeepEval's and promptfoo's files show which way a score counts. Other tools' do not.
    is_open = columns.source_format not in (None, SourceFormat.DEEPEVAL_RUN, SourceFormat.PROMPTFOO)
    destinations = {
        column.name: str(column.destination.with_option(LOWER))
        for column in columns
        if column.basis is Basis.INFERRED or (is_open and column.basis is not Basis.USER)
        if column.field.startswith("scores.") and LOWER not in column.destination.options
        if scores.may_count_faults(column.name)
    }
    if destinations:
        yield table.warning(
            f"A higher value of {format_list(destinations)} counts as better.",
            table.remedy("If a lower one is better", destinations),
        )


def _times_without_unit(columns: Columns) -> Iterator[ReadWarning]:
    survey = columns.survey
    table = survey.table
    for column in columns:
        time = time_field_of(column.name) if column.is_free else None
        if time and holds_durations(survey, column.name) and not columns.holder_of(time.field):
            yield table.warning(
                f"{short_repr(column.name)} looks like {time.field}, but states no unit, so it is "
                "kept as a tag.",
                table.remedy("If it is in seconds", {column.name: f"{time.field}:s"}),
                table.remedy("If it is in milliseconds", {column.name: f"{time.field}:ms"}),
            )


def empty_cell_warnings(
    columns: Columns, empty_rows: Mapping[str, Sequence[int]], row_count: int
) -> Iterator[ReadWarning]:
    """Warn of the rows that have no question, answer or reference. `empty_rows` is by field."""
    table = columns.survey.table
    for field, numbers in empty_rows.items():
        column = columns.holder_of(field)
        if not numbers or column is None:
            continue
        if len(numbers) == row_count:
            text = f"{short_repr(column.name)} is empty in every row."
            remedies = [
                table.remedy(f"If {short_repr(name)} is the {field}", _in_place_of(column, name))
                for name in likely_columns(columns, [field])
            ]
        else:
            shown = ", ".join(map(str, numbers[:5])) + (", …" if numbers[5:] else "")
            text = (
                f"{short_repr(column.name)} is empty in {pluralize(len(numbers), 'row')} ({shown})."
            )
            destination = str(column.destination.with_option(SKIP_EMPTY))
            remedies = [table.remedy("To leave those rows out", {column.name: destination})]
        if field == "answer":
            text += " An empty answer counts as a wrong one."
        yield table.warning(text, *remedies)


def _in_place_of(column: Column, other: str) -> dict[str, str]:
    return {column.name: IGNORE, other: column.field}
