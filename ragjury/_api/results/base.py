"""What all results share: each is the dict of its command's `--json`, with typed properties."""

import inspect
from collections.abc import Iterable, Mapping
from functools import partial
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, get_args, get_origin

from ragjury._render.console import Document, as_text
from ragjury._render.notebook import as_html

if TYPE_CHECKING:
    from pandas import DataFrame


class Record(dict[str, Any]):
    """A dict whose keys can also be read as typed properties."""

    def __init_subclass__(cls) -> None:
        for name, annotation in inspect.get_annotations(cls).items():
            if not name.startswith("_"):
                setattr(cls, name, property(partial(_typed_value, key=name, kind=annotation)))


def _typed_value(record: Record, key: str, kind: Any) -> Any:
    return _typed(record.get(key), kind)


def _typed(value: Any, kind: Any) -> Any:
    """Wrap the dicts inside a value as the records that its annotation names.

    The stored value stays plain, so that code which reads it by its key gets what it always has.
    """
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        return _typed(value, arguments[0])
    if origin is list:
        return [_typed(item, arguments[0]) for item in value]
    if origin is dict:
        return {name: _typed(item, arguments[1]) for name, item in value.items()}
    return kind(value) if inspect.isclass(kind) and issubclass(kind, Record) else value


class Result(Record):
    """What a function returns: the dict that its command prints with `--json`.

    It prints as the command's tables, and a notebook shows those as HTML.
    """

    # The column that names the rows of its frame, if one does.
    _index: ClassVar[str | tuple[str, ...] | None] = None

    def __init__(self, content: Mapping[str, Any] | Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__(content)
        self._document = (
            content if isinstance(content, Document) else Document({}, [dict.__repr__(self)])
        )

    def to_frame(self) -> "DataFrame":
        """Tabulate it. Its class says what a row is; otherwise there is one, with every key."""
        from pandas import DataFrame

        rows = list(self._rows())
        if self._index is None:
            return DataFrame(rows)
        index = [self._index] if isinstance(self._index, str) else list(self._index)
        return (DataFrame(rows) if rows else DataFrame(columns=index)).set_index(index)

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return [dict(self)]

    def __repr__(self) -> str:
        return as_text(self._document.everything)

    def _repr_html_(self) -> str:
        return as_html(self._document.everything)


def named_rows(column: str, by_name: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Turn dicts that are keyed by a name into rows that have the name in a column."""
    return [{column: name, **row} for name, row in by_name.items()]


class Estimate(Record):
    """A value with its 95% interval. Each is `None` where it is not defined."""

    value: float | None
    low: float | None
    high: float | None


class Measurement(Estimate):
    """A metric's value and interval over some cases, with how many it scored and did not."""

    scored: int
    skipped: int
    errors: int
    pending: int
    distinct_cases: int
    units: int
