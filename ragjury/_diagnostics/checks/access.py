"""Tables and views that Supabase's API serves to the public."""

from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.findings import or_passed
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._records.diagnosis import Check
from ragjury._store.schema.privileges import by_object, revoking


def open_tables(catalog: Catalog) -> list[Check]:
    """Find what `anon` or `authenticated` can read or write with no row security in the way."""
    roles = catalog.session.catalog("api_roles")
    names = " or ".join(role.sql for role in roles if role.is_api)
    if not names:
        detail = "The server has neither of the roles of Supabase's API, anon and authenticated."
        return or_passed([], "open_tables", detail, "table")
    heirs = {role.sql: role.heirs for role in roles}
    rows = catalog.session.catalog("open_tables", tables=list(catalog.relations))
    exposed = {row.oid: row for row in rows}
    grants = by_object(catalog.session.catalog("grants", objects=list(exposed)))
    findings = [
        with_fix(_finding(table, row), _closing(catalog, table, row, grants.get(oid, []), heirs))
        for oid, table in catalog.relations.items()
        if (row := exposed.get(oid))
    ]
    detail = (
        f"No table or view is open to {names} without row security, "
        f"of {len(catalog.relations):,} in all."
    )
    return or_passed(findings, "open_tables", detail, "table")


def _finding(table: Table, row: Any) -> Check:
    if row.readers == row.writers:
        rights = [(row.readers, "read and write")]
    else:
        rights = [(row.readers, "read"), (row.writers, "write")]
    who = ", and ".join(f"{' and '.join(roles)} can {verb} it" for roles, verb in rights if roles)
    if table.kind != "v":
        why = "its row security does not bind them" if row.bypassed else "it has no row security"
    elif row.bypassed:
        why = f"as its owner it bypasses the row security of {', '.join(row.bypassed)}"
    else:
        why = f"as its owner it reads {', '.join(row.sources)}, with no row security"
    # A view may be there to publish a harmless part of a closed table.
    may_be_meant = table.kind == "v" and not row.bypassed
    return Check(
        "open_tables",
        table.sql,
        "warn" if may_be_meant else "fail",
        None,
        f"Through Supabase's API, {who}, and {why}.",
        target="closed, or under row security",
    )


def _closing(
    catalog: Catalog,
    table: Table,
    row: Any,
    grants: Sequence[Any],
    heirs: Mapping[str, Sequence[str]],
) -> Fix:
    if row.is_by_role:
        advice = (
            "That access comes with its owner's role, with a role that can log in, or with "
            "pg_read_all_data or pg_write_all_data. Take the API's roles out of that role."
        )
        return Fix((advice,))
    instead = {"r": "enable row security and write policies", "v": "make it security_invoker"}
    notes = ["This closes it to the API. Your other roles keep their access."]
    notes.append("Default privileges are left as they are, and may open the next table too.")
    if advice := instead.get(table.kind.replace("p", "r"), ""):
        notes.append(f"If the API should serve some of its rows, {advice} instead.")
    api = {"anon", "authenticated", "PUBLIC"}
    if groups := sorted({grant.grantee for grant in grants if grant.grantee in heirs} - api):
        notes.append(
            f"The API's roles inherit from {', '.join(groups)}, whose other members are granted "
            "its privileges directly."
        )
    # A view is tried with the tables that it reads. No trial copies the other kinds of relation.
    sources = (catalog.relations.get(oid) for oid in row.source_oids)
    tables = tuple(source.sql for source in sources if source and source.kind in "rp")
    return Fix(tuple(notes), tuple(revoking(grants, heirs)), tables=tables)
