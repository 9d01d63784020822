"""A store's filters, in the SQL that its library sends for them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ragjury._diagnostics import plans
from ragjury._diagnostics.catalog import Column
from ragjury._diagnostics.rag.searches import CONDITIONS
from ragjury._diagnostics.rag.stores import Library, Store
from ragjury._diagnostics.session import Unavailable

_MAX_VALUES = 20
_NUMBER = r"'^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$'"
_INTEGER = "'^-?[0-9]{1,9}$'"
# Strings and quoted names come first, since a bracket in one opens nothing.
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|[()]|[^'"()]+""")
_NAME = r'(?:\w+|"[^"]+")'
_COLUMN_OF_A_JOIN = re.compile(rf"\(*{_NAME}\.{_NAME}")
_AND = re.compile(" AND ")
_COMPARISON = re.compile(r" (?:(?P<btree>=|[<>]=?)|(?P<gin>@>|&&|\?[|&]?)) ")


@dataclass(frozen=True)
class Filter:
    """A condition that searches put on a store's rows.

    Attributes:
        forms: Ways to write it, with its rarest value. It has an index if any of them can use one.
        key: What an index for it must be on. It is empty if no index can serve it.
        searches: Conditions as the application sends them, each with how many rows meet it.
    """

    forms: tuple[str, ...]
    key: str = ""
    method: str = "btree"
    searches: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class _Field:
    """A column or a key of the metadata: the SQL for its value, and how searches compare that."""

    json: str
    key: str
    is_list: bool
    column: Column | None = None


def named_filter(store: Store, name: str) -> Filter:
    """A filter of the set-up, with values that the store really has."""
    place = store.filtered_by(name)
    if isinstance(place, Column):
        key = ""
        field = _Field(f"to_jsonb({place.sql})", place.sql, place.category == "A", place)
    else:
        key = place
        field = _metadata_field(store, key)
    values = _values(store, field)
    if not values:
        raise Unavailable("No row with an embedding has a value for it.")
    conditions = [_condition(store, field, value) for value in values]
    forms = [conditions[0]]
    index_key = field.key
    if store.library is Library.LANGCHAIN_SHARED:
        assert store.metadata
        path = store.literal(f"$.{json.dumps(key)} == $value")
        variables = (store.literal(f'{{"value": {value.json}}}') for value in values)
        conditions = [
            f"jsonb_path_match({store.metadata.sql}::jsonb, {path}, {each})" for each in variables
        ]
        if field.is_list:
            forms, index_key = [conditions[0]], ""
    elif store.library is None and store.metadata and not field.column and not field.is_list:
        document = values[0].json
        for part in reversed(key.split(".")):
            document = f"{{{json.dumps(part)}: {document}}}"
        forms.append(f"{store.metadata.sql}::jsonb @> {store.literal(document)}")
    searches = tuple(
        (f"{_in_collection(store, value.collection)}{condition}", value.rows)
        for value, condition in zip(values, conditions, strict=True)
    )
    method = "gin" if field.is_list else "btree"
    return Filter(tuple(forms), index_key, method, searches)


