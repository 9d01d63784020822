"""The rules of a checks file on a table's rows."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Table
from ragjury._diagnostics.checks_file import TableRules
from ragjury._diagnostics.session import Unavailable, first_line, is_a_mistake
from ragjury._errors import InputError
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, amount

_EXAMPLES = 5
# The rows that are looked at for keys with very many copies.
_ROWS_SEARCHED_FOR_COMMON_KEYS = 100_000
# Space, and the invisible characters that text from PDFs and web pages carries.
_BLANK = r"E'^[\\s\\u00a0\\u200b\\u3000\\ufeff]*$'"


def check_table(catalog: Catalog, rules: TableRules) -> list[Check]:
    """Check each of a table's rules. A rule that cannot run does not stop the others."""
    keys = [(key,) if isinstance(key, str) else key for key in rules.unique]
    work: list[tuple[str, str, Callable[[str, Table], Check]]] = [
        *(("required_values", f".{c}", partial(_required, catalog, c)) for c in rules.required),
        *(("future_dates", f".{c}", partial(_future, catalog, c)) for c in rules.not_future),
        *(("duplicate_rate", f".{'+'.join(k)}", partial(_duplicates, catalog, k)) for k in keys),
        *(
            ("forbidden_rows", f": {n}", partial(_forbidden, catalog, s))
            for n, s in rules.forbid.items()
        ),
    ]
    checks = []
    for name, part, check in work:
        subject = rules.name + part
        try:
            checks.append(check(subject, catalog.table(rules.name)))
        # A table or column that is gone is a finding. Anything else only keeps us from looking.
        except InputError as error:
            checks.append(Check(name, subject, "fail", None, str(error)))
        except catalog.session.errors as error:
            if is_a_mistake(error):
                checks.append(
                    Check(name, subject, "fail", None, f"It cannot run: {first_line(error)}.")
                )
            else:
                checks.append(catalog.session.unavailable(name, subject, error))
    return checks


def sample_share(catalog: Catalog, table: Table) -> float:
    """The share of a table's rows that a data check reads."""
    return min(1, catalog.thresholds.sample_rows / max(table.rows, 1))


def example_rows(
    catalog: Catalog, table: Table, columns: Sequence[Column], source: str
) -> list[dict[str, Any]]:
    """A few offending rows, with only their key and the columns at fault, for privacy."""
    shown = list(dict.fromkeys([*table.key, *columns])) or table.columns[:1]
    cells = ", ".join(f"left(t.{column.sql}::text, 80)" for column in shown)
    try:
        sql = f"SELECT ARRAY[{cells}] AS cells FROM {source} LIMIT {_EXAMPLES}"
        rows = catalog.session.read(sql, catalog.thresholds.timeout_s)
    except catalog.session.errors:
        return []  # the finding stands without them
    return [dict(zip((column.name for column in shown), row.cells, strict=True)) for row in rows]


def _offenders(
    catalog: Catalog,
    name: str,
    subject: str,
    table: Table,
    columns: Sequence[Column],
    *,
    condition: str,
    what: str,
    fix: str,
) -> Check:
    """A check that no row meets the condition."""
    share = sample_share(catalog, table)
    session = catalog.session
    # On lines of its own, in case it ends in a comment.
    source = f"(SELECT * FROM {table.source(share, table.bare_name)} WHERE (\n{condition}\n)) AS t"
    sql = f"SELECT count(*) AS n FROM {source}"
    with session.transaction(catalog.thresholds.timeout_s, row_security="off"):
        session.require_one_statement(sql)
        rows = session.run(sql)[0].n
        if not (rows or table.rows or session.run(f"SELECT FROM {table.source()} LIMIT 1")):
            raise Unavailable("The table has no rows to check.")
    how_many = f"About {rows / share:,.0f} rows" if share < 1 else pluralize(rows, "row")
    verb = "is" if rows == share == 1 else "are"
    sampled = f", going by a {amount(share, 'share')} sample" if share < 1 else ""
    # A view's rows are not counted.
    none = f"None of its {pluralize(table.rows, 'row')} is" if table.rows else "No row is"
    offenders = f"{how_many} {verb}" if rows else none
    return Check(
        name,
        subject,
        "fail" if rows else "pass",
        round(rows / share),
        f"{offenders} {what}{sampled}.",
        fix if rows else None,
        "row",
        "none",
        example_rows(catalog, table, columns, source) if rows else [],
    )


