"""Starting the dashboard's server."""

import os
import re
import socket
import sys

from streamlit.web.cli import main as streamlit

from ragjury._core import access
from ragjury._errors import InputError
from ragjury._formatting import short_repr
from ragjury._paths import bundled
from ragjury._ui.frame.auth import MODE_VARIABLE, Mode

# A save gives up Python's lock at each row that it reads, and must not wait the default of 5 ms
# every time while another thread reads or imports a large upload.
SWITCH_INTERVAL_S = 0.0002
_DEFAULT_PORTS = range(8501, 8551)
_PATH_SEGMENT = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]*")


def serve(host: str, port: int | None, mode: Mode, *, browser: bool, base_path: str = "") -> None:
    """Run the dashboard until it is stopped. Without a `port`, the first free one is taken."""
    if mode == "alone" and not access.is_loopback(host):
        raise InputError(access.NEEDS_SIGN_IN)
    base_path = _checked_base_path(base_path)
    port = _free_port(host, port)
    os.environ[MODE_VARIABLE] = mode
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    # Flags, because Streamlit's environment variables would win over our settings file.
    options = [
        ("server.address", host),
        ("server.port", port),
        ("server.headless", not (browser and has_screen)),
        ("browser.gatherUsageStats", False),
        ("logger.hideWelcomeMessage", True),
    ]
    if base_path:
        options.append(("server.baseUrlPath", base_path))
    # A team reaches the server by any name; there it is sign-in that keeps strangers out.
    allowed_hosts = ["localhost", host] if mode == "alone" else ["*"]
    options += [("server.allowedHosts", allowed) for allowed in allowed_hosts]
    name = "localhost" if host in ("127.0.0.1", "0.0.0.0", "::") else host
    print(f"The dashboard is at http://{name}:{port}{base_path} (Ctrl+C stops it).", flush=True)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    streamlit(["run", str(bundled("app.py")), *(f"--{key}={value}" for key, value in options)])


def _checked_base_path(path: str) -> str:
    """The path with a slash before it and none after it, or nothing for the root."""
    segments = [segment for segment in path.split("/") if segment]
    if not all(_PATH_SEGMENT.fullmatch(segment) for segment in segments):
        raise InputError(
            f"--base-path takes a path such as /ragjury or /tools/rag-eval, not {short_repr(path)}."
        )
    return "".join(f"/{segment}" for segment in segments)


def _free_port(host: str, requested: int | None) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in [requested] if requested else _DEFAULT_PORTS:
        try:
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            cause = (
                os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            )
        else:
            return port
    raise InputError(f"Cannot listen on {host}, port {port}: {cause}. See --port and --host.")
