"""Reading a long table of ratings: a row for each reviewer, answer and criterion."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.cells import Cells, decimal_mark, is_nothing
from ragjury._readers.files import Source, read_table
from ragjury._readers.table import is_blank, plain_name
from ragjury._records.metric import Span
from ragjury._records.rubric import Answer, Criterion

_REQUIRED_COLUMNS = ("id", "reviewer", "criterion", "value")
_OPTIONAL_COLUMNS = ("run", "kind", "labelled_by", "comment", "flagged", "spans", "seconds")
_KINDS = ("label", "ruling", "skip")
_LABELLERS = ("person", "model")


@dataclass(frozen=True)
class Rating:
    """One row of a ratings file. A field is `None` where its column is absent or empty.

    `value` is the cell as it was, because only the criterion can tell how to read it.
    """

    row: int
    run: str | None
    id: str
    reviewer: str
    criterion: str | None
    value: Any
    kind: str
    labelled_by: str | None
    comment: str | None
    flagged: bool | None
    spans: list[Span] | None
    seconds: float | None


def read_ratings(source: Source) -> tuple[Cells, list[Rating]]:
    """Read a file of ratings. Returns the parsers for their values, and the ratings."""
    known_columns = _REQUIRED_COLUMNS + _OPTIONAL_COLUMNS
    table = read_table(source, lambda name: name in known_columns, "the ratings")
    rows = [
        (number, {plain_name(header): cell for header, cell in row.items()})
        for number, row in table.rows
    ]
    columns = list(dict.fromkeys(name for _, row in rows for name in row))
    if missing := [name for name in _REQUIRED_COLUMNS if name not in columns]:
        raise InputError(
            f"{table.name} lacks {format_list(missing)}. Ratings have the columns run, id, "
            f"reviewer, criterion and value; this has {format_list(columns)}."
        )
    if {"rival", "passage"} & set(columns):
        raise InputError(
            f"{table.name} holds pairs or passages; only ratings of answers are imported."
        )
    numbers = (row.get(name) for _, row in rows for name in ("value", "seconds"))
    cells = Cells(table, decimal_mark(numbers))
    return cells, [_read_rating(cells, number, row) for number, row in rows]


def _read_rating(cells: Cells, number: int, row: dict[str, Any]) -> Rating:
    def read(column: str, parse: Callable[[Any], Any], *, required: bool = False) -> Any:
        try:
            parsed = parse(row.get(column))
        except ValueError as error:
            raise cells.table.fault(number, column, str(error)) from None
        if required and parsed is None:
            raise cells.table.fault(number, column, "it is empty.")
        return parsed

    value = None if is_blank(row.get("value")) else row["value"]
    return Rating(
        row=number,
        value=value,
        run=read("run", cells.text),
        reviewer=read("reviewer", cells.text, required=True),
        criterion=read("criterion", cells.text, required=value is not None),
        comment=read("comment", cells.text),
        id=read("id", cells.id, required=True),
        flagged=read("flagged", cells.boolean),
        seconds=read("seconds", cells.amount),
        spans=read("spans", lambda cell: _read_spans(cells, cell)),
        kind=read("kind", lambda cell: _read_choice(cells, cell, _KINDS)) or "label",
        labelled_by=read("labelled_by", lambda cell: _read_choice(cells, cell, _LABELLERS)),
    )


def _read_choice(cells: Cells, cell: Any, choices: tuple[str, ...]) -> str | None:
    text = (cells.text(cell) or "").casefold()
    if text and text not in choices:
        raise ValueError(f"expected {format_list(choices)}, found {short_repr(text)}.")
    return text or None


def _read_spans(cells: Cells, cell: Any) -> list[Span] | None:
    pairs = cells.sequence(cell)
    if pairs is None:
        return None
    for pair in pairs:
        if not isinstance(pair, list) or [type(offset) for offset in pair] != [int, int]:
            raise ValueError(f"expected a list of [start, end], found {short_repr(cell)}.")
    return [Span("answer", start, end) for start, end in pairs]


def answer_in(cells: Cells, cell: Any, criterion: Criterion) -> Answer | None:
    """Read a cell as an answer to the criterion. `None` means that it was not rated."""
    options = {option.casefold(): option for option in criterion.options}
    answer: Any
    if criterion.type == "comment":
        answer = cells.text(cell)
    elif is_nothing(cell) and str(cell).strip().casefold() not in options:
        return None
    elif criterion.type == "scale":
        number = cells.number(cell) or 0.0
        answer = int(number) if number.is_integer() else number
    elif criterion.type == "yes_no":
        answer = cells.boolean(cell)
    elif criterion.type == "category":
        answer = options.get((cells.text(cell) or "").casefold(), cell)
    else:
        names = [cell] if str(cell).casefold() in options else cells.ids(cell) or []
        answer = list(dict.fromkeys(options.get(str(name).casefold(), name) for name in names))
    if answer is not None:
        criterion.check(answer)
    return answer  # type: ignore[no-any-return]
