"""Opening the database: its connections, transactions and locks."""

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeAlias, cast

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError

from ragjury._errors import DamagedStoreError, InputError, ServiceError
from ragjury._paths import working_file
from ragjury._store import migrate
from ragjury._store.schema import privileges
from ragjury._store.upkeep import failures, turns

Transaction: TypeAlias = Connection

URL_VARIABLE = failures.URL_VARIABLE
_MAX_WAL_ATTEMPTS = 100


class Database:
    """A SQLite or PostgreSQL database, with its pool of connections. `open_database` makes one.

    Attributes:
        display_name: The path of the file, or the URL without its password.
    """

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.display_name = failures.display_name(url)
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgres_engine(url)
        # Threads sleep on this lock, so that only one of them polls for SQLite's.
        self._write_lock = threading.Lock()

    @property
    def libpq_parameters(self) -> dict[str, str]:
        """The connection's parameters under libpq's names, including the password."""
        url = self.engine.url
        parts = {**url.translate_connect_args(username="user", database="dbname"), **url.query}
        return {
            name: ",".join(value) if isinstance(value, tuple) else str(value)
            for name, value in parts.items()
        }

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Open a transaction that sees one consistent snapshot of the data."""
        with failures.explained(self.engine.url), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, is_urgent: bool = False) -> Iterator[Transaction]:
        """Open a transaction that is committed, and on disk, when the block ends without error.

        On SQLite, the writers that are waiting already go first, unless this one is urgent.
        """
        if not self.is_sqlite:
            with failures.explained(self.engine.url), self.engine.begin() as connection:
                yield connection
            return
        with failures.explained(self.engine.url), ExitStack() as held:
            with turns.in_line(Path(self.display_name).parent, is_urgent=is_urgent):
                held.enter_context(self._write_lock)
                connection = held.enter_context(self.engine.begin())
                driver = cast(sqlite3.Connection, connection.connection.driver_connection)
                turns.begin_writing(driver, is_urgent=is_urgent)
            yield connection


class LockName(StrEnum):
    """The advisory locks, each named for what its holders write.

    A lock's key is a checksum of its value. Keep the values, or processes of two releases that
    share a database would no longer exclude each other.
    """

    BLENDS = "blends"
    CORPORA = "corpora"
    DATABASE_SETUPS = "database setups"
    # Cases and outputs, and the names of what holds them: runs, datasets, streams and studies.
    IMPORTS = "imports"
    # Named judges, their versions and their verdicts.
    JUDGES = "judges"
    MEASURES = "measures"
    MIGRATIONS = "migrations"
    PEOPLE = "people"
    # The labels and slots of one queue. It is taken with the queue's id, as the next two are.
    QUEUE = "queue"
    QUEUE_ITEMS = "queue items"
    # The labels of some reviewers in one queue.
    QUEUE_REVIEWERS = "queue reviewers"
    # The list of queues.
    QUEUES = "queues"
    # The judge's cached replies, so that none slips in while its record is being erased.
    REPLIES = "replies"
    RUBRICS = "rubrics"
    # The themes of comments, and which comment is in which.
    THEMES = "themes"


def advisory_lock(tx: Transaction, name: LockName, row_id: int | None = None) -> None:
    """Wait for the lock, and hold it until the transaction ends.

    `row_id` narrows the lock to one row. SQLite needs no lock, since it has one writer at a time.
    """
    if tx.dialect.name != "postgresql":
        return
    subject = name.value if row_id is None else f"{name.value} {row_id}"
    key = zlib.crc32(f"ragjury {subject}".encode())
    tx.execute(select(func.pg_advisory_xact_lock(key)))


_open: dict[URL, Database] = {}
_open_databases_lock = threading.Lock()


def open_database(address: str | os.PathLike[str] | None = None) -> Database:
    """Connect to a database, and migrate its tables if they are not current.

    `address` is a URL or the path of a SQLite file. The default comes from the environment, or else
    is in the working folder. A process shares one `Database` per address.
    """
    address = address or os.environ.get(URL_VARIABLE) or working_file("ragjury.db")
    url = _parse(os.fspath(address))
    with _open_databases_lock:
        database = _open.get(url) or Database(url)
        if database.is_sqlite and not os.path.exists(database.display_name):  # noqa: PTH110 (Path's can raise)
            database.engine.dispose()  # Its connections may hold a file that was deleted.
            _make_folder(Path(database.display_name).parent)
        with database.read() as tx:
            is_current = migrate.is_current(tx, database.display_name)
            # Not only after a migration: pg_restore, or a GRANT ON ALL TABLES, opens it again.
            is_ready = is_current and not privileges.closing_statements(tx)
        if not is_ready:
            with database.write() as tx:
                advisory_lock(tx, LockName.MIGRATIONS)
                migrate.upgrade(tx, database.display_name)
                privileges.close_to_api_roles(tx)
        return _open.setdefault(url, database)


def close_database(database: Database) -> None:
    """Close a database's connections. Opening its address again makes a new `Database`."""
    with _open_databases_lock:
        for url in [url for url, other in _open.items() if other is database]:
            del _open[url]
    database.engine.dispose()


