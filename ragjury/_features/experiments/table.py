"""The experiment table: its columns, and searching, filtering and sorting its runs."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import Comparison, Leaderboard
from ragjury._features.experiments import parameters
from ragjury._features.experiments.pareto import leading_prices
from ragjury._formatting import short_repr
from ragjury._records.run import Result, RunInfo

_VERDICTS_WORST_FIRST = ("worse", "mixed", "inconclusive", "better")
_MAX_FILTER_VALUES = 30
_MAX_DEFAULT_PARAMETERS = 6
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(
    r'(?<![^\s<>=!,"])([^\s<>=!,]++)\s*(<=|>=|!=|==|<|>|=)\s*("[^"]*"|[^\s<>=!,]+)'
)


class ColumnKind(Enum):
    """What a column of the table holds."""

    RUN = auto()
    PARAMETER = auto()
    METRIC = auto()
    VERDICT = auto()
    NOTE = auto()
    CASES = auto()
    CREATED = auto()
    COMMIT = auto()


@dataclass(frozen=True)
class Column:
    """A column. Its `key` is its name, with a prefix where another column has that name too."""

    kind: ColumnKind
    name: str
    key: str


@dataclass(frozen=True)
class ExperimentTable:
    """The runs of a leaderboard as a table.

    Attributes:
        compare: Gives a run's comparison with the baseline. It is called only where it is needed.
    """

    leaderboard: Leaderboard
    baseline: RunInfo | None
    compare: Callable[[RunInfo], Comparison | None]

    @cached_property
    def varying(self) -> list[str]:
        """The parameters in which the runs differ."""
        return parameters.varying_parameters(self.leaderboard.runs)

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Every column that the table can show, by its key."""
        fixed = [k for k in ColumnKind if k not in (ColumnKind.PARAMETER, ColumnKind.METRIC)]
        columns = [Column(kind, kind.name.lower(), kind.name.lower()) for kind in fixed]
        for kind, prefix, names in (
            (ColumnKind.METRIC, "metrics", self.leaderboard.primary.lead(self.leaderboard.metrics)),
            (ColumnKind.PARAMETER, "parameters", parameters.parameter_names(self.leaderboard.runs)),
        ):
            taken = {column.key for column in columns}
            columns += [
                Column(kind, name, f"{prefix}.{name}" if name in taken else name) for name in names
            ]
        return {column.key: column for column in columns}

    def column_of(self, kind: ColumnKind, name: str) -> Column:
        """The column of a metric or a parameter."""
        return next(c for c in self.columns.values() if (c.kind, c.name) == (kind, name))

    def default_columns(self, ranked_by: str | None) -> list[Column]:
        """The parameters that vary, the verdict, the primary metrics, and time and cost."""
        metrics = self.leaderboard.columns(ranked_by) if ranked_by else []
        measured = self.leaderboard.metrics.values()
        failures = [metric for metric in measured if metric.signal == "errors" and metric.headline]
        prices = [*leading_prices(measured), *failures]
        varying = self.varying[:_MAX_DEFAULT_PARAMETERS]
        columns = [self.column_of(ColumnKind.PARAMETER, name) for name in varying]
        if self.baseline:
            columns.append(self.columns["verdict"])
        columns += [self.column_of(ColumnKind.METRIC, m.name) for m in [*metrics, *prices]]
        if any(run.note for run in self.leaderboard.runs):
            columns.append(self.columns["note"])
        return list(dict.fromkeys(columns))

    def result(self, run: RunInfo, column: Column) -> Result | None:
        """A run's result in a metric's column, if it has a value."""
        result = self.leaderboard.results[run.name].get(column.name)
        return result if result and result.aggregate.value is not None else None

    def comparison(self, run: RunInfo) -> Comparison | None:
        """A run's comparison with the baseline, if there can be one."""
        return self.compare(run) if self.baseline and run.id != self.baseline.id else None

    def value(self, run: RunInfo, column: Column) -> Any:
        """What a cell holds, as plain data. It is `None` if the cell is empty."""
        match column.kind:
            case ColumnKind.RUN:
                return run.name
            case ColumnKind.PARAMETER:
                value = run.parameters.get(column.name)
                text = parameters.parameter_text(run, column.name)
                return value if parameters.is_number(value) else text or None
            case ColumnKind.METRIC:
                result = self.result(run, column)
                return result.aggregate.value if result else None
            case ColumnKind.VERDICT:
                comparison = self.comparison(run)
                return comparison.verdict if comparison else None
            case ColumnKind.NOTE:
                return run.note or None
            case ColumnKind.CASES:
                return run.cases
            case ColumnKind.CREATED:
                return run.created_at.isoformat(timespec="seconds")
            case ColumnKind.COMMIT:
                return run.provenance.get("commit")

    @cached_property
    def filters(self) -> dict[str, tuple[Column, str]]:
        """The conditions to choose from, such as `top_k = 5`, each with its column and value."""
        filters = {}
        for name in self.varying:
            column = self.column_of(ColumnKind.PARAMETER, name)
            ordered = self.sorted(self.leaderboard.runs, column, descending=False)
            texts = dict.fromkeys(filter(None, (self._text(run, column) for run in ordered)))
            if len(texts) <= _MAX_FILTER_VALUES:
                for text, label in parameters.distinct_labels(texts, 80).items():
                    filters[f"{column.key} = {label}"] = column, text
        for verdict in _VERDICTS_WORST_FIRST[::-1] if self.baseline else ():
            filters[f"verdict = {verdict}"] = self.columns["verdict"], verdict
        return filters

    def filtered(self, runs: Iterable[RunInfo], chosen: Sequence[str]) -> list[RunInfo]:
        """The runs that have, in each column, one of the values of the `chosen` filters."""
        allowed: dict[Column, set[str]] = {}
        for column, text in map(self.filters.__getitem__, chosen):
            allowed.setdefault(column, set()).add(text)
        # A verdict takes a comparison, so it is asked for last.
        columns = sorted(allowed, key=lambda column: column.kind is ColumnKind.VERDICT)
        return [run for run in runs if all(self._text(run, c) in allowed[c] for c in columns)]

    def searched(self, runs: Iterable[RunInfo], search: str) -> list[RunInfo]:
        """The runs that meet each condition, such as `top_k>=5`, and that mention each word."""
        words = [word for word in _CONDITION.sub(" ", search).casefold().split() if word != ","]
        found = [run for run in runs if all(word in _mentions(run) for word in words)]
        for key, sign, wanted in _CONDITION.findall(search):
            if key not in self.columns:
                raise not_found_error("column", key, self.columns)
            found = [run for run in found if self._meets(run, self.columns[key], sign, wanted)]
        return found

    def _meets(self, run: RunInfo, column: Column, sign: str, wanted: str) -> bool:
        value, wanted = self.value(run, column), wanted.strip('"')
        number = _as_number(wanted)
        if sign in _ORDERINGS:
            if column.kind is ColumnKind.CREATED:
                return bool(_ORDERINGS[sign](value[: len(wanted)], wanted))
            if number is None:
                raise InputError(f"{sign} needs a number after it, not {short_repr(wanted)}.")
            return parameters.is_number(value) and bool(_ORDERINGS[sign](value, number))
        is_equal = self._text(run, column).casefold() == wanted.casefold()
        if column.kind is ColumnKind.METRIC and value is not None and number is not None:
            # A metric is typed as it is shown, which is rounded.
            value = round(value, len(wanted.partition(".")[2])) if "." in wanted else value
        return (is_equal or (number is not None and value == number)) == (sign != "!=")

    def _text(self, run: RunInfo, column: Column) -> str:
        if column.kind is ColumnKind.PARAMETER:
            return parameters.parameter_text(run, column.name)
        value = self.value(run, column)
        return "" if value is None else str(value)

    def sorts_descending(self, column: Column) -> bool:
        """Whether a column is first sorted from high to low, to put the best or newest first."""
        if column.kind is ColumnKind.METRIC:
            return self.leaderboard.metrics[column.name].higher_is_better
        return column.kind in (ColumnKind.VERDICT, ColumnKind.CREATED, ColumnKind.CASES)

    def sorted(self, runs: Iterable[RunInfo], column: Column, *, descending: bool) -> list[RunInfo]:
        """Order runs by a column, the newest first among equals, and those with no value last."""

        def key(run: RunInfo) -> Any:
            if column.kind is ColumnKind.PARAMETER:
                return parameters.sort_key(run, column.name)
            value = self.value(run, column)
            if column.kind is ColumnKind.VERDICT:
                return _VERDICTS_WORST_FIRST.index(value)
            return value.casefold() if isinstance(value, str) else value

        is_metric = column.kind is ColumnKind.METRIC
        copies = self.leaderboard.left_out(column.name) if is_metric else ()
        ranked: list[RunInfo] = []
        unranked: list[RunInfo] = []
        for run in sorted(runs, key=lambda run: -run.id):
            has_rank = self.value(run, column) is not None and run.name not in copies
            (ranked if has_rank else unranked).append(run)
        unranked.sort(key=lambda run: run.name in copies)
        return sorted(ranked, key=key, reverse=descending) + unranked


def _mentions(run: RunInfo) -> str:
    """The text of a run that a search looks in."""
    values = (parameters.parameter_text(run, name) for name in run.parameters)
    return "\n".join([run.name, run.note, run.provenance.get("commit") or "", *values]).casefold()


def _as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
