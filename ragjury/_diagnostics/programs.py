"""Finding and running PostgreSQL's own programs."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import IO

from ragjury._diagnostics.address import Address
from ragjury._diagnostics.session import Unavailable

FOLDER_VARIABLE = "RAGJURY_POSTGRES_BIN"
# Debian and Red Hat keep them off the PATH.
_DEFAULT_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")


class ProgramFailed(Exception):
    """One of PostgreSQL's programs ended with an error. `causes` has each that it printed."""

    def __init__(self, ending: str, causes: list[str]) -> None:
        super().__init__(f"{ending}: {causes[0]}")
        self.causes = causes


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


def run(
    program: Path,
    address: Address,
    *arguments: str,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
    while_waiting: Callable[[], None] = lambda: None,
) -> None:
    """Run a program against a database, and raise `ProgramFailed` if it ends with an error.

    `while_waiting` is called every second. What it raises ends the program.
    """
    dbname, environment = address.for_program("ragjury")
    with subprocess.Popen(
        [program, "--no-password", f"--dbname={dbname}", *arguments],
        env=environment,
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    ) as process:
        try:
            while (messages := _messages_within_a_second(process)) is None:
                while_waiting()
        finally:
            process.kill()
    if process.returncode:
        lines = messages.strip().splitlines()
        errors = [line for line in lines if "error" in line.lower()] or lines[:1] or [""]
        causes = [re.sub(r"^.*(error|ERROR):\s+", "", line)[:300].rstrip(".") for line in errors]
        raise ProgramFailed(f"{program.stem} ended with status {process.returncode}", causes)


def _messages_within_a_second(process: "subprocess.Popen[str]") -> str | None:
    try:
        return process.communicate(timeout=1)[1]
    except subprocess.TimeoutExpired:
        return None
