"""The faults of the drill that are injected one at a time: into files, folders and a run's life.

Each works in the current folder, and must get a plain message and leave nothing half done.
"""

import json
import random
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

import ragjury
from ragjury import Evaluator, InputError, Metric, Score
from ragjury._cli import main
from ragjury._core.workspace import open_workspace
from ragjury._features.corpus import import_corpus
from ragjury._features.datasets import import_dataset
from ragjury._features.runs import preview_import, store_and_queue
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.corpus import read_passages
from ragjury._store import database
from ragjury._store.database import close_database
from tests.support.judged import towns

_IMPORTED_TABLES = ("runs", "outputs", "cases", "dataset_members", "corpora", "corpus_passages")


@contextmanager
def small_disk(megabytes):
    """Yield a folder, and whether a small disk could be mounted on it."""
    with tempfile.TemporaryDirectory() as folder:
        size = f"size={round(megabytes * 1024)}k"
        mount = ["mount", "-t", "tmpfs", "-o", size, "drill", folder]
        is_mounted = (
            sys.platform == "linux" and subprocess.run(mount, capture_output=True).returncode == 0
        )
        Path(folder).chmod(0o1777)
        try:
            yield Path(folder), is_mounted
        finally:
            if is_mounted:
                subprocess.run(["umount", "--lazy", folder], check=True)


def command(*arguments, **variables):
    """Run a command, and return its exit status and all that it printed. A traceback is raised."""
    environment = {name: str(value) for name, value in variables.items()}
    tempfile.tempdir = None  # So that TMPDIR is read again.
    try:
        result = CliRunner(env=environment).invoke(
            main, list(map(str, arguments)), catch_exceptions=False
        )
    finally:
        tempfile.tempdir = None
        # A process of its own would end here, and leave another store's file closed.
        for opened in list(database._open.values()):
            if Path(opened.display_name).name == variables.get("RAGJURY_DATABASE_URL"):
                close_database(opened)
    return result.exit_code, result.output


def refusal(*arguments, **variables):
    status, output = command(*arguments, **variables)
    assert status in (2, 3), output
    return output


def new_run(name, size=300, **options):
    return ragjury.evaluate(towns(size), name=name, metrics="token_f1", **options)


def full_temporary_folder(disk):
    """`disk` has room for a few pages only."""
    new_run("in a backup")
    ragjury.backup("whole.db")
    output = refusal("restore", "whole.db", TMPDIR=disk, RAGJURY_DATABASE_URL="restored.db")
    assert f"The temporary folder {disk} is full" in output
    assert open_workspace("restored.db").runs() == []
    assert command("export", "in a backup", "all.xlsx", TMPDIR=disk)[0] == 0
    assert list(disk.iterdir()) == []


def full_destination(disk):
    new_run("to export", 1_000)
    for ending in ("csv", "xlsx", "parquet", "jsonl"):
        (old := disk / f"old.{ending}").write_text("the old file")
        assert f"The disk of {disk} is full" in refusal("export", "to export", old)
        assert [path.read_text() for path in disk.iterdir()] == ["the old file"]
        old.unlink()
    for arguments in (["backup", disk / "b.db"], ["report", "to export", "--out", disk]):
        output = refusal(*arguments)
        assert f"The disk of {disk} is full" in output
        assert ".ragjury-" not in output
        assert list(disk.iterdir()) == []


def read_only_folder(disk):
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    new_run("read only", 3)
    for arguments in (["backup", disk / "b.db"], ["export", "read only", disk / "b.csv"]):
        assert f"the folder {disk} is read-only" in refusal(*arguments)
    assert f"{disk} is read-only" in refusal("runs", RAGJURY_DATABASE_URL=disk / "new.db")


