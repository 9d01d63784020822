import pytest

from tests.support.drill import drill


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_nothing_acknowledged_is_lost(chromium, monkeypatch, request, kind):
    """Each fault once. `make drill` goes on for minutes."""
    if kind == "postgres":
        request.getfixturevalue("postgres")  # skips where it is not installed
    monkeypatch.setenv("RAGJURY_DATABASE_URL", "")  # so that it is put back afterwards
    done = drill(chromium, kind, seconds=0)
    assert done.count("'kill_") == (4 if kind == "postgres" else 3)
    if "fill_the_disk" not in done:
        pytest.skip("All but the full disk passed, which needs the right to mount one")
