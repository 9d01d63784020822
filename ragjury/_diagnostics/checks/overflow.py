"""Ids that will outgrow their type: sequences near their limit, and narrow foreign keys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.findings import or_passed, page_limit, read_each, unavailable
from ragjury._diagnostics.fixes.retyping import INTEGER_BYTES, change_types
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import Unavailable
from ragjury._records.diagnosis import Check, amount

# Shares of a sequence's or a type's range.
_NEARLY_USED = 0.75
_USED = 0.9
_THRESHOLD = f"under {_NEARLY_USED:.0%} used"


@dataclass(frozen=True)
class _Ids:
    """An integer column. Those of a table and of its partitions are equal: they change as one."""

    root: int
    name: str
    table: Table = field(compare=False)
    column: Column = field(compare=False)

    @classmethod
    def of(cls, catalog: Catalog, table: Table, column: Column) -> "_Ids":
        root = table
        while root.parent in catalog.relations:
            root = catalog.relations[root.parent or 0]
        return cls(root.oid, column.name, table, column)

    @property
    def type(self) -> str:
        return self.column.type_sql

    @property
    def maximum(self) -> int:
        return _maximum(self.type)

    @property
    def sql(self) -> str:
        return f"{self.table.sql} ({self.column.sql})"


class _Behind(NamedTuple):
    """A sequence's last value, the higher id that is in use already, and the column that has it."""

    last: int
    highest: int
    ids: _Ids


def _maximum(integer_type: str) -> int:
    return int(2 ** (8 * INTEGER_BYTES[integer_type] - 1) - 1)


