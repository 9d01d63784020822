"""Faults in files, folders and a run's life get a plain message, and leave nothing half done."""

import os
from pathlib import Path

import pytest

import ragjury
from tests.support import drill_of_files as drill
from tests.support.samples import GOLDEN, OUTPUTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fault", drill.ON_A_SMALL_DISK)
def test_a_full_or_read_only_folder_is_named(fault):
    with drill.small_disk(0.02) as (disk, is_mounted):
        if not is_mounted:
            pytest.skip("This needs the right to mount a small disk")
        fault(disk)


def test_a_damaged_store_is_named():
    drill.damaged_store()


def test_a_run_may_be_deleted_replaced_or_renamed_while_it_is_scored(database):
    drill.change_during_scoring()


def test_a_backup_has_nothing_of_an_import_under_way():
    drill.backup_during_imports()


def test_every_command_says_which_file_it_replaced(cli, write):
    ragjury.evaluate(write("own.jsonl", OUTPUTS), write("gold.jsonl", GOLDEN), name="run")
    ratings = [{"run": "run", "id": "a", "reviewer": "Ann", "value": 2}]
    ragjury.import_ratings(write("rated.jsonl", ratings), queue="q", scale="1-5")
    for arguments, file in [
        (["export", "run"], "own.jsonl"),
        (["dataset", "export", "gold"], "gold.jsonl"),
        (["review", "export", "q"], "rated.jsonl"),
    ]:
        assert cli(*arguments, f"new {file}", "--json")["replaced"] == []
        again = cli(*arguments, f"new {file}", "--json")
        assert (again["replaced"], again["replaced_input"]) == ([f"new {file}"], False)
        assert "own input" in cli(*arguments, file).stderr

    Path("own.jsonl").chmod(0o600)
    Path("link.jsonl").symlink_to("own.jsonl")
    for same in (Path("own.jsonl").absolute(), "gold.jsonl", "link.jsonl"):
        assert ", the run's own input." in cli("export", "run", same).stderr
    for other in ("copy/own.jsonl", "gold.csv"):
        os.utime(write(other, "older than the run"), (0, 0))
        assert f"Replaced the earlier {other}." in cli("export", "run", other).stdout
    os.utime(Path("gold.jsonl").rename("copy/gold.jsonl"), (0, 0))
    assert "may be the run's own input" in cli("export", "run", "copy/gold.jsonl").stderr
    assert Path("own.jsonl").stat().st_mode & 0o777 == 0o600
    write("out/report.html", "old")
    assert cli("report", "run", "--out", "out", "--json")["replaced"] == ["out/report.html"]
    assert ragjury.gate("run", junit="own.jsonl", markdown="new.md")["replaced"] == ["own.jsonl"]

    Path("out/results.json").unlink()
    Path("out/results.json").mkdir()
    write("out/report.html", "old")
    cli("report", "run", "--out", "out", status=2)
    assert Path("out/report.html").read_text() == "old"
