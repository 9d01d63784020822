"""The rules of a checks file on a table's rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Column, Table, mentions
from ragjury._diagnostics.checks.duplicates import duplicate_rate
from ragjury._diagnostics.checks_file import TableRules
from ragjury._diagnostics.findings import BLANK, sample_share
from ragjury._diagnostics.fixes.changed_rows import may_be_null
from ragjury._diagnostics.fixes.deleting import Rows, clear_values, delete_rows
from ragjury._diagnostics.fixes.indexing import is_quick_to_index
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import Unavailable, first_line, is_a_mistake
from ragjury._errors import InputError
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, amount

_EXAMPLES = 5
# Where more of a table's rows break a rule, the rule is the likelier fault.
_MAX_SHARE_DELETED = 0.5


def check_table(catalog: Catalog, rules: TableRules) -> list[Check]:
    """Check each of a table's rules. A rule that cannot run does not stop the others."""
    keys = rules.unique_keys
    work: list[tuple[str, str, Callable[[str, Table], Check]]] = [
        *(("required_values", f".{c}", partial(_required, catalog, c)) for c in rules.required),
        *(("future_dates", f".{c}", partial(_future, catalog, c)) for c in rules.not_future),
        *(("duplicate_rate", f".{'+'.join(k)}", partial(duplicate_rate, catalog, k)) for k in keys),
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


def required_columns(catalog: Catalog, rules: Sequence[TableRules]) -> set[tuple[int, str]]:
    """The columns that the rules require, each as its table's oid and its name."""
    required = set()
    for rule in rules:
        for name in rule.required:
            with suppress(InputError):  # its own check says so
                table = catalog.table(rule.name)
                required.add((table.oid, table.column(name).name))
    return required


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
    fix: Callable[[int], Fix],
) -> Check:
    """A check that no row meets the condition. `fix` is given the number of those that do."""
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
    check = Check(
        name,
        subject,
        "fail" if rows else "pass",
        round(rows / share),
        f"{offenders} {what}{sampled}.",
        None,
        "row",
        "none",
        example_rows(catalog, table, columns, source) if rows else [],
    )
    return with_fix(check, fix(round(rows / share))) if rows else check


def _removal(catalog: Catalog, table: Table, condition: str, advice: str, rows: int) -> Fix:
    """The fix that deletes the rows that break a rule, unless they are most of the table."""
    if table.is_stored and rows > _MAX_SHARE_DELETED * table.rows:
        return Fix(("That is most of the table, so no fix deletes them: is the rule right?",))
    return delete_rows(catalog, table, condition, advice, alias=table.bare_name)


def _required(catalog: Catalog, name: str, subject: str, table: Table) -> Check:
    column = table.column(name)
    condition = f"{column.sql} IS NULL"
    if column.category == "S":
        condition += f" OR {column.sql} ~ {BLANK}"

    def fix(rows: int) -> Fix:
        advice = "Only you know the right values, so fill them in instead if you can."
        removal = _removal(catalog, table, f"({condition})", advice, rows)
        # The new constraint reads the whole table, and every query waits for it.
        if not removal.statements or column.is_required or not is_quick_to_index(table):
            return removal
        required = f"ALTER TABLE {table.sql} ALTER COLUMN {column.sql} SET NOT NULL"
        return removal + Fix(("From then on, the column refuses NULL.",), (required,))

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

    def fix(rows: int) -> Fix:
        advice = "Only you know the right dates, so correct them instead if you can."
        is_optional = table.kind in "rp" and may_be_null(catalog, table, column)
        if is_optional and (clear := clear_values(catalog, Rows(table, condition), [column], rows)):
            return Fix((advice, f"This clears the date of {pluralize(rows, 'row')}.")) + clear
        return _removal(catalog, table, condition, advice, rows)

    what = "dated in the future"
    return _offenders(
        catalog, "future_dates", subject, table, [column], condition=condition, what=what, fix=fix
    )


def _forbidden(catalog: Catalog, condition: str, subject: str, table: Table) -> Check:
    columns = [column for column in table.columns if mentions(condition, column.name)]
    # On lines of its own, in case it ends in a comment.
    enclosed = f"(\n{condition}\n)"
    fix = partial(_removal, catalog, table, enclosed, "Mend these rows instead if you can.")
    what = "caught by the rule"
    return _offenders(
        catalog, "forbidden_rows", subject, table, columns, condition=condition, what=what, fix=fix
    )
