"""The fault drill: processes are killed and the disk fills, while reviewers label."""

import pytest

from tests.support.drill import drill


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_nothing_acknowledged_is_lost(chromium, monkeypatch, request, kind):
    """Each fault once. `make drill` goes on for minutes."""
    if kind == "postgres":
        request.getfixturevalue("postgres")  # This skips where it is not installed.
    monkeypatch.setenv("RAGJURY_DATABASE_URL", "")  # So that it is put back afterwards.
    faults = drill(chromium, kind, seconds=0).faults
    assert {"kill_the_importer", "kill_the_worker", "kill_the_dashboard"} <= set(faults)
    assert ("kill_postgres" in faults) == (kind == "postgres")
    if "fill_the_disk" not in faults:
        pytest.skip("All but the full disk passed, which needs the right to mount one")
