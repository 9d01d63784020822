"""Trying a fix: copy what it needs, run the checks, apply it as it is shown, and run them again."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from ragjury._diagnostics import postgres
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog, Table, mentions
from ragjury._diagnostics.checks import queries
from ragjury._diagnostics.checks_file import ChecksFile, Query
from ragjury._diagnostics.drills import partial_copy
from ragjury._diagnostics.drills.dumps import (
    fresh_copy,
    is_superuser,
    require_programs,
    require_right_to_create,
)
from ragjury._diagnostics.drills.trial_results import (
    CopySize,
    Outcome,
    TimedQuery,
    Timing,
    Trial,
    statements_of,
)
from ragjury._diagnostics.rag.stores import vector_columns
from ragjury._diagnostics.session import Session, first_line
from ragjury._errors import InputError, ServiceError
from ragjury._records.diagnosis import FINDING_STATUSES, WORST_FIRST, Check, TableSize, amount
from ragjury._records.job import ProgressCallback

# Copying, checking, applying the fix, and checking again.
STAGES = 4
# The name under which a finding's own query is timed.
_PROBE = "A sample search"
# Times on a busy server vary, so only a query that is this much slower counts against a fix.
_SLOWER = 2
_WRITES_ROWS = re.compile(r"\b(UPDATE|DELETE FROM|INSERT INTO)\s")


@dataclass(frozen=True)
class _Needs:
    """The tables whose rows a trial copies, and the queries that it times."""

    tables: list[Table]
    queries: list[Query]


def copy_size(address: Address, server: Address, file: ChecksFile, check: Check) -> CopySize:
    """How much trying this finding's fix would copy. This only reads the catalog."""
    with _source(address, file) as catalog:
        tables = _needs(catalog, server, file, check).tables
        has_vectors = any(vector_columns(table) for table in tables)
        may_be_refused = has_vectors and not is_superuser(server)
        return replace(_size(server, tables), may_lack_pgvector=may_be_refused)


def try_fix(
    address: Address,
    server: Address,
    expected: postgres.Expectations,
    check: Check,
    progress: ProgressCallback,
) -> Trial:
    """Try a finding's fix in a scratch database on `server`. The source is only read."""
    with _source(address, expected.file) as catalog:
        needs = _needs(catalog, server, expected.file, check)
        copied = _size(server, needs.tables)
        # The other queries find their tables empty, which still shows whether the fix breaks them.
        every = dict.fromkeys([*expected.file.queries, *needs.queries])
        file = expected.file.model_copy(update={"queries": tuple(every)})

        def diagnose_copy() -> _State:
            checks, _ = postgres.diagnose(copy.address, replace(expected, file=file), is_copy=True)
            return _State(list(map(file.applied_to, checks)), _count_rows(copy.address, copied))

        with fresh_copy(catalog, server) as copy:
            progress(0, STAGES)
            without_triggers = partial_copy.fill(copy, needs.tables, lambda: progress(0, STAGES))
            progress(1, STAGES)
            before = diagnose_copy()
            progress(2, STAGES)
            began = time.perf_counter()
            error = _apply(copy.address, check, lambda: progress(2, STAGES))
            seconds = time.perf_counter() - began
            progress(3, STAGES)
            after = None if error else diagnose_copy()

    fix = check.fix or ""
    found = before.result_of(check)
    if after is None:
        return Trial(check.name, check.subject, fix, Outcome.FAILED, copied, found, error=error)
    mended = after.result_of(check, before)
    side_effects = _side_effects(check, before, after)
    if found is None or not _is_finding(found):
        outcome = Outcome.NOT_REPRODUCED
    elif mended is None or mended.status != "pass":
        outcome = Outcome.NOT_MENDED
    elif side_effects:
        outcome = Outcome.SIDE_EFFECTS
    elif without_triggers and _WRITES_ROWS.search(statements_of(fix)):
        outcome = Outcome.WITHOUT_TRIGGERS
    else:
        outcome = Outcome.PROVEN
    return Trial(
        check.name,
        check.subject,
        fix,
        outcome,
        copied,
        found,
        mended,
        seconds=seconds,
        queries=[
            TimedQuery(query.name, before.timing(query.name), after.timing(query.name))
            # The finding's own query comes first.
            for query in sorted(needs.queries, key=lambda q: q.name not in (check.subject, _PROBE))
        ],
        side_effects=side_effects,
        row_counts={
            table: [rows, after.row_counts[table]]
            for table, rows in before.row_counts.items()
            if after.row_counts[table] != rows
        },
    )