def _required(catalog: Catalog, name: str, subject: str, table: Table) -> Check:
    column = table.column(name)
    condition = f"{column.sql} IS NULL"
    if column.category == "S":
        condition += f" OR {column.sql} ~ {_BLANK}"
    fix = (
        f"UPDATE {table.sql} SET {column.sql} = /* the right value */ WHERE {condition};\n"
        f"ALTER TABLE {table.sql} ALTER COLUMN {column.sql} SET NOT NULL;"
    )
    what = "NULL or blank here"
    return _offenders(
        catalog,
        "required_values",
        subject,
        table,
        [column],
        condition=condition,
        what=what,
        fix=fix,
    )


def _future(catalog: Catalog, name: str, subject: str, table: Table) -> Check:
    column = table.column(name)
    # A value with no time zone may be today's in any.
    slack = "" if column.type == "timestamptz" else " + interval '1 day'"
    cast = "::timestamptz" if column.category == "S" else ""
    condition = f"{column.sql}{cast} > now(){slack}"
    fix = f"UPDATE {table.sql} SET {column.sql} = /* the right date */ WHERE {condition};"
    what = "dated in the future"
    return _offenders(
        catalog, "future_dates", subject, table, [column], condition=condition, what=what, fix=fix
    )


def _forbidden(catalog: Catalog, condition: str, subject: str, table: Table) -> Check:
    columns = [
        column
        for column in table.columns
        if re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", condition, re.IGNORECASE)
    ]
    fix = (
        catalog.before_deleting(table, "Mend these rows if you can. This removes them.")
        + f"DELETE FROM {table.sql} WHERE (\n{condition}\n);"
    )
    what = "caught by the rule"
    return _offenders(
        catalog, "forbidden_rows", subject, table, columns, condition=condition, what=what, fix=fix
    )


def _duplicates(catalog: Catalog, names: Sequence[str], subject: str, table: Table) -> Check:
    """The share of the rows with a key that repeat an earlier row's. NULL equals nothing."""
    columns = [table.column(name) for name in names]
    threshold = catalog.thresholds.duplicate_rate
    # These types have no equality of their own.
    parts = [f"({c.sql}::text)" if c.type in ("json", "xml") else c.sql for c in columns]
    key = ", ".join(parts)
    has_key = " AND ".join(f"{column.sql} IS NOT NULL" for column in columns)
    one_in = math.ceil(1 / sample_share(catalog, table))
    weight = "1"
    sample = ""
    if one_in > 1:
        # A sample of rows would part the copies, so it is a sample of keys. That could miss one key
        # that a third of the rows share, so keys that are common in a few rows are all counted.
        hashed = f"hashtext(ROW({key})::text)"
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
    first = ", ".join(column.sql for column in table.key) or "ctid"
    # Rows with a blank key are seldom copies of each other.
    not_blank = "".join(f" AND trim({c.sql}) <> ''" for c in columns if c.category == "S")
    fix = catalog.before_deleting(
        table, "This keeps the first row of each key that is not blank."
    ) + (
        f"DELETE FROM {table.sql} WHERE (tableoid, ctid) IN (SELECT tableoid, ctid FROM (\n"
        f"  SELECT tableoid, ctid, row_number() OVER (PARTITION BY {key} ORDER BY {first}) AS n\n"
        f"  FROM {table.sql} WHERE {has_key}{not_blank}) copies WHERE n > 1);"
    )
    if table.kind == "r":  # on a partitioned one, a unique index must hold the partition key
        fix += f"\nCREATE UNIQUE INDEX CONCURRENTLY ON {table.sql} ({key});"
    sampled = f", going by a sample of one key in {one_in:,}" if one_in > 1 else ""
    return Check(
        "duplicate_rate",
        subject,
        "pass" if repeats <= threshold * total + 1e-9 else "fail",
        repeats / total,
        f"{repeats:,} of {pluralize(total, 'row')} repeat an earlier row's key{sampled}.",
        fix if repeats and table.kind in "rp" else None,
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
