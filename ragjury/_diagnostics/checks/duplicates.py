"""Rows that repeat a key which should be unique."""

import math
from collections.abc import Sequence
from contextlib import suppress

from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.findings import BLANK, sample_share
from ragjury._diagnostics.fixes.copies import remove_copies
from ragjury._diagnostics.fixes.indexing import add_index, fits_in_btree, is_ordered
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import Unavailable
from ragjury._formatting import pluralize, short_repr
from ragjury._records.diagnosis import Check

_EXAMPLES = 5
# The rows that are looked at for keys with very many copies.
_ROWS_SEARCHED_FOR_COMMON_KEYS = 100_000
_WITHOUT_EQUALITY = ("json", "xml")
_FILLERS = ("n/a", "na", "none", "null", "nan", "unknown", "undefined", "tbd", "-", "?")
_MAX_COLUMNS_NAMED = 6
_MAX_BLANKS_LISTED = 5


def duplicate_rate(catalog: Catalog, names: Sequence[str], subject: str, table: Table) -> Check:
    """The share of the rows with a key that repeat an earlier row's.

    A key with a NULL or a blank text in it is no key: such rows are seldom copies of each other.
    """
    columns = [table.column(name) for name in names]
    threshold = catalog.thresholds.duplicate_rate
    parts = [_comparable(column) for column in columns]
    key = ", ".join(parts)
    has_key = " AND ".join(
        f"{column.sql} !~ {BLANK}" if column.category == "S" else f"{column.sql} IS NOT NULL"
        for column in columns
    )
    one_in = math.ceil(1 / sample_share(catalog, table))
    weight = "1"
    sample = ""
    if one_in > 1:
        # A sample of rows would part the copies, so it is a sample of keys. That could miss one key
        # that a third of the rows share, so keys that are common in a few rows are all counted.
        # In lower case, since equal keys of citext must fall into the same sample.
        hashed = f"hashtext(lower(ROW({key})::text))"
        searched = table.source(min(1, _ROWS_SEARCHED_FOR_COMMON_KEYS / table.rows))
        common = catalog.session.read(
            f"SELECT {hashed} AS hash FROM {searched} "
            "GROUP BY 1 HAVING count(*) > 2 ORDER BY count(*) DESC LIMIT 100",
            catalog.thresholds.timeout_s,
        )
        is_common = f"{hashed} = ANY ({catalog.session.literal([row.hash for row in common])})"
        weight = f"CASE WHEN bool_or({is_common}) THEN 1 ELSE {one_in} END"
        sample = f" AND ({hashed} % {one_in} = 0 OR {is_common})"
    cells = ", ".join(f"left({column.sql}::text, 80)" for column in columns)
    rows = catalog.session.read(
        f"""SELECT cells, copies, sum(copies * weight) OVER () AS total,
                   sum(weight) OVER () AS different
              FROM (SELECT ARRAY[{cells}] AS cells, count(*) AS copies, {weight} AS weight
                      FROM {table.source()} WHERE {has_key}{sample} GROUP BY {key}) keys
             ORDER BY copies DESC, cells LIMIT {_EXAMPLES}""",
        catalog.thresholds.timeout_s,
    )
    if not rows:
        raise Unavailable("No row has this key, so the rate is undefined.")
    total = int(rows[0].total)
    repeats = total - rows[0].different
    sampled = f", going by a sample of one key in {one_in:,}" if one_in > 1 else ""
    check = Check(
        "duplicate_rate",
        subject,
        "pass" if repeats <= threshold * total + 1e-9 else "fail",
        repeats / total,
        f"{repeats:,} of {pluralize(total, 'row')} repeat an earlier row's key{sampled}.",
        None,
        "share",
        f"at most {threshold * 100:g}%",
        [
            dict(zip((c.name for c in columns), row.cells, strict=True))
            | {"rows with it": row.copies}
            for row in rows
            if row.copies > 1
        ],
        limit=threshold,
    )
    if check.status == "pass":
        return check
    for row in rows:
        if row.copies > 1 and (words := [c for c in row.cells if c.strip().lower() in _FILLERS]):
            advice = (
                f"No fix is offered, since {short_repr(words[0])} seems to stand for a missing "
                "value, and its rows may be no copies. Set it to NULL first."
            )
            return with_fix(check, Fix((advice,)))
    advice = "Of the rows that share a key, the first stays. Blank keys are left alone."
    advice += _what_differs(catalog, table, columns, has_key)
    fix = remove_copies(catalog, table, parts, has_key, advice)
    # On a partitioned table, a unique index must hold the partition key. None binds an heir.
    if fix.statements and table.kind == "r" and not table.children:
        fix += _unique_index(catalog, table, columns)
    return with_fix(check, fix)


