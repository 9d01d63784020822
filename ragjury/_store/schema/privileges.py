"""Closing tables to `anon` and `authenticated`, as which Supabase's API serves the public.

It goes by REVOKE. Row security without policies would hide every row from the team's roles too.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection

from ragjury._paths import bundled
from ragjury._store.schema.parts import metadata


def revoking(grants: Sequence[Any], heirs: Mapping[str, Sequence[str]]) -> list[str]:
    """The statements that close one table or sequence, while every other role keeps its access.

    Args:
        grants: Its rows of `grants.sql`.
        heirs: From `api_roles.sql`, each role that must lose its privileges, with the roles that
            inherit from it. These are granted the same directly.
    """
    lost = [grant for grant in grants if grant.grantee in heirs]
    if not lost:
        return []
    target = grants[0].object
    owner = grants[0].owner
    statements = []
    revoked = {grant.grantee for grant in lost}
    passed_on = [grant for grant in grants if grant.grantor != owner]
    if any(grant.grantee in heirs or grant.grantor in heirs for grant in passed_on):
        # The owner can take back another's grant only along with that role's own. So all go, and
        # the owner grants anew those that stay. The cascade reaches a grant on a column only from
        # a grant option on that very column.
        statements += _granting(
            target, ((g.grantor, g.privilege, g.column_sql, True) for g in passed_on)
        )
        revoked = {role for grant in grants for role in (grant.grantee, grant.grantor)} - {owner}
    statements.append(f"REVOKE ALL ON {target} FROM {', '.join(sorted(revoked))} CASCADE")
    staying = [grant for grant in grants if grant.grantee not in heirs]
    held = {(grant.grantee, grant.privilege, grant.column_sql) for grant in staying}
    restored = [
        (grant.grantee, grant.privilege, grant.column_sql, grant.is_grantable)
        for grant in staying
        if grant.grantee in revoked
    ]
    inherited = [
        (heir, grant.privilege, grant.column_sql, False)
        for grant in lost
        for heir in heirs[grant.grantee]
        if heir != owner and (heir, grant.privilege, grant.column_sql) not in held
    ]
    return statements + _granting(target, restored + inherited)


def _granting(target: str, grants: Iterable[tuple[str, str, str | None, bool]]) -> list[str]:
    """The GRANTs for each role, privilege, column and grant option. Like roles share one."""
    by_role: dict[tuple[str, bool], dict[str, None]] = {}
    for role, privilege, column, is_grantable in grants:
        scope = f" ({column})" if column else ""
        by_role.setdefault((role, is_grantable), {})[privilege + scope] = None
    by_privileges: dict[tuple[str, bool], list[str]] = {}
    for (role, is_grantable), privileges in by_role.items():
        by_privileges.setdefault((", ".join(privileges), is_grantable), []).append(role)
    return [
        f"GRANT {names} ON {target} TO {', '.join(roles)}"
        + (" WITH GRANT OPTION" if is_grantable else "")
        for (names, is_grantable), roles in by_privileges.items()
    ]


def by_object(grants: Iterable[Any]) -> dict[int, list[Any]]:
    """The rows of `grants.sql`, by their table's or sequence's oid."""
    grouped: dict[int, list[Any]] = {}
    for grant in grants:
        grouped.setdefault(grant.oid, []).append(grant)
    return grouped


def closing_statements(connection: Connection) -> list[str]:
    """What it takes to close the store's own tables, sequences and functions.

    There is nothing to do on a server without those roles, and nothing that a role can do which
    does not own the tables, or may only read.
    """
    if connection.dialect.name != "postgresql":
        return []
    any_role = "SELECT coalesce(to_regrole('anon'), to_regrole('authenticated'))"
    if not connection.exec_driver_sql(any_role).scalar():
        return []

    def read(name: str, **values: object) -> Sequence[Any]:
        return connection.exec_driver_sql(_query(name), values).all()

    # Compiling these queries would take a second, and running them takes milliseconds.
    connection.exec_driver_sql("SET LOCAL jit = off")
    heirs = {role.sql: role.heirs for role in read("api_roles")}
    (own,) = read("store_objects", names=[*metadata.tables, "alembic_version"], roles=list(heirs))
    statements = [
        statement
        for grants in by_object(read("grants", objects=own.relations)).values()
        for statement in revoking(grants, heirs)
    ]
    # A trigger fires whoever may call its function, so nobody needs this handed on.
    return statements + [
        f"REVOKE ALL ON FUNCTION {function} FROM {', '.join(holders)} CASCADE"
        for function, holders in own.functions.items()
    ]


def close_to_api_roles(connection: Connection) -> None:
    """Close the store's own tables, sequences and functions, in the connection's transaction."""
    if statements := closing_statements(connection):
        # Without parameters, since a role's name may hold a percent sign.
        connection.exec_driver_sql(
            ";\n".join(statements), execution_options={"no_parameters": True}
        )


@cache
def _query(name: str) -> str:
    return bundled("db", "checks", f"{name}.sql").read_text(encoding="utf-8")
