"""Connecting, transactions, and turning the database's failures into messages."""

import os
import re
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeAlias

import psycopg2
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from ragjury._errors import InputError, ServiceError
from ragjury._paths import working_file
from ragjury._store import migrate

Transaction: TypeAlias = Connection

URL_VARIABLE = "RAGJURY_DATABASE_URL"
_SQLITE_WAIT_S = 60
_ADVICE = (
    (
        "disk is full|No space|I/O error|could not extend",
        "Free some space on its disk, and try again.",
    ),
    ("is locked|deadlock", "Another process is busy with it; try again."),
    ("authentication|does not exist|not a database|unable to open", f"Check {URL_VARIABLE}."),
    ("malformed", "Restore a backup with `ragjury restore`."),
    ("(?i)connect|server|database system|SSL", "See that it is running, and try again."),
)


class Database:
    """`display_name` names the database without its password."""

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        bare = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        self.display_name = str(url.database) if self.is_sqlite else bare
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgres_engine(url)
        # SQLite's waiting writers poll, so some starve. Threads queue on this lock instead.
        self._writer = threading.Lock()

    @property
    def libpq_parameters(self) -> dict[str, str]:
        """With the password."""
        url = self.engine.url
        parts = {**url.translate_connect_args(username="user", database="dbname"), **url.query}
        return {k: ",".join(v) if isinstance(v, tuple) else str(v) for k, v in parts.items()}

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view of the data."""
        with self._failures(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """All or nothing, and on disk when the block ends."""
        if self.is_sqlite:
            with self._failures(), self._writer, self.engine.begin() as connection:
                # Taking the lock late would fail at once, instead of waiting for another writer.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        else:
            with self._failures(), self.engine.begin() as connection:
                yield connection

    def yield_to_writers(self) -> None:
        """Between two writes. SQLite's waiting writers look only every tenth of a second."""
        if self.is_sqlite:
            time.sleep(0.11)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, psycopg2.Error, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, psycopg2.IntegrityError | sqlite3.IntegrityError):
                raise
            first_line = str(cause).strip().partition("\n")[0].rstrip(".")
            advice = next((words for sign, words in _ADVICE if re.search(sign, first_line)), "")
            said = f"The database {self.display_name} failed: {first_line}. {advice}"
            raise ServiceError(said.strip()) from None


class LockName(StrEnum):
    """The advisory locks, each named for what its holders write.

    A lock's key is a checksum of its value. Keep the values, or processes of two releases that
    share a database would no longer exclude each other.
    """

    # Cases and outputs, and the names of what holds them: runs, datasets, streams and studies.
    IMPORTS = "imports"
    MEASURES = "measures"
    MIGRATIONS = "migrations"
    PEOPLE = "people"
    # The items and slots of one queue. It is taken with the queue's id.
    QUEUE = "queue"
    # The list of queues.
    QUEUES = "queues"
    RUBRICS = "rubrics"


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
_opening = threading.Lock()


def open_database(address: str | os.PathLike[str] | None = None) -> Database:
    """Connect, and bring the tables up to date. `address` is a URL or a SQLite file's path."""
    url = _parse(os.fspath(address or os.environ.get(URL_VARIABLE) or working_file("ragjury.db")))
    with _opening:
        database = _open.get(url) or Database(url)
        if database.is_sqlite and not Path(database.display_name).exists():
            database.engine.dispose()  # its connections may hold a file that was deleted
            _make_folder(Path(database.display_name).parent)
        with database.read() as tx:
            is_current = migrate.is_current(tx, database.display_name)
        if not is_current:
            with database.write() as tx:
                advisory_lock(tx, LockName.MIGRATIONS)
                migrate.upgrade(tx, database.display_name)
        return _open.setdefault(url, database)


def close_database(database: Database) -> None:
    with _opening:
        for url in [url for url, other in _open.items() if other is database]:
            del _open[url]
    database.engine.dispose()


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
        return URL.create("sqlite", database=str(Path(address).expanduser().resolve()))
    try:
        url = make_url(address.strip())
    except (ArgumentError, ValueError):
        raise malformed from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(Path(str(url.database)).expanduser().resolve()))
    is_postgres = url.get_backend_name() in ("postgres", "postgresql")
    if is_postgres and address.count("@") < 2 and str(url.query.get("port", 0)).isdecimal():
        # SQLAlchemy would take postgresql:// for psycopg 3, and refuse postgres://.
        return url.set(drivername="postgresql+psycopg2")
    raise malformed


def _postgres_engine(url: URL) -> Engine:
    defaults = {"connect_timeout": "10", "application_name": "ragjury", "client_encoding": "utf8"}
    return create_engine(
        url.set(query={**defaults, **url.query}),
        pool_pre_ping=True,
        max_overflow=25,
        hide_parameters=True,
    )


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": _SQLITE_WAIT_S}, max_overflow=-1, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # `Database` says BEGIN itself, for DDL too
        _enter_wal(connection)
        connection.execute("PRAGMA synchronous = FULL")  # a label must survive a power cut
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA cache_size = -16000")  # KB; an import outgrows the default 2 MB
        # SQLite's own lower() knows ASCII only.
        connection.create_function(
            "lower", 1, lambda text: text and text.lower(), deterministic=True
        )

    return engine


def _enter_wal(connection: sqlite3.Connection) -> None:
    # When two processes open a new file at once, this statement fails without waiting.
    for attempts_left in range(100, -1, -1):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)
        else:
            return
