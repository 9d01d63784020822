"""The preview of an import, and the list of saved mappings."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from rich.console import RenderableType

from ragjury._features.datasets import write_call
from ragjury._features.runs import ColumnAccount, ColumnUse, FileAccount, ImportPreview
from ragjury._formatting import pluralize, short_repr
from ragjury._readers.columns.destination import TEXT_FIELDS, Destination
from ragjury._readers.remedies import ReadWarning
from ragjury._records.case import Case, file_form
from ragjury._records.column_mapping import SavedMapping
from ragjury._records.steps import ToolCall
from ragjury._render.console import plain, table
from ragjury._render.golden.datasets import describe_version_plan, version_plan_to_dict

_SHOWN_CASES = 3
_SHOWN_ITEMS = 3
_MAX_TEXT_LENGTH = 110
_OPTIONS = {
    "s": "in seconds",
    "ms": "in milliseconds",
    "us": "in microseconds",
    "ns": "in nanoseconds",
    "min": "in minutes",
    "one": "one passage each",
    "pipe": "split at |",
    "semicolon": "split at ;",
    "comma": "split at commas",
    "slash": "split at /",
    "line": "split at line breaks",
    "blank_line": "split at blank lines",
    "as_is": "exactly as written",
    "no_placeholders": "without placeholders",
    "skip_empty": "without rows that lack it",
    "no_totals": "without the row of totals",
    "whole": "each conversation whole",
    "last_turn": "the last turn of each",
    "lower": "lower is better",
}


def describe_destination(text: str) -> str:
    """A destination with its options in words: `latency_ms:s` is "latency_ms, in seconds"."""
    destination = Destination.parse(text) or Destination(text)
    return ", ".join([destination.field, *(_OPTIONS[option] for option in destination.options)])


def describe_file(file: FileAccount) -> str:
    """Where a file's rows were found, and what it was recognised as."""
    sentence = pluralize(file.rows, "row")
    if file.sheet is not None:
        sentence += f" in {short_repr(file.sheet)}"
    if file.header_row:
        sentence += f", under the header in row {file.header_row}"
    if file.source_format:
        sentence += f", read as {file.source_format}"
    return f"{sentence}."


def describe_use(column: ColumnAccount, file: FileAccount) -> str:
    """What becomes of a column, and why if that may surprise."""
    if column.is_unused:
        is_golden_file = file.role == "golden"
        reason = "a golden set has no" if is_golden_file else "the golden set decides the"
        return f"Left out: {reason} {column.read_as}"
    if column.lost_to:
        return f"A tag, since {short_repr(column.lost_to)} is the {column.lost_field}"
    destination = describe_destination(column.read_as)
    if column.use is ColumnUse.SCORE and destination != "scores":
        return f"The score imported.{destination.removeprefix('scores.')}"
    return {
        ColumnUse.FIELD: f"The field {destination}",
        ColumnUse.SCORE: "Imported scores",
        ColumnUse.TAG: "A tag",
        ColumnUse.LEFT_OUT: "Left out",
    }[column.use]


def preview_to_dict(preview: ImportPreview, notes: Sequence[str]) -> dict[str, Any]:
    """The JSON document of `ragjury preview`."""
    return {
        "files": [_file_to_dict(file) for file in preview.files],
        "runs": [draft.part or draft.default_name for draft in preview.drafts],
        "cases": preview.case_count,
        "distinct_cases": preview.distinct_cases,
        "first_cases": [file_form(case) for case in preview.first_cases],
        "metrics": preview.metrics,
        "version": version_plan_to_dict(preview.version) if preview.version else None,
        "notes": [*_notes(preview), *notes],
        "warnings": [_warning_to_dict(warning) for warning in preview.warnings],
        "error": str(preview.error) if preview.error else None,
    }


def _notes(preview: ImportPreview) -> list[str]:
    if preview.version is None:
        return preview.notes
    change = describe_version_plan(preview.version, comes_with_run=bool(preview.drafts))
    return [*preview.notes, change]


def _file_to_dict(file: FileAccount) -> dict[str, Any]:
    return {
        "file": file.name,
        "role": file.role,
        "format": file.source_format,
        "sheet": file.sheet,
        "header_row": file.header_row,
        "rows": file.rows,
        "columns": [
            {
                "column": column.name,
                "use": column.use.value,
                "read_as": column.read_as,
                "example": column.example,
            }
            for column in file.columns
        ],
        "paths": file.paths,
    }


