"""A real nginx with TLS, configured as `docs/deployment.md` says."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.installed import require
from tests.support.postgres import free_port
from tests.support.waiting import wait_for

BASE_PATH = "/tools/ragjury"
_MANUAL = Path(__file__).parents[2] / "docs" / "deployment.md"


@contextmanager
def https_proxy(dashboard_port):
    """Run nginx in front of a dashboard's port, and give the dashboard's public address."""
    nginx = require(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    folder, port = Path("nginx").absolute(), free_port()
    folder.mkdir()
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    certify += " -out ragjury.pem -keyout ragjury.key"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(_configuration(folder, port, dashboard_port))

    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for(lambda: process.poll() is not None or _is_listening(port))
            assert process.poll() is None, "nginx did not start."
            yield f"https://localhost:{port}{BASE_PATH}"
        finally:
            process.terminate()


def _configuration(folder, port, dashboard_port):
    (server,) = re.findall(r"```nginx\n(.*?)```", _MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    server = server.replace(":8501", f":{dashboard_port}")
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}")
    server = server.replace("/etc/ssl", str(folder))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    # One process, since a worker would run as another user, who cannot enter the test's folder.
    return (
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {temporary}\n{server}}}\n"
    )


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
