"""The fix for duplicate rows: what refers to a copy is repointed to the row that stays."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ragjury._diagnostics.catalog import Catalog, Column, Index, Table
from ragjury._diagnostics.fixes.changed_rows import breaks_a_check, changed_row
from ragjury._diagnostics.fixes.deleting import (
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

# Keys that part and meet again can lead to one table in twice as many ways at each level.
_MAX_WAYS_TO_A_TABLE = 32


class _Reference(NamedTuple):
    """Columns of a table that hold the key of a duplicated row.

    `pairs` has each such column, its equality, and the duplicated table's column that it holds.
    `copies` names the set of the surplus rows. `is_foreseen` says that an earlier reference ends
    in the same values, so that this one makes no copies which that one would not.
    """

    table: Table
    pairs: tuple[tuple[Column, str, Column], ...]
    copies: str
    is_foreseen: bool = False

    def joined(self, copies: str) -> str:
        return " AND ".join(
            f"{copies}.{prefixed('old', theirs.sql)} {equals} t.{ours.sql}"
            for ours, equals, theirs in self.pairs
        )

    def rows(self, also: str = "") -> Rows:
        """The rows that refer to a copy `p`, and `also` meet a condition."""
        where = " AND ".join(filter(None, (self.joined("p"), also)))
        return Rows(self.table, f"EXISTS (SELECT FROM {self.copies} AS p WHERE {where})", only=True)

    def values(self, copies: str) -> dict[Column, str]:
        """What each column is repointed to."""
        return {ours: f"{copies}.{prefixed('kept', theirs.sql)}" for ours, _, theirs in self.pairs}

    @property
    def update(self) -> str:
        changes = ", ".join(f"{ours.sql} = {kept}" for ours, kept in self.values("p").items())
        return (
            f"UPDATE {self.table.without_children} AS t SET {changes}\n"
            f"  FROM {self.copies} AS p WHERE {self.joined('p')}"
        )


class _Repointing(Deletion):
    """A deletion that also knows how often it has come to each table.

    Attributes:
        ways: How many times each table is repointed.
        at_risk: For each table, an entry for each repointing that could make copies in it. The
            entry has no rows if there is nothing to repoint from.
    """

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.ways = Counter[int]()
        self.at_risk: dict[int, list[Rows]] = {}

    @property
    def has_exact_counts(self) -> bool:
        """Rows are counted as they are now, so copies that two changes make together are not."""
        return not any(
            len(changes) > 1 and sum(map(self.has_any, changes)) > 1
            for changes in self.at_risk.values()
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
    deletion = _Repointing(catalog)
    copies = deletion.set_aside(_copies(deletion, table, key, where, prefer))
    direct = [_reference(catalog, each, copies) for each in catalog.references_to(table)]
    try:
        for reference in direct:
            if reference.table is table:
                _require_no_new_copies(deletion, reference, key)
        moved = _repoint(catalog, deletion, direct, [table])
        deletion.delete_unreferred(table, copies)
    except Unfixable as reason:
        return Fix((str(reason),))

    notes = [advice]
    if repointed := deletion.counts(moved):
        notes.append(f"First it repoints {rows_of(repointed)} from a copy to the row that stays.")
    fix = deletion.as_fix(table, *notes, repointed=repointed)
    if others := [name for name in fix.deleted_rows if name != table.sql]:
        why = "would break a unique key once repointed, or cannot be without one that would"
        loss = "Its other columns are not compared, so whatever only it holds is lost."
        fix += Fix((f"Each row that goes from {' or '.join(others)} {why}. {loss}",))
    if not deletion.has_exact_counts:
        fix += Fix(
            ("Some rows may be repointed twice, so the counts are estimates. A trial counts them.",)
        )
    return fix


def _repoint(
    catalog: Catalog, deletion: _Repointing, direct: Sequence[_Reference], path: Sequence[Table]
) -> list[Rows]:
    """Add the statements that repoint these references to the last table of `path`.

    Returns the rows that are repointed.
    """
    indirect = [
        further for reference in direct for further in _references_through(catalog, reference)
    ]
    by_table: dict[int, list[_Reference]] = {}
    for reference in [*direct, *indirect]:
        known = by_table.setdefault(reference.table.oid, [])
        if all(reference.pairs != other.pairs for other in known):
            _require_repointable(catalog, deletion, reference)
            known.append(reference)
    moved = []
    # A table comes after those that it refers to, since merging their rows changes its own.
    for references in sorted(by_table.values(), key=lambda each: -_reach(catalog, each[0].table)):
        table = references[0].table
        deletion.ways[table.oid] += 1
        if deletion.ways[table.oid] > _MAX_WAYS_TO_A_TABLE:
            raise Unfixable(f"{table.sql} refers to the copies in too many ways to follow")
        gone: list[str] = []
        indexes = list(_keys_at_risk(references))
        if indexes and not all(reference.is_foreseen for reference in references):
            change = Rows(table, f"EXISTS (SELECT FROM {references[0].copies})", only=True)
            deletion.at_risk.setdefault(table.oid, []).append(change)
        for index in indexes:
            collisions = _collisions(deletion, references, index, gone)
            if table not in path:
                gone.append(deletion.set_aside(collisions))
                moved += _merge(catalog, deletion, table, index, gone[-1], path)
            # These rows are no copies, so none of them may go.
            elif deletion.has_any(Rows(table, is_among(table, collisions.name)), collisions):
                raise Unfixable(f"repointing would break the unique key {index.sql}")
        stays = " AND ".join(_is_not_in(table, rows) for rows in gone)
        moved += [reference.rows(stays) for reference in references]
        deletion.touched[table.oid] = table
    deletion.statements += _updates(list(by_table.values()), at_once=bool(indirect))
    return moved


def _reach(catalog: Catalog, table: Table) -> int:
    """How many tables refer to this one, directly or not."""
    seen, waiting = {table.oid}, [table]
    while waiting:
        new = {key.table_oid for key in catalog.references_to(waiting.pop())} - seen
        seen |= new
        waiting += (catalog.relations[oid] for oid in new)
    return len(seen)


def _merge(
    catalog: Catalog,
    deletion: _Repointing,
    table: Table,
    index: Index,
    collisions: str,
    path: Sequence[Table],
) -> list[Rows]:
    """Delete rows that repointing makes copies under an index, and repoint what refers to them.

    A citation of a copy's first chunk moves to the first chunk of the paper that stays.
    """
    onward = []
    released = []
    for key in catalog.references_to(table):
        reference = _reference(catalog, key, collisions)
        if reference.table in (*path, table):
            released.append(key)
        else:
            onward.append(reference._replace(is_foreseen=set(key.parent_keys) == set(index.keys)))
    moved = _repoint(catalog, deletion, onward, [*path, table])
    deletion.delete(table, collisions, [each.oid for each in path], released)
    return moved


def _copies(
    deletion: Deletion, table: Table, key: Sequence[str], where: str, prefer: str
) -> RowSet:
    """Each surplus row, beside the row that stays in its place."""
    referred = deletion.referred_columns(table)
    # Nothing can be repointed to a NULL.
    order = [f"t.{column.sql} IS NULL" for column in referred if not column.is_required]
    order += [f"({prefer}) IS NOT TRUE"] if prefer else []
    order += [f"t.{column}" for column in identity(table)]
    return RowSet(
        "copies",
        _ranking(deletion, table),
        table,
        f"\n   WHERE {where}{_surplus(key, order)}",
    )


def _ranking(deletion: Deletion, table: Table) -> str:
    """The start of a query that ranks the rows of each key, with the first one's keys beside it."""
    kept = "".join(
        f", first_value(t.{column.sql}) OVER same AS {prefixed('kept', column.sql)}"
        for column in deletion.referred_columns(table)
    )
    return f"SELECT * FROM (\n  {deletion.selecting(table)}{kept}, row_number() OVER same AS place"


