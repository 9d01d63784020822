"""The fix for duplicate rows: what refers to a copy is repointed to the row that stays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ragjury._diagnostics.catalog import Catalog, Column, Index, Table
from ragjury._diagnostics.fixes.changed_rows import breaks_a_check, changed_row
from ragjury._diagnostics.fixes.deleting import (
    CASCADE,
    Deletion,
    Rows,
    RowSet,
    Unfixable,
    identity,
    is_among,
    operator,
    prefixed,
    rows_of,
)
from ragjury._diagnostics.fixes.script import Fix


class _Reference(NamedTuple):
    """Columns of a table that hold the key of a duplicated row.

    `pairs` has each such column, its equality, and the duplicated table's column that it holds.
    """

    table: Table
    pairs: tuple[tuple[Column, str, Column], ...]

    def joined(self, copies: str) -> str:
        return " AND ".join(
            f"{copies}.{prefixed('old', theirs.sql)} {equals} t.{ours.sql}"
            for ours, equals, theirs in self.pairs
        )

    def rows(self, also: str = "") -> Rows:
        """The rows that refer to a copy `p`, and `also` meet a condition."""
        where = " AND ".join(filter(None, (self.joined("p"), also)))
        return Rows(self.table, f"EXISTS (SELECT FROM copies AS p WHERE {where})", only=True)

    def values(self, copies: str) -> dict[Column, str]:
        """What each column is repointed to."""
        return {ours: f"{copies}.{prefixed('kept', theirs.sql)}" for ours, _, theirs in self.pairs}

    @property
    def update(self) -> str:
        changes = ", ".join(f"{ours.sql} = {kept}" for ours, kept in self.values("p").items())
        return (
            f"UPDATE {self.table.without_children} AS t SET {changes}\n"
            f"  FROM copies AS p WHERE {self.joined('p')}"
        )


def remove_copies(
    catalog: Catalog,
    table: Table,
    key: Sequence[str],
    where: str,
    advice: str,
    *,
    prefer: str = "",
) -> Fix:
    """The fix that keeps one of the rows that share a key, among those that meet `where`.

    `key`, `where` and `prefer` are SQL on the table `t`. A row that meets `prefer` is kept before
    one that does not, and otherwise the first. Where no fix can be trusted, the result has only a
    note.
    """
    if table.kind not in "rp":
        return Fix((f"Mend them in the tables that {table.sql} is made from.",))
    deletion = Deletion(catalog)
    deletion.set_aside(_copies(catalog, deletion, table, key, where, prefer))
    direct = list(_direct_references(catalog, table))
    indirect = [
        further for reference in direct for further in _references_through(catalog, reference)
    ]
    by_table: dict[int, list[_Reference]] = {}
    for reference in [*direct, *indirect]:
        known = by_table.setdefault(reference.table.oid, [])
        if all(reference.pairs != other.pairs for other in known):
            known.append(reference)
    every = [reference for references in by_table.values() for reference in references]
    try:
        for reference in every:
            _require_repointable(catalog, deletion, reference)
            if reference.table is table:
                _require_no_new_copies(deletion, reference, key)
        collided = [_drop_collisions(deletion, table, each) for each in by_table.values()]
        deletion.statements += _updates(list(by_table.values()), at_once=bool(indirect))
        deletion.touched |= {reference.table.oid: reference.table for reference in every}
        deletion.delete_unreferred(table, "copies")
    except Unfixable as reason:
        return Fix((str(reason),))

    notes = [advice]
    if repointed := deletion.counts(reference.rows() for reference in every):
        notes.append(f"First it repoints {rows_of(repointed)} from a copy to the row that stays.")
        if any(collided):
            notes.append("Any of those that would then break a unique key goes instead.")
    return deletion.as_fix(table, *notes, repointed=repointed)


def _copies(
    catalog: Catalog, deletion: Deletion, table: Table, key: Sequence[str], where: str, prefer: str
) -> RowSet:
    """Each surplus row, beside the row that stays in its place."""
    referred = list(
        dict.fromkeys(
            column
            for foreign_key in catalog.references_to(table)
            for column in table.named(foreign_key.parent_keys)
        )
    )
    # Nothing can be repointed to a NULL.
    order = [f"t.{column.sql} IS NULL" for column in referred if not column.is_required]
    order += [f"({prefer}) IS NOT TRUE"] if prefer else []
    order += [f"t.{column}" for column in identity(table)]
    kept = "".join(
        f", first_value(t.{column.sql}) OVER same AS {prefixed('kept', column.sql)}"
        for column in referred
    )
    return RowSet(
        "copies",
        f"SELECT * FROM (\n  {deletion.selecting(table)}{kept}, row_number() OVER same AS place",
        table,
        f"\n   WHERE {where}\n"
        f"  WINDOW same AS (PARTITION BY {', '.join(key)} ORDER BY {', '.join(order)})\n"
        "  ) AS ranked WHERE place > 1",
    )


def _direct_references(catalog: Catalog, table: Table) -> Iterator[_Reference]:
    for key in catalog.references_to(table):
        child = catalog.relations[key.table_oid]
        equalities = map(operator, key.operators)
        pairs = zip(child.named(key.keys), equalities, table.named(key.parent_keys), strict=True)
        yield _Reference(child, tuple(pairs))


def _references_through(
    catalog: Catalog, reference: _Reference, path: Sequence[int] = ()
) -> Iterator[_Reference]:
    """The references that hold the same key by way of this one, and so must change with it.

    An embedding that refers to its chunk by paper and position is one.
    """
    held = {ours.number: (equals, theirs) for ours, equals, theirs in reference.pairs}
    path = (*path, reference.table.oid)
    for key in catalog.references_to(reference.table):
        if key.table_oid in path or not held.keys() <= set(key.parent_keys):
            continue
        child = catalog.relations[key.table_oid]
        column_for = dict(zip(key.parent_keys, child.named(key.keys), strict=True))
        further = _Reference(child, tuple((column_for[n], *held[n]) for n in held))
        if key.on_update != CASCADE:
            yield further
        yield from _references_through(catalog, further, path)


def _require_repointable(catalog: Catalog, deletion: Deletion, reference: _Reference) -> None:
    """Stop if repointing would fail, or would lose a reference."""
    table = reference.table
    values = reference.values("p")
    if generated := next((column for column in values if column.is_generated), None):
        raise Unfixable(f"{table.sql}.{generated.sql} is generated, and cannot be repointed")
    lost = [f"{values[ours]} IS NULL" for ours, _, kept in reference.pairs if not kept.is_required]
    if lost and deletion.has_any(reference.rows(f"({' OR '.join(lost)})")):
        raise Unfixable(f"{table.sql} refers to a copy by a key that the row which stays lacks")
    breaks = breaks_a_check(catalog, table, values)
    if breaks and deletion.has_any(reference.rows(breaks)):
        raise Unfixable(f"repointing the rows of {table.sql} would break a check on them")
    for index in table.indexes:
        if index.is_exclusion and _uses(index, values) and deletion.has_any(reference.rows()):
            raise Unfixable(f"repointed rows of {table.sql} may conflict under {index.sql}")


def _require_no_new_copies(deletion: Deletion, own: _Reference, key: Sequence[str]) -> None:
    """Stop if the duplicated table cannot be mended in one go, as its rows refer to each other."""
    deletion.require_key(own.rows())
    if any(ours.sql in key for ours, _, _ in own.pairs) and deletion.has_any(own.rows()):
        raise Unfixable("the key refers to other rows of the table, so repointing makes new copies")


def _uses(index: Index, columns: Iterable[Column]) -> bool:
    """Whether a change to these columns can change a row's entry in the index."""
    sql = " ".join([*index.keys_sql, index.predicate or ""])
    return any(
        column.number in index.keys or re.search(rf"(?<!\w){re.escape(column.sql)}(?!\w)", sql)
        for column in columns
    )


