"""A PostgreSQL server on loopback that is gone when it has served: for the demo and the tests."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ragjury._diagnostics import programs
from ragjury._errors import InputError, ServiceError


def server_programs() -> Path | None:
    """The folder of the newest PostgreSQL server that is installed."""
    paths = programs.installed("initdb")
    return paths[max(paths)].resolve().parent if paths else None


class Throwaway:
    """A new server in a temporary folder, started from the programs in `folder`.

    Without a `port`, it takes a free one.
    """

    def __init__(
        self,
        folder: Path | None,
        user: str = "ragjury",
        password: str = "",
        inside: Path | None = None,
        port: int = 0,
        **settings: object,
    ) -> None:
        if folder is None:
            raise InputError(
                "PostgreSQL's server programs (initdb, pg_ctl) are not installed. "
                f"{programs.FOLDER_VARIABLE} can name their folder."
            )
        self.programs = folder
        self._user = user
        self._password = password or secrets.token_hex(16)
        with socket.create_server(("127.0.0.1", port)) as listener:
            self.port = listener.getsockname()[1]
        self.folder = Path(tempfile.mkdtemp(prefix="ragjury-postgres-", dir=inside))
        # The server refuses to run as root.
        self.owner = _other_user() if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        try:
            self._create(settings)
            self.start()
        except BaseException:
            self.remove()
            raise

    def _create(self, settings: dict[str, object]) -> None:
        if self.owner:
            shutil.chown(self.folder, self.owner)
        password = self.folder / "password"
        password.write_text(self._password)
        password.chmod(0o644)  # the folder keeps others out
        locale = "C.UTF-8" if sys.platform == "linux" else "C"
        self._run(
            "initdb",
            "-D",
            "data",
            "-U",
            self._user,
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
            f"--locale={locale}",
            "--no-sync",
        )
        password.unlink()
        place = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        with (self.folder / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in (place | settings).items())

    def _run(self, program: str, *arguments: str) -> None:
        # Into a file: a pipe would stay open for as long as the server runs.
        with tempfile.TemporaryFile("w+") as output:
            command = [str(self.programs / program), *arguments]
            try:
                subprocess.run(
                    command,
                    cwd=self.folder,
                    user=self.owner,
                    stdout=output,
                    stderr=output,
                    check=True,
                )
            except (OSError, subprocess.CalledProcessError) as error:
                output.seek(0)
                cause = " ".join(output.read().split())[-300:] or str(error)
                raise ServiceError(f"PostgreSQL's {program} failed: {cause}") from None

    def start(self) -> None:
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "start")

    def stop(self, mode: str = "immediate") -> None:
        self._run("pg_ctl", "-D", "data", "-m", mode, "-w", "stop")

    def remove(self) -> None:
        with suppress(ServiceError):
            self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, name: str) -> str:
        return f"postgresql://{self._user}:{self._password}@127.0.0.1:{self.port}/{name}"


def _other_user() -> str:
    import pwd

    return "postgres" if any(user.pw_name == "postgres" for user in pwd.getpwall()) else "nobody"