def collection_filter(store: Store) -> Filter | None:
    """The condition that LangChain's PGVector puts on every search, where it leaves rows out."""
    if store.library is not Library.LANGCHAIN_SHARED or len(store.census.lengths) < 2:
        return None
    sizes = sorted(
        (lengths.total(), collection)
        for collection, lengths in store.census.lengths.items()
        if collection
    )
    spread = sizes[:: -(-len(sizes) // _MAX_VALUES)]
    searches = tuple((f"collection_id = {store.literal(name)}", rows) for rows, name in spread)
    return Filter((), searches=searches)


def _in_collection(store: Store, collection: str) -> str:
    is_shared = store.library is Library.LANGCHAIN_SHARED and collection
    return f"collection_id = {store.literal(collection)} AND " if is_shared else ""


def _metadata_field(store: Store, key: str) -> _Field:
    assert store.metadata
    *parents, last = map(store.literal, store.path_of(key))
    parent = " -> ".join([store.metadata.sql, *parents])
    as_json = " -> ".join([f"{store.metadata.sql}::jsonb", *parents, last])
    text = f"{parent} ->> {last}"
    (kinds,) = store.read(
        f"""SELECT bool_or(jsonb_typeof({as_json}) = 'array') AS is_list,
                   bool_and(jsonb_typeof({as_json}) = 'number') AS is_number,
                   bool_and(jsonb_typeof({as_json}) = 'boolean') AS is_boolean,
                   bool_and({text} ~ {_NUMBER}) AS is_numeral,
                   bool_and({text} ~ {_INTEGER}) AS is_integer
              FROM {store.table.source(store.share)} WHERE {text} IS NOT NULL"""
    )
    if kinds.is_list:
        return _Field(as_json, f"({as_json})", is_list=True)
    cast = ""
    if store.library is Library.LLAMAINDEX and kinds.is_numeral:
        cast = "double precision"  # for whatever float() takes, also a string
    elif store.library is Library.LANGCHAIN and kinds.is_number:
        cast = "integer" if kinds.is_integer else "double precision"
    elif store.library is Library.LANGCHAIN and kinds.is_boolean:
        cast = "boolean"
    return _Field(as_json, f"(({text})::{cast})" if cast else f"({text})", is_list=False)


def _values(store: Store, field: _Field) -> list[Any]:
    """Some of a field's values, from the rarest to the most common, each with its rows."""
    value = field.json
    source = store.table.source(store.share)
    if field.is_list:
        items = f"CASE jsonb_typeof({value}) WHEN 'array' THEN {value} END"
        source += f", LATERAL (SELECT DISTINCT jsonb_array_elements({items})) AS items (one_item)"
        value = "items.one_item"
    collection = store.collection_sql if store.library is Library.LANGCHAIN_SHARED else "''::text"
    return store.read(
        f"""SELECT DISTINCT ON (part)
                   collection, value::text AS json, value #>> '{{}}' AS text, rows
              FROM (SELECT {collection} AS collection, {value} AS value, count(*) AS rows,
                           ntile({_MAX_VALUES}) OVER (ORDER BY count(*), {value}) AS part
                      FROM {source}
                     WHERE jsonb_typeof({value}) <> 'null' AND {store.is_searchable}
                     GROUP BY 1, 2) AS counted
             ORDER BY part, rows, collection, value"""
    )


def _condition(store: Store, field: _Field, value: Any) -> str:
    if not field.is_list:
        return f"{field.key} = {store.literal(value.text)}"
    if field.column:
        return f"{field.key} @> ARRAY[{store.literal(value.text)}]::{field.column.type_sql}"
    return f"{field.key} @> {store.literal(f'[{value.json}]')}"


def planned_filters(store: Store, scan: plans.Node) -> Iterator[Filter]:
    """The conditions that a step of a verbose plan puts on the store's columns and metadata."""
    alias = re.escape(scan["Alias"])
    prefix = re.compile(rf'(?<![\w."])(?:{alias}|"{alias}")\.')
    for condition in (each for part in CONDITIONS for each in _split(scan.get(part, ""), _AND)):
        # A limit on the distance, and a value from a subquery, are no filters of this kind.
        if re.search(r"<[=#+-]>|\$\d|Plan ", condition):
            continue
        plain = prefix.sub("", condition)
        if condition.startswith("jsonb_path_match("):
            yield Filter((plain,))
        elif len(sides := _split(condition, _COMPARISON)) == 2:
            left, right = sides
            if not prefix.search(left) or _COLUMN_OF_A_JOIN.match(right):
                continue
            key = re.sub(rf"^\(({_NAME})\)::text$", r"\1", prefix.sub("", left))
            # Every search has this one. It is a foreign key, whose index has a check of its own.
            if store.library is Library.LANGCHAIN_SHARED and key == "collection_id":
                continue
            if not re.fullmatch(_NAME, key) and _unbracketed(key) == key:
                key = f"({key})"
            operator = _COMPARISON.match(condition, condition.index(left) + len(left))
            yield Filter((plain,), key, "gin" if operator and operator["gin"] else "btree")


def _unbracketed(sql: str) -> str:
    """SQL without the one pair of brackets that holds all of it, if it has such a pair."""
    depth = 0
    for token in _TOKEN.finditer(sql):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return sql[1:-1] if token[0] == ")" and token.end() == len(sql) else sql
    return sql


def _split(sql: str, separator: re.Pattern[str]) -> list[str]:
    """The parts of an expression, between the separators that are in no inner bracket or string."""
    parts = [""]
    depth = 0
    for token in _TOKEN.findall(_unbracketed(sql)):
        depth += {"(": 1, ")": -1}.get(token, 0)
        start = 0
        if depth == 0 and token[0] not in "'\"":
            for found in separator.finditer(token):
                parts[-1] += token[start : found.start()]
                parts.append("")
                start = found.end()
        parts[-1] += token[start:]
    return parts
