"""Fixes that add an index, without leaving a duplicate or an invalid one behind."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Index, Table
from ragjury._diagnostics.fixes.script import LOCK_TIMEOUT, Fix, do_block
from ragjury._diagnostics.session import spelt

# Up to these sizes a build takes seconds. That is worth the safety of one transaction.
_QUICK_BYTES = 64 * 2**20
_QUICK_HNSW_ROWS = 10_000
MAX_NAME_BYTES = 63
# A B-tree refuses an entry of over 2,704 bytes.
_MAX_KEY_BYTES = 2_000
# The categories of types that a B-tree can order: numbers, texts, times and enums.
_ORDERED = "NSDTE"
# What the server adds when it prints a definition: casts of text, schemas and brackets. Quoted
# values and names are matched first, so that they can be kept as they are.
_PRINTED_ONLY = re.compile(
    r"""('[^']*'|"[^"]*")|::(?:text|regconfig|character varying)\b|\w+\.(?=\w)|[\s()]"""
)


def writes_wait(table: Table) -> str:
    """The note of a fix that holds up writes to a table, but not reads."""
    return f"Writes to {table.sql} wait until this ends."


def is_quick_to_index(table: Table, method: str = "btree") -> bool:
    """Whether a build is over so soon that writes may as well wait for it."""
    return table.bytes <= _QUICK_BYTES and (method != "hnsw" or table.rows <= _QUICK_HNSW_ROWS)


def serves_key(index: Index, foreign_key: Any) -> bool:
    """Whether the index finds the rows that refer to a given one through this foreign key."""
    # An index of only the rows that are not NULL finds every row that refers to something.
    is_whole = not index.condition or re.fullmatch(
        rf"\{{NULLTEST :arg \{{VAR [^{{}}]*:varattno {index.keys[0]} [^{{}}]*}} "
        rf":nulltesttype 1 [^{{}}]*}}",
        index.condition,
    )
    leads = set(index.keys[: len(foreign_key.keys)]) == set(foreign_key.keys)
    # A unique index on a part of the key narrows the search to one row.
    narrows = index.is_unique and set(index.keys) <= set(foreign_key.keys)
    return bool(index.is_valid and is_whole and (leads or narrows))


def is_ordered(column: Column) -> bool:
    """Whether the column's type is of a kind that every B-tree takes."""
    return column.category in _ORDERED or column.type == "uuid"


def fits_in_btree(catalog: Catalog, table: Table, value: str, *, keys: int = 1) -> bool:
    """Whether this expression is always short enough for a B-tree, as far as is known.

    It shares an entry's room with the index's other `keys`.
    """
    sql = (
        f"SELECT FROM {table.source()} "
        f"WHERE octet_length(({value})::text) > {_MAX_KEY_BYTES // keys} LIMIT 1"
    )
    try:
        return not catalog.session.read(sql, catalog.thresholds.timeout_s)
    except catalog.session.errors:
        return True


def add_index(
    catalog: Catalog,
    table: Table,
    keys: Sequence[str],
    *,
    method: str = "btree",
    options: str = "",
    unique: bool = False,
    where: str = "",
    replaces: Sequence[Index] = (),
    in_transaction: bool = False,
) -> Fix | None:
    """The fix that gives a table this index, or `None` if it has that already.

    `keys` are SQL, each with any operator class. The fix drops the indexes that the new one makes
    redundant, and those in `replaces`. A large table is indexed concurrently, unless the index is
    needed `in_transaction`.
    """
    using = f"USING {method} ({', '.join(keys)})"
    condition = f" WHERE {where}" if where else ""
    shape = using + condition
    alike = [index for index in table.indexes if _has_shape(index, shape)]
    if any(index.is_valid and index.is_unique >= unique for index in alike):
        return None
    if method == "btree" and not where:
        if not unique and any(i.is_valid and _begins_with(i, keys) for i in table.indexes):
            return None
        alike += [index for index in table.indexes if _is_prefix(index, keys)]
    redundant = [i for i in alike if not (i.is_needed or i.is_being_built or i.parent)]
    dropped = dict.fromkeys(index.sql for index in [*redundant, *replaces])
    afterwards = [f"DROP INDEX IF EXISTS {index}" for index in dropped]
    # The planner knows nothing of an expression's values until then.
    if any("(" in key for key in keys):
        afterwards.append(f"ANALYZE {table.sql}")
    notes = [f"It takes the place of {', '.join(dropped)}."] if dropped else []

    name = _free_name(catalog, table, keys, shape, "key" if unique else "idx")
    create = "CREATE UNIQUE INDEX" if unique else "CREATE INDEX"
    # IF NOT EXISTS, since several findings may ask for the same index.
    index = f"IF NOT EXISTS {name} ON {table.sql} {using.removeprefix('USING btree ')}"
    index += (f" WITH ({options})" if options else "") + condition
    is_quick = is_quick_to_index(table, method)
    # A partitioned table cannot be indexed concurrently.
    if is_quick or in_transaction or table.kind == "p":
        notes.append(writes_wait(table))
        if not is_quick:
            notes.append(f"At the size of {table.sql}, its index takes minutes or more to build.")
        return Fix(tuple(notes), (f"{create} {index}", *afterwards), tables=(table.sql,))
    notes.append(
        "A concurrent build holds up no writes. Run the last step even if the build fails: it "
        "removes the invalid index that a failure leaves."
    )
    finish = _finish(catalog, f"{table.schema_sql}.{name}", afterwards)
    steps = (f"{create} CONCURRENTLY {index}", finish)
    return Fix(tuple(notes), standalone=steps, tables=(table.sql,))


