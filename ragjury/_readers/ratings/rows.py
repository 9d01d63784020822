"""Making a `Rating` of each cell that holds one: a reviewer's answer to one criterion."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ragjury._formatting import format_list, short_repr
from ragjury._readers.agent_cells import repeat_in
from ragjury._readers.cells import Cells, decimal_mark, is_nothing
from ragjury._readers.ratings.columns import CHOICES
from ragjury._readers.ratings.sampling import Sampling, read_design, read_probability, sampling_of
from ragjury._readers.ratings.sheet import HOW_TO_FIT_A_SCALE, RatingSheet
from ragjury._readers.ratings.use import IGNORED, Use
from ragjury._readers.table import is_blank
from ragjury._records.metric import Span
from ragjury._records.rubric import Answer, Criterion

_STEP_NUMBERS = re.compile(r"\d{1,9}(\.0|([\s,;]+\d{1,9})*)", re.ASCII)
_WORDED_POINT = re.compile(r"(\d{1,2})(?: ?/ ?\d{1,2}| ?[-–:=.)(] ?[^\W\d]\D*| stars?)")


@dataclass(frozen=True)
class Rating:
    """One rating, or a skip or a comment with none. A field is `None` where the file has none.

    `value` is the cell as it was, because only the criterion can tell how to read it. `column` is
    where it stands.
    """

    row: int
    column: str
    run: str | None
    id: str | None
    repeat: int | None
    question: str | None
    answer: str | None
    reviewer: str
    criterion: str | None
    value: Any
    kind: str
    labelled_by: str | None
    comment: str | None
    flagged: bool | None
    spans: list[Span] | None
    wrong_steps: list[int] | None
    seconds: float | None
    sampling: Sampling | None


class FractionError(ValueError):
    """A rating that lies between two whole numbers, which no scale takes."""


def read_ratings(sheet: RatingSheet, reviewer: str, criterion: str) -> tuple[Cells, list[Rating]]:
    """Read a sheet's rows. Returns the parsers for the values, and the ratings.

    `reviewer` and `criterion` are those of the ratings for which the file names none.
    """
    survey = sheet.survey
    numeric = [name for name, use in sheet.uses.items() if use.field in ("value", "seconds")]
    numbers = (cell for name in numeric for cell in survey.cells(name))
    reader = _RowReader(sheet, Cells(sheet.table, decimal_mark(numbers)), reviewer, criterion)
    ratings = []
    row: dict[str, Any] = {}
    used = {name: use for name, use in sheet.uses.items() if use != IGNORED}
    for number, record in sheet.table.rows:
        above, row = row, {name: survey.cell(record, name) for name in used}
        for name, use in used.items():
            if use.fills_down and is_blank(row[name]):
                row[name] = above.get(name)
        ratings += reader.ratings_in(number, row)
    return reader.cells, ratings


class _RowReader:
    def __init__(self, sheet: RatingSheet, cells: Cells, reviewer: str, criterion: str) -> None:
        self.sheet = sheet
        self.cells = cells
        self.reviewer = reviewer
        self.criterion = criterion
        self.columns: dict[Use, list[str]] = defaultdict(list)
        # The columns of ratings that make up one label, by its run and its reviewer.
        self.labels: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
        for name, use in sheet.uses.items():
            self.columns[replace(use, fills_down=False)].append(name)
            if use.field == "value":
                self.labels[use.run, use.reviewer].append(name)

    def ratings_in(self, number: int, row: Mapping[str, Any]) -> list[Rating]:
        ratings = []
        for (run, reviewer), columns in self.labels.items():
            ratings += self._label(number, row, run, reviewer, columns)
        return ratings

    def _label(
        self,
        number: int,
        row: Mapping[str, Any],
        run: str | None,
        reviewer: str | None,
        columns: list[str],
    ) -> list[Rating]:
        """The ratings that one reviewer gave to one answer in a row."""
        cells = self.cells

        def holders(field: str) -> list[str]:
            """The columns of a field: this label's own, and then those of the whole row."""
            uses = [Use(field, run, reviewer), Use(field, None, reviewer), Use(field, run)]
            uses = list(dict.fromkeys([*uses, Use(field)]))
            return [name for use in uses for name in self.columns.get(use, ())]

        def read(field: str, parse: Callable[[Any], Any], *, required: bool = False) -> Any:
            for column in holders(field)[:1]:
                try:
                    parsed = parse(row[column])
                except ValueError as error:
                    remedy = self.sheet.remedy("To go on without this column", {column: IGNORED})
                    raise cells.table.fault(number, column, str(error), remedy) from None
                if required and parsed is None:
                    use = Use(field, fills_down=True)
                    remedy = self.sheet.remedy("If it repeats the cell above", {column: use})
                    is_possible = number > cells.table.rows[0][0] and reviewer is None
                    remedies = [remedy] if is_possible else []
                    raise cells.table.fault(number, column, "it is empty.", *remedies)
                return parsed
            return None

        filled = [name for name in columns if not is_blank(row[name])]
        kind = read("kind", lambda cell: _read_choice(cells, cell, CHOICES["kind"])) or "label"
        flagged = read("flagged", cells.boolean)
        remarks = [name for name in holders("comment") if not is_blank(row[name])]
        is_only_label = len(self.labels) == 1
        has_own_remark = any(
            is_only_label or self.sheet.uses[name].is_qualified for name in remarks
        )
        wrong_steps = read("wrong_steps", lambda cell: _read_step_numbers(cells, cell))
        is_marked = kind == "skip" or ((flagged or wrong_steps) and is_only_label)
        if not (filled or has_own_remark or is_marked or self.sheet.has_own_columns):
            return []

        texts = {name: _as_text(cells, row[name]) for name in remarks}
        if len(holders("comment")) > 1:
            texts = {name: f"{name}: {text}" for name, text in texts.items()}
        if reviewer and not self.columns.get(Use("reviewer", None, reviewer)):
            signature = reviewer
        else:
            signature = read("reviewer", cells.text, required=True) or self.reviewer
        needs_criterion = any(not self.sheet.uses[name].criterion for name in filled)
        label = Rating(
            row=number,
            column=columns[0],
            run=run or read("run", cells.text),
            id=read("id", cells.id),
            repeat=read("repeat", repeat_in),
            question=read("question", lambda cell: _as_text(cells, cell)),
            answer=None if run else read("answer", lambda cell: _as_text(cells, cell)),
            reviewer=signature,
            criterion=read("criterion", cells.text, required=needs_criterion),
            value=None,
            kind=kind,
            labelled_by=read(
                "labelled_by", lambda cell: _read_choice(cells, cell, CHOICES["labelled_by"])
            ),
            comment="\n".join(filter(None, texts.values())) or None,
            flagged=flagged,
            spans=read("spans", lambda cell: _read_spans(cells, cell)),
            wrong_steps=wrong_steps,
            seconds=read("seconds", cells.seconds),
            sampling=sampling_of(
                read("sampling", lambda cell: _read_choice(cells, cell, CHOICES["sampling"])),
                read("inclusion_probability", lambda cell: read_probability(cells, cell)),
                read("sample_design", read_design),
            ),
        )
        ratings = [
            replace(
                label,
                column=name,
                criterion=self.sheet.uses[name].criterion or label.criterion or self.criterion,
                value=row[name],
            )
            for name in filled
        ]
        return ratings or [label]