def damaged_store(rounds=0):
    """Damage a SQLite file in some set ways, and then in so many random ones."""
    new_run("run", database="sound.db")
    close_database(open_workspace("sound.db").db)
    sound = Path("sound.db").read_bytes()
    with closing(sqlite3.connect("sound.db")) as connection:
        query = "SELECT rootpage FROM sqlite_schema WHERE name = 'outputs'"
        start = (connection.execute(query).fetchone()[0] - 1) * 4096
    answer = towns(1)[0]["answer"].encode()
    damages = [
        b"x" * 100 + sound[100:],
        sound[: len(sound) // 2],
        sound[:start] + bytes(4096) + sound[start + 4096 :],
        sound.replace(answer, b"\xff" + answer[1:]),
        sound.replace(b'{"name":"token_f1"', b'{"name"?"token_f1"'),
    ]
    for damage in damages:
        Path("damaged.db").write_bytes(damage)
        output = refusal("export", "run", "never.csv", RAGJURY_DATABASE_URL="damaged.db")
        assert "damaged.db is damaged" in output
        assert not Path("never.csv").exists()
    Path("damaged.db").write_bytes(damages[2])
    assert "damaged.db is damaged" in refusal("backup", "no.db", RAGJURY_DATABASE_URL="damaged.db")
    assert not Path("no.db").exists()

    rng = random.Random(0)
    used = [start for start in range(0, len(sound), 64) if any(sound[start : start + 64])]
    commands = [
        "runs",
        "show run",
        "export run any.csv",
        "score run --metrics rouge_l",
        "delete run",
    ]
    for _ in range(rounds):
        damage = bytearray(sound)
        for start in rng.sample(used, 3):
            damage[start : start + 64] = rng.randbytes(64)
        for leftover in Path().glob("damaged.db*"):
            leftover.unlink()
        Path("damaged.db").write_bytes(damage)
        # It may not reach the damage. If it does, there must be no traceback.
        command(*rng.choice(commands).split(), RAGJURY_DATABASE_URL="damaged.db")


class Meddler(Evaluator):
    """A metric that does something else when it scores its first case."""

    deeds = []  # noqa: RUF012 (not a field, which would enter the metric's fingerprint)

    def metrics(self, columns):
        return [Metric("meddled", "It is always 1.")]

    def score(self, case):
        while self.deeds:
            self.deeds.pop()()
        return {"meddled": Score(1)}


def change_during_scoring():
    def scored_while(name, deed):
        run = new_run(name, 20)
        Meddler.deeds.append(deed)
        try:
            return run.score([Meddler()]).metrics
        except InputError as error:
            return str(error)

    deleted = scored_while("doomed", lambda: ragjury.load_run("doomed").delete())
    assert deleted == "The run 'doomed' was deleted or replaced while it was being scored."
    assert "doomed" not in [run.name for run in open_workspace().runs()]
    assert "replaced" in scored_while("redone", lambda: new_run("redone", 5, replace=True))
    assert list(ragjury.load_run("redone").metrics) == ["token_f1"]
    assert "meddled" in scored_while("old", lambda: ragjury.load_run("old").rename("new"))


def backup_during_imports():
    """A backup that is taken halfway through an import has nothing of it."""
    new_run("earlier", 3)
    before = ragjury.backup("before.db")
    rows = [{"id": n, "question": f"Why {n}?", "answer": f"So {n}."} for n in range(1_100)]
    chunks = [{"id": n, "text": f"word{n}"} for n in range(2_100)]
    imports = {
        "corpus": lambda at: import_corpus(at, "half", read_passages(chunks)),
        "run": lambda at: store_and_queue(
            at, preview_import(at, rows, None, ColumnMap()).drafts, "half"
        ),
        "dataset": lambda at: import_dataset(
            at, [{"question": f"{n}?"} for n in range(1_100)], "half"
        ),
    }
    workspace = open_workspace()
    if not workspace.db.is_sqlite:
        del imports["corpus"]  # There it is one transaction.
    for kind, start in imports.items():
        with pytest.raises(_BackedUp):
            start(workspace.reporting_to(partial(_back_up_and_stop, f"{kind}.db")))
        with closing(sqlite3.connect(f"{kind}.db")) as backup:
            for table in _IMPORTED_TABLES:
                (kept,) = backup.execute(f"SELECT count(*) FROM {table}").fetchone()
                # Earlier faults may have left cases that nothing refers to, which it may drop.
                assert kept == before[table] or (table == "cases" and kept < before[table]), table


class _BackedUp(Exception):
    pass


def _back_up_and_stop(file, done, total):
    if 0 < done < total:
        ragjury.backup(file)
        raise _BackedUp


def export_onto_a_file():
    Path("own.jsonl").write_text("".join(json.dumps(row) + "\n" for row in towns(3)))
    ragjury.evaluate("own.jsonl", name="own", metrics="token_f1")
    assert "Replaced" not in command("export", "own", "other.jsonl")[1]
    assert "Replaced the earlier other.jsonl." in command("export", "own", "other.jsonl")[1]
    assert "the run's own input" in command("export", "own", "own.jsonl")[1]


ON_A_SMALL_DISK = [full_temporary_folder, full_destination, read_only_folder]


def drill_of_files():
    """Inject each fault into the default store, and return the names of those that it could."""
    done = []
    for fault in ON_A_SMALL_DISK:
        with small_disk(0.02) as (disk, is_mounted):
            if is_mounted:
                fault(disk)
                done.append(fault.__name__)
    for fault in (change_during_scoring, backup_during_imports, export_onto_a_file):
        fault()
        done.append(fault.__name__)
    if open_workspace().db.is_sqlite:
        damaged_store(rounds=60)
        done.append(damaged_store.__name__)
    return done
