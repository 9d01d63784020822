"""The recorder of what a release offers and stores, which the tests in this folder then hold.

At the release's commit, with PostgreSQL and Chromium installed and the `local` extra not, run

    python -m tests.compatibility.record RELEASE

and commit the new folder `releases/RELEASE`. The tests find it by themselves. If the release has a
command, page, table or file key that the recording would miss, the recorder says where to add it.

Never record a release again, and never edit its folder: a test that fails on it shows that users'
programs or stores would fail too.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock
from uuid import uuid4

import httpx

from tests.compatibility import databases, surface, using
from tests.compatibility.comparing import shape_of
from tests.compatibility.recorder import browser, completeness, filling, plan, sample_data
from tests.compatibility.recordings import RELEASES_FOLDER
from tests.support.judge_server import JudgeServer
from tests.support.postgres import PASSWORD, Postgres, find_programs

_PROJECT = Path(__file__).resolve().parent / "project"


def record(destination):
    commands = surface.describe_commands()
    completeness.require_every_json_command(commands)
    recorded_surface = {"python": surface.describe_python(), "commands": commands}
    postgres = Postgres(find_programs())
    try:
        with JudgeServer() as judge:
            os.environ.update(judge.environment)
            os.environ["TOWNS_DATABASE_URL"] = databases.new_towns_database(postgres)
            with _new_project(postgres.new_database()) as url:
                _record_store(url, destination / "postgres")
                _write(destination / "postgres/store.sql.gz", _dump(postgres, url))
            with _new_project(f"sqlite:///{using.RECORDING_FOLDER}/store.db") as url:
                _record_store(url, destination / "sqlite")
                databases.query(url, "PRAGMA wal_checkpoint(TRUNCATE)")
                store = Path("store.db").read_bytes()
                _write(destination / "sqlite/store.db.gz", store)
                _copy_users_files(destination / "project")
                recorded_surface |= _record_behaviour(store)
    finally:
        postgres.remove()
    _write(destination / "surface.json", _as_json(recorded_surface))


@contextmanager
def _new_project(url):
    shutil.copytree(_PROJECT, using.RECORDING_FOLDER)
    try:
        with chdir(using.RECORDING_FOLDER), mock.patch.dict(os.environ, RAGJURY_DATABASE_URL=url):
            sample_data.write_files()
            completeness.require_every_file_key()
            completeness.require_every_evaluator_setting()
            yield url
    finally:
        shutil.rmtree(using.RECORDING_FOLDER)


def _record_store(url, destination):
    filling.fill_store()
    completeness.require_every_table(url)
    readings = {line: using.json_result(line) for line in plan.READING_COMMANDS}
    for line, result in readings.items():
        assert "document" in result or line.startswith("review estimate"), f"{line} was refused"
    _write(destination / "readings.json.gz", _as_json(readings))
    filling.do("backup backup.db")
    _write(destination / "backup.db.gz", Path("backup.db").read_bytes())


def _dump(postgres, url):
    """Plain SQL with none of psql's own commands, so that any client can load it."""
    options = ["--rows-per-insert=500", "--no-owner", "--no-privileges"]
    dump = subprocess.check_output([postgres.programs / "pg_dump", *options, url])
    return re.sub(rb"(?m)^(\\(un)?restrict|SET transaction_timeout|-- Dumped) .*\n", b"", dump)


def _copy_users_files(destination):
    made_on_the_way = ("*.db*", "*.json", "__pycache__", ".*")
    shutil.copytree(Path.cwd(), destination, ignore=shutil.ignore_patterns(*made_on_the_way))


def _record_behaviour(store):
    behaviour = {
        "tables": using.table_columns(),
        "fingerprints": using.metric_fingerprints(),
        "metrics": using.metric_declarations(),
    }
    with _copy_of(store) as url:
        using.drop_unfinished_work(url)
        behaviour["browser"] = browser.record_unsent_label("unlabelled", rating=4)
    with _copy_of(store) as url:
        using.drop_unfinished_work(url)
        behaviour["pages"] = _record_pages(url, behaviour["browser"]["cookies"])
    with _copy_of(store):
        replies = using.http_replies(plan.HTTP_REQUESTS)
        behaviour["http"] = {"requests": plan.HTTP_REQUESTS, "replies": replies}
    with _copy_of(store):
        behaviour["json"] = {line: _shape(line) for line in plan.OTHER_COMMANDS}
    with _copy_of(b""):
        behaviour["json of restore"] = {plan.RESTORE: _shape(plan.RESTORE)}
        behaviour["json of diagnose"] = {plan.DIAGNOSE_POSTGRES: _shape(plan.DIAGNOSE_POSTGRES)}
    return behaviour


@contextmanager
def _copy_of(store):
    """Each test begins with the store as it was saved, so each part of the recording does too."""
    path = Path(f"{uuid4().hex}.db").resolve()
    path.write_bytes(store)
    with mock.patch.dict(os.environ, RAGJURY_DATABASE_URL=f"sqlite:///{path}"):
        yield f"sqlite:///{path}"


def _shape(line):
    result = using.json_result(line)
    assert "document" in result, f"{line}: {using.run_command(line).output}"
    return shape_of(result["document"])


def _record_pages(url, cookies):
    (adjudication,) = databases.query(
        url, "SELECT item_id FROM judgments WHERE comment = 'Talked it over'"
    )
    urls = plan.page_urls(adjudication["item_id"])
    completeness.require_every_page(urls)
    pages = using.Pages(cookies)
    descriptions = {page_url: pages.visit(page_url).description for page_url in urls}
    # The sidebar looks at some parameters on every page, which is no promise of that page's.
    everywhere = set.intersection(*(set(one["looks at"]) for one in descriptions.values()))
    for page_url, description in descriptions.items():
        for name in everywhere - {"demo", *httpx.URL(page_url).params}:
            del description["looks at"][name]
    return descriptions


def _as_json(value):
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


def _write(path, content):
    for private in (PASSWORD, os.environ["OPENAI_API_KEY"], f"{Path.home()}/", sys.prefix):
        assert private.encode() not in content, f"{path.name} would hold {private}"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)


def main(release):
    destination = RELEASES_FOLDER.resolve() / release
    if destination.exists():
        sys.exit(f"{release} is recorded already.")
    for name in list(os.environ):
        if name.startswith(("RAGJURY_", "OPENAI_", "AZURE_")) and name != "RAGJURY_POSTGRES_BIN":
            del os.environ[name]
    # What the command line stores is signed with the login name.
    os.environ["LOGNAME"] = "admin-a"
    with tempfile.TemporaryDirectory() as folder:
        record(Path(folder))
        shutil.copytree(folder, destination)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