def _surplus(key: Iterable[str], order: Iterable[str]) -> str:
    """The end of that query, which leaves out the first row of each key."""
    return (
        f"\n  WINDOW same AS (PARTITION BY {', '.join(key)} ORDER BY {', '.join(order)})\n"
        "  ) AS ranked WHERE place > 1"
    )


def _reference(catalog: Catalog, key: Any, copies: str) -> _Reference:
    child, parent = catalog.relations[key.table_oid], catalog.relations[key.parent_oid]
    equalities = map(operator, key.operators)
    pairs = zip(child.named(key.keys), equalities, parent.named(key.parent_keys), strict=True)
    return _Reference(child, tuple(pairs), copies)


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
        pairs = tuple((column_for[n], *held[n]) for n in held)
        # Also where the key cascades, as the server would not see to the unique keys.
        yield (further := reference._replace(table=child, pairs=pairs))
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


def _keys_at_risk(references: Sequence[_Reference]) -> Iterator[Index]:
    """The unique keys under which repointing could make two of the table's rows alike."""
    table = references[0].table
    changing = [ours for reference in references for ours, _, _ in reference.pairs]
    for index in table.indexes:
        if index.is_unique and index.is_valid and _uses(index, changing):
            if table.is_locked:
                raise Unfixable(f"another session locks {table.sql}, so its keys cannot be read")
            yield index