def _as_text(cells: Cells, cell: Any) -> str | None:
    is_structure = isinstance(cell, list | dict)
    return json.dumps(cell, ensure_ascii=False) if is_structure else cells.text(cell)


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


def _read_step_numbers(cells: Cells, cell: Any) -> list[int] | None:
    if _STEP_NUMBERS.fullmatch(str(cell)):
        # A spreadsheet turns 7 into 7.0.
        return list(map(int, re.findall(r"\d+", str(cell).removesuffix(".0"))))
    numbers = cells.sequence(cell)
    if numbers is None:
        return None
    if any(type(number) is not int for number in numbers):
        raise ValueError(f"expected steps' numbers, such as 3, 5, found {short_repr(cell)}.")
    return numbers


def point_in(cell: Any) -> str | None:
    """The point of a scale that a form has written with its words: "4 - good", "4/5", "4 stars"."""
    match = _WORDED_POINT.fullmatch(cell.strip()) if isinstance(cell, str) else None
    return match[1] if match else None


def answer_in(cells: Cells, cell: Any, criterion: Criterion) -> Answer | None:
    """Read a cell as an answer to the criterion. `None` means that it was not rated."""
    options = {option.casefold(): option for option in criterion.options}
    answer: Any
    if criterion.type == "comment":
        answer = cells.text(", ".join(map(str, cell)) if isinstance(cell, list) else cell)
    elif is_nothing(cell) and str(cell).strip().casefold() not in options:
        return None
    elif criterion.type == "scale":
        number = cells.number(point_in(cell) or cell) or 0.0
        if not number.is_integer():
            raise FractionError(f"{criterion.name} cannot take {number:g}. {HOW_TO_FIT_A_SCALE}")
        answer = int(number)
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
