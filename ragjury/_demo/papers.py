"""The demo's database of papers, which has faults to find: live on PostgreSQL, or else recorded."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._demo import DATASET, POSTGRES_VARIABLE, demo_workspace
from ragjury._demo.server import DemoServer, remove_abandoned
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.session import Session, first_line
from ragjury._diagnostics.throwaway import server_programs
from ragjury._errors import RagJuryError, ServiceError
from ragjury._features.db_health import (
    ChecksFile,
    DatabaseToDiagnose,
    VectorStore,
    diagnose_database,
    find_database,
    golden_set_names,
)
from ragjury._paths import bundled
from ragjury._records.diagnosis import from_plain
from ragjury._store import diagnoses

NAME = "papers"
RECORDING_NAME = "papers (recorded)"
# The location that the recording's history is kept under.
RECORDED_AT = "demo/papers"
RECORDING = bundled("data", "demo", "papers", "recorded.json")
RECORDED_TRIALS = bundled("data", "demo", "papers", "recorded_trials.json")
_STORE = VectorStore(table="langchain_pg_embedding", distance="cosine", filters=("topic",))


@dataclass
class _Papers:
    server: DemoServer | None = None
    is_live: bool = False
    # Why the recording is shown instead.
    obstacle: str = "This dashboard starts no server."
    lock: threading.Lock = field(default_factory=threading.Lock)


_papers = _Papers()


@contextmanager
def offering_papers(*, at_once: bool) -> Iterator[None]:
    """Let `open_papers` start a server, and remove that afterwards.

    `at_once` starts it now, and makes it an error if that fails.
    """
    remove_abandoned()
    with DemoServer() as server:
        os.environ[POSTGRES_VARIABLE] = server.url(NAME)
        try:
            if at_once:
                _start(server)
            _papers.server, _papers.is_live = (None, True) if at_once else (server, False)
            yield
        finally:
            _papers.server, _papers.is_live = None, False
            os.environ.pop(POSTGRES_VARIABLE, None)


def open_papers() -> str | None:
    """Start and fill the server, unless that has been tried.

    Without a server, this stores the recording under `RECORDED_AT`, and returns the reason.
    """
    with _papers.lock:
        server, _papers.server = _papers.server, None
        if server and server_programs() is None:
            _papers.obstacle = "PostgreSQL is not installed here."
        elif server:
            try:
                _start(server)
                _papers.is_live = True
            except (RagJuryError, OSError) as error:
                _papers.obstacle = f"Its server could not be started. {error}"
                server.close()
        if _papers.is_live:
            return None
        store_recording()
        return _papers.obstacle


def _start(server: DemoServer) -> None:
    server.start()
    workspace = demo_workspace()
    database = find_database(workspace, NAME)
    with workspace.write() as tx:
        # Each start has another port, and so another location. What a visitor has set up stays.
        for location in {*diagnoses.databases(tx)} - {workspace.db.display_name, RECORDED_AT}:
            diagnoses.forget(tx, location)
        diagnoses.move_setup(tx, database.location)
    _fill(workspace, database)


def _fill(workspace: Workspace, database: DatabaseToDiagnose) -> None:
    """Create the database, and diagnose it before and after it grows, so that things change."""
    address = database.address
    assert address
    _run(address.on("postgres"), f"CREATE DATABASE {NAME}")
    _run(address, _sql("schema"))
    _run(address, _sql("load"), {"first": 1, "last": 20_000})
    _run(address, _sql("faults"))
    if _run(address, "SELECT FROM pg_available_extensions WHERE name = 'vector'"):
        _add_vector_store(workspace, address, database.location)
    _run(address, "ANALYZE")
    diagnose_database(workspace, database)
    _run(address, _sql("load"), {"first": 20_001, "last": 40_000})
    _run(address, _sql("later"))
    _run(address, "ANALYZE")
    diagnose_database(workspace, database)


def _add_vector_store(workspace: Workspace, address: Address, location: str) -> None:
    lines = bundled("data", "demo", "corpus.jsonl").read_text(encoding="utf-8").splitlines()
    _run(address, _sql("vectors"), {"passages": f"[{','.join(lines)}]"})
    # A visitor may have withdrawn the golden set.
    golden_set = DATASET if DATASET in golden_set_names(workspace) else None
    with workspace.write() as tx:
        if not diagnoses.setup(tx, location):
            setup = ChecksFile(vector_stores=(_STORE,), golden_set=golden_set)
            diagnoses.save_setup(tx, location, setup.content)


def _run(address: Address, sql: str, values: dict[str, Any] | None = None) -> int:
    """Run SQL, and count its rows. Each has a session, which hands in its statistics as it ends."""
    with Session(address) as session:
        try:
            return len(session.run(sql, values))
        except session.errors as error:
            raise ServiceError(f"Its tables could not be made: {first_line(error)}.") from None


def _sql(name: str) -> str:
    return bundled("data", "demo", "papers", f"{name}.sql").read_text(encoding="utf-8")


def store_recording() -> None:
    """Store the recorded diagnoses and trials, in place of those of another release."""
    workspace = demo_workspace()
    recorded = [from_plain(plain) for plain in json.loads(RECORDING.read_text(encoding="utf-8"))]
    with workspace.read() as tx:
        stored = [reading.at for reading in diagnoses.history(tx, RECORDED_AT)]
    if stored != [diagnosis.created_at for diagnosis in recorded]:
        with workspace.write() as tx:
            diagnoses.forget(tx, RECORDED_AT)
            for diagnosis in recorded:
                diagnoses.add(tx, diagnosis, diagnosis.summary(), NAME)
            for trial in json.loads(RECORDED_TRIALS.read_text(encoding="utf-8")):
                created_at = datetime.fromisoformat(trial["created_at"])
                diagnoses.add_trial(tx, RECORDED_AT, trial["fix_key"], created_at, trial["report"])