def _warning_to_dict(warning: ReadWarning) -> dict[str, Any]:
    remedies = [
        {"condition": remedy.condition, "options": remedy.options} for remedy in warning.remedies
    ]
    return {"text": warning.text, "remedies": remedies}


def preview_messages(preview: ImportPreview, notes: Sequence[str]) -> list[str]:
    """The notes and the warnings. Their lines must not be wrapped, since options are copied."""
    messages = [f"Note: {note}" for note in [*_notes(preview), *notes]]
    messages += [f"Warning: {warning}" for warning in preview.warnings]
    return [plain(message).plain for message in messages]


def preview_tables(preview: ImportPreview) -> Iterator[RenderableType]:
    """Each file's columns, the first cases and the metrics."""
    for file in preview.files:
        role = "the golden set" if file.role == "golden" else "the outputs"
        yield plain(f"{file.name}, as {role}: {describe_file(file)}", "bold")
        rows = [
            (column.name, describe_use(column, file), _one_line(column.example, 60))
            for column in file.columns
        ]
        yield table(["Column", "Becomes", "First value"], [], rows)
        if file.paths:
            yield plain(f"Inside these columns, --map can also reach {_names(file.paths, 12)}.\n")
    if preview.error:
        return

    runs = f" in the first of {len(preview.drafts)} runs" if preview.drafts[1:] else ""
    count = pluralize(preview.distinct_cases, "case")
    if preview.distinct_cases < preview.case_count:
        count += f" in {pluralize(preview.case_count, 'row')}"
    yield plain(f"{count}{runs}. The first as read:", "bold")
    rows = [row for case in preview.first_cases[:_SHOWN_CASES] for row in _case_rows(case)]
    yield table(["Case", "Field", "Value"], [], rows)
    if preview.metrics:
        yield plain(f"It would get {pluralize(len(preview.metrics), 'metric')}:", "bold")
        yield plain(", ".join(preview.metrics))


def _case_rows(case: Case) -> Iterator[tuple[str, str, str]]:
    fields = file_form(case)
    case_id = _one_line(fields.pop("id"), 24)
    texts = [case.answer, *(case.reference or ())]
    for name, value in fields.items():
        # A column such as `expected_answer` is the reference, and a label besides.
        is_repeat = name not in TEXT_FIELDS and isinstance(value, str) and value in texts
        is_label = name.startswith(("expected_", "predicted_"))
        is_tag = name in case.tags and name not in (*TEXT_FIELDS, "repeat")
        if not is_tag and not (is_label and is_repeat):
            yield case_id, name, _value_text(value)
            case_id = ""


def _value_text(value: Any) -> str:
    if not isinstance(value, list):
        return _one_line(value, _MAX_TEXT_LENGTH)
    lines = [
        f"{number}. {_one_line(_item_text(item), _MAX_TEXT_LENGTH)}"
        for number, item in enumerate(value[:_SHOWN_ITEMS], 1)
    ]
    if len(value) > _SHOWN_ITEMS:
        lines.append(f"and {len(value) - _SHOWN_ITEMS:,} more")
    return "\n".join(lines) or "(none)"


def _item_text(item: Any) -> Any:
    match item:
        case {"role": role, "content": content}:
            return f"{role}: {content}"
        case {"name": _}:
            return write_call(cast(ToolCall, item))
    return item


def _one_line(value: object, limit: int) -> str:
    text = " ".join(str(value)[: 4 * limit].split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _names(names: Sequence[str], limit: int) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def mappings_to_dict(mappings: Sequence[SavedMapping]) -> dict[str, Any]:
    """The JSON document of `ragjury mappings`."""
    return {
        "mappings": [
            {
                "name": mapping.name,
                "files": [
                    {"columns": list(file.columns), "map": dict(file.pairs)}
                    for file in mapping.files
                ],
            }
            for mapping in mappings
        ]
    }


def describe_mapping(mapping: SavedMapping) -> str:
    """A mapping's pairs, as `--map` takes them. Of several files, each has a line."""
    lines = []
    for number, file in enumerate(mapping.files, 1):
        if pairs := ", ".join(f"{column}={to}" for column, to in file.pairs):
            lines.append(f"File {number}: {pairs}" if mapping.files[1:] else pairs)
    return "\n".join(lines)


def mappings_table(mappings: Sequence[SavedMapping]) -> RenderableType:
    """The saved mappings, each with what it maps."""
    if not mappings:
        return plain("No mapping has been saved. `--save-mapping NAME` saves one.")
    rows = [(mapping.name, describe_mapping(mapping)) for mapping in mappings]
    return table(["Mapping", "Maps"], [], rows)
