"""Parsing a table's cells, and splitting each row into a golden row, an output row and tags."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Self

from ragjury._formatting import short_repr
from ragjury._readers import agent_cells
from ragjury._readers.cells import Cells, agreed_mark, is_nothing, mark_shown_by
from ragjury._readers.columns.column import Column, Columns
from ragjury._readers.columns.destination import (
    AS_IS,
    NO_TOTALS,
    SKIP_EMPTY,
    TAG,
    TEXT_FIELDS,
    TIME_FIELDS,
    is_field,
)
from ragjury._readers.containers.extra_rows import TOTALS_LABEL
from ragjury._readers.own_export import EXPORTED_OBJECTS
from ragjury._readers.shown import as_tag
from ragjury._records.case import (
    CONVERSATION,
    GOLDEN_FIELDS,
    MAX_SLICE_NAME_LENGTH,
    GoldenRow,
    OutputRow,
    is_golden,
)
from ragjury._spool import LazySequence, Picked, Spool

_AMOUNT_FIELDS = ("input_tokens", "output_tokens", "cost")
_PARSERS: dict[str, Callable[[Cells, Any], Any]] = {
    "id": Cells.id,
    "question": Cells.text,
    "history": Cells.history,
    "reference": Cells.references,
    "relevant_ids": Cells.grades,
    "reference_contexts": Cells.references,
    "answerable": Cells.boolean,
    "answer": Cells.text,
    "contexts": Cells.texts,
    "context_ids": Cells.ids,
    "model": Cells.text,
    "error": Cells.error,
    "logprobs": Cells.sequence,
    "samples": Cells.texts,
    "test_results": Cells.sequence,
    "repeat": lambda _, cell: agent_cells.repeat_in(cell),
}
_PARSERS |= dict.fromkeys(_AMOUNT_FIELDS, Cells.amount)
_PARSERS |= dict.fromkeys(TIME_FIELDS, Cells.milliseconds)
_MAX_NAME_LENGTH = 200

Tags = dict[str, str | list[str]]


@dataclass(slots=True)
class Row:
    """One parsed row of a file. `number` is the row's number as the user sees it."""

    number: int
    golden: GoldenRow
    output: OutputRow
    tags: Tags


