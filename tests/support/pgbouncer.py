"""PgBouncer in transaction mode, in front of a throwaway server."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.support.installed import require
from tests.support.postgres import PASSWORD, free_port


@contextmanager
def behind_pgbouncer(database, route=""):
    """The database's URL through a pool in which all clients share one server connection.

    `route` is added to the rule that leads every database's name to the server.
    """
    program = require(shutil.which("pgbouncer", path="/usr/sbin:/usr/bin"), "PgBouncer")
    server, port = database.server, free_port()
    (users := server.folder / "users.txt").write_text(f'"tester" "{PASSWORD}"')
    (settings := server.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} {route}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
        f"auth_type = scram-sha-256\nauth_file = {users}\n"
    )
    with subprocess.Popen([program, settings], user=server.owner, stderr=subprocess.PIPE) as pool:
        try:
            next(line for line in pool.stderr if b"process up" in line)
            yield database.url.replace(f":{server.port}/", f":{port}/")
        finally:
            pool.kill()
