"""The demo's PostgreSQL: a throwaway server with a `papers` database that has faults to find."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ragjury._demo import POSTGRES_VARIABLE, demo_workspace
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.session import Session
from ragjury._diagnostics.throwaway import Throwaway, server_programs
from ragjury._features.db_health import diagnose_database, find_database
from ragjury._paths import bundled

# It is diagnosed after each load, so that its history has something to show.
_LOADS = ((1, 5_000), (5_001, 15_000), (15_001, 40_000))


@contextmanager
def serving_papers() -> Iterator[None]:
    """Run and fill the demo's PostgreSQL server, and remove it afterwards."""
    server = Throwaway(server_programs(), autovacuum="off")
    try:
        with Session(Address.parse(server.url("postgres"), "The demo's URL")) as session:
            session.run("CREATE DATABASE papers")
        os.environ[POSTGRES_VARIABLE] = server.url("papers")
        _fill()
        yield
    finally:
        os.environ.pop(POSTGRES_VARIABLE, None)
        server.remove()


def _fill() -> None:
    workspace = demo_workspace()
    database = find_database(workspace, "papers")
    assert database.address
    for first, last in _LOADS:
        # A session hands in its statistics when it ends.
        with Session(database.address) as session:
            if first == 1:
                session.run(_sql("schema"))
            session.run(_sql("load"), {"first": first, "last": last})
            if last == _LOADS[-1][1]:
                session.run(_sql("faults"))
        with Session(database.address) as session:
            session.run("ANALYZE")
        diagnose_database(workspace, database)


def _sql(name: str) -> str:
    return bundled("data", "demo", "papers", f"{name}.sql").read_text(encoding="utf-8")
