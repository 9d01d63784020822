"""The demo's PostgreSQL database: its recording, and its server's life."""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import ragjury
from ragjury._demo import demo_workspace, papers
from ragjury._demo.server import remove_abandoned
from ragjury._diagnostics.programs import FOLDER_VARIABLE
from ragjury._features.db_health import (
    diagnosed_locations,
    diagnosis_history,
    find_database,
    latest_trials,
    read_checks,
    stored_diagnosis,
)
from ragjury._records.diagnosis import as_plain, from_plain
from ragjury._store import diagnoses
from tests.support.waiting import wait_for


@pytest.fixture
def temporary_folder(monkeypatch):
    """The folder that the demo's servers go into. The server's own user can enter it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


def test_the_recording_loads_and_has_the_demos_faults():
    plain = json.loads(papers.RECORDING.read_text(encoding="utf-8"))
    *_, last = map(from_plain, plain)
    assert json.loads(json.dumps(as_plain(last)))["changes"] == plain[-1]["changes"] != []
    assert (last.database, last.server[:11]) == (papers.RECORDED_AT, "PostgreSQL ")
    with_fix = {check.name for check in last.having("fail") + last.having("warn") if check.fix}
    assert with_fix >= {"query_plan", "duplicate_rate", "narrow_foreign_keys", "vector_distance"}


@pytest.mark.slow
@pytest.mark.parametrize("initdb", [None, "echo 'initdb (PostgreSQL) 17.2'; exit 1"])
def test_without_a_server_the_recording_is_shown(temporary_folder, monkeypatch, tmp_path, initdb):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    if initdb:
        (tmp_path / "initdb").write_text(f"#!/bin/sh\n{initdb}")
        (tmp_path / "initdb").chmod(0o755)
    for _ in range(2):
        with papers.offering_papers(at_once=False):
            assert ("could not be started" if initdb else "not installed") in papers.open_papers()
    workspace = demo_workspace()
    _, last = diagnosis_history(workspace, papers.RECORDED_AT)
    tried = latest_trials(workspace, papers.RECORDED_AT, stored_diagnosis(workspace, last).checks)
    assert [stored.trial.is_proven for stored in tried.values()] == [True] * 3
    with pytest.raises(ragjury.RagJuryError, match="initdb"), papers.offering_papers(at_once=True):
        pass
    assert list(temporary_folder.iterdir()) == []


@pytest.mark.slow
def test_a_new_start_keeps_the_setup_and_drops_the_last_servers_history(postgres, temporary_folder):
    workspace = demo_workspace()
    earlier = from_plain(
        json.loads(papers.RECORDING.read_text(encoding="utf-8"))[0]
        | {"database": "127.0.0.1:1/papers"}
    )
    with workspace.write() as tx:
        diagnoses.add(tx, earlier, earlier.summary(), papers.NAME)
        diagnoses.save_setup(tx, earlier.database, {"queries": [{"name": "q", "sql": "SELECT 1"}]})
    with papers.offering_papers(at_once=False):
        assert list(temporary_folder.iterdir()) == []
        assert papers.open_papers() is None
        database = find_database(demo_workspace(), papers.NAME)
        assert diagnosed_locations(workspace) == [database.location]
        assert read_checks(workspace, database).queries[0].name == "q"
        remove_abandoned()
        assert list(temporary_folder.glob("*/*/data"))
    assert list(temporary_folder.iterdir()) == []


@pytest.mark.slow
def test_a_killed_demo_leaves_no_server(postgres, temporary_folder):
    program = (
        "from ragjury._demo.server import DemoServer\n"
        "server = DemoServer(); server.start(); print(server.url('').split(':')[-1][:-1]); input()"
    )
    command = [sys.executable, "-u", "-c", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as demo:
        port = int(demo.stdout.readline())
        socket.create_connection(("127.0.0.1", port)).close()
        demo.kill()
    wait_for(lambda: not any(temporary_folder.iterdir()))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))

    # As a power cut leaves it.
    (temporary_folder / "ragjury-demo-1" / "ragjury-postgres-1").mkdir(parents=True)
    (temporary_folder / "ragjury-demo-notes").mkdir()
    remove_abandoned()
    assert [path.name for path in temporary_folder.iterdir()] == ["ragjury-demo-notes"]