def _joined_to_copies(
    references: Sequence[_Reference],
) -> tuple[list[str], list[str], dict[Column, str]]:
    """The aliases and joins that put the copies beside a row `t`, and its repointed values."""
    aliases = [f"p{n}" for n in range(1, len(references) + 1)]
    joins = []
    choices: dict[Column, list[str]] = {}
    for alias, reference in zip(aliases, references, strict=True):
        joins.append(f"LEFT JOIN {reference.copies} AS {alias} ON {reference.joined(alias)}")
        for ours, kept in reference.values(alias).items():
            choices.setdefault(ours, []).append(kept)
    values = {ours: f"coalesce({', '.join(kept)}, t.{ours.sql})" for ours, kept in choices.items()}
    return aliases, joins, values


def _collisions(
    deletion: Deletion, references: Sequence[_Reference], index: Index, gone: Sequence[str]
) -> RowSet:
    """The surplus rows under one unique index, of those that are not in a set that is `gone`."""
    table = references[0].table
    references = [each for each in references if _uses(index, each.values("p"))]
    aliases, joins, repointed = _joined_to_copies(references)
    # In a scope of their own, the index's keys and condition see the row as it will be.
    keys = {f"key_{n}": key for n, key in enumerate(index.keys_sql, 1)}
    cells = ", ".join(f"{key} AS {name}" for name, key in keys.items())
    where = f" WHERE {index.predicate}" if index.predicate else ""
    row = changed_row(table, repointed, cells + where)
    joins.append(f"CROSS JOIN LATERAL (SELECT {cells}\n      FROM {row}{where}) AS entry")
    bound = [] if index.nulls_are_equal else [f"entry.{name} IS NOT NULL" for name in keys]
    bound += [_is_not_in(table, rows) for rows in gone]
    joins += [f"WHERE {' AND '.join(bound)}"] if bound else []
    # A row that needs no repointing has no place among the copies, and is the one that stays.
    order = [f"{alias}.place NULLS FIRST" for alias in aliases]
    order += [f"t.{column}" for column in identity(table)]
    tail = "".join(f"\n    {line}" for line in joins)
    tail += _surplus((f"entry.{name}" for name in keys), order)
    return RowSet("collisions", _ranking(deletion, table), table, tail, only=True)


def _is_not_in(table: Table, rows: str) -> str:
    same = " AND ".join(f"g.{prefixed('old', column)} = t.{column}" for column in identity(table))
    return f"NOT EXISTS (SELECT FROM {rows} AS g WHERE {same})"


def _updates(by_table: Sequence[Sequence[_Reference]], *, at_once: bool) -> list[str]:
    """The statements that repoint the references.

    Foreign keys are checked at the end of each statement, so keys that refer to each other change
    `at_once`, in one.
    """
    if not at_once:
        return [reference.update for references in by_table for reference in references]
    *earlier, last = map(_one_update, by_table)
    parts = ", ".join(f"step_{n} AS (\n{update}\n)" for n, update in enumerate(earlier, 1))
    return [f"WITH {parts}\n{last}" if earlier else last]


def _one_update(references: Sequence[_Reference]) -> str:
    """Repoint all of a table's references together, as a statement can update a row only once."""
    if len(references) == 1:
        return references[0].update
    table = references[0].table
    aliases, joins, values = _joined_to_copies(references)
    olds = {column: prefixed("old", column) for column in identity(table)}
    cells = [f"t.{column} AS {old}" for column, old in olds.items()]
    cells += [f"{value} AS {prefixed('new', ours.sql)}" for ours, value in values.items()]
    changes = ", ".join(f"{ours.sql} = p.{prefixed('new', ours.sql)}" for ours in values)
    lines = [
        f"UPDATE {table.without_children} AS t SET {changes}",
        f"FROM (SELECT {', '.join(cells)}",
        f"  FROM {table.without_children} AS t",
        *(f"  {join}" for join in joins),
        f"  WHERE {' OR '.join(f'{alias}.place > 1' for alias in aliases)}) AS p",
        f"WHERE {' AND '.join(f'p.{old} = t.{column}' for column, old in olds.items())}",
    ]
    return "\n  ".join(lines)