@contextmanager
def _source(address: Address, file: ChecksFile) -> Iterator[Catalog]:
    """Read the source's catalog, and give any cause that stops the trial a plain message."""
    with Session(address) as session:
        try:
            yield Catalog(session, file.thresholds)
        except session.errors as error:
            cause = session.explain(error)
            is_named = not cause.fix or cause.fix.rstrip(";") in str(cause)
            grant = "" if is_named else f" This would let it: {' '.join((cause.fix or '').split())}"
            raise ServiceError(f"The fix could not be tried. {cause}{grant}") from None


def _needs(catalog: Catalog, server: Address, file: ChecksFile, check: Check) -> _Needs:
    if not check.trial_tables:
        raise InputError(
            f"The fix of {check.name} cannot be tried on a copy, since it acts on the server, on "
            "a role, or on what only the live database has."
        )
    tables = [catalog.table(name) for name in check.trial_tables]
    concerned = {table.oid for table in tables}
    timed = []
    # A named query's own finding needs no sample.
    has_probe = check.trial_query and check.name not in postgres.SET_UP_CHECKS
    probes = [Query(name=_PROBE, sql=check.trial_query or "")] if has_probe else []
    for query in (*file.queries, *probes):
        read = queries.tables_read(catalog, query) + _read_by_functions(catalog, query)
        if concerned & {table.oid for table in read} and all(t.kind in "rp" for t in read):
            timed.append(query)
            tables += read
    tables += _read_by_rules(catalog, file, concerned)
    tables = partial_copy.with_their_needs(catalog, tables)
    if other := next((table for table in tables if table.kind == "m"), None):
        raise InputError(f"The fix cannot be tried, since {other.sql} is a materialized view.")
    tables = [table for table in tables if table.kind in "rp"]
    if not tables:  # pg_dump would take that for all of them
        raise InputError("The fix cannot be tried, since none of its tables can be copied.")
    if cause := catalog.obstacle(*tables):
        raise cause
    require_programs(catalog)
    require_right_to_create(server)
    size = _size(server, tables).bytes
    if size > (limit := file.thresholds.max_copy_gb) * 2**30:
        raise InputError(
            f"Trying this fix would copy {amount(size, 'bytes')}, and the limit is {limit:g} GB. "
            "If the server has the room, raise max_copy_gb in the checks file's [thresholds]."
        )
    return _Needs(tables, timed)


def _read_by_functions(catalog: Catalog, query: Query) -> list[Table]:
    """The tables that the functions which a query calls may read. Its plan does not show those."""
    bodies = [function.body for function in catalog.functions if mentions(query.sql, function.name)]
    return [
        table
        for table in catalog.tables
        if table.kind in "rp" and any(mentions(body, table.name) for body in bodies)
    ]


def _read_by_rules(catalog: Catalog, file: ChecksFile, concerned: set[int]) -> list[Table]:
    """The tables that a rule's condition reads together with one of these."""
    tables = []
    for rule in file.tables:
        with suppress(InputError):  # its own checks say so
            table = catalog.table(rule.name)
            for name, condition in rule.forbid.items():
                query = Query(name=name, sql=f"SELECT FROM {table.sql} WHERE (\n{condition}\n)")
                read = queries.tables_read(catalog, query)
                if concerned & {each.oid for each in (table, *read)}:
                    tables += read
    return tables


