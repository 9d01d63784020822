"""Reading a golden set from one file, a BEIR folder, or several files that are merged."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers import joining
from ragjury._readers.columns.destination import is_field
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.files import Source, is_path, read_table
from ragjury._readers.remedies import ReadWarning
from ragjury._readers.sheet import Sheet, read_sheet
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table_file import as_table_file
from ragjury._records.case import GoldenRow, is_golden
from ragjury._spool import Spool

# A `Source`, or a list of paths.
GoldenSource = Any
_FROM_MESSAGES = ("question", "reference")


@dataclass
class GoldenSet:
    """A golden set as it was read, and the sheets that it came from. A stored one has none."""

    name: str
    cases: Sequence[GoldenRow]
    merge_notes: list[str] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        """How its files were read."""
        notes = [note for sheet in self.sheets for note in joining.sheet_notes(sheet)]
        return notes + self.merge_notes

    @property
    def warnings(self) -> list[ReadWarning]:
        """The signs that its files were misread."""
        return joining.golden_warnings(self.name, self.cases, self.sheets) if self.sheets else []


def parts_of(source: GoldenSource) -> list[Source]:
    """The sources that make up a golden set: each path of a list, or else the one source."""
    is_several = isinstance(source, list | tuple) and source and all(map(is_path, source))
    return list(source) if is_several else [source]


def read_golden(
    source: GoldenSource, column_map: ColumnMap | None = None, scope: str = ""
) -> GoldenSet:
    """Read a golden set. `scope` is what `--map` needs before a column's name to mean its file."""
    parts = parts_of(source)
    scopes = [scope] if len(parts) == 1 else _file_scopes(parts)
    sheets = [
        _read_golden_sheet(part, column_map, part_scope)
        for part, part_scope in zip(parts, scopes, strict=True)
    ]
    name = " and ".join(sheet.name for sheet in sheets)
    if len(sheets) == 1:
        return GoldenSet(name, joining.golden_rows(sheets[0]), sheets=sheets)
    cases, notes = joining.merge_sheets(sheets)
    return GoldenSet(name, cases, notes, sheets)


def _file_scopes(paths: list[Any]) -> list[str]:
    """Each file's name before a colon, or its whole path if two files have the same name."""
    names = [as_table_file(path).display_name for path in paths]
    short_names = [PurePath(name).name for name in names]
    are_distinct = len(set(short_names)) == len(names)
    return [f"{name}:" for name in (short_names if are_distinct else names)]


def _read_golden_sheet(source: Source, column_map: ColumnMap | None, scope: str) -> Sheet:
    if isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source)):  # noqa: PTH111, PTH112
        source = _qrels_in(Path(source).expanduser())
    sheet = read_sheet(source, "the golden set", "golden", column_map, scope)
    sheet.complete()
    used = {"repeat", *(sheet.mapping.get(sheet.header_of(name)).field for name in _FROM_MESSAGES)}
    for column in sheet.mapping:
        is_output = is_field(column.field) and not is_golden(column.field)
        column.is_unused = is_output and column.field not in used
    sheet = joining.with_each_case_once(sheet)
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
    golden: Spool[GoldenRow] = Spool()
    for row in sheet.rows:
        case_id = row.golden["id"]
        question = questions.get(case_id)
        if not isinstance(question, str):
            raise sheet.table.fault(row.number, None, f"{path} has no {short_repr(case_id)}.")
        golden.append(row.golden | {"question": question.strip()})
    sheet.rows = replace(sheet.rows, golden=golden)
    sheet.columns.add("question")
