"""The facts that the first release stored as sentences have become fields."""

import json
from pathlib import Path

import pytest

from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import list_datasets
from ragjury._features.monitoring import list_streams
from ragjury._features.review import list_queues
from ragjury._features.tuning import study_status
from ragjury._render.tuning import study_json
from tests.compatibility import databases, using
from tests.compatibility.recordings import RELEASES


@pytest.fixture
def release():
    """Only this release, since later ones store the fields themselves."""
    return next(release for release in RELEASES if release.folder.name == "995a227")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_draws_and_splits_are_typed(old_store, kind):
    url = old_store(kind)
    setups = [json.loads(row["setup"]) for row in databases.query(url, "SELECT * FROM studies")]
    splits = {reference for setup in setups for reference in setup["parts"].values()}
    workspace = open_workspace()

    versions = [version for history in list_datasets(workspace).values() for version in history]
    assert splits
    assert {version.reference for version in versions if version.is_study_split} == splits

    methods = {queue.name: [d.method for d in queue.draws] for queue, _ in list_queues(workspace)}
    assert methods["stratified"] == ["stratified"]
    assert methods["filtered sample"] == ["filter"]
    assert methods["filtered then all half done"] == ["filter", "all"]
    assert methods["worst then random"] == ["lowest", "random"]


def test_a_spent_budget_is_typed(old_store):
    old_store()
    streams = {stream.name: stream for stream in list_streams(open_workspace())}
    assert streams["spent"].spent_budget is not None
    assert streams["spent"].spent_budget == streams["spent"].settings.budget
    assert streams["chat"].spent_budget is None


def test_a_study_still_shows_the_sentences_that_it_stored(old_store):
    url = old_store()
    (row,) = databases.query(url, "SELECT id, outcome FROM studies WHERE name = 'deeper'")
    rounds = databases.query(
        url, f"SELECT record FROM study_rounds WHERE study_id = {row['id']} ORDER BY number"
    )
    records = [json.loads(round_["record"]) for round_ in rounds]

    document = study_json(study_status(open_workspace(), "deeper"))
    assert document["rounds"] == records
    assert document["final"] == json.loads(row["outcome"])


def test_a_study_resumes_with_the_new_spelling_of_a_key(old_store, cli):
    url = old_store()
    study = Path("interrupted_study.toml")
    study.write_text(study.read_text().replace("least_gain", "min_delta"))
    query = "SELECT id, setup FROM studies WHERE name = 'interrupted'"
    before = databases.query(url, query)
    # It is interrupted again, since at its end it would write to the folder of its recording.
    with using.interrupting("study"):
        cli("tune", study, "--resume", status=130)
    assert databases.query(url, query) == before
