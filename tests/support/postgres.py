"""A throwaway PostgreSQL server on loopback."""

import shutil
import socket
from contextlib import closing
from functools import cached_property
from uuid import uuid4

import psycopg2

from ragjury._diagnostics.throwaway import Throwaway, server_programs
from ragjury._store.database import close_database, open_database

PASSWORD = "s3cret-pw"
find_programs = server_programs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres(Throwaway):
    """A server whose user is "tester". `settings` go into postgresql.conf."""

    def __init__(self, programs, fsync="off", **settings):
        super().__init__(programs, "tester", PASSWORD, fsync=fsync, **settings)

    def new_database(self, template="template1"):
        """Create a database, by default with no tables, and return its URL."""
        name = f"test_{uuid4().hex}"
        with closing(psycopg2.connect(self.url("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def drop_database(self, url):
        """Free the room that a database takes, which in CI is memory."""
        with closing(psycopg2.connect(self.url("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"DROP DATABASE {url.rpartition('/')[2]} (FORCE)")

    def new_store(self):
        """Create a database with RagJury's tables and no rows, and return its URL."""
        return self.new_database(self._store_template)

    @cached_property
    def _store_template(self):
        url = self.new_database()
        close_database(open_database(url))
        return url.rpartition("/")[2]


class Standby(Postgres):
    """A hot standby that streams from another server, made with pg_basebackup."""

    def __init__(self, primary, *options, **settings):
        self._source = (f"--dbname={primary.url('postgres')}", *options)
        super().__init__(primary.programs, **settings)

    def _create(self, settings):
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self._run("pg_basebackup", "-D", "data", "-R", "-c", "fast", "--no-sync", *self._source)
        with (self.folder / "data" / "postgresql.conf").open("a") as file:
            for name, value in (settings | {"port": self.port}).items():
                file.write(f"{name} = '{value}'\n")