class _Keys:
    """The integer columns that foreign keys join, in both directions."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.parents: dict[_Ids, list[_Ids]] = {}
        self.children: dict[_Ids, list[_Ids]] = {}
        for key in (key for key in catalog.constraints if key.kind == "f"):
            table = catalog.relations[key.table_oid]
            parent = catalog.relations[key.parent_oid]
            for pair in zip(table.named(key.keys), parent.named(key.parent_keys), strict=True):
                if all(column.type_sql in INTEGER_BYTES for column in pair):
                    ours = _Ids.of(catalog, table, pair[0])
                    theirs = _Ids.of(catalog, parent, pair[1])
                    self.parents.setdefault(ours, []).append(theirs)
                    self.children.setdefault(theirs, []).append(ours)

    def widen(self, columns: Iterable[_Ids], new_type: str) -> Fix:
        """The fix that widens these columns, and all that refer to them, however indirectly."""
        narrow = [
            (ids.table, ids.column, new_type)
            for ids in _reachable(columns, self.children)
            if ids.maximum < _maximum(new_type)
        ]
        return change_types(self._catalog, narrow)


def _reachable(starts: Iterable[_Ids], edges: Mapping[_Ids, Sequence[_Ids]]) -> list[_Ids]:
    found = dict.fromkeys(starts)
    pending = list(found)
    while pending:
        new = [ids for ids in edges.get(pending.pop(), ()) if ids not in found]
        found.update(dict.fromkeys(new))
        pending += new
    return list(found)


def _fed_columns(catalog: Catalog, sequence: Any) -> list[_Ids]:
    """The columns that take their values from a row of `sequences.sql`."""
    tables = ((catalog.relations.get(oid), number) for oid, number in sequence.fed)
    fed = [
        _Ids.of(catalog, table, table.named([number])[0])
        for table, number in tables
        if table and table.kind in "rp"
    ]
    # Where a table and its partitions are among them, the table stands for all.
    return list(dict.fromkeys(sorted(fed, key=lambda ids: ids.table.oid != ids.root)))


def _sequence_obstacle(catalog: Catalog, sequence: Any) -> Unavailable | None:
    if sequence.is_absent:
        return Unavailable("A standby does not have the value of an unlogged sequence.")
    if sequence.is_granted:
        return None
    schema = sequence.schema_sql
    role = catalog.server.role
    return Unavailable(
        f"The role {role} needs SELECT on the sequences of the schema {schema}.",
        f"GRANT USAGE ON SCHEMA {schema} TO {role};\n"
        f"GRANT SELECT ON ALL SEQUENCES IN SCHEMA {schema} TO {role};",
    )


def sequences(catalog: Catalog) -> list[Check]:
    """Find sequences that are near their limit, or behind their column."""
    rows = catalog.session.catalog("sequences")
    fed = {row.oid: _fed_columns(catalog, row) for row in rows}
    keyed = [
        (row, ids)
        for row in rows
        for ids in fed[row.oid]
        if row.ascends and ids.table.key == [ids.column]
    ]
    causes = {
        (row.sql, str(cause)): cause for row in rows if (cause := _sequence_obstacle(catalog, row))
    }
    behind: dict[int, _Behind] = {}
    for (row, ids), now in zip(keyed, _highest_ids(catalog, keyed), strict=True):
        if isinstance(now, Unavailable):
            causes[row.sql, str(now)] = now
        elif now.highest is not None:
            passed_id = behind[row.oid].highest if row.oid in behind else now.last
            if now.highest > passed_id:
                behind[row.oid] = _Behind(now.last, now.highest, ids)

    keys = _Keys(catalog)
    findings = []
    highest_share = 0.0
    for row in rows:
        share, end = _used_share(row, fed[row.oid], row.last)
        highest_share = max(highest_share, share)
        if share >= _NEARLY_USED:
            check = Check(
                "sequences",
                row.sql,
                "fail" if share >= _USED else "warn",
                share,
                f"It is at {row.last:,}, and inserts will fail at {end:,}.",
                unit="share",
                target=_THRESHOLD,
                limit=_NEARLY_USED,
            )
        elif row.oid in behind:
            last, highest, ids = behind[row.oid]
            check = Check(
                "sequences",
                row.sql,
                "warn",
                highest - last,
                f"It is at {last:,}, but {ids.table.sql} has ids up to {highest:,}, "
                "so inserts will clash.",
                unit="id",
                target="not behind its column",
            )
        else:
            continue
        findings.append(with_fix(check, _mend(catalog, keys, row, behind.get(row.oid))))
    findings += unavailable("sequences", "sequence", ((s, c) for (s, _), c in causes.items()))
    passed = Check(
        "sequences",
        "database",
        "pass",
        highest_share,
        f"No sequence is near its limit, of {len(rows):,} in all.",
        unit="share",
        target=_THRESHOLD,
        limit=_NEARLY_USED,
    )
    return findings or [passed]


def _highest_ids(catalog: Catalog, keyed: Sequence[tuple[Any, _Ids]]) -> list[Any]:
    """For each sequence and its key, a row of `highest` and `last`, or an `Unavailable`."""
    causes = [catalog.obstacle(ids.table) or _sequence_obstacle(catalog, row) for row, ids in keyed]
    # The sequence is read after the rows' snapshot, so that inserts meanwhile raise no alarm.
    # One that has given out nothing since it was made or restarted has only its next value.
    selects = [
        f"SELECT (SELECT max({ids.column.sql})::bigint FROM {ids.table.sql}) AS highest, "
        + (
            f"(SELECT last_value::numeric - (NOT is_called)::int FROM {row.sql}) AS last"
            if row.last is None
            else f"pg_catalog.pg_sequence_last_value({row.oid})::numeric AS last"
        )
        for (row, ids), cause in zip(keyed, causes, strict=True)
        if not cause
    ]
    results = (
        row if isinstance(row, Unavailable) else row._replace(last=int(row.last or 0))
        for row in read_each(catalog.session, selects)
    )
    return [cause or next(results) for cause in causes]


def _used_share(sequence: Any, columns: Sequence[_Ids], value: int | None) -> tuple[float, int]:
    """How much of a sequence's range is used at this value, and the value at which it ends."""
    widest = min((ids.maximum for ids in columns), default=_maximum("bigint"))
    minimum = max(sequence.least, -widest - 1)
    maximum = min(sequence.greatest, widest)
    start, end = (minimum, maximum) if sequence.ascends else (maximum, minimum)
    return 0 if value is None else min((value - start) / ((end - start) or 1), 1), end


def _mend(catalog: Catalog, keys: _Keys, sequence: Any, behind: _Behind | None) -> Fix:
    """The fix that moves a sequence past its column's ids, and gives it room from there."""
    columns = _fed_columns(catalog, sequence)
    value = behind.highest if behind else sequence.last
    fix = Fix(tables=tuple(ids.table.sql for ids in columns))
    if _used_share(sequence, columns, value)[0] >= _NEARLY_USED:
        widest = _maximum("bigint")
        bound = {"greatest": widest} if sequence.ascends else {"least": -widest - 1}
        unbounded = sequence._replace(**bound)
        if _used_share(unbounded, (), value)[0] >= _NEARLY_USED:
            return Fix(("No integer type is wider than bigint, so the ids must be given anew.",))
        # If only the sequence's own bound is near, no table has to be rewritten.
        new_type = min((ids.type for ids in columns), key=_maximum, default="bigint")
        if _used_share(unbounded, columns, value)[0] >= _NEARLY_USED:
            new_type = "bigint"
            widening = keys.widen(columns, new_type)
            if not widening.statements:
                return widening
            fix += widening
        wider = f" AS {new_type}" if _maximum(new_type) > _maximum(sequence.type) else ""
        end = "MAXVALUE" if sequence.ascends else "MINVALUE"
        change = f"ALTER SEQUENCE {sequence.sql}{wider}"
        if change not in fix.statements or not _has_default_end(sequence):
            fix += Fix(statements=(f"{change} NO {end}",))
    if behind:
        ids = behind.ids
        name = catalog.session.literal(sequence.sql)
        # Never backwards, should it have caught up by the time that this is run.
        catch_up = (
            f"SELECT setval({name}, greatest(max({ids.column.sql}), nextval({name})))\n"
            f"  FROM {ids.table.sql}"
        )
        fix += Fix(statements=(catch_up,))
    return fix


