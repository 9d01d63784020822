"""Fixes that delete rows. They see to the rows that refer to those, and count all that goes."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ragjury._diagnostics.catalog import Catalog, Column, Table, unquoted
from ragjury._diagnostics.fixes.changed_rows import (
    breaks_a_check,
    columns_to_clear,
    nulls,
    seeing_every_row,
)
from ragjury._diagnostics.fixes.indexing import MAX_NAME_BYTES, add_index, serves_key, writes_wait
from ragjury._diagnostics.fixes.script import Fix
from ragjury._diagnostics.session import spelt
from ragjury._formatting import pluralize

# The values of pg_constraint.confdeltype and confupdtype.
CASCADE = "c"
_SET_NULL = "n"
_SET_DEFAULT = "d"
# From these on, the check `dead_rows` would warn after the fix.
_MANY_ROWS = 1_000
_LARGE_SHARE = 0.2
# Reading a table this many times takes about as long as indexing it.
_FEW_ROWS = 10


class Unfixable(Exception):
    """No SQL can be trusted to mend it. The message says why, in a sentence."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"No fix is offered, since {reason}.")


class Rows(NamedTuple):
    """The rows of a table that meet a condition. `only` leaves out tables that inherit from it."""

    table: Table
    condition: str
    alias: str = "t"
    only: bool = False


class RowSet(NamedTuple):
    """Rows that a fix sets aside in a temporary table: `head` FROM `table` `tail`."""

    name: str
    head: str
    table: Table
    tail: str
    alias: str = "t"
    only: bool = False

    def query(self, *, for_counting: bool = False) -> str:
        name = self.table.without_children if self.only else self.table.sql
        source = f"{name} AS {self.alias}"
        if for_counting:
            source = self.table.source(alias=self.alias, only=self.only)
        return f"{self.head}\n    FROM {source}{self.tail}"


def prefixed(prefix: str, column: str) -> str:
    """The name under which a row set holds a column, given as SQL spells it."""
    name = f"{prefix}_{unquoted(column)}"
    if len(name.encode()) > MAX_NAME_BYTES:  # the server would cut it, perhaps to another's name
        name = f"{prefix}_{hashlib.sha256(column.encode()).hexdigest()[:8]}"
    return spelt(name)


def identity(table: Table) -> list[str]:
    """The columns that tell a table's rows apart for as long as it is locked."""
    if table.key and not table.has_heirs:
        return [column.sql for column in table.key]
    return ["tableoid", "ctid"]


def is_among(table: Table, rows: str) -> str:
    """The condition that the row `t` is in a set of the table's rows."""
    columns = identity(table)
    ours = _row(f"t.{column}" for column in columns)
    return f"{ours} IN (SELECT {', '.join(prefixed('old', c) for c in columns)} FROM {rows})"


def operator(printed: str) -> str:
    """A foreign key's own equality, without the schema where that is the built-in one."""
    return printed.replace("OPERATOR(pg_catalog.=)", "=")