def _drop_collisions(
    deletion: Deletion, duplicated: Table, references: Sequence[_Reference]
) -> bool:
    """Delete the rows that repointing would make duplicates under a unique key of their own.

    Returns whether their table has such a key.
    """
    table = references[0].table
    changing = [ours for reference in references for ours, _, _ in reference.pairs]
    gone: list[str] = []
    for index in table.indexes:
        if not (index.is_unique and index.is_valid and _uses(index, changing)):
            continue
        if table.is_locked:
            raise Unfixable(f"another session locks {table.sql}, so its keys cannot be read")
        collisions = _collisions(deletion, references, index, gone)
        if table is not duplicated:
            gone.append(deletion.set_aside(collisions))
            deletion.delete(table, gone[-1], (duplicated.oid,))
        # These rows are no copies, so none of them may go.
        elif deletion.has_any(Rows(table, is_among(table, collisions.name)), collisions):
            raise Unfixable(f"repointing would break the unique key {index.sql}")
    return bool(gone)


def _collisions(
    deletion: Deletion, references: Sequence[_Reference], index: Index, gone: Sequence[str]
) -> RowSet:
    """The surplus rows under one unique index, of those that are not in a set that is `gone`."""
    table = references[0].table
    aliases = [f"p{n}" for n in range(1, len(references) + 1)]
    joins = []
    repointed = {}
    for alias, reference in zip(aliases, references, strict=True):
        joins.append(f"LEFT JOIN copies AS {alias} ON {reference.joined(alias)}")
        for ours, kept in reference.values(alias).items():
            repointed[ours] = f"coalesce({kept}, t.{ours.sql})"
    # In a scope of their own, the index's keys and condition see the row as it will be.
    keys = {f"key_{n}": key for n, key in enumerate(index.keys_sql, 1)}
    cells = ", ".join(f"{key} AS {name}" for name, key in keys.items())
    where = f" WHERE {index.predicate}" if index.predicate else ""
    row = changed_row(table, repointed, cells + where)
    joins.append(f"CROSS JOIN LATERAL (SELECT {cells}\n      FROM {row}{where}) AS entry")
    bound = [] if index.nulls_are_equal else [f"entry.{name} IS NOT NULL" for name in keys]
    bound += [f"NOT EXISTS (SELECT FROM {rows} AS g WHERE {_same_row(table)})" for rows in gone]
    joins += [f"WHERE {' AND '.join(bound)}"] if bound else []
    # A row that needs no repointing has no place among the copies, and is the one that stays.
    order = [f"{alias}.place NULLS FIRST" for alias in aliases]
    order += [f"t.{column}" for column in identity(table)]
    key = ", ".join(f"entry.{name}" for name in keys)
    return RowSet(
        "collisions",
        f"SELECT * FROM (\n  {deletion.selecting(table)},\n"
        f"         row_number() OVER (PARTITION BY {key} ORDER BY {', '.join(order)}) AS place",
        table,
        "".join(f"\n    {line}" for line in joins) + "\n  ) AS ranked WHERE place > 1",
        only=True,
    )


def _same_row(table: Table) -> str:
    return " AND ".join(f"g.{prefixed('old', column)} = t.{column}" for column in identity(table))


def _updates(by_table: Sequence[Sequence[_Reference]], *, at_once: bool) -> list[str]:
    """The statements that repoint the references.

    Foreign keys are checked at the end of each statement, so keys that refer to each other change
    `at_once`, in one. That cannot update a table twice, so a table's further references follow.
    """
    firsts = [references[0].update for references in by_table]
    others = [reference.update for references in by_table for reference in references[1:]]
    if at_once and len(firsts) > 1:
        *earlier, last = firsts
        parts = ", ".join(f"step_{n} AS (\n{update}\n)" for n, update in enumerate(earlier, 1))
        firsts = [f"WITH {parts}\n{last}"]
    return firsts + others