def _has_default_end(sequence: Any) -> bool:
    """Whether a sequence ends where its type does, so that a wider type moves its end too."""
    maximum = _maximum(sequence.type)
    return bool(sequence.greatest == maximum if sequence.ascends else sequence.least < -maximum)


def narrow_foreign_keys(catalog: Catalog) -> list[Check]:
    """Find foreign keys of a narrower integer type than the keys that they refer to."""
    keys = _Keys(catalog)
    narrow = {
        child: parent
        for child, parents in keys.parents.items()
        if (parent := max(parents, key=lambda ids: ids.maximum)).maximum > child.maximum
    }
    reaches, causes = _reaches(catalog, list(dict.fromkeys(narrow.values())))
    findings = []
    for child, parent in narrow.items():
        detail = f"It is {child.type}, but refers to {parent.sql}, which is {parent.type}."
        reach = reaches.get(parent)
        share = None if reach is None else min(reach / child.maximum, 1)
        if reach is None:
            detail += f" It can refer to no key past {child.maximum:,}."
        elif reach > child.maximum:
            detail += f" That key is at {reach:,}, so its newest rows cannot be referred to."
        else:
            detail += (
                f" That key is at {reach:,}, which is {amount(share, 'share')} of the "
                f"{child.maximum:,} at which this column overflows."
            )
        check = Check(
            "narrow_foreign_keys",
            child.sql,
            "fail" if (share or 0) >= _USED else "warn",
            share,
            detail,
            unit="share",
            target="as wide as its key",
        )
        # As wide as its key is about to become, so that no two fixes undo each other.
        new_type = max((ids.type for ids in _reachable([child], keys.parents)), key=_maximum)
        if (reach or 0) >= _NEARLY_USED * parent.maximum:
            new_type = "bigint"
        findings.append(with_fix(check, keys.widen([child], new_type)))
    findings += unavailable("narrow_foreign_keys", "key", causes)
    detail = f"No integer foreign key is narrower than its key, of {len(keys.parents):,} in all."
    return or_passed(findings, "narrow_foreign_keys", detail, "key")


def _reaches(
    catalog: Catalog, keys: Sequence[_Ids]
) -> tuple[dict[_Ids, int], list[tuple[str, Unavailable]]]:
    """How far from zero each key has come, by its values or its sequence; and what was unread."""
    reaches: dict[_Ids, int] = {}
    causes = []
    wanted = set(keys)
    for sequence in catalog.session.catalog("sequences") if keys else ():
        for ids in wanted.intersection(_fed_columns(catalog, sequence)):
            if cause := _sequence_obstacle(catalog, sequence):
                causes.append((ids.sql, cause))
            else:
                reaches[ids] = max(reaches.get(ids, 0), abs(sequence.last or 0))
    causes += [(ids.sql, cause) for ids in keys if (cause := catalog.obstacle(ids.table))]
    readable = [ids for ids in keys if not catalog.obstacle(ids.table)]
    limit = page_limit([ids.table.pages for ids in readable])
    selects = [_farthest(ids, limit) for ids in readable]
    for ids, row in zip(readable, read_each(catalog.session, selects), strict=True):
        if isinstance(row, Unavailable):
            causes.append((ids.sql, row))
        else:
            reaches[ids] = max(reaches.get(ids, 0), row.highest or 0, -(row.lowest or 0))
    return reaches, causes


def _farthest(ids: _Ids, max_pages: float) -> str:
    """The query for a key's two ends. Only a later column of a key of several needs a scan."""
    table = ids.table
    leads = any(
        index.keys[0] == ids.column.number and index.is_unique and not index.condition
        for index in table.indexes
    )
    source = table.sql if leads else table.source(min(1, max_pages / max(table.pages, 1)))
    column = ids.column.sql
    return f"SELECT max({column})::bigint AS highest, min({column})::bigint AS lowest FROM {source}"
