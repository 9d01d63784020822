"""A throwaway PostgreSQL server on loopback."""

import socket
from contextlib import closing
from uuid import uuid4

import psycopg2

from ragjury._diagnostics.throwaway import Throwaway, server_programs

PASSWORD = "s3cret-pw"
find_programs = server_programs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres(Throwaway):
    def __init__(self, programs, fsync="off", **settings):
        super().__init__(programs, "tester", PASSWORD, fsync=fsync, **settings)

    def new_database(self):
        name = f"test_{uuid4().hex}"
        with closing(psycopg2.connect(self.url("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return self.url(name)
