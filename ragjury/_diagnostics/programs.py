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
_USUAL_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")


class ProgramFailed(Exception):
    pass


def installed(program: str) -> dict[int, Path]:
    """The program's paths, by major version."""
    folders: list[str | Path | None] = [
        *(folder for place in _USUAL_PLACES for folder in Path("/").glob(place)),
        None,
    ]
    if chosen := os.environ.get(FOLDER_VARIABLE):
        folders = [chosen]
    found: dict[int, Path] = {}
    for path in filter(None, (shutil.which(program, path=folder) for folder in folders)):
        said = subprocess.run([path, "--version"], capture_output=True, text=True, check=False)
        if version := re.search(r"\) (\d+)", said.stdout):
            found.setdefault(int(version[1]), Path(path))
    return found


def for_server(program: str, major: int) -> Path:
    """An older one refuses the server. From 17 on, they send a setting that older ones lack."""
    found = installed(program)
    if fitting := [v for v in found if v >= major and (v < 17 or major >= 17)]:
        return found[min(fitting)]
    has = f"only version {' and '.join(map(str, sorted(found)))} is" if found else "none is"
    raise Unavailable(
        f"This needs {program} of PostgreSQL {major}, and {has} installed; "
        f"{FOLDER_VARIABLE} can name its folder."
    )


def run(program: Path, address: Address, *arguments: str | Path) -> None:
    dbname, environment = address.for_program("ragjury")
    ended = subprocess.run(
        [program, "--no-password", f"--dbname={dbname}", *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if ended.returncode:
        lines = ended.stderr.strip().splitlines()
        said = next((line for line in lines if "error" in line.lower()), lines[0] if lines else "")
        cause = re.sub(r"^.*(error|ERROR):\s+", "", said)[:300].rstrip(".")
        raise ProgramFailed(f"{program.stem} ended with status {ended.returncode}: {cause}")