def find_damage() -> DamagedStoreError | None:
    """Check the SQLite files that this process has open. It reads all of each, so it is slow.

    Damage can show as any error at all, so a front end asks this before it shows a traceback.
    """
    files = [database.display_name for database in list(_open.values()) if database.is_sqlite]
    return next(filter(None, map(failures.damage_in, files)), None)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"Cannot create {folder} for the database: {error.strerror}."
        raise ServiceError(f"{cause} Work in another folder, or set {URL_VARIABLE}.") from None


def _parse(address: str) -> URL:
    # The address may hold a password, so no message repeats it.
    malformed = InputError(
        f"The database's address ({URL_VARIABLE}) must look like sqlite:///FILE or "
        "postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @ in the password written as %40."
    )
    if "://" not in address and address.endswith((".db", ".sqlite", ".sqlite3")):
        return _sqlite_url(address)
    try:
        url = make_url(address.strip())
    except (ArgumentError, ValueError):
        raise malformed from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _sqlite_url(str(url.database))
    is_postgres = url.get_backend_name() in ("postgres", "postgresql")
    has_unescaped_at = address.count("@") > 1
    has_valid_port = str(url.query.get("port", 0)).isdecimal()
    if is_postgres and has_valid_port and not has_unescaped_at:
        # SQLAlchemy would take postgresql:// for psycopg 3, and refuse postgres://.
        return url.set(drivername="postgresql+psycopg2")
    raise malformed


def _sqlite_url(path: str) -> URL:
    return URL.create("sqlite", database=str(Path(path).expanduser().resolve()))


def _postgres_engine(url: URL) -> Engine:
    defaults = {"connect_timeout": "10", "application_name": "ragjury", "client_encoding": "utf8"}
    return create_engine(
        url.set(query={**defaults, **url.query}),
        pool_pre_ping=True,
        max_overflow=25,
        # Otherwise an update of many rows waits for the server once for each.
        executemany_mode="values_plus_batch",
        hide_parameters=True,
    )


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": turns.TIMEOUT_S}, max_overflow=-1, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # `Database` sends BEGIN itself, also for DDL.
        _enable_wal(connection)
        connection.execute("PRAGMA synchronous = FULL")  # A label must survive a power cut.
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")  # Erased text is overwritten.
        # This is 16 MB. An import outgrows the default of 2 MB.
        connection.execute("PRAGMA cache_size = -16000")
        # SQLite's own lower() knows ASCII only.
        connection.create_function(
            "lower", 1, lambda text: text and text.lower(), deterministic=True
        )

    return engine


def _enable_wal(connection: sqlite3.Connection) -> None:
    # When two processes open a new file at once, this statement fails without waiting.
    for attempt in range(1, _MAX_WAL_ATTEMPTS + 1):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or attempt == _MAX_WAL_ATTEMPTS:
                raise
            time.sleep(0.05)
        else:
            return
