"""The fixtures that all tests share, and the markers that follow from them."""

import gc
import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from ragjury import _local
from ragjury._cli import main
from ragjury._core.workspace import open_workspace
from ragjury._demo import open_demo
from ragjury._features.monitoring.streams import create_stream
from ragjury._judge import retries
from ragjury._paths import working_file
from ragjury._store import database as store
from tests.support.dashboard import Dashboard, find_chromium, launch_chromium
from tests.support.database_under_test import DatabaseUnderTest
from tests.support.fork_server import scan_for_components_once
from tests.support.installed import require
from tests.support.judge_server import JudgeServer
from tests.support.postgres import Postgres, find_programs
from tests.support.processes import ForkedProcess
from tests.support.streams import Endpoint

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
# `make fuzz` chooses this one, which tries other inputs each time.
settings.register_profile(
    "long", settings.get_profile("seeded"), derandomize=False, max_examples=6_000, print_blob=True
)
settings.load_profile("seeded")

# The same threshold as the `ragjury` command's. The default spends seconds scanning libraries.
gc.set_threshold(50_000)
scan_for_components_once()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
            # A busy CI machine can stall a page past any time-out. The summary lists each rerun.
            if os.environ.get("CI"):
                item.add_marker(pytest.mark.flaky(reruns=1))
        if _uses_postgres(item):
            item.add_marker("postgres")
    # The long tests start first, so that no worker is left with one when the others have ended.
    items.sort(key=_duration_rank)


def _uses_postgres(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    names = {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}
    return bool(names & {"postgres", "pgvector"})


def _duration_rank(item):
    is_browser = item.get_closest_marker("browser") is not None
    is_slow = item.get_closest_marker("slow") is not None
    return (not is_browser, not is_slow)


def pytest_sessionfinish():
    # Pytest and Python collect garbage several times as they end, which would take seconds.
    gc.freeze()


def _isolate(monkeypatch, folder):
    """Hide the developer's database, settings and keys."""
    monkeypatch.chdir(folder)
    for name in list(os.environ):
        if name.startswith(("RAGJURY_", "OPENAI_", "AZURE_")) and name != "RAGJURY_PUBLIC_DATA":
            monkeypatch.delenv(name)


def _stay_offline(monkeypatch, folder):
    """Use no downloaded model, and trust no certificate authority."""
    # Otherwise "all" would download models wherever the local extra happens to be installed.
    monkeypatch.setattr(_local, "is_installed", lambda: False)
    # The tests' servers speak plain HTTP, but each new client would take 50 ms to load authorities.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(folder))


def _copy_store(template, path):
    path.parent.mkdir(exist_ok=True)
    shutil.copyfile(template, path)


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    """A store with every table and no rows. Copying it is far quicker than migrating."""
    path = tmp_path_factory.mktemp("template") / "store.db"
    store.close_database(store.open_database(path))
    return path


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch, request, sqlite_template):
    """Run each test in a folder of its own, which has an empty store unless it is `unmigrated`."""
    _isolate(monkeypatch, tmp_path)
    if request.path.parent.name != "local":
        _stay_offline(monkeypatch, tmp_path)
    if not request.node.get_closest_marker("unmigrated"):
        _copy_store(sqlite_template, working_file("ragjury.db"))
    yield
    for opened in list(store._open.values()):
        store.close_database(opened)
    # Thousands of these would fill the temporary folder, which in CI is memory.
    for path in [*tmp_path.glob(".ragjury/*.db"), *tmp_path.glob("test.db")]:
        if path.is_file():
            path.unlink()


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server. Each xdist worker has its own, since tests restart and overload it."""
    programs = require(find_programs(), "PostgreSQL")
    # With no autovacuum, a planted fault stays until it is looked for.
    server = Postgres(programs, autovacuum="off", shared_preload_libraries="pg_stat_statements")
    yield server
    server.remove()


@pytest.fixture(scope="session")
def pgvector():
    """A server that has the pgvector extension. PGVECTOR_BIN names the folder of its programs."""
    programs = Path(require(os.environ.get("PGVECTOR_BIN"), "A server with pgvector"))
    server = Postgres(programs, autovacuum="off", shared_preload_libraries="pg_stat_statements")
    yield server
    server.remove()


@pytest.fixture
def user_db(postgres):
    """A user's PostgreSQL database, in which a test plants faults to diagnose."""
    with DatabaseUnderTest(postgres) as database:
        yield database
    postgres.drop_database(database.url)


@pytest.fixture
def vector_db(pgvector):
    """Like `user_db`, on the server that has pgvector."""
    with DatabaseUnderTest(pgvector) as database:
        yield database
    pgvector.drop_database(database.url)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, monkeypatch, sqlite_template):
    """The URL of an empty store of each kind, which the API, the CLI and the pages all use."""
    is_migrated = not request.node.get_closest_marker("unmigrated")
    if request.param == "sqlite":
        path = tmp_path / "test.db"
        if is_migrated:
            _copy_store(sqlite_template, path)
        url = f"sqlite:///{path}"
    else:
        server = request.getfixturevalue("postgres")
        url = server.new_store() if is_migrated else server.new_database()
    monkeypatch.setenv("RAGJURY_DATABASE_URL", url)
    yield url
    if request.param == "postgres":
        server.drop_database(url)


@pytest.fixture
def workspace(database):
    return open_workspace()


@pytest.fixture(scope="session")
def demo_template(tmp_path_factory):
    """The demo's store. Filling it takes seconds, so that is done once."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        folder = tmp_path_factory.mktemp("demo")
        _isolate(monkeypatch, folder)
        _stay_offline(monkeypatch, folder)
        store.close_database(open_demo().db)
        return working_file("demo.db")


@pytest.fixture
def filled_demo(demo_template, working_folder):
    """Put the demo's store in the test's folder, as if the demo had been opened there before."""
    _copy_store(demo_template, working_file("demo.db"))


@pytest.fixture
def judge(monkeypatch):
    """A scripted server, connected as the judge and the embedding model."""
    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0.01)
    with JudgeServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def cli():
    """Run a command in this process and check its exit status. With --json, return the document."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in arguments and status == 0:
            return json.loads(result.stdout)
        return result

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
    """The folder of public data sets, which are not part of the repository."""
    if not (folder := os.environ.get("RAGJURY_PUBLIC_DATA")):
        pytest.skip("RAGJURY_PUBLIC_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    require(find_chromium(), "Chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def new_page(chromium):
    """Open a page with cookies of its own. A script error or an outside request fails the test."""
    contexts = []
    faults = []

    def check_request(request):
        if not request.url.startswith(
            ("http://localhost:", "https://localhost:", "data:", "blob:")
        ):
            faults.append(request.url)

    def open_page(outside_requests=None, **options):
        """`outside_requests` gives the reason why this page may make some."""
        context = chromium.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
        context.on("weberror", lambda error: faults.append(error.error))
        if not outside_requests:
            context.on("request", check_request)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def serve(chromium):
    """Start `ragjury dashboard`, or another command. A traceback in its log fails the test."""
    servers = []

    def start(*arguments, **options):
        server = Dashboard(*(arguments or ["dashboard"]), popen=ForkedProcess, **options)
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.kill()
    for server in servers:
        assert "Traceback" not in server.output(), server.output()


@pytest.fixture
def endpoint(request):
    """`ragjury stream serve`, with the stream "chat". Its options may be given as a parameter."""
    server = Endpoint(create_stream(open_workspace(), "chat"), *getattr(request, "param", ()))
    yield server
    server.kill()
    assert "Traceback" not in server.output(), server.output()
