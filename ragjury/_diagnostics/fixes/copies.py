"""The fix for duplicate rows: what refers to a copy is repointed to the row that stays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ragjury._diagnostics.catalog import Catalog, Column, Index, Table
from ragjury._diagnostics.fixes.deleting import (
    CASCADE,
    Deletion,
    Rows,
    RowSet,
    Unfixable,
    identity,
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

    @property
    def update(self) -> str:
        changes = ", ".join(
            f"{ours.sql} = p.{prefixed('kept', theirs.sql)}" for ours, _, theirs in self.pairs
        )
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
    try:
        collided = [_drop_collisions(deletion, references) for references in by_table.values()]
    except Unfixable as reason:
        return Fix((str(reason),))
    deletion.statements += _updates(list(by_table.values()), at_once=bool(indirect))
    deletion.touched |= {oid: references[0].table for oid, references in by_table.items()}
    deletion.delete_unreferred(table, "copies")

    notes = [advice]
    referring = [
        Rows(each.table, f"EXISTS (SELECT FROM copies AS p WHERE {each.joined('p')})", only=True)
        for references in by_table.values()
        for each in references
    ]
    if repointed := deletion.counts(referring):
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


def _drop_collisions(deletion: Deletion, references: Sequence[_Reference]) -> bool:
    """Delete the rows that repointing would make duplicates under a unique key of their own.

    Returns whether their table has such a key.
    """
    table = references[0].table
    changing = {ours.number for reference in references for ours, _, _ in reference.pairs}
    unique = [
        index
        for index in table.indexes
        if index.is_unique and not index.expressions and changing & set(index.keys)
    ]
    for index in unique:
        deletion.delete(table, deletion.set_aside(_collisions(deletion, references, index)))
    return bool(unique)


def _collisions(deletion: Deletion, references: Sequence[_Reference], index: Index) -> RowSet:
    table = references[0].table
    aliases = [f"p{n}" for n in range(1, len(references) + 1)]
    repointed = {
        ours.number: f"coalesce({alias}.{prefixed('kept', theirs.sql)}, t.{ours.sql})"
        for alias, reference in zip(aliases, references, strict=True)
        for ours, _, theirs in reference.pairs
    }
    columns = table.named(index.keys)
    key = ", ".join(repointed.get(column.number, f"t.{column.sql}") for column in columns)
    # A row that needs no repointing has no place among the copies, and is the one that stays.
    order = [f"{alias}.place NULLS FIRST" for alias in aliases]
    order += [f"t.{column}" for column in identity(table)]
    joins = "".join(
        f"\n    LEFT JOIN copies AS {alias} ON {reference.joined(alias)}"
        for alias, reference in zip(aliases, references, strict=True)
    )
    bound = [f"t.{column.sql} IS NOT NULL" for column in columns if not column.is_required]
    bound += [index.predicate] if index.predicate else []
    return RowSet(
        "collisions",
        f"SELECT * FROM (\n  {deletion.selecting(table)},\n"
        f"         row_number() OVER (PARTITION BY {key} ORDER BY {', '.join(order)}) AS place",
        table,
        joins
        + (f"\n   WHERE {' AND '.join(bound)}" if bound else "")
        + "\n  ) AS ranked WHERE place > 1",
        only=True,
    )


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
