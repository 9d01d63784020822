"""Saving, finding and deleting the versions of blends."""

import re
from dataclasses import asdict

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.blends.definition import PREFIX, Blend, Definition
from ragjury._formatting import format_list, short_repr
from ragjury._store import datasets, runs, scores
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import blends

_MAX_NAME_LENGTH = 60


def blend_name(name: str) -> str:
    """Check a name that a user gives, with or without the prefix of its metric."""
    bare = tidy_name(name).lower().removeprefix(PREFIX)
    if not re.fullmatch(rf"[\w-]{{1,{_MAX_NAME_LENGTH}}}", bare):
        raise InputError(
            f"A blend's name needs 1 to {_MAX_NAME_LENGTH} letters, digits, hyphens or "
            f"underscores, not {short_repr(name)}."
        )
    return bare


def _loaded(stored: list[blends.StoredBlend]) -> list[Blend]:
    return [
        Blend(name, version, Definition.from_json(definition), author, created_at)
        for name, version, definition, author, created_at in stored
    ]


def list_versions(workspace: Workspace, name: str | None = None) -> list[Blend]:
    """List every version of one blend or of all, by name and then newest first."""
    with workspace.read() as tx:
        if name is None:
            return _loaded(blends.versions(tx))
        return _loaded(blends.versions(tx, find_blend(tx, name).name))


def newest_versions(tx: Transaction) -> list[Blend]:
    """The version of each blend that scores a run, unless another is asked for."""
    return [find_blend(tx, name) for name in blends.names(tx)]


def find_blend(tx: Transaction, name: str, version: int | None = None) -> Blend:
    """Find a version of a blend, or its newest."""
    bare = blend_name(name)
    if stored := blends.versions(tx, bare, version, limit=1):
        return _loaded(stored)[0]
    if newest := blends.versions(tx, bare, limit=1):
        raise InputError(
            f"{PREFIX}{bare} has no version {version}. Its newest is {newest[0].version}."
        )
    raise not_found_error("blend", bare, blends.names(tx))


def add_version(workspace: Workspace, name: str, definition: Definition) -> tuple[Blend, bool]:
    """Save a blend's next version, unless its newest is the same. Also say whether it is new."""
    bare = blend_name(name)
    with workspace.write() as tx:
        advisory_lock(tx, LockName.BLENDS)
        newest = next(iter(_loaded(blends.versions(tx, bare, limit=1))), None)
        if newest and newest.definition.digest == definition.digest:
            return newest, False
        if newest:
            _require_same_meaning(newest, definition)
        version = newest.version + 1 if newest else 1
        blends.add(tx, bare, version, asdict(definition), workspace.actor.name)
        return find_blend(tx, bare), True


def _require_same_meaning(newest: Blend, definition: Definition) -> None:
    """Refuse a version whose scores would mean something else than those of the versions before."""
    saved = newest.definition
    stands_for = f"{newest.metric_name} stands for the criterion {short_repr(saved.criterion)}"
    if saved.criterion != definition.criterion:
        raise InputError(f"{stands_for}. Choose another name.")
    if (
        saved.model.bounds != definition.model.bounds
        or saved.higher_is_better != definition.higher_is_better
    ):
        raise InputError(
            f"{stands_for} on a scale {_scale(saved)}. These labels are on one "
            f"{_scale(definition)}. Choose another name."
        )


def _scale(definition: Definition) -> str:
    low, high = definition.model.bounds
    better = "higher" if definition.higher_is_better else "lower"
    return f"from {low:g} to {high:g}, where {better} is better"


def delete_blend(workspace: Workspace, name: str) -> tuple[Blend, int]:
    """Delete a blend's versions and its scores. Return its newest, and how many runs had it."""
    with workspace.write() as tx:
        advisory_lock(tx, LockName.BLENDS)
        blend = find_blend(tx, name)
        _require_not_primary(workspace, tx, blend.metric_name)
        run_ids = blends.runs_with(tx, blend.metric_name)
        for run_id in run_ids:
            runs.touch(tx, run_id)
            scores.remove_metric(tx, run_id, blend.metric_name)
        blends.remove(tx, blend.name)
    return blend, len(run_ids)


def _require_not_primary(workspace: Workspace, tx: Transaction, metric: str) -> None:
    """Refuse to take a primary metric away, which would leave the verdicts to other metrics."""
    # The choice of a dataset that is no longer in use decides nothing, and cannot be changed.
    in_use = {
        *(version.dataset for version in datasets.list_versions(tx)),
        *(version.dataset for version in datasets.empty_beginnings(tx)),
        *(run.dataset for run in runs.list_runs(tx)),
    }
    if naming := [name for name in sorted(in_use) if metric in datasets.primary_metrics(tx, name)]:
        raise InputError(
            f"{metric} is a primary metric of {format_list(naming)}, so it was not deleted. First "
            "choose the primary metrics without it, on the Metrics page or with "
            "`ragjury dataset set DATASET --primary a,b`."
        )
    if metric in workspace.settings.primary:
        raise InputError(
            f"{metric} is a primary metric by the setting `primary`, so it was not deleted. First "
            "take it out of that setting in ragjury.toml, which the dashboard cannot change."
        )