class Deletion:
    """Builds the statements that delete rows, after those that deal with what refers to them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._sets: list[RowSet] = []
        self.statements: list[str] = []
        self._deleted: list[Rows] = []
        self._cleared: list[Rows] = []
        self.touched: dict[int, Table] = {}

    def set_aside(self, rows: RowSet) -> str:
        """Add the statement that fixes which rows are meant. Returns the name of their set."""
        taken = sum(other.name.startswith(rows.name) for other in self._sets)
        rows = rows._replace(name=f"{rows.name}_{taken + 1}" if taken else rows.name)
        self._sets.append(rows)
        self.statements.append(f"CREATE TEMP TABLE {rows.name} ON COMMIT DROP AS\n  {rows.query()}")
        return rows.name

    def referred_columns(self, table: Table) -> list[Column]:
        """The columns of a table that foreign keys refer to."""
        keys = self._catalog.references_to(table)
        return list(dict.fromkeys(c for key in keys for c in table.named(key.parent_keys)))

    def selecting(self, table: Table, alias: str = "t") -> str:
        """The start of a query for a set of rows to delete."""
        held = dict.fromkeys([*identity(table), *(c.sql for c in self.referred_columns(table))])
        columns = (f"{alias}.{column} AS {prefixed('old', column)}" for column in held)
        return f"SELECT {', '.join(columns)}"

    def delete(
        self, table: Table, rows: str, path: Sequence[int] = (), keys: Sequence[Any] | None = None
    ) -> None:
        """Delete the rows of a set, after what refers to them: through `keys`, or through any."""
        for key in self._catalog.references_to(table) if keys is None else keys:
            self._release(key, table, rows, (*path, table.oid))
        self.delete_unreferred(table, rows)

    def delete_unreferred(self, table: Table, rows: str) -> None:
        """Delete the rows of a set, to which nothing refers any more."""
        self.delete_where(table, is_among(table, rows))

    def delete_where(
        self, table: Table, condition: str, *, alias: str = "t", only: bool = False
    ) -> None:
        for other in _sharing_rows(self._catalog, table, only=only):
            if self._catalog.references_to(other):
                raise Unfixable(
                    f"the foreign keys to {other.sql} do not cover just the rows of {table.sql} "
                    "and of the tables below it"
                )
        name = table.without_children if only else table.sql
        self.statements.append(f"DELETE FROM {name} AS {alias}\n  WHERE {condition}")
        self._deleted.append(Rows(table, condition, alias, only))
        self.touched[table.oid] = table

    def _release(self, key: Any, parent: Table, rows: str, path: Sequence[int]) -> None:
        """Deal with the rows that refer, through one foreign key, to a set of the parent's."""
        child = self._catalog.relations[key.table_oid]
        columns = child.named(key.keys)
        pairs = zip(parent.named(key.parent_keys), key.operators, columns, strict=True)
        joined = " AND ".join(
            f"p.{prefixed('old', theirs.sql)} {operator(equals)} t.{ours.sql}"
            for theirs, equals, ours in pairs
        )
        refers = f"EXISTS (SELECT FROM {rows} AS p WHERE {joined})"
        referring = Rows(child, refers, only=True)
        self.touched[child.oid] = child
        optional = self.clearable(columns_to_clear(self._catalog, key), referring)
        if key.on_delete in (_SET_NULL, _SET_DEFAULT):
            if _is_cleared_by_the_server(key, columns, optional):
                self._cleared.append(referring)
            elif self.has_any(referring):
                raise Unfixable(
                    f"the key {key.sql} would set rows of {child.sql} to a default, or to a "
                    "NULL that they may not hold"
                )
        elif optional and key.on_delete != CASCADE:
            if child.oid in path:
                self.require_key(referring)
            self.statements.append(clearing(referring, optional))
            self._cleared.append(referring)
        elif not self._catalog.references_to(child) or not self.has_any(referring):
            self.delete_where(child, refers, only=True)
        elif child.oid in path:
            raise Unfixable(f"rows of {child.sql} refer to these in a chain whose end is not known")
        else:
            tail = f"\n   WHERE {refers}"
            doomed = RowSet("to_delete", self.selecting(child), child, tail, only=True)
            self.delete(child, self.set_aside(doomed), path)

    def clearable(self, columns: list[Column], rows: Rows) -> list[Column]:
        """The columns, or none if a check is known to refuse NULL in them for one of these rows."""
        breaks = breaks_a_check(self._catalog, rows.table, nulls(columns))
        refused = rows._replace(condition=f"({rows.condition}) AND {breaks}")
        return [] if breaks and self._count([refused]) else columns

    def require_key(self, updated: Rows) -> None:
        """Stop if an update would move rows of a set that knows them only by their place."""
        if "ctid" in identity(updated.table) and self.has_any(updated):
            raise Unfixable(f"rows of {updated.table.sql} refer to each other, and it has no key")

    def has_any(self, rows: Rows, *more_sets: RowSet) -> bool:
        """Whether there are such rows, or may be. `more_sets` are not part of the fix."""
        return self._count([rows], *more_sets) != 0

    def _count(self, affected: Sequence[Rows], *more_sets: RowSet) -> int | None:
        """How many different rows these are now, or `None` if that cannot be read."""
        each = (
            f"SELECT {rows.alias}.tableoid, {rows.alias}.ctid "
            f"FROM {rows.table.source(alias=rows.alias, only=rows.only)} WHERE {rows.condition}"
            for rows in affected
        )
        sql = f"SELECT count(*) AS n FROM ({' UNION '.join(each)}) AS affected"
        if sets := _sets_read(sql, [*self._sets, *more_sets]):
            queries = (f"{rows.name} AS ({rows.query(for_counting=True)}\n)" for rows in sets)
            sql = f"WITH {', '.join(queries)} {sql}"
        session = self._catalog.session
        try:
            return int(session.read(sql, self._catalog.thresholds.timeout_s)[0].n)
        except session.errors:
            return None

    def counts(self, affected: Iterable[Rows]) -> dict[str, int | None]:
        """How many rows these are in each table that has any. The last to be affected is first."""
        by_table: dict[str, list[Rows]] = {}
        for rows in affected:
            by_table.setdefault(rows.table.sql, []).append(rows)
        counted = {table: self._count(rows) for table, rows in reversed(by_table.items())}
        return {table: number for table, number in counted.items() if number != 0}

    def _indexes_for(self, deleted: dict[str, int | None]) -> Fix:
        """The indexes without which the server would read a whole table for each deleted row."""
        fix = Fix()
        for table in self.touched.values():
            if (rows := deleted.get(table.sql, 0)) is not None and rows < _FEW_ROWS:
                continue
            for key in self._catalog.references_to(table):
                child = self._catalog.relations[key.table_oid]
                if child.rows >= _MANY_ROWS and not any(serves_key(i, key) for i in child.indexes):
                    columns = [column.sql for column in child.named(key.keys)]
                    fix += add_index(self._catalog, child, columns, in_transaction=True) or Fix()
        return fix

    def as_fix(
        self, table: Table, *notes: str, repointed: dict[str, int | None] | None = None
    ) -> Fix:
        """The whole fix, with its counts. `repointed` counts any further rows that it updates."""
        deleted = self.counts(self._deleted)
        notes += (f"This deletes {rows_of(deleted)}.",) if deleted else ()
        if cleared := self.counts(self._cleared):
            notes += (f"It clears the reference in {rows_of(cleared)}.",)
        changed = Counter[str]()
        for counts in (deleted, cleared, repointed or {}):
            changed.update({name: rows or 0 for name, rows in counts.items()})
        indexes = self._indexes_for(deleted)
        notes += indexes.notes
        statements = [*indexes.statements, *self.statements]
        if self._sets:
            # Readers go on, but no new row can come to refer to one that is about to go.
            statements.insert(0, f"LOCK TABLE {table.sql} IN EXCLUSIVE MODE")
            notes += (writes_wait(table),)
        # A table cannot be altered or indexed while checks on it are pending.
        if any(
            key.is_deferred and {key.table_oid, key.parent_oid} & self.touched.keys()
            for key in self._catalog.constraints
        ):
            statements.append("SET CONSTRAINTS ALL IMMEDIATE")
        tables = tuple(touched.sql for touched in self.touched.values())
        fix = Fix(notes, tuple(statements), tables=tables, deleted_rows=deleted)
        changes = ((each, changed[each.sql]) for each in self.touched.values())
        return seeing_every_row(self._catalog) + fix + vacuum_after(self._catalog, changes)