def _size(server: Address, tables: Sequence[Table]) -> CopySize:
    oids = {table.oid for table in tables}
    sizes = [
        TableSize(table.sql, table.rows, True, table.bytes, table.index_bytes, len(table.indexes))
        for table in sorted(tables, key=lambda table: -table.bytes - table.index_bytes)
        if table.parent not in oids  # a partitioned table has its parts' sizes
    ]
    return CopySize(str(server).rpartition("/")[0], sizes)


def _count_rows(copy: Address, copied: CopySize) -> dict[str, int]:
    with Session(copy) as session:
        return {
            table.name: session.run(f"SELECT count(*) AS n FROM {table.name}")[0].n
            for table in copied.tables
        }


def _apply(copy: Address, check: Check, while_waiting: Callable[[], None]) -> str | None:
    """Run the fix on the copy. Returns the server's error, if there is one."""
    with Session(copy) as session:
        try:
            for step in check.steps or [check.fix or ""]:
                session.run_watched(step, while_waiting)
        except session.errors as error:
            return first_line(error)
    return None


def _is_finding(check: Check) -> bool:
    return check.status in FINDING_STATUSES


@dataclass(frozen=True)
class _State:
    """The checks on the copy at one time."""

    checks: list[Check]
    row_counts: dict[str, int]

    def result_of(self, finding: Check, earlier: "_State | None" = None) -> Check | None:
        """What the finding's check says here of its subject, or `None` if it did not look."""
        same = [check for check in self.checks if check.name == finding.name]
        # One check may find two things of a subject, which it counts in different units.
        own = [
            check
            for check in same
            if check.subject == finding.subject
            and (check.unit in (finding.unit, "") or not _is_finding(check))
        ]
        if own:
            return _bare(min(own, key=_severity))
        if finding.name in postgres.SET_UP_CHECKS or not same:
            return None
        # Most checks name only the subjects that they find fault with, and count those that they
        # cannot read. So the subject passes, unless it may be among more that were not read.
        unread = {c.subject for c in (earlier or self).checks if c.status == "unavailable"}
        for check in same:
            if check.status == "unavailable" and check.subject not in unread - {"database"}:
                return _bare(check)
        return Check(finding.name, finding.subject, "pass", None, "It is not among the findings.")

    def timing(self, query: str) -> Timing | None:
        by_name = {check.name: check for check in self.checks if check.subject == query}
        speed, work = by_name.get("query_latency"), by_name.get("query_plan")
        if not (speed and work) or speed.p50 is None:
            return None
        return Timing(speed.p50, speed.value or 0, round(work.value or 0), work.plan)


def _severity(check: Check) -> int:
    """A check's place when the worst come first."""
    return WORST_FIRST.index(check.status)


def _bare(check: Check) -> Check:
    """A check on the copy, without its rows, its plan and a fix of its own."""
    return Check(
        check.name,
        check.subject,
        check.status,
        check.value,
        check.detail,
        unit=check.unit,
        target=check.target,
        p50=check.p50,
        limit=check.limit,
    )


def _side_effects(tried: Check, before: _State, after: _State) -> list[Check]:
    """The other checks that are worse after the fix."""
    earlier: dict[tuple[str, str], Check] = {}
    for check in sorted(before.checks, key=_severity, reverse=True):
        earlier[check.name, check.subject] = check
    worse = []
    for check in after.checks:
        identity = check.name, check.subject
        if not _is_finding(check) or identity == (tried.name, tried.subject):
            continue
        if check.subject == _PROBE:  # nobody set a threshold for it
            continue
        was = earlier.get(identity)
        if was and _severity(was) <= _severity(check):
            continue
        if was and was.p50 and check.p50 and check.p50 < _SLOWER * was.p50:
            continue
        worse.append(_bare(check))
    return worse
