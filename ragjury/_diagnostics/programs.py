"""Finding and running PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.session import Unavailable

FOLDER_VARIABLE = "RAGJURY_POSTGRES_BIN"
# Debian and Red Hat keep them off the PATH.
_DEFAULT_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")


class ProgramFailed(Exception):
    """One of PostgreSQL's programs ended with an error."""


def installed(program: str) -> dict[int, Path]:
    """The program's paths, by major version."""
    folders: list[str | Path | None] = [
        *(folder for place in _DEFAULT_FOLDERS for folder in Path("/").glob(place)),
        None,
    ]
    if chosen := os.environ.get(FOLDER_VARIABLE):
        folders = [chosen]
    paths: dict[int, Path] = {}
    for path in filter(None, (shutil.which(program, path=folder) for folder in folders)):
        banner = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
        if version := re.search(r"\) (\d+)", banner.stdout):
            paths.setdefault(int(version[1]), Path(path))
    return paths


def for_server(program: str, major: int) -> Path:
    """The path of a program that works with a server of this major version.

    An older program refuses the server. From 17 on, they send a setting that older servers lack.
    """
    paths = installed(program)
    if fitting := [v for v in paths if v >= major and (v < 17 or major >= 17)]:
        return paths[min(fitting)]
    has = f"only version {' and '.join(map(str, sorted(paths)))} is" if paths else "none is"
    raise Unavailable(
        f"This needs {program} of PostgreSQL {major}, and {has} installed; "
        f"{FOLDER_VARIABLE} can name its folder."
    )


def run(program: Path, address: Address, *arguments: str | Path) -> None:
    """Run a program against a database, and raise `ProgramFailed` with its first error."""
    dbname, environment = address.for_program("ragjury")
    process = subprocess.run(
        [program, "--no-password", f"--dbname={dbname}", *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if process.returncode:
        lines = process.stderr.strip().splitlines()
        message = next(
            (line for line in lines if "error" in line.lower()), lines[0] if lines else ""
        )
        cause = re.sub(r"^.*(error|ERROR):\s+", "", message)[:300].rstrip(".")
        raise ProgramFailed(f"{program.stem} ended with status {process.returncode}: {cause}")
