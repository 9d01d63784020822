"""The demo's PostgreSQL server. It starts when it is first needed, and never outlives the demo."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from ragjury._diagnostics.throwaway import Throwaway, server_programs

_PREFIX = "ragjury-demo-"
# Its input ends when this process does, even by a closed terminal or `kill -9`.
_GUARD = """
read _
for file in "$FOLDER"/*/data/postmaster.pid; do
  kill -QUIT "$(head -n 1 "$file")" || continue
  for _ in 1 2 3 4 5; do [ -e "$file" ] && sleep 1; done
done
rm -rf "$FOLDER"
"""


class DemoServer(ExitStack):
    """A server whose URL is known before it starts, so that every worker can be told it."""

    def __init__(self) -> None:
        super().__init__()
        self._password = secrets.token_hex(16)
        # This keeps the port for the server.
        self._placeholder = self.enter_context(socket.socket())
        self._placeholder.bind(("127.0.0.1", 0))
        self._port: int = self._placeholder.getsockname()[1]

    def url(self, database: str) -> str:
        return f"postgresql://ragjury:{self._password}@127.0.0.1:{self._port}/{database}"

    def start(self) -> None:
        """Start the server. Leaving the context removes it."""
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self.callback(shutil.rmtree, folder, ignore_errors=True)
        if os.name == "posix":
            folder.chmod(0o711)  # under root, the server runs as another user
            self.callback(os.close, _lock(folder))
            self._guard(folder)
        self._placeholder.close()
        server = Throwaway(
            server_programs(),
            "ragjury",
            self._password,
            folder,
            self._port,
            autovacuum="off",
            fsync="off",
        )
        self.callback(server.remove)

    def _guard(self, folder: Path) -> None:
        guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            env={"FOLDER": str(folder), "PATH": os.environ.get("PATH", "") + f":{os.defpath}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.enter_context(guard)


def _lock(folder: Path) -> int:
    """Mark a folder as in use, for as long as the descriptor that this returns stays open."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def remove_abandoned() -> None:
    """Remove the folders of this user's demos that were killed together with their guards.

    A server that is still running ends within a minute of losing its folder. Its process id is not
    signalled, since that may be another program's by now.
    """
    if os.name != "posix":
        return
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.geteuid() and any(folder.glob("ragjury-postgres-*")):
                os.close(_lock(folder))
                shutil.rmtree(folder)
