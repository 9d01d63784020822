"""The facts that a release stored as sentences have become fields."""

import json

import pytest

from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import list_datasets
from ragjury._features.review import list_queues
from tests.compatibility import databases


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
