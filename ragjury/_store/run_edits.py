"""Changing what is said about a stored run: its name, its note, and whether it is put away."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import delete, insert, select, update

from ragjury._store.database import Transaction
from ragjury._store.schema import baselines, datasets, former_run_names, now, runs


def _update(tx: Transaction, run_id: int, **columns: Any) -> None:
    tx.execute(update(runs).filter_by(id=run_id).values(**columns))


def set_name(tx: Transaction, run_id: int, name: str) -> None:
    """Give a run a name, which then is no run's former name."""
    forget_former_name(tx, name)
    _update(tx, run_id, name=name)


def set_note(tx: Transaction, run_id: int, note: str) -> None:
    """Replace the user's note on a run."""
    _update(tx, run_id, note=note or None)


def set_provenance(tx: Transaction, run_id: int, provenance: Mapping[str, Any]) -> None:
    """Replace the record of how a run was made, which holds its parameters."""
    _update(tx, run_id, provenance=dict(provenance) or None)


def set_shape(tx: Transaction, run_id: int, shape: Mapping[str, Any]) -> None:
    """Keep what a run's cases are like, so that they need not be read to learn it."""
    _update(tx, run_id, shape=dict(shape))


def set_archived(tx: Transaction, run_ids: Collection[int], *, is_archived: bool) -> None:
    """Archive runs, or bring them back."""
    statement = update(runs).where(runs.c.id.in_(run_ids))
    tx.execute(statement.values(archived_at=now() if is_archived else None))


def former_names(tx: Transaction) -> dict[str, str]:
    """By each name that a run once had and none has now, that run's present name."""
    return dict(tx.execute(select(former_run_names.c.name, runs.c.name).join(runs)).all())


def add_former_name(tx: Transaction, run_id: int, name: str) -> None:
    """Let a name that a run has given up still lead to it."""
    tx.execute(insert(former_run_names).values(name=name, run_id=run_id))


def forget_former_name(tx: Transaction, name: str) -> None:
    """Stop a name from leading to the run that once had it."""
    tx.execute(delete(former_run_names).filter_by(name=name))


def hand_over_former_names(tx: Transaction, old_run_id: int, new_run_id: int) -> None:
    """Let one run's former names lead to another."""
    tx.execute(update(former_run_names).filter_by(run_id=old_run_id).values(run_id=new_run_id))


def pin_baseline(tx: Transaction, dataset: str, run_id: int | None) -> None:
    """Make a run a dataset's baseline. With `None`, the dataset has none."""
    query = select(datasets.c.id).filter_by(name=dataset).with_for_update(key_share=True)
    dataset_id = tx.scalar(query)
    tx.execute(delete(baselines).filter_by(dataset_id=dataset_id))
    if run_id is not None:
        tx.execute(insert(baselines).values(dataset_id=dataset_id, run_id=run_id))
