"""Starting the dashboard's server."""

import os
import socket
import sys

from streamlit.web.cli import main as streamlit

from ragjury._errors import InputError
from ragjury._paths import bundled

_LOOPBACK = "127.0.0.1"
_USUAL_PORTS = range(8501, 8551)


def serve(port: int | None, no_browser: bool) -> None:
    port = next(filter(_is_free, [port] if port else _USUAL_PORTS), None)
    if port is None:
        raise InputError("The port is in use. Choose another with --port.")
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    # Flags, because Streamlit's environment variables would win over our settings file.
    options = {
        "server.address": _LOOPBACK,
        "server.port": port,
        "server.headless": no_browser or not has_screen,
        "browser.gatherUsageStats": False,
        "logger.hideWelcomeMessage": True,
    }
    print(f"The dashboard is at http://localhost:{port} (Ctrl+C stops it).", flush=True)
    streamlit(["run", str(bundled("app.py")), *(f"--{k}={v}" for k, v in options.items())])


def _is_free(port: int) -> bool:
    try:
        socket.create_server((_LOOPBACK, port)).close()
    except OSError:
        return False
    return True
