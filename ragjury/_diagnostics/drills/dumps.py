"""Copying a database into a fresh one, through pg_dump and pg_restore."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from ragjury._diagnostics import programs
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.drills.scratch import scratch
from ragjury._diagnostics.programs import ProgramFailed
from ragjury._diagnostics.session import Session, Unavailable
from ragjury._disks import full_temporary_folder
from ragjury._errors import ServiceError

_LEFT_OUT = ("--no-owner", "--no-tablespaces", "--no-comments", "--no-security-labels")


@dataclass(frozen=True)
class Copy:
    """A fresh database at `address`, for dumps of the catalog's database to be restored into.

    A `ProgramFailed` from either step speaks against the dump itself.
    """

    catalog: Catalog
    address: Address
    _files: ExitStack

    def dump(self, *options: str, **how: Any) -> IO[bytes]:
        # The file has no name, so not even kill -9 leaves the user's data on this disk.
        file = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._run(
            "pg_dump",
            self.catalog.session.address,
            "--format=custom",
            "--lock-wait-timeout=5000",
            # A restored subscription would start to take the publisher's changes.
            "--no-subscriptions",
            "--no-publications",
            "--exclude-schema=ragjury_scratch_*",
            *options,
            stdout=file,
            **how,
        )
        return file

    def restore(self, dump: IO[bytes], **how: Any) -> None:
        """Restore a dump without its grants, and stop at the first error."""
        dump.seek(0)
        options = ("--exit-on-error", "--no-privileges", *_LEFT_OUT)
        self._run("pg_restore", self.address, *options, stdin=dump, **how)

    def restore_what_fits(
        self, dump: IO[bytes], section: str, while_waiting: Callable[[], None]
    ) -> list[str]:
        """Restore a section of a dump with its grants, and return the errors that it went past."""
        dump.seek(0)
        program = programs.for_server("pg_restore", self.catalog.server.major)
        options = (f"--section={section}", *_LEFT_OUT)
        try:
            programs.run(program, self.address, *options, stdin=dump, while_waiting=while_waiting)
        except ProgramFailed as error:
            return error.causes
        return []

    def _run(self, program: str, address: Address, *arguments: str, **how: Any) -> None:
        try:
            path = programs.for_server(program, self.catalog.server.major)
            programs.run(path, address, *arguments, **how)
        except ProgramFailed as error:
            if any(sign in str(error) for sign in ("permission denied", "row-level", "must be ")):
                raise self.catalog.session.grant(str(error)) from None
            if program == "pg_dump" and "No space left" in str(error):
                raise Unavailable(str(full_temporary_folder())) from None
            if "statement timeout" in str(error):
                raise Unavailable("A table is locked, and the drill does not wait.") from None
            raise


def require_programs(catalog: Catalog) -> None:
    """Stop unless the programs that copy this database are installed."""
    for program in ("pg_dump", "pg_restore"):
        programs.for_server(program, catalog.server.major)


def is_superuser(server: Address) -> bool:
    """Whether the role is a superuser on this server."""
    with Session(server) as session:
        return bool(session.read("SELECT FROM pg_roles WHERE rolname = current_user AND rolsuper"))


def require_right_to_create(server: Address) -> None:
    """Stop unless the role may create a database on this server."""
    with Session(server) as session:
        sql = "SELECT FROM pg_roles WHERE rolname = current_user AND (rolcreatedb OR rolsuper)"
        if not session.read(sql):
            raise session.grant("permission denied to create database")


@contextmanager
def fresh_copy(catalog: Catalog, server: Address) -> Iterator[Copy]:
    """Make an empty database like the catalog's on `server`, and remove it afterwards."""
    original = catalog.server
    literal = catalog.session.literal
    settings = (
        f"TEMPLATE template0 ENCODING {literal(original.encoding)} "
        f"LC_COLLATE {literal(original.collation)} LC_CTYPE {literal(original.ctype)}"
    )
    with ExitStack() as files, scratch(server, "DATABASE", settings) as (session, name):
        # Those whom the source keeps out must not get in here.
        session.run(f"REVOKE CONNECT ON DATABASE {name} FROM PUBLIC")
        address = server.on(name)
        _require_direct_route(address, name)
        yield Copy(catalog, address, files)


def _require_direct_route(address: Address, name: str) -> None:
    """Stop if a pooler leads the scratch database's name nowhere, or to another database."""
    advice = "Set scratch_url to the server's own address, past any connection pooler."
    try:
        with Session(address) as session:
            reached = session.run("SELECT current_database() AS name")[0].name
    except ServiceError as error:
        raise Unavailable(f"{error} {advice}") from None
    if reached != name:
        raise Unavailable(f"A connection to the scratch database ended in {reached}. {advice}")