def _sets_read(sql: str, sets: Sequence[RowSet]) -> list[RowSet]:
    """The sets that SQL reads, directly or not. The server need not parse hundreds of others."""
    words = set(re.findall(r"\w+", sql))
    read = []
    for rows in reversed(sets):  # each reads only earlier ones
        if rows.name in words:
            read.append(rows)
            words.update(re.findall(r"\w+", rows.tail))
    return read[::-1]


def _sharing_rows(catalog: Catalog, table: Table, *, only: bool) -> Iterator[Table]:
    """The tables whose foreign keys bind some, but not just all, of the rows of this one."""
    above = table
    while above.parent in catalog.relations:
        above = catalog.relations[above.parent or 0]
        yield above
    if table.kind == "r":
        if only:
            return
        if table.children:  # no key that refers to it binds its heirs' rows
            yield table
    below = list(table.children)
    while below:
        if child := catalog.relations.get(below.pop()):
            yield child
            below += child.children


def _is_cleared_by_the_server(key: Any, columns: list[Column], optional: list[Column]) -> bool:
    """Whether ON DELETE SET NULL or SET DEFAULT ends in NULLs that the columns may hold."""
    # Since PostgreSQL 15, the action can name some of the columns.
    action = key.definition.partition(" ON DELETE SET ")[2]
    named = action.partition("(")[2].rpartition(")")[0].split(", ")
    changed = [column for column in columns if column.sql in named] or columns
    has_default = key.on_delete == _SET_DEFAULT and any(column.has_default for column in changed)
    return set(changed) <= set(optional) and not has_default


