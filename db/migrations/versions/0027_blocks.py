"""Packed copies of a large run's or stream's rows. Those of the runs' cases are made here."""

import base64
import zlib

import numpy as np
import sqlalchemy as sa
from alembic import op
from numpy.typing import NDArray

revision = "0027"
down_revision = "0026"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
BLOCK_SIZE = 16_384


def upgrade() -> None:
    blocks = op.create_table(
        "packed_blocks",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("part", sa.Text(), nullable=False),
        sa.Column("number", ID, nullable=False),
        sa.Column("run_metric_id", ID, nullable=True),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("arrays", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_packed_blocks_run_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_metric_id"],
            ["run_metrics.id"],
            name=op.f("fk_packed_blocks_run_metric_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("run_id", "part", "number", name=op.f("pk_packed_blocks")),
    )
    op.create_index(op.f("ix_packed_blocks_run_metric_id"), "packed_blocks", ["run_metric_id"])

    large_runs = sa.text(
        """SELECT id FROM runs WHERE cases >= :size AND staged_at IS NULL
        AND id NOT IN (SELECT run_id FROM streams)"""
    )
    for run_id in op.get_bind().scalars(large_runs, {"size": BLOCK_SIZE}).all():
        op.bulk_insert(blocks, _blocks_of_cases(run_id))


def _blocks_of_cases(run_id: int) -> list[dict[str, object]]:
    query = sa.text("SELECT id, case_id FROM outputs WHERE run_id = :run ORDER BY id")
    rows = op.get_bind().execute(query, {"run": run_id})
    ids, case_ids = np.array(list(map(tuple, rows)), np.int64).reshape(-1, 2).T
    blocks: list[dict[str, object]] = []
    for number in np.unique(ids // BLOCK_SIZE).tolist():
        is_in = ids // BLOCK_SIZE == number
        steps = np.diff(ids[is_in], prepend=number * BLOCK_SIZE).astype(np.int16)
        arrays = f"{_line(steps)}\n{_line(case_ids[is_in])}"
        key = {"run_id": run_id, "part": "cases", "number": number, "run_metric_id": None}
        blocks.append(key | {"size": len(steps), "arrays": arrays})
    return blocks


def _line(array: NDArray[np.integer]) -> str:
    if array.dtype == np.int64 and (np.diff(array) == 1).all():
        return f"{array.dtype.str} range {array[0]}..{array[-1]}"
    return f"{array.dtype.str} zlib {base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()}"
