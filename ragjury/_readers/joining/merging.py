"""Merging several golden files case by case: on their ids, or else on their questions."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.columns.suggestions import likely_columns
from ragjury._readers.joining.ids import golden_rows, plain_question_of
from ragjury._readers.joining.matching import MIN_MATCHED_SHARE
from ragjury._readers.joining.questions import other_questions
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._readers.rows import Row
from ragjury._readers.sheet import Sheet
from ragjury._records.case import GoldenRow, is_golden, plain_question


def merge_sheets(sheets: Sequence[Sheet]) -> tuple[list[GoldenRow], list[str]]:
    """The cases of several golden files, and notes on how they were merged."""
    # Files with ids come first, since the others find their cases by the question. The first
    # question wins: a ticket's own text, rather than the search query that another file has for it.
    ordered = sorted(
        sheets,
        key=lambda sheet: (
            "id" not in sheet.columns,
            sheet.header_of("question").lower() == "query",
        ),
    )
    merger = _Merger(has_own_ids="id" in ordered[0].columns)
    ids_by_sheet = [merger.add(sheet) for sheet in ordered]
    for sheet, ids in zip(ordered, ids_by_sheet, strict=True):
        if missing_ids := [case_id for case_id in merger.cases if case_id not in ids]:
            merger.note(
                f"{sheet.name} lacks {pluralize(len(missing_ids), 'case')}: "
                f"{format_list(missing_ids)}."
            )
    return list(merger.cases.values()), list(merger.notes)


class _Merger:
    """The cases of the files that have been added so far."""

    def __init__(self, *, has_own_ids: bool) -> None:
        self.cases: dict[str, GoldenRow] = {}
        self.notes: dict[str, None] = {}
        self._has_own_ids = has_own_ids
        self._sheets: list[Sheet] = []

    def note(self, text: str) -> None:
        self.notes[text] = None

    def add(self, sheet: Sheet) -> set[str]:
        """Merge a file's rows into the cases, and return the ids of those that it has."""
        rows = list(zip(sheet.rows, golden_rows(sheet), strict=True))
        if self._has_own_ids and "id" not in sheet.columns:
            rows = self._with_ids_by_question(sheet, rows)
        elif self._sheets and not self._continues_earlier_files(sheet):
            key = "id" if "id" in sheet.columns else "question"
            self._require_enough(sheet, key, sum(new["id"] in self.cases for _, new in rows))
        if "id" in sheet.columns:
            self._refuse_shuffled_ids(sheet, [addition for _, addition in rows])
        for row, addition in rows:
            self._merge_row(self.cases.setdefault(addition["id"], {}), addition, sheet, row)
        self._sheets.append(sheet)
        return {addition["id"] for _, addition in rows}

    def _with_ids_by_question(
        self, sheet: Sheet, rows: Sequence[tuple[Row, GoldenRow]]
    ) -> list[tuple[Row, GoldenRow]]:
        ids_by_question = defaultdict(set)
        for case in self.cases.values():
            for text in (case.get("question"), case.get("tags", {}).get("query")):
                if isinstance(text, str):
                    ids_by_question[plain_question(text)].add(case["id"])
        found = []
        strays = []
        for row, addition in rows:
            ids = sorted(ids_by_question[plain_question(addition["question"])])
            found += [(row, addition | {"id": case_id}) for case_id in ids]
            if not ids:
                strays.append(addition["question"])
        self._require_enough(sheet, "question", len(rows) - len(strays))
        self.note(f"{sheet.name} has no id, so it is joined on its questions.")
        if strays:
            self.note(
                f"{sheet.name}: Left out {pluralize(len(strays), 'row')} whose question no other "
                f"golden file has: {format_list(strays)}."
            )
        return found

    def _continues_earlier_files(self, sheet: Sheet) -> bool:
        """Whether a file has more cases of the same kind, rather than more fields of the same."""
        own = _golden_fields([sheet])
        earlier = _golden_fields(self._sheets)
        return own == earlier or bool((own & earlier) - {"id", "question"})

    def _require_enough(self, sheet: Sheet, key: str, matched: int) -> None:
        if matched and matched >= MIN_MATCHED_SHARE * min(len(sheet.rows), len(self.cases)):
            return
        own = [row.golden.get(key, "") for row in sheet.rows]
        others = [case[key] for case in self.cases.values() if key in case]
        remedies = [
            sheet.table.remedy(f"If {short_repr(name)} is the id", {name: "id"})
            for name in likely_columns(sheet.mapping, ["id"])
            if self.cases.keys() & {str(row.tags.get(name)) for row in sheet.rows}
        ]
        if key == "id" and self._shares_questions(sheet):
            remedies.append(_on_questions(sheet))
        earlier = " and ".join(other.name for other in self._sheets)
        raise MappingError(
            f"{sheet.name} cannot be joined with {earlier}: it has {matched:,} of its "
            f"{pluralize(len(own), key)} in common with them. It has {format_list(own, 3)}; they "
            f"have {format_list(others, 3) or 'none'}.",
            remedies,
            "If it holds further cases, add them to a dataset with `ragjury dataset import --add`.",
        )

    def _refuse_shuffled_ids(self, sheet: Sheet, additions: Sequence[GoldenRow]) -> None:
        """Refuse a file that has the same questions under other ids. Other wordings are kept."""
        pairs = ((self.cases[new["id"]], new) for new in additions if new["id"] in self.cases)
        others = other_questions(pairs, list(self.cases.values()))
        if others.are_other_cases and self._shares_questions(sheet):
            raise MappingError(
                f"{len(others.pairs):,} of the {others.compared:,} ids that {sheet.name} shares "
                f"with another golden file ask other questions: {others.example}.",
                [_on_questions(sheet)],
            )

    def _shares_questions(self, sheet: Sheet) -> bool:
        known = {plain_question_of(case) for case in self.cases.values()}
        own = [plain_question_of(row.golden) for row in sheet.rows]
        return all(own) and 2 * sum(question in known for question in own) >= len(own)

    def _merge_row(self, case: GoldenRow, addition: GoldenRow, sheet: Sheet, row: Row) -> None:
        for name, value in addition.items():
            if name not in case or case[name] == value:
                case[name] = value
            elif name == "question":
                if plain_question(value) != plain_question(case[name]):
                    case["tags"] = case.get("tags", {}) | {"query": value}
            elif name == "tags":
                case[name] = self._merged_tags(case[name], value, sheet)
            elif name == "relevant_ids" and set(value.values()) == set(case[name].values()):
                case[name] = case[name] | value
                self.note(
                    f"{sheet.name} has other relevant ids than another golden file; both count."
                )
            elif not isinstance(value, dict):
                raise _clash(sheet, row, name, case[name], value)
            else:
                for key in value.keys() & case[name].keys():
                    if case[name][key] != value[key]:
                        field = f"expected_{key}" if name == "expected" else name
                        raise _clash(sheet, row, field, case[name][key], value[key])
                case[name] = case[name] | value

    def _merged_tags(
        self, tags: dict[str, Any], more: dict[str, Any], sheet: Sheet
    ) -> dict[str, Any]:
        """Both files' tags. Where they differ, this file's value is kept under a longer name."""
        merged = dict(tags)
        for name, value in more.items():
            if merged.setdefault(name, value) != value:
                longer_name = f"{PurePath(sheet.name).stem[:60]}.{name[:130]}"
                merged[longer_name] = value
                self.note(
                    f"{sheet.name}: Where its tag {short_repr(name)} differs from another golden "
                    f"file's, it is kept as {short_repr(longer_name, 200)}."
                )
        return merged


def _golden_fields(sheets: Sequence[Sheet]) -> set[str]:
    return {name for sheet in sheets for name in sheet.columns if is_golden(name)}


def _on_questions(sheet: Sheet) -> Remedy:
    return sheet.table.remedy("To join it on its questions", {sheet.header_of("id"): IGNORE})


def _clash(sheet: Sheet, row: Row, field: str, earlier: Any, value: Any) -> MappingError:
    header = sheet.header_of(field)
    remedies = []
    if sheet.mapping.holder_of(field):
        remedies.append(sheet.table.remedy("To keep the other file's", {header: IGNORE}))
    cause = f"another golden file gives this case {short_repr(earlier)}, not {short_repr(value)}."
    return sheet.table.fault(row.number, header, cause, *remedies)
