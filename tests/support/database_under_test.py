"""A database to plant faults in."""

import subprocess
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
# These checks depend on today's date and the machine's load, and have their own tests.
UNSTEADY = ("version", "slow_statements", "query_latency", "vector_latency")


class DatabaseUnderTest(ExitStack):
    """A database on a server, by default a new one. Leaving the context closes its sessions."""

    def __init__(self, server, name=None):
        super().__init__()
        self.server = server
        self.url = server.url(name) if name else server.new_database()
        self.name = self.url.rpartition("/")[2]

    def connect(self):
        """A session that stays open until the test ends."""
        return self.enter_context(closing(psycopg2.connect(self.url)))

    def sql(self, script):
        """Run statements, wait until the server's statistics show them, and return any rows."""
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

    def psql(self, script, *, check=True):
        """Run a script as a person does who pastes it into psql. Returns what psql printed."""
        stop = ["--set=ON_ERROR_STOP=1"] if check else []
        process = subprocess.run(
            [self.server.programs / "psql", "--no-psqlrc", *stop, "--file=-", self.url],
            input=script,
            capture_output=True,
            text=True,
            check=False,
        )
        assert not (check and process.returncode), f"{process.stderr}\n{script}"
        return process.stdout + process.stderr

    def papers(self, rows=12_000):
        """Load the demo's tables, with no fault in them."""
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
        """Diagnose the database. `checks` is a path, or the text of a checks file."""
        if isinstance(checks, str):
            Path("checks.toml").write_text(checks, encoding="utf-8")
            checks = "checks.toml"
        return ragjury.diagnose(url or self.url, checks=checks, **options)

    def scratch_objects(self):
        """The schemas and databases that drills have made and not removed."""
        return self.sql(
            "SELECT nspname FROM pg_namespace WHERE nspname ~ 'scratch' "
            "UNION ALL SELECT datname FROM pg_database WHERE datname ~ 'scratch'"
        )


def named(diagnosis, name):
    return [check for check in diagnosis.checks if check.name == name]


def only_check(diagnosis, name):
    (check,) = named(diagnosis, name)
    return check


def findings(diagnosis):
    """The name, subject and status of each steady check that failed or warned."""
    bad = diagnosis.having("fail") + diagnosis.having("warn")
    return [(c.name, c.subject, c.status) for c in bad if c.name not in UNSTEADY]
