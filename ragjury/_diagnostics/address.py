"""Where a PostgreSQL database is. Its password goes to libpq, and nowhere else."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Self

import psycopg2
from psycopg2.extensions import make_dsn, parse_dsn

from ragjury._errors import InputError

_SECRETS = ("password", "sslpassword")
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """The connection parameters of a PostgreSQL database, as libpq takes them."""

    parameters: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, url: str, what: str) -> Self:
        """Parse a URL, which an error calls `what`. No message repeats any part of the URL."""
        malformed = InputError(
            f"{what} must look like postgresql://USER:PASSWORD@HOST:PORT/NAME, with any of "
            "@ / ? % in the password written as %40 %2F %3F %25."
        )
        if not (scheme := _SCHEME.match(url.strip())):
            raise malformed
        rest = url.strip()[scheme.end() :]
        # libpq would take part of such a password for the host or the name, and show it.
        if rest.count("@") > 1 or re.search(r"[/?].*@", rest):
            raise malformed
        try:
            parameters = parse_dsn(f"postgresql://{rest}")
        except (psycopg2.Error, ValueError):
            raise malformed from None
        if not re.fullmatch(r"[\d,]*", parameters.get("port", "")):
            raise malformed
        return cls(parameters)

    def _setting(self, name: str, variable: str, default: str) -> str:
        return self.parameters.get(name) or os.environ.get(variable) or default

    def __str__(self) -> str:
        """HOST:PORT/NAME. It names no role, so that a database has one history for everyone."""
        host = self._setting("host", "PGHOST", self.parameters.get("service", "localhost"))
        name = self._setting("dbname", "PGDATABASE", self._setting("user", "PGUSER", ""))
        return f"{host}:{self._setting('port', 'PGPORT', '5432')}/{name}"

    def on(self, database: str) -> Self:
        """The address of another database on the same server."""
        return replace(self, parameters=self.parameters | {"dbname": database})

    def for_program(self, application: str) -> tuple[str, dict[str, str]]:
        """A --dbname value and an environment, for one of PostgreSQL's programs.

        The password goes into the environment, because other users can read a program's arguments.
        """
        public = {name: value for name, value in self.parameters.items() if name not in _SECRETS}
        password = self.parameters.get("password")
        environment = dict(os.environ) | ({"PGPASSWORD": password} if password else {})
        defaults = {"connect_timeout": "10", "application_name": application}
        return make_dsn(**(defaults | public)), environment
