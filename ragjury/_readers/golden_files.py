"""A golden set from one file, from a BEIR folder, or from several files joined on their ids."""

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
from ragjury._records.case import CaseRow

GoldenSource = Any  # a `Source`, or a list of paths


@dataclass
class GoldenSet:
    name: str
    cases: list[CaseRow]
    notes: list[str] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)


def parts_of(source: GoldenSource) -> list[Source]:
    is_several = isinstance(source, list | tuple) and source and all(map(is_path, source))
    return list(source) if is_several else [source]


def read_golden(source: GoldenSource, chosen: ColumnMap | None = None) -> GoldenSet:
    sheets = [_sheet(part, chosen) for part in parts_of(source)]
    notes = [note for sheet in sheets for note in joining.golden_notes(sheet)]
    name = " and ".join(sheet.name for sheet in sheets)
    cases = joining.golden_halves(sheets[0]) if len(sheets) == 1 else _merged(sheets, notes)
    return GoldenSet(name, cases, notes, sheets)


def _sheet(source: Source, chosen: ColumnMap | None) -> Sheet:
    if isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source)):  # noqa: PTH111, PTH112
        source = _qrels_in(Path(source).expanduser())
    sheet = read_sheet(source, "the golden set", "golden", chosen)
    if sheet.table.kind == "BEIR qrels":
        _add_questions(sheet, Path(str(source)).expanduser())
    return sheet


def _qrels_in(folder: Path) -> Path:
    found = sorted([*folder.glob("qrels/*.tsv"), *folder.glob("*.tsv")])
    tests = [path for path in found if path.stem == "test"]
    if len(tests or found) != 1:
        has = (
            f"it has {format_list(path.name for path in found)}; name one"
            if found
            else "it has none"
        )
        raise InputError(f"{folder} is a folder, so it needs one BEIR qrels file, but {has}.")
    return (tests or found)[0]


def _add_questions(sheet: Sheet, qrels: Path) -> None:
    beside = [folder / "queries.jsonl" for folder in (qrels.parent, qrels.parent.parent)]
    if not (path := next(filter(Path.is_file, beside), None)):
        sheet.table.notes.append("There is no queries.jsonl beside it, so cases have no question.")
        return
    rows = read_table(path, ("_id", "text").__contains__).rows
    texts = {str(row.get("_id")): row.get("text") for _, row in rows}
    for row in sheet.rows:
        if not isinstance(text := texts.get(row.golden["id"]), str):
            raise sheet.table.fault(
                row.number, None, f"{path} has no {short_repr(row.golden['id'])}."
            )
        row.golden["question"] = text.strip()
    sheet.columns.add("question")


def _merged(sheets: Sequence[Sheet], notes: list[str]) -> list[CaseRow]:
    # A ticket's own text is its question; a file of retrieval labels only has a query for it.
    ordered = sorted(sheets, key=lambda sheet: "query" in map(str.lower, sheet.naming.names))
    cases: dict[str, CaseRow] = {}
    seen = []
    for sheet in ordered:
        if "id" not in sheet.columns:
            raise sheet.lacks("an id or a case_id column, to be joined with the other golden files")
        halves = joining.golden_halves(sheet)
        seen.append({half["id"] for half in halves})
        for row, half in zip(sheet.rows, halves, strict=True):
            try:
                _merge(cases.setdefault(half["id"], {}), half, sheet, notes)
            except ValueError as error:
                raise sheet.table.fault(row.number, None, str(error)) from None
    for sheet, ids in zip(ordered, seen, strict=True):
        if lacking := [case_id for case_id in cases if case_id not in ids]:
            notes.append(
                f"{sheet.name} lacks {pluralize(len(lacking), 'case')}: {format_list(lacking)}."
            )
    return list(cases.values())


def _merge(case: CaseRow, more: CaseRow, sheet: Sheet, notes: list[str]) -> None:
    for name, value in more.items():
        if name not in case or case[name] == value:
            case[name] = value
        elif name == "question":
            case["tags"] = case.get("tags", {}) | {"query": value}
        elif name == "relevant_ids" and set(value.values()) == set(case[name].values()):
            case[name] = case[name] | value
            note = f"{sheet.name} has other relevant ids than another golden file; both count."
            notes += [note] * (note not in notes)
        elif isinstance(value, dict) and all(case[name].get(k, v) == v for k, v in value.items()):
            case[name] = case[name] | value
        else:
            raise ValueError(f"another golden file gives this case another value in {name}.")
