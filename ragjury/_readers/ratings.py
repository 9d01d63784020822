"""Reading a long table of ratings: a row for each reviewer, answer and criterion."""

from dataclasses import dataclass
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.cells import Cells, decimal_mark, is_nothing
from ragjury._readers.files import Source, read_table
from ragjury._readers.table import Table, is_blank, plain_name
from ragjury._records.metric import Span
from ragjury._records.rubric import Answer, Criterion

_REQUIRED = ("id", "reviewer", "criterion", "value")
_OPTIONAL = ("run", "kind", "labelled_by", "comment", "flagged", "spans", "seconds")
_KINDS = {"kind": ("label", "ruling", "skip"), "labelled_by": ("person", "model")}


@dataclass(frozen=True)
class Rating:
    """`value` is the cell as it was. Where a column is absent or empty, its field is `None`."""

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
    table = read_table(source, (_REQUIRED + _OPTIONAL).__contains__, "the ratings")
    rows = [(n, {plain_name(name): cell for name, cell in row.items()}) for n, row in table.rows]
    found = list(dict.fromkeys(name for _, row in rows for name in row))
    if missing := [name for name in _REQUIRED if name not in found]:
        raise InputError(
            f"{table.name} lacks {format_list(missing)}. Ratings have the columns run, id, "
            "reviewer, "
            f"criterion and value; this has {format_list(found)}."
        )
    if {"rival", "passage"} & set(found):
        raise InputError(
            f"{table.name} holds pairs or passages; only ratings of answers are imported."
        )
    cells = Cells(
        table, decimal_mark(row.get(name) for _, row in rows for name in ("value", "seconds"))
    )
    return cells, [_rating(table, cells, number, row) for number, row in rows]


def _rating(table: Table, cells: Cells, number: int, row: dict[str, Any]) -> Rating:
    def word(column: str) -> str | None:
        text = (cells.text(row.get(column)) or "").casefold()
        if text and text not in _KINDS[column]:
            raise ValueError(f"expected {format_list(_KINDS[column])}, found {short_repr(text)}.")
        return text or None

    def spans(cell: Any) -> list[Span] | None:
        pairs = cells.sequence(cell)
        if not all(
            isinstance(p, list) and [type(end) for end in p] == [int, int] for p in pairs or ()
        ):
            raise ValueError(f"expected a list of [start, end], found {short_repr(cell)}.")
        return None if pairs is None else [Span("answer", *pair) for pair in pairs]

    readers = dict.fromkeys(("run", "reviewer", "criterion", "comment"), cells.text)
    fields: dict[str, Any] = {"value": None if is_blank(row.get("value")) else row["value"]}
    others = {"id": cells.id, "flagged": cells.boolean, "seconds": cells.amount, "spans": spans}
    for column in (*readers, *others, *_KINDS):
        try:
            fields[column] = (
                word(column) if column in _KINDS else (readers | others)[column](row.get(column))
            )
            is_needed = column in ("id", "reviewer") or (
                column == "criterion" and fields["value"] is not None
            )
            if is_needed and fields[column] is None:
                raise ValueError("it is empty.")
        except ValueError as error:
            raise table.fault(number, column, str(error)) from None
    fields["kind"] = fields["kind"] or "label"
    return Rating(number, **fields)


def answer_in(cells: Cells, cell: Any, criterion: Criterion) -> Answer | None:
    """The cell as an answer to the criterion; `None` where it was not rated."""
    spelled = {option.casefold(): option for option in criterion.options}
    answer: Any
    if criterion.type == "comment":
        answer = cells.text(cell)
    elif is_nothing(cell) and str(cell).strip().casefold() not in spelled:
        return None
    elif criterion.type == "scale":
        number = cells.number(cell) or 0.0
        answer = int(number) if number.is_integer() else number
    elif criterion.type == "yes_no":
        answer = cells.boolean(cell)
    elif criterion.type == "category":
        answer = spelled.get((cells.text(cell) or "").casefold(), cell)
    else:
        names = [cell] if str(cell).casefold() in spelled else cells.ids(cell) or []
        answer = list(dict.fromkeys(spelled.get(str(name).casefold(), name) for name in names))
    if answer is not None:
        criterion.check(answer)
    return answer  # type: ignore[no-any-return]
