"""The named queries of a checks file: how long they take, and how many rows they look at."""

from collections.abc import Iterator

from ragjury._diagnostics import plans
from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.checks_file import Query
from ragjury._diagnostics.findings import latency, timed
from ragjury._diagnostics.fixes.query_indexes import index_for
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.session import (
    Session,
    Unavailable,
    first_line,
    is_a_denial,
    is_a_mistake,
    is_a_timeout,
)
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check

_RUNS = 40
_BUDGET_S = 5
# A larger result would fill our memory, so it is timed on the server alone.
_MAX_FETCHED = 50_000
# Looking at this many rows for each one returned is still in proportion.
_ROWS_PER_RESULT = 10


def check_query(catalog: Catalog, query: Query) -> list[Check]:
    """Time a named query and check its plan. A query that writes is never run."""
    try:
        return _measure(catalog, query)
    except catalog.session.errors as error:
        if is_a_timeout(error):
            detail = f"It was stopped after {catalog.thresholds.timeout_s:g} s."
        elif is_a_denial(error) and (grants := catalog.grants_for_query(query.sql)):
            return [catalog.session.unavailable("query_latency", query.name, grants)]
        elif is_a_mistake(error):
            detail = f"It cannot run: {first_line(error)}."
        else:
            return [catalog.session.unavailable("query_latency", query.name, error)]
        return [Check("query_latency", query.name, "fail", None, detail)]


def _plan(session: Session, sql: str, options: str = "") -> plans.Node:
    plan: plans.Node = session.run(f"EXPLAIN (VERBOSE, FORMAT JSON{options}) {sql}")[0][0][0][
        "Plan"
    ]
    return plan


def tables_read(catalog: Catalog, query: Query) -> list[Table]:
    """The tables in a query's plan, without running it. A query that cannot be planned has none."""
    session = catalog.session
    try:
        with session.transaction(catalog.thresholds.timeout_s):
            session.require_one_statement(query.statement)
            root = _plan(session, query.statement)
    except session.errors:
        return []
    return [table for table, _ in _scans(catalog, root)]


def _scans(catalog: Catalog, root: plans.Node) -> Iterator[tuple[Table, plans.Node]]:
    """Each step that reads a table, with that table."""
    for node, _ in plans.walk(root):
        if "Relation Name" in node and (
            table := catalog.root_table(node.get("Schema"), node["Relation Name"])
        ):
            yield table, node


def _tables_searched(catalog: Catalog, root: plans.Node) -> set[int]:
    """The tables that a plan reads other than through their primary key."""
    return {
        table.oid
        for table, node in _scans(catalog, root)
        if not any(i.is_primary and i.name == node.get("Index Name") for i in table.indexes)
    }


def run_once(session: Session, sql: str) -> plans.Node:
    """Run a query in the open transaction, unless it writes, and return its plan."""
    session.require_one_statement(sql)
    # EXPLAIN ANALYZE carries a statement out, so the plan is looked at without it first.
    kinds = {node["Node Type"] for node, _ in plans.walk(_plan(session, sql))}
    if kinds & {"ModifyTable", "LockRows"}:
        raise Unavailable("It writes or locks rows, so it was not run.")
    # As a subquery it can only be a query: not CREATE TABLE AS, which EXPLAIN would also run.
    _plan(session, f"SELECT FROM (\n{sql}\n) AS query")
    return _plan(session, sql, ", ANALYZE")


def _measure(catalog: Catalog, query: Query) -> list[Check]:
    session = catalog.session
    thresholds = catalog.thresholds
    sql = query.statement
    with session.transaction(thresholds.timeout_s):
        root = run_once(session, sql)
    catalog.judged_by_plan |= _tables_searched(catalog, root)
    results = plans.kept(root)
    # A query whose every row is hidden by row security is quick for that reason alone.
    if not results and (grants := catalog.grants_for_query(sql, hidden_only=True)):
        raise grants
    is_large = results > _MAX_FETCHED
    timed_sql = f"EXPLAIN (ANALYZE, TIMING false) {sql}" if is_large else sql
    with session.transaction(thresholds.timeout_s):
        times = timed(lambda: session.discard(timed_sql), _RUNS, _BUDGET_S)

    examined = sum(plans.examined(node) for node, _ in plans.walk(root))
    max_examined = thresholds.rows_examined if query.rows_examined is None else query.rows_examined
    is_wasteful = examined > max(max_examined, _ROWS_PER_RESULT * results)
    detail = f"It looks at {pluralize(examined, 'row')} to return {results:,}"
    fix = Fix()
    if is_wasteful:
        scans = sorted(plans.walk(root), key=lambda pair: -plans.examined(pair[0]))
        worst, _ = scans[0]
        detail += f", most of them in the {worst['Node Type']} of {worst['Relation Name']}"
        large = [scans[0], *(s for s in scans[1:] if plans.examined(s[0]) > max_examined)]
        fixes: list[Fix] = []
        for scan, above in large:
            # Each partition of a table asks for the same index.
            if (index := index_for(catalog, scan, above)) and index not in fixes:
                fixes.append(index)
        fix = sum(fixes, Fix())
    threshold_ms = thresholds.read_p95_ms if query.p95_ms is None else query.p95_ms
    more = ", without sending its many rows" if is_large else ""
    speed = latency("query_latency", query.name, times, threshold_ms, more)
    work = Check(
        "query_plan",
        query.name,
        "warn" if is_wasteful else "pass",
        examined,
        f"{detail}.",
        unit="row",
        target=f"at most {max(max_examined, _ROWS_PER_RESULT * results):,.0f} examined",
        plan=plans.steps(root),
    )
    return [speed if speed.status == "pass" else with_fix(speed, fix), with_fix(work, fix)]
