"""Programs that read a release's output, wrote its files or called its routes still work."""

import pytest

from tests.compatibility import databases, using
from tests.compatibility.comparing import shape_losses, shape_of, surface_losses

# By release, the metrics that have had a new version since. Their scores must be told from the old.
REVISED_SINCE = {"995a227": {"exact_match", "answer_match"}}


def json_losses(shapes):
    losses = []
    for line, shape in shapes.items():
        result = using.json_result(line)
        assert "document" in result, f"{line}: {using.run_command(line).output}"
        losses += [f"{line}: {loss}" for loss in shape_losses(shape, result["document"])]
    return losses


@pytest.mark.slow
def test_json_keys_remain(release, old_store, judge, monkeypatch):
    """`test_stores` holds the keys of the commands that only read, with their values."""
    old_store()
    assert json_losses(release.surface["json"]) == []
    monkeypatch.setenv("RAGJURY_DATABASE_URL", "sqlite:///restored.db")
    assert json_losses(release.surface["json of restore"]) == []


def test_a_checks_file_and_the_keys_of_a_diagnosis_remain(release, project, postgres, monkeypatch):
    monkeypatch.setenv("TOWNS_DATABASE_URL", databases.new_towns_database(postgres))
    assert json_losses(release.surface["json of diagnose"]) == []


def test_every_key_of_the_settings_is_accepted(project, cli, monkeypatch):
    monkeypatch.chdir("every_key")
    assert "recall@2" in cli("metrics", "--json")["metrics"]


def test_dataframes_keep_their_columns(release, old_store):
    old_store()
    assert surface_losses(release.surface["tables"], using.table_columns()) == []


def test_built_in_metrics_remain(release):
    assert surface_losses(release.surface["metrics"], using.metric_declarations()) == []


def test_built_in_metrics_keep_their_fingerprints(release, project, judge):
    """With another fingerprint, new scores could not be compared with the stored ones."""
    recorded, current = release.surface["fingerprints"], using.metric_fingerprints()
    changed = {name for name, fingerprint in recorded.items() if current[name] != fingerprint}
    assert changed == REVISED_SINCE.get(release.folder.name, set())


@pytest.mark.slow
def test_http_routes_take_a_token_of_the_release_and_reply_as_before(release, old_store):
    old_store()
    recorded = release.surface["http"]
    replies = using.http_replies(recorded["requests"])
    for before, now in zip(recorded["replies"], replies, strict=True):
        assert now["status"] == before["status"]
        assert shape_losses(shape_of(before["body"]), now["body"]) == []


@pytest.mark.parametrize(
    ("document", "losses"),
    [
        ({"runs": [{"name": "a"}]}, ["$.runs[].cases is gone"]),
        ({"runs": [{"name": "a", "cases": "3"}]}, ["$.runs[].cases was number, and is string"]),
        ({"runs": [{"name": "b", "cases": 4, "note": ""}], "new": 1}, []),
    ],
)
def test_a_removed_or_retyped_key_is_a_loss(document, losses):
    assert shape_losses(shape_of({"runs": [{"name": "a", "cases": 3}]}), document) == losses
