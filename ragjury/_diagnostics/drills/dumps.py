"""Copying a database into a fresh one, through pg_dump and pg_restore."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ragjury._diagnostics import programs
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.catalog import Catalog
from ragjury._diagnostics.drills.scratch import scratch
from ragjury._diagnostics.programs import ProgramFailed
from ragjury._diagnostics.session import Unavailable


@dataclass(frozen=True)
class Copy:
    """A fresh database at `address`, and the dump that is restored into it.

    A `ProgramFailed` from either step speaks against the dump itself.
    """

    catalog: Catalog
    address: Address
    file: Path

    def dump(self, *options: str) -> None:
        self._run(
            "pg_dump",
            self.catalog.session.address,
            "--format=custom",
            f"--file={self.file}",
            "--lock-wait-timeout=5000",
            # A restored subscription would start to take the publisher's changes.
            "--no-subscriptions",
            "--no-publications",
            "--exclude-schema=ragjury_scratch_*",
            *options,
        )

    def restore(self) -> None:
        leaves_out = ("--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments")
        self._run("pg_restore", self.address, "--exit-on-error", *leaves_out, str(self.file))

    def _run(self, program: str, address: Address, *arguments: str) -> None:
        try:
            programs.run(
                programs.for_server(program, self.catalog.server.major), address, *arguments
            )
        except ProgramFailed as error:
            if any(sign in str(error) for sign in ("permission denied", "row-level", "must be ")):
                raise self.catalog.session.grant(str(error)) from None
            if "statement timeout" in str(error):
                raise Unavailable("A table is locked, and the drill does not wait.") from None
            raise


@contextmanager
def fresh_copy(catalog: Catalog, server: Address) -> Iterator[Copy]:
    """Make an empty database like the catalog's on `server`, and remove it afterwards."""
    original = catalog.server
    literal = catalog.session.literal
    settings = (
        f"TEMPLATE template0 ENCODING {literal(original.encoding)} "
        f"LC_COLLATE {literal(original.collation)} LC_CTYPE {literal(original.ctype)}"
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        scratch(server, "DATABASE", settings) as (_, name),
    ):
        yield Copy(catalog, server.on(name), Path(folder, "dump"))
