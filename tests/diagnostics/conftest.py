"""What the tests of drills share."""

import pytest


@pytest.fixture
def wrap(user_db, monkeypatch, tmp_path):
    """Put a shell script in front of one of PostgreSQL's programs, which it knows as $REAL."""

    def wrapped(program, script):
        folder = tmp_path / "bin"
        folder.mkdir(exist_ok=True)
        for name in ("pg_dump", "pg_restore"):
            body = script if name == program else '$REAL "$@"'
            (folder / name).write_text(
                f"#!/bin/bash\nREAL={user_db.server.programs / name}\n"
                f'[ "$1" = --version ] && [ -z "$SAYS" ] && exec $REAL --version\n{body}\n'
            )
            (folder / name).chmod(0o755)
        monkeypatch.setenv("RAGJURY_POSTGRES_BIN", str(folder))

    return wrapped