def _is_valid(catalog: Catalog, index: str) -> str:
    found = f"to_regclass({catalog.session.literal(index)})"
    return f"EXISTS (SELECT FROM pg_index WHERE indexrelid = {found} AND indisvalid)"


def _finish(catalog: Catalog, index: str, afterwards: Sequence[str]) -> str:
    """The statement that follows a concurrent build, whether that succeeded or not."""
    lines = [
        f"  SET LOCAL lock_timeout = '{LOCK_TIMEOUT}';",
        f"  IF NOT {_is_valid(catalog, index)} THEN",
        f"    DROP INDEX IF EXISTS {index};",
    ]
    if afterwards:
        lines += ["  ELSE", *(f"    {statement};" for statement in afterwards)]
    return do_block("\n".join([*lines, "  END IF;"]))


def _comparable(sql: str) -> str:
    return _PRINTED_ONLY.sub(lambda part: part[1] or "", sql)


def _shape(index: Index) -> str:
    """An index's method, keys and condition, in a form that can be compared."""
    printed = f"USING {(index.definition or '').rpartition(' USING ')[2]}"
    return _comparable(re.sub(r" WITH \([^()]*\)", "", printed))


def _has_shape(index: Index, shape: str) -> bool:
    return _shape(index) == _comparable(shape)


def _begins_with(index: Index, keys: Sequence[str]) -> bool:
    """Whether this index serves every query that a B-tree on these keys would."""
    start = re.escape(_comparable(f"USING btree {', '.join(keys)}"))
    is_start = re.match(rf"{start}(,|INCLUDE|NULLSNOTDISTINCT)", _shape(index))
    return bool(is_start) and not index.condition


def _is_prefix(index: Index, keys: Sequence[str]) -> bool:
    """Whether a B-tree on these keys serves every query that this plain index does."""
    return not index.is_unique and any(
        _has_shape(index, f"USING btree ({', '.join(keys[:length])})")
        for length in range(1, len(keys))
    )


def _free_name(catalog: Catalog, table: Table, keys: Sequence[str], shape: str, end: str) -> str:
    """A name that says what the index is on, and that no other index has."""
    words = re.findall(r"\w+", " ".join([table.name, *keys]).lower())
    stem = "_".join(word.removesuffix("_ops") for word in words)
    name = f"{stem}_{end}"
    meant = digest = table.sql + shape
    # Under IF NOT EXISTS, the second of two suggestions with one name would do nothing.
    while (
        (table.schema, name) in catalog.taken_names
        or len(name.encode()) > MAX_NAME_BYTES
        or catalog.suggested_indexes.setdefault((table.schema, name), meant) != meant
    ):
        digest = hashlib.sha256(digest.encode()).hexdigest()[:6]
        name = f"{stem.encode()[:50].decode(errors='ignore')}_{digest}_{end}"
    return spelt(name)


def drop_index(table: Table, index: Index, *notes: str) -> Fix:
    """The fix that drops an index."""
    if index.is_partitioned:  # it cannot be dropped concurrently
        return Fix(notes, (f"DROP INDEX IF EXISTS {index.sql}",), tables=(table.sql,))
    drop = f"DROP INDEX CONCURRENTLY IF EXISTS {index.sql}"
    return Fix(notes, standalone=(drop,), tables=(table.sql,))


def rebuild_index(
    catalog: Catalog, table: Table, index: Index, *notes: str, replaces: Sequence[Index] = ()
) -> Fix:
    """The fix that builds an index anew, and then drops those that it `replaces`."""
    drops = [f"DROP INDEX IF EXISTS {other.sql}" for other in replaces]
    if replaces:
        notes += (f"It takes the place of {', '.join(other.sql for other in replaces)}.",)
    if is_quick_to_index(table, index.method):
        notes += ("Queries on the table wait while it is built, which takes seconds at this size.",)
        return Fix(notes, (f"REINDEX INDEX {index.sql}", *drops), tables=(table.sql,))
    notes += (
        "A concurrent build holds up no writes. Run the last step even if the build fails: it "
        "removes the invalid copy that a failure leaves.",
    )
    lines = [
        f"  SET LOCAL lock_timeout = '{LOCK_TIMEOUT}';",
        "  EXECUTE coalesce((",
        "    SELECT 'DROP INDEX ' || string_agg(indexrelid::regclass::text, ', ')",
        "      FROM pg_index JOIN pg_class ON oid = indexrelid",
        f"     WHERE indrelid = {catalog.session.literal(table.sql)}::regclass",
        "       AND NOT indisvalid AND relname ~ '_cc(new|old)[0-9]*$'), '');",
    ]
    if drops:
        lines += [f"  IF {_is_valid(catalog, index.sql)} THEN"]
        lines += [*(f"    {drop};" for drop in drops), "  END IF;"]
    steps = (f"REINDEX INDEX CONCURRENTLY {index.sql}", do_block("\n".join(lines)))
    return Fix(notes, standalone=steps, tables=(table.sql,))
