"""Reading a golden set from one file, a BEIR folder, or several files joined on their ids."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers import joining
from ragjury._readers.column_mapping import ColumnMap
from ragjury._readers.files import Source, is_path, read_table
from ragjury._readers.rows import Sheet, read_sheet
from ragjury._readers.source_format import SourceFormat
from ragjury._records.case import GoldenRow

# A `Source`, or a list of paths.
GoldenSource = Any


@dataclass
class GoldenSet:
    """A golden set as it was read, with notes for the user and the sheets that it came from."""

    name: str
    cases: list[GoldenRow]
    notes: list[str] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)


def parts_of(source: GoldenSource) -> list[Source]:
    """The sources that make up a golden set: each path of a list, or else the one source."""
    is_several = isinstance(source, list | tuple) and source and all(map(is_path, source))
    return list(source) if is_several else [source]


def read_golden(source: GoldenSource, column_map: ColumnMap | None = None) -> GoldenSet:
    """Read a golden set. Several files are merged case by case, on their ids."""
    sheets = [_read_golden_sheet(part, column_map) for part in parts_of(source)]
    notes = [note for sheet in sheets for note in joining.golden_notes(sheet)]
    name = " and ".join(sheet.name for sheet in sheets)
    cases = joining.golden_rows(sheets[0]) if len(sheets) == 1 else _merge_sheets(sheets, notes)
    return GoldenSet(name, cases, notes, sheets)


def _read_golden_sheet(source: Source, column_map: ColumnMap | None) -> Sheet:
    if isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source)):  # noqa: PTH111, PTH112
        source = _qrels_in(Path(source).expanduser())
    sheet = read_sheet(source, "the golden set", "golden", column_map)
    if sheet.table.source_format is SourceFormat.BEIR_QRELS:
        _add_questions(sheet, Path(str(source)).expanduser())
    return sheet


def _qrels_in(folder: Path) -> Path:
    """The qrels file of a BEIR folder: that of the test split, or else the only one."""
    paths = sorted([*folder.glob("qrels/*.tsv"), *folder.glob("*.tsv")])
    candidates = [path for path in paths if path.stem == "test"] or paths
    if len(candidates) == 1:
        return candidates[0]
    contents = f"{format_list(path.name for path in paths)}; name one" if paths else "none"
    raise InputError(
        f"{folder} is a folder, so it needs one BEIR qrels file, but it has {contents}."
    )


def _add_questions(sheet: Sheet, qrels: Path) -> None:
    """Give the cases of BEIR qrels their questions, from the queries.jsonl beside or above it."""
    candidates = [folder / "queries.jsonl" for folder in (qrels.parent, qrels.parent.parent)]
    path = next((candidate for candidate in candidates if candidate.is_file()), None)
    if path is None:
        sheet.table.notes.append("There is no queries.jsonl beside it, so cases have no question.")
        return
    queries = read_table(path, lambda name: name in ("_id", "text"))
    questions = {str(query.get("_id")): query.get("text") for _, query in queries.rows}
    for row in sheet.rows:
        case_id = row.golden["id"]
        question = questions.get(case_id)
        if not isinstance(question, str):
            raise sheet.table.fault(row.number, None, f"{path} has no {short_repr(case_id)}.")
        row.golden["question"] = question.strip()
    sheet.columns.add("question")


def _merge_sheets(sheets: Sequence[Sheet], notes: list[str]) -> list[GoldenRow]:
    # The first file to give a question wins. A ticket's own text is its question, so a file of
    # retrieval labels, which has only a search query for the ticket, comes last.
    ordered = sorted(sheets, key=lambda sheet: "query" in map(str.lower, sheet.mapping.fields))
    cases: dict[str, GoldenRow] = {}
    ids_by_sheet = []
    for sheet in ordered:
        if "id" not in sheet.columns:
            raise sheet.missing_column_error(
                "an id or a case_id column, to be joined with the other golden files"
            )
        golden_rows = joining.golden_rows(sheet)
        ids_by_sheet.append({golden_row["id"] for golden_row in golden_rows})
        for row, golden_row in zip(sheet.rows, golden_rows, strict=True):
            try:
                _merge_row(cases.setdefault(golden_row["id"], {}), golden_row, sheet, notes)
            except ValueError as error:
                raise sheet.table.fault(row.number, None, str(error)) from None
    for sheet, ids in zip(ordered, ids_by_sheet, strict=True):
        if missing_ids := [case_id for case_id in cases if case_id not in ids]:
            notes.append(
                f"{sheet.name} lacks {pluralize(len(missing_ids), 'case')}: "
                f"{format_list(missing_ids)}."
            )
    return list(cases.values())


def _merge_row(case: GoldenRow, addition: GoldenRow, sheet: Sheet, notes: list[str]) -> None:
    """Merge another file's row into a case. Raises `ValueError` where the two conflict."""
    for name, value in addition.items():
        if name not in case or case[name] == value:
            case[name] = value
        elif name == "question":
            case["tags"] = case.get("tags", {}) | {"query": value}
        elif name == "relevant_ids" and set(value.values()) == set(case[name].values()):
            case[name] = case[name] | value
            note = f"{sheet.name} has other relevant ids than another golden file; both count."
            if note not in notes:
                notes.append(note)
        elif isinstance(value, dict) and _agree(case[name], value):
            case[name] = case[name] | value
        else:
            raise ValueError(f"another golden file gives this case a different value for {name}.")


def _agree(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Whether two mappings have equal values for the keys that they share."""
    return all(first.get(key, value) == value for key, value in second.items())
