"""Running a command of this checkout, or of the earlier release that it is measured beside."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

EARLIER_RELEASE = "995a227"
CHECKOUT = Path(__file__).resolve().parents[1]


@cache
def earlier_source() -> Path:
    """Unpack the earlier release from the repository's history, and return its folder."""
    folder = Path(tempfile.mkdtemp(prefix="ragjury-release-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    archive = folder / "source.tar"
    subprocess.run(["git", "archive", "-o", archive, EARLIER_RELEASE], cwd=CHECKOUT, check=True)
    subprocess.run(["tar", "-xf", archive], cwd=folder, check=True)
    # Otherwise its first command would also pay for compiling it.
    subprocess.run([sys.executable, "-m", "compileall", "-q", "ragjury"], cwd=folder, check=True)
    return folder


def ragjury_of(source: Path, *arguments: str) -> list[str]:
    """The command line that runs `ragjury ARGUMENTS` from a folder of source."""
    search_path = os.pathsep.join(filter(None, [str(source), os.environ.get("PYTHONPATH")]))
    return ["env", f"PYTHONPATH={search_path}", sys.executable, "-P", "-m", "ragjury", *arguments]
