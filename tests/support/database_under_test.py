"""A database to plant faults in."""

import time
from contextlib import ExitStack, closing
from pathlib import Path
from uuid import uuid4

import psycopg2
import sqlparse

import ragjury
from ragjury._paths import bundled
from tests.support.postgres import PASSWORD

PAPERS_CHECKS = bundled("data", "checks", "papers.toml")
# They depend on today's date and on the machine's load, and have tests of their own.
UNSTEADY = ("version", "slow_statements", "query_latency", "vector_latency")


class DatabaseUnderTest(ExitStack):
    def __init__(self, server):
        super().__init__()
        self.server, self.url = server, server.new_database()
        self.name = self.url.rpartition("/")[2]

    def connect(self):
        """A session that stays open until the test ends."""
        return self.enter_context(closing(psycopg2.connect(self.url)))

    def sql(self, script):
        """Statement by statement, on a session whose statistics are in when this returns."""
        with closing(psycopg2.connect(self.url)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            for statement in sqlparse.split(script):
                cursor.execute(statement)
            rows = cursor.fetchall() if cursor.description is not None else None
            if connection.server_version >= 150000:
                cursor.execute("SELECT pg_stat_force_next_flush()")
                cursor.execute("SELECT 1")
            else:
                time.sleep(1)
        return rows

    def papers(self, rows=12_000):
        """The demo's schema, healthy."""
        folder = bundled("data", "demo", "papers")
        self.sql((folder / "schema.sql").read_text())
        self.sql((folder / "load.sql").read_text() % {"first": 1, "last": rows})
        self.sql(
            "CREATE EXTENSION pg_trgm; CREATE INDEX ON papers USING gin (title gin_trgm_ops);"
            "ANALYZE"
        )

    def role(self, grants=""):
        """The URL of a new role that has only these grants, in which `{}` stands for it."""
        name = f"role_{uuid4().hex}"
        self.sql(f"CREATE ROLE {name} LOGIN PASSWORD '{PASSWORD}'; {grants.replace('{}', name)}")
        return self.url.replace("tester", name)

    def diagnose(self, checks=None, url=None, **options):
        if isinstance(checks, str):
            Path("checks.toml").write_text(checks, encoding="utf-8")
            checks = "checks.toml"
        return ragjury.diagnose(url or self.url, checks=checks, **options)

    def scratch_objects(self):
        return self.sql(
            "SELECT nspname FROM pg_namespace WHERE nspname ~ 'scratch' "
            "UNION ALL SELECT datname FROM pg_database WHERE datname ~ 'scratch'"
        )


def named(diagnosis, name):
    return [check for check in diagnosis.checks if check.name == name]


def one(diagnosis, name):
    (check,) = named(diagnosis, name)
    return check


def findings(diagnosis):
    bad = diagnosis.having("fail") + diagnosis.having("warn")
    return [(c.name, c.subject, c.status) for c in bad if c.name not in UNSTEADY]
