"""A large version is stored in short transactions, and shows only whole."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select

import ragjury
from ragjury._core import short_writes
from ragjury._features.datasets import (
    DatasetDraft,
    list_datasets,
    publish_cases,
    staging,
    version_rows,
)
from ragjury._store import datasets, schema

pytestmark = pytest.mark.slow


def golden(reference):
    return [{"id": str(n), "question": f"Q {n}?", "reference": [reference]} for n in range(5)]


def count_members(workspace):
    with workspace.read() as tx:
        return tx.scalar(select(func.count()).select_from(schema.dataset_members))


def versions(workspace):
    listed = list_datasets(workspace).values()
    return [(version.reference, version.cases) for each in listed for version in each]


@pytest.fixture
def after_first_commit(monkeypatch):
    """Store two cases at a time, and call a function once, when some members are committed."""

    def arrange(workspace, action):
        waiting = [action]
        before = count_members(workspace)
        commit = short_writes.ShortWrites.commit

        def commit_and_act(writes):
            commit(writes)
            if waiting and count_members(workspace) > before:
                waiting.pop()()

        monkeypatch.setattr(short_writes.ShortWrites, "commit", commit_and_act)

    monkeypatch.setattr(staging, "_MAX_MEMBERS_PER_BATCH", 2)
    monkeypatch.setattr(datasets, "_MEMBERS_PER_PAGE", 1)
    return arrange


@pytest.mark.parametrize("with_run", [False, True])
def test_a_version_published_meanwhile_comes_first(workspace, after_first_commit, with_run):
    def publish_another():
        assert versions(workspace) == []
        publish_cases(workspace, "run", golden("theirs"), "", add=False)

    after_first_commit(workspace, publish_another)
    if with_run:
        run = ragjury.evaluate([case | {"answer": "A"} for case in golden("ours")])
        assert "run@2" in " ".join(run.notes)
    else:
        assert publish_cases(workspace, "run", golden("ours"), "", add=False).counts.changed == 5
    assert versions(workspace) == [("run@1", 5), ("run@2", 5)]
    assert {row["reference"] for row in version_rows(workspace, "run")} == {"ours"}
    assert count_members(workspace) == 10


def test_an_interrupted_version_is_removed(workspace, after_first_commit):
    def interrupt():
        raise KeyboardInterrupt

    after_first_commit(workspace, interrupt)
    with pytest.raises(KeyboardInterrupt):
        publish_cases(workspace, "gold", golden("R"), "", add=False)
    assert (versions(workspace), count_members(workspace)) == ([], 0)


def test_a_version_that_stood_still_is_removed_by_the_next(
    workspace, after_first_commit, monkeypatch
):
    monkeypatch.setattr(staging, "ABANDONED_AFTER", timedelta(0))
    after_first_commit(workspace, lambda: publish_cases(workspace, "b", golden("B"), "", add=False))
    with pytest.raises(ragjury.ServiceError, match="stood still"):
        publish_cases(workspace, "a", golden("A"), "", add=False)
    assert (versions(workspace), count_members(workspace)) == ([("b@1", 5)], 5)
    assert (versions(workspace), count_members(workspace)) == ([("b@1", 5)], 5)


def test_a_draft_is_published_with_a_change_that_came_meanwhile(workspace, after_first_commit):
    publish_cases(workspace, "gold", golden("R"), "", add=False)
    draft = DatasetDraft(workspace, "gold")
    draft.remove("0")
    after_first_commit(workspace, lambda: draft.remove("1"))
    draft.publish()
    assert [row["id"] for row in version_rows(workspace, "gold")] == ["2", "3", "4"]
    assert (draft.differences(), count_members(workspace)) == ([], 8)