def clearing(rows: Rows, columns: Sequence[Column]) -> str:
    """The statement that sets these columns of the rows to NULL."""
    name = rows.table.without_children if rows.only else rows.table.sql
    changes = ", ".join(f"{column.sql} = NULL" for column in columns)
    return f"UPDATE {name} AS {rows.alias} SET {changes}\n  WHERE {rows.condition}"


def clear_values(catalog: Catalog, rows: Rows, columns: list[Column], count: int) -> Fix | None:
    """The fix that sets these columns of `count` rows to NULL, unless the table refuses that."""
    if not Deletion(catalog).clearable(columns, rows):
        return None
    clear = Fix(statements=(clearing(rows, columns),), tables=(rows.table.sql,))
    return seeing_every_row(catalog) + clear + vacuum_after(catalog, [(rows.table, count)])


def vacuum_after(catalog: Catalog, changes: Iterable[tuple[Table, int]]) -> Fix:
    """The vacuum that follows changes to so many rows of each table, if they leave many dead.

    Autovacuum may be off, and until it comes, every scan reads the dead rows too.
    """
    tables = [
        table.sql for table, rows in changes if rows >= max(_MANY_ROWS, _LARGE_SHARE * table.rows)
    ]
    if not tables:
        return Fix()
    # Otherwise the session reports its dead rows after the vacuum, which leaves them on record.
    report = ("SELECT pg_stat_force_next_flush()",) if catalog.server.major >= 15 else ()
    return Fix(statements=report, standalone=(f"VACUUM (ANALYZE) {', '.join(tables)}",))


def _row(cells: Iterable[str]) -> str:
    first, *others = cells
    return f"({', '.join([first, *others])})" if others else first


def rows_of(counts: dict[str, int | None]) -> str:
    """Counts by table, as in "2 rows of papers and 5 rows of chunks"."""
    return " and ".join(
        f"{'rows that could not be counted' if rows is None else pluralize(rows, 'row')} of {table}"
        for table, rows in counts.items()
    )


def delete_rows(
    catalog: Catalog,
    table: Table,
    condition: str,
    advice: str,
    *,
    alias: str = "t",
    only: bool = False,
) -> Fix:
    """The fix that deletes the rows that meet a condition, in which the table is called `alias`.

    A row that refers to one of them loses the reference if it may, and else is deleted too. Where
    no fix can be trusted, the result has only a note.
    """
    if table.kind not in "rp":
        return Fix((f"Mend them in the tables that {table.sql} is made from.",))
    deletion = Deletion(catalog)
    try:
        if not catalog.references_to(table):
            deletion.delete_where(table, condition, alias=alias, only=only)
        else:
            head = deletion.selecting(table, alias)
            doomed = RowSet("to_delete", head, table, f"\n   WHERE {condition}", alias, only)
            deletion.delete(table, deletion.set_aside(doomed))
    except Unfixable as reason:
        return Fix((str(reason),))
    return deletion.as_fix(table, advice)
