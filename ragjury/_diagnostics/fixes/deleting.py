"""Fixes that delete rows. They see to the rows that refer to those, and count all that goes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ragjury._diagnostics.catalog import Catalog, Table, unquoted
from ragjury._diagnostics.fixes.indexing import add_index, serves_key, writes_wait
from ragjury._diagnostics.fixes.script import Fix
from ragjury._diagnostics.session import spelt
from ragjury._formatting import pluralize

# The values of pg_constraint.confdeltype and confupdtype.
CASCADE = "c"
_SETS_A_VALUE = ("n", "d")
# From these on, the check `dead_rows` would warn after the fix.
_MANY_ROWS = 1_000
_LARGE_SHARE = 0.2
# Reading a table this many times takes about as long as indexing it.
_FEW_ROWS = 10


class Unfixable(Exception):
    """No SQL can be trusted to mend it. The message says why, in a sentence."""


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
    return spelt(f"{prefix}_{unquoted(column)}")


def identity(table: Table) -> list[str]:
    """The columns that tell a table's rows apart for as long as it is locked."""
    if table.key and not table.has_heirs:
        return [column.sql for column in table.key]
    return ["tableoid", "ctid"]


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

    def held_columns(self, table: Table) -> list[str]:
        """The columns that a set of a table's rows needs: its identity, and what keys refer to."""
        keys = self._catalog.references_to(table)
        referred = (column.sql for key in keys for column in table.named(key.parent_keys))
        return list(dict.fromkeys([*identity(table), *referred]))

    def selecting(self, table: Table, alias: str = "t") -> str:
        """The start of a query for a set of rows to delete."""
        columns = (f"{alias}.{c} AS {prefixed('old', c)}" for c in self.held_columns(table))
        return f"SELECT {', '.join(columns)}"

    def delete(self, table: Table, rows: str, path: Sequence[int] = ()) -> None:
        """Delete the rows of a set, after whatever refers to them."""
        for key in self._catalog.references_to(table):
            self._release(key, table, rows, (*path, table.oid))
        self.delete_unreferred(table, rows)

    def delete_unreferred(self, table: Table, rows: str) -> None:
        """Delete the rows of a set, to which nothing refers any more."""
        columns = identity(table)
        ours = _row(f"t.{column}" for column in columns)
        theirs = ", ".join(prefixed("old", column) for column in columns)
        self.delete_where(table, f"{ours} IN (SELECT {theirs} FROM {rows})")

    def delete_where(
        self, table: Table, condition: str, *, alias: str = "t", only: bool = False
    ) -> None:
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
        is_optional = self._catalog.may_be_null(child, columns)
        if key.on_delete in _SETS_A_VALUE:
            self._cleared.append(referring)
        elif is_optional and key.on_delete != CASCADE:
            nulls = ", ".join(f"{column.sql} = NULL" for column in columns)
            self.statements.append(
                f"UPDATE {child.without_children} AS t SET {nulls}\n  WHERE {refers}"
            )
            self._cleared.append(referring)
        elif not self._catalog.references_to(child) or self._count([referring]) == 0:
            self.delete_where(child, refers, only=True)
        elif child.oid in path:
            raise Unfixable(
                f"No fix is offered, since rows of {child.sql} refer to these in a chain whose "
                "end is not known."
            )
        else:
            tail = f"\n   WHERE {refers}"
            doomed = RowSet("to_delete", self.selecting(child), child, tail, only=True)
            self.delete(child, self.set_aside(doomed), path)

    def _count(self, affected: Sequence[Rows]) -> int | None:
        """How many different rows these are now, or `None` if that cannot be read."""
        sets = ", ".join(f"{s.name} AS ({s.query(for_counting=True)}\n)" for s in self._sets)
        each = (
            f"SELECT {rows.alias}.tableoid, {rows.alias}.ctid "
            f"FROM {rows.table.source(alias=rows.alias, only=rows.only)} WHERE {rows.condition}"
            for rows in affected
        )
        sql = f"SELECT count(*) AS n FROM ({' UNION '.join(each)}) AS affected"
        if sets:
            sql = f"WITH {sets} {sql}"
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
        return fix + vacuum_after(self._catalog, changes)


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
