"""Where files live: ours, in a clone or an install, and the user's working data."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def bundled(*parts: str) -> Path:
    """Find `app.py`, `pages`, `evaluators`, `db` or `data`."""
    installed = _PACKAGE / "_bundled"
    return (installed if installed.is_dir() else _PACKAGE.parent).joinpath(*parts)


def working_file(name: str) -> Path:
    """A file that RagJury keeps under the working folder."""
    return Path.cwd() / ".ragjury" / name
