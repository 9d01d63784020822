import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from sqlalchemy import event, inspect

from ragjury import _local
from ragjury._cli import main
from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring.streams import create_stream
from ragjury._store import database as store
from ragjury._store import migrate
from tests.support.dashboard import CHROMIUM_FLAGS, Dashboard, find_chromium
from tests.support.database_under_test import DatabaseUnderTest
from tests.support.judge_server import JudgeServer
from tests.support.postgres import Postgres, find_programs
from tests.support.streams import Endpoint

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
MIGRATIONS = {}


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, request):
    """No test sees the developer's database, settings or keys."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("RAGJURY_", "OPENAI_", "AZURE_")) and name != "RAGJURY_PUBLIC_DATA":
            monkeypatch.delenv(name)
    # Nor does "all" download models where the local extra happens to be installed.
    if request.path.parent.name != "local":
        monkeypatch.setattr(_local, "is_installed", lambda: False)
    yield
    while store._open:
        store._open.popitem()[1].engine.dispose()


@pytest.fixture(autouse=True)
def quick_new_databases(monkeypatch, request):
    """Alembic would take most of most tests' time, so its statements are recorded and replayed."""
    if request.path.name in ("test_store.py", "test_backups.py"):
        return
    upgrade = migrate.upgrade

    def replay(tx, label):
        if inspect(tx).get_table_names():
            upgrade(tx, label)
        elif statements := MIGRATIONS.get(tx.dialect.name):
            for statement in statements:
                tx.exec_driver_sql(*statement)
        else:
            statements = []
            event.listen(tx, "before_cursor_execute", lambda *given: statements.append(given[2:4]))
            upgrade(tx, label)
            changes = [s for s in statements if not s[0].lstrip().startswith(("SELECT", "PRAGMA"))]
            MIGRATIONS[tx.dialect.name] = changes

    monkeypatch.setattr(migrate, "upgrade", replay)


@pytest.fixture(scope="session")
def postgres():
    programs = require(find_programs(), "PostgreSQL")
    # With no autovacuum, a planted fault stays until it is looked for.
    server = Postgres(programs, autovacuum="off", shared_preload_libraries="pg_stat_statements")
    yield server
    server.remove()


@pytest.fixture
def patient(postgres):
    with DatabaseUnderTest(postgres) as database:
        yield database


@pytest.fixture(scope="session")
def pgvector():
    """PGVECTOR_BIN names the programs of a server that has the extension."""
    server = Postgres(Path(require(os.environ.get("PGVECTOR_BIN"), "A server with pgvector")))
    yield server
    server.remove()


@pytest.fixture
def vector_patient(pgvector):
    with DatabaseUnderTest(pgvector) as database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, monkeypatch):
    """An empty database of each kind, which the API, the CLI and the pages all use."""
    if request.param == "sqlite":
        url = f"sqlite:///{tmp_path / 'test.db'}"
    else:
        url = request.getfixturevalue("postgres").new_database()
    monkeypatch.setenv("RAGJURY_DATABASE_URL", url)
    return url


@pytest.fixture
def workspace(database):
    return open_workspace()


@pytest.fixture
def judge(monkeypatch):
    """A scripted server, connected as the judge and the embedding model."""
    from ragjury._judge import retries

    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0.01)
    with JudgeServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def cli():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments and not status else result

    return run


@pytest.fixture
def write():
    """Write text, bytes or JSON Lines rows to a file in the test's folder."""

    def write_file(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write_file


@pytest.fixture
def public_data():
    if not (folder := os.environ.get("RAGJURY_PUBLIC_DATA")):
        pytest.skip("RAGJURY_PUBLIC_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = require(find_chromium(), "Chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def new_page(chromium):
    """Opens a browser of its own each time. A script error or an outside request fails the test."""
    contexts, faults = [], []

    def open_browser(outside_requests=None, **options):
        context = chromium.new_context(viewport={"width": 1440, "height": 900}, **options)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on(
            "request",
            lambda request: (
                outside_requests
                or request.url.startswith(("http://localhost:", "data:", "blob:"))
                or faults.append(request.url)
            ),
        )
        contexts.append(context)
        return context.new_page()

    yield open_browser
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def serve(chromium):
    servers = []

    def start(*arguments, **options):
        servers.append(Dashboard(*(arguments or ["dashboard"]), **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()
        assert "Traceback" not in server.output(), server.output()


@pytest.fixture
def endpoint(request):
    """`ragjury stream serve`, with the stream "chat". Its options may be given as a parameter."""
    server = Endpoint(create_stream(open_workspace(), "chat"), *getattr(request, "param", ()))
    yield server
    server.kill()
    assert "Traceback" not in server.output(), server.output()