def _unique_index(catalog: Catalog, table: Table, columns: Sequence[Column]) -> Fix:
    """The index that keeps the duplicates from coming back."""
    keys = []
    for column in columns:
        is_short = is_ordered(column) and column.category != "S"
        if is_short or fits_in_btree(catalog, table, column.sql, keys=len(columns)):
            keys.append(_comparable(column))
        elif column.category in "AC":  # no index may turn an array or a row into text
            return Fix()
        else:
            keys.append(f"md5({column.sql}::text)")
    # An index of all rows also serves lookups and ON CONFLICT, so it is partial only if it must be.
    texts = (column for column in columns if column.category == "S")
    where = " AND ".join(filter(None, (_without_blanks(catalog, table, c) for c in texts)))
    if not (index := add_index(catalog, table, keys, unique=True, where=where)):
        return Fix()
    conflict = f"ON CONFLICT ({', '.join(keys)})" + (f" WHERE {where}" if where else "")
    skipping = f"An insert can skip one with {conflict} DO NOTHING."
    return Fix(("From then on, a unique index refuses a second copy.", skipping)) + index


def _without_blanks(catalog: Catalog, table: Table, column: Column) -> str:
    """The condition that leaves out a column's blank values, if it has any.

    It lists them where they are few, since only then can the planner use the index for a lookup.
    """
    sql = (
        f"SELECT DISTINCT {column.sql}::text AS blank FROM {table.source()} "
        f"WHERE {column.sql} ~ {BLANK} ORDER BY 1 LIMIT {_MAX_BLANKS_LISTED + 1}"
    )
    with suppress(*catalog.session.errors):
        blanks = [row.blank for row in catalog.session.read(sql, catalog.thresholds.timeout_s)]
        if not blanks:
            return ""
        if len(blanks) <= _MAX_BLANKS_LISTED:
            listed = ", ".join(map(_spelt_out, dict.fromkeys(["", *blanks])))
            return f"{column.sql} NOT IN ({listed})"
    return f"{column.sql} !~ {BLANK}"


def _spelt_out(blank: str) -> str:
    """A blank text as a literal in which every character can be seen and copied."""
    if blank in ("", " "):
        return f"'{blank}'"
    return "E'" + "".join(f"\\u{ord(character):04x}" for character in blank) + "'"


def _what_differs(catalog: Catalog, table: Table, key: Sequence[Column], has_key: str) -> str:
    """The warning that rows which share a key are not alike, with the columns that differ."""
    others = [column for column in table.columns if column not in (*key, *table.key)]
    if not others or table.kind not in "rp":
        return ""
    digests = (f"hashtextextended(ROW({column.sql})::text, 0)" for column in others)
    differs = ", ".join(f"min({digest}) <> max({digest})" for digest in digests)
    sql = (
        f"SELECT differs, count(*) AS keys FROM (SELECT ARRAY[{differs}] AS differs "
        f"FROM {table.source()} WHERE {has_key} GROUP BY {', '.join(map(_comparable, key))} "
        "HAVING count(*) > 1) AS each_key WHERE true = ANY (differs) GROUP BY 1"
    )
    try:
        patterns = catalog.session.read(sql, catalog.thresholds.timeout_s)
    except catalog.session.errors:
        return " It is not known whether the rows that go differ from those that stay."
    if not patterns:
        return ""
    names = [c.sql for n, c in enumerate(others) if any(row.differs[n] for row in patterns)]
    listed = ", ".join(names[:_MAX_COLUMNS_NAMED]) + (
        " and more" if names[_MAX_COLUMNS_NAMED:] else ""
    )
    return (
        f" Take care: for {pluralize(sum(row.keys for row in patterns), 'key')}, the rows differ "
        f"in {listed}, and the later values are lost. To keep the last row instead, add DESC to "
        "the ORDER BY of the first WINDOW."
    )


def _comparable(column: Column) -> str:
    return f"({column.sql}::text)" if column.type in _WITHOUT_EQUALITY else column.sql