@dataclass(eq=False)
class Rows(LazySequence[Row]):
    """A file's parsed rows. Each part is kept by itself, since most checks read only one.

    A large file's are on disk, so a change to a `Row` is lost unless it goes into new `Rows`.
    """

    numbers: Sequence[int]
    golden: Sequence[GoldenRow]
    outputs: Sequence[OutputRow]
    tags: Sequence[Tags]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        numbers = array("q")
        golden: Spool[GoldenRow] = Spool()
        outputs: Spool[OutputRow] = Spool()
        tags: Spool[Tags] = Spool()
        for row in rows:
            numbers.append(row.number)
            golden.append(row.golden)
            outputs.append(row.output)
            tags.append(row.tags)
        return cls(numbers, golden, outputs, tags)

    def at(self, positions: Sequence[int]) -> Self:
        """The rows at these positions."""
        return type(self)(
            Picked(self.numbers, positions),
            Picked(self.golden, positions),
            Picked(self.outputs, positions),
            Picked(self.tags, positions),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[Row]:
        return map(Row, self.numbers, self.golden, self.outputs, self.tags)

    def _item(self, position: int) -> Row:
        return Row(
            self.numbers[position],
            self.golden[position],
            self.outputs[position],
            self.tags[position],
        )


class RowParser:
    """Parses the rows of one table, whose columns have been resolved.

    Attributes:
        empty_rows: For the question, the answer and the reference, the rows that lack it.
        skipped_rows: The rows that were left out for an empty cell, as the user asked.
    """

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._survey = columns.survey
        self._table = columns.survey.table
        self._paths = columns.paths
        self._has_scores_by_id = self._survey.is_keyed_by_ids("scores")
        self._cells = _parsers_by_column(columns)
        self._fields = {column.field for column in columns if is_field(column.field)}
        self._required = [
            column.field for column in columns if SKIP_EMPTY in column.destination.options
        ]
        # The tags that repeat a field, each with whether that is a golden one.
        self._repeated = {
            column.name: is_golden(column.field)
            for column in columns
            if column.field not in (TAG, CONVERSATION)
            and (column.also == TAG or column in self._paths)
        }
        for column in (path for path in self._paths if path.field in self._fields):
            parent = self._survey.parent_of(column.name)
            self._repeated[parent] = self._repeated.get(parent, True) and is_golden(column.field)
        self.empty_rows: dict[str, list[int]] = {
            field: [] for field in TEXT_FIELDS if field in self._fields
        }
        self.skipped_rows: list[int] = []
        holders = Counter(column.field for column in columns if column.field in self._fields)
        # The columns that hold the same field as another, so that a row may have only one.
        self._rivals = {column.name for column in columns if holders[column.field] > 1}
        self._adders = {column.name: self._adder(column) for column in columns}

    def parse(self) -> Rows:
        """Parse every row. A `RowError` names the first cell that cannot be read."""
        parsed = (self._row(number, record) for number, record in self._table.rows)
        rows = Rows.of(row for row in parsed if row is not None)
        while rows and self._is_totals(rows[-1]):
            number = rows.numbers[-1]
            rows = Rows.of(islice(rows, len(rows) - 1))
            self._table.notes.append(f"Left out row {number} as a row of totals.")
            for numbers in self.empty_rows.values():
                numbers[:] = [other for other in numbers if other != number]
        return rows

    def _is_totals(self, last: Row) -> bool:
        """Whether a spreadsheet's last row is one of totals. If it may be, the user must say."""
        field = "id" if "id" in last.golden else "question"
        column = self._columns.holder_of(field)
        is_labelled = TOTALS_LABEL.fullmatch(last.golden.get(field, ""))
        has_words = re.search(r"[^\W\d]", last.output.get("answer", ""))
        if self._table.typed or column is None or has_words or not is_labelled:
            return False
        if {NO_TOTALS, AS_IS} & set(column.destination.options):
            return NO_TOTALS in column.destination.options
        remedies = (
            self._table.remedy(
                condition, {column.name: str(column.destination.with_option(option))}
            )
            for condition, option in (("To leave it out", NO_TOTALS), ("If it is a case", AS_IS))
        )
        raise self._table.fault(last.number, None, "this looks like a row of totals.", *remedies)

    def _row(self, number: int, record: Mapping[str, Any]) -> Row | None:
        row = Row(number, {}, {}, {})
        names_by_field: dict[str, str] = {}
        for name, cell in self._with_paths(record) if self._paths else record.items():
            if name in self._rivals:
                self._refuse_rival(number, self._columns[name], names_by_field)
            try:
                self._adders[name](row, cell)
            except ValueError as error:
                raise self._table.fault(number, name, str(error)) from None

        golden, output = row.golden, row.output
        for field in self._required:
            if field not in golden and field not in output:
                self.skipped_rows.append(number)
                return None
        for field, numbers in self.empty_rows.items():
            if field not in golden and field not in output and not _may_lack(row, field):
                numbers.append(number)
        return row

    def _with_paths(self, record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        yield from record.items()
        for column in self._paths:
            yield column.name, self._table.clean(self._survey.cell(record, column.name))

    def _refuse_rival(self, number: int, column: Column, names_by_field: dict[str, str]) -> None:
        first_name = names_by_field.setdefault(column.field, column.name)
        if first_name != column.name:
            remedy = self._table.remedy(f"If it is {short_repr(column.name)}", {first_name: TAG})
            cause = f"it means the same as {short_repr(first_name)}."
            raise self._table.fault(number, column.name, cause, remedy)

    def _adder(self, column: Column) -> Callable[[Row, Any], None]:
        """The function that adds a column's cell to its row. Most columns hold just one field."""
        name, preprocess, cells = column.field, column.preprocessor, self._cells[column.name]
        has_other_use = column.flag or column.also or column.name.strip() == CONVERSATION
        if name not in _PARSERS or name not in self._fields or has_other_use:
            return partial(self._add_cell, column)
        parse, is_golden_field = _PARSERS[name], name in GOLDEN_FIELDS

        def add(row: Row, cell: Any) -> None:
            value = parse(cells, preprocess(cell) if preprocess else cell)
            if value is not None:
                (row.golden if is_golden_field else row.output)[name] = value

        return add

    def _add_cell(self, column: Column, row: Row, cell: Any) -> None:
        cells, field = self._cells[column.name], column.field
        if column.flag and (truth := cells.boolean(cell)) is not None:
            flag = column.flag
            _add_field(row, flag.field, not truth if flag.is_negated else truth, cells)
            cell = truth
        if field in self._fields:
            prepared = column.preprocessor(cell) if column.preprocessor else cell
            _add_field(row, field, prepared, cells)
        if CONVERSATION in (field, column.name.strip()):
            # Rows that all say "N/A" are no conversation.
            if is_nothing(cell) or cell in ("-", "?"):
                return
            is_id = field == CONVERSATION and not isinstance(cell, dict | list)
            if is_id and (conversation := cells.id(cell)):
                row.tags[CONVERSATION] = conversation
        if TAG in (field, column.also):
            self._add_tags(row, column.name, cell, cells)
        elif column.also:
            _add_field(row, column.also, cell, cells)

    def _add_tags(self, row: Row, name: str, cell: Any, cells: Cells) -> None:
        if name in EXPORTED_OBJECTS and isinstance(cell, dict):
            return
        if name == "scores" and self._has_scores_by_id:
            name = "scores_by_id"  # A name that begins with "scores." would make a metric.
        for tag, value in _tags(name.strip(), cell, cells):
            if tag not in self._repeated:
                row.tags[tag] = value
            # The field holds the value, so the tag is kept only where `--by` could use it.
            elif _forms_slices(value):
                # An output's tag must not make the golden set differ from run to run.
                tags = row.tags if self._repeated[tag] else row.output.setdefault("tags", {})
                tags[tag] = value


def _parsers_by_column(columns: Columns) -> dict[str, Cells]:
    """The cell parsers for each column. Those of a numeric one know its decimal mark and unit."""
    table = columns.survey.table
    parsers = {column.name: Cells(table) for column in columns}
    marks: dict[str, set[str | None]] = {
        column.name: set()
        for column in columns
        if column.field in _AMOUNT_FIELDS + TIME_FIELDS or column.field.startswith("scores.")
    }
    # For each of these, the first row with a percentage and the first with another number.
    first_rows: dict[str, dict[bool, int]] = {name: {} for name in marks}
    for number, row in table.rows if marks else ():
        for name, shown in marks.items():
            if not is_nothing(cell := columns.survey.cell(row, name)):
                shown.add(mark_shown_by(cell))
                is_percentage = isinstance(cell, str) and cell.strip().endswith("%")
                first_rows[name].setdefault(is_percentage, number)

    file_mark = agreed_mark(set().union(*marks.values()))
    for name, shown in marks.items():
        units = columns[name].destination.options if columns[name].field in TIME_FIELDS else ()
        parsers[name] = Cells(table, agreed_mark(shown), file_mark, units[-1] if units else "ms")
        # The scale of such a column is unclear.
        if len(first_rows[name]) > 1:
            cause = "only some of these numbers have a % sign."
            raise table.fault(max(first_rows[name].values()), name, cause)
    return parsers


def _may_lack(row: Row, field: str) -> bool:
    """Whether a row shows why it has no answer, or no reference."""
    if field == "answer":
        return "error" in row.output
    return field == "reference" and not row.golden.get("answerable", True)


def _add_field(row: Row, name: str, cell: Any, cells: Cells) -> None:
    output = row.output
    if name in _PARSERS:
        if (value := _PARSERS[name](cells, cell)) is not None:
            destination = row.golden if name in GOLDEN_FIELDS else output
            destination[name] = value
    elif name in agent_cells.STEP_READERS:
        agent_cells.add_cell(row.golden, output, name, cell, cells)
    elif name in agent_cells.TOOL_LABELS:
        agent_cells.add_tools(row.golden, output, name, cell, cells)
    elif name == "scores":
        scores = {} if is_nothing(cell) else cells.structure(cell)
        if not isinstance(scores, dict):
            raise ValueError(f"expected {{name: number}}, found {short_repr(cell)}.")
        for key, score in scores.items():
            _add_score(output, key, cells.number(score))
    elif name.startswith("scores."):
        _add_score(output, name.partition(".")[2], cells.number(cell))
    else:
        group, _, key = _checked_name(name).partition("_")
        if (label := cells.label(cell)) is not None:
            destination = row.golden if group == "expected" else output
            destination.setdefault(group, {})[key] = label


def _add_score(output: OutputRow, name: str, value: float | None) -> None:
    if value is not None:
        output.setdefault("scores", {})[_checked_name(name.strip())] = value


def _tags(name: str, cell: Any, cells: Cells) -> Iterator[tuple[str, str | list[str]]]:
    """The (tag, value) pairs of a cell. A mapping gives one per key, as in `who.age`."""
    if isinstance(cell, dict):
        for key, item in cell.items():
            yield from _tags(f"{name}.{key}", item, cells)
        return
    try:
        value = cells.label(as_tag(cell))
    except ValueError:  # A tag that only begins like a list is no reason to refuse a file.
        value = cells.text(cell)
    if value not in (None, []):
        yield _checked_name(name), value if isinstance(value, list | str) else str(value).lower()


def _forms_slices(value: str | list[str]) -> bool:
    texts = value if isinstance(value, list) else [value]
    return all(len(text) <= MAX_SLICE_NAME_LENGTH for text in texts)


def _checked_name(name: str) -> str:
    if not 0 < len(name) <= _MAX_NAME_LENGTH:
        raise ValueError(f"a name needs 1 to {_MAX_NAME_LENGTH} characters: {short_repr(name)}.")
    return name
