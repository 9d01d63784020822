import shutil
import sys
from pathlib import Path

import pytest

from tests.compatibility import databases
from tests.compatibility.recordings import RELEASES
from tests.compatibility.using import RECORDING_FOLDER


@pytest.fixture(params=RELEASES, ids=lambda release: release.folder.name)
def release(request):
    return request.param


@pytest.fixture
def project(release, tmp_path, monkeypatch):
    """The test's folder, with the files that the release's users had beside their store."""
    shutil.copytree(release.folder / "project", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("town_guide", None)


@pytest.fixture
def new_database(request, project, monkeypatch):
    """Makes an empty database of a kind, which commands then use, and returns its URL."""

    def create(kind):
        if kind == "sqlite":
            url = f"sqlite:///{project / 'store.db'}"
        else:
            url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("RAGJURY_DATABASE_URL", url)
        return url

    return create


@pytest.fixture
def old_store(release, new_database):
    """Puts the release's store of a kind in place, not yet opened, and returns its URL."""

    def load(kind="sqlite"):
        url = new_database(kind)
        if kind == "sqlite":
            Path("store.db").write_bytes(release.unpacked("sqlite/store.db"))
        else:
            databases.query(url, release.unpacked("postgres/store.sql").decode())
        move_studies(url)
        return url

    return load


@pytest.fixture
def old_backup(release, project):
    """Unpacks the backup that the release made of a kind of store, and returns its path."""

    def unpack(kind):
        path = project / "backup.db"
        path.write_bytes(release.unpacked(f"{kind}/backup.db"))
        move_studies(f"sqlite:///{path}")
        return path

    return unpack


def move_studies(url):
    """A study writes its log to a stored path, which must lie in the test's own folder."""
    databases.query(
        url, f"UPDATE studies SET setup = replace(setup, '{RECORDING_FOLDER}', '{Path.cwd()}')"
    )
