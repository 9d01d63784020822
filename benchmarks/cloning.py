"""Copying a run or a stream's records inside the database, in seconds where storing takes minutes.

The columns are read from the database itself, so this also works on the earlier release's tables.
"""

import base64
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sqlalchemy import Connection, create_engine, inspect, text

_NUMBERED_TABLES = ("cases", "outputs", "queue_items", "judgments", "feedback", "slots")
_OUTPUTS_OF_RUN = "SELECT id FROM outputs WHERE run_id = :old"


@contextmanager
def writing(url: str) -> Iterator[Connection]:
    """A transaction that neither migrates the database nor checks its foreign keys."""
    engine = create_engine(url.replace("postgresql://", "postgresql+psycopg2://"))
    with engine.begin() as tx:
        is_postgres = tx.dialect.name == "postgresql"
        if is_postgres:
            tx.execute(text("SET LOCAL session_replication_role = replica"))
        yield tx
    engine.dispose()


def settle(url: str) -> None:
    """After copying, move PostgreSQL's sequences on, and do now what its autovacuum soon would."""
    if not url.startswith("postgresql"):
        return
    with writing(url) as tx:
        for table in _NUMBERED_TABLES:
            tx.execute(text(f"SELECT setval('{table}_id_seq', (SELECT max(id) FROM {table}))"))
        tx.execute(text("COMMIT"))
        tx.execute(text("VACUUM ANALYZE"))
        tx.execute(text("CHECKPOINT"))


def _copy(tx: Connection, table: str, rows: str, values: dict[str, Any], **changed: str) -> None:
    """Copy rows of a table, which `rows` calls t. `changed` has SQL by column; "" omits one."""
    names = [column["name"] for column in inspect(tx).get_columns(table)]
    copied = {f'"{name}"': changed.get(name, f't."{name}"') for name in names}
    copied = {name: sql for name, sql in copied.items() if sql}
    selected = f"SELECT {', '.join(copied.values())} FROM {table} t {rows}"
    tx.execute(text(f"INSERT INTO {table} ({', '.join(copied)}) {selected}"), values)


def clone_run(tx: Connection, original: str, name: str) -> None:
    """Copy the run `original`, with its outputs, slices and scores, as a run called `name`."""
    id_of = text("SELECT id FROM runs WHERE name = :name")
    values = {"old": tx.scalar(id_of, {"name": original}), "name": name}
    _copy(tx, "runs", "WHERE id = :old", values, id="", name=":name")
    values["new"] = tx.scalar(id_of, values)
    # A copied output's id is the original's plus this, so that its other rows can be found again.
    shift = "SELECT (SELECT max(id) FROM outputs) + 1 - min(id) FROM outputs WHERE run_id = :old"
    values["shift"] = tx.scalar(text(shift), values)
    output_id = "output_id + :shift"

    _copy(tx, "outputs", "WHERE run_id = :old", values, id="id + :shift", run_id=":new")
    _copy(tx, "retrievals", f"WHERE output_id IN ({_OUTPUTS_OF_RUN})", values, output_id=output_id)
    for table in ("slices", "run_metrics"):
        _copy(tx, table, "WHERE run_id = :old ORDER BY id", values, id="", run_id=":new")
    twin_slice = """JOIN slices a ON a.id = t.slice_id AND a.run_id = :old
        JOIN slices b ON (b.run_id, b.tag, b.value) = (:new, a.tag, a.value)"""
    _copy(tx, "slice_members", twin_slice, values, slice_id="b.id", output_id=output_id)

    twin_metrics = """SELECT a.id, b.id FROM run_metrics a JOIN run_metrics b
        ON (b.run_id, b.name) = (:new, a.name) WHERE a.run_id = :old ORDER BY b.id"""
    for old_metric, new_metric in tx.execute(text(twin_metrics), values).all():
        of_metric = f"WHERE run_metric_id = {old_metric}"
        changed = {"run_metric_id": str(new_metric), "output_id": output_id}
        for table in ("scores", "score_notes", "aggregates"):
            _copy(tx, table, of_metric, values, note_of="note_of + :shift", **changed)
        packed = tx.scalar(text(f"SELECT arrays FROM packed_scores {of_metric}"))
        shifted = {"arrays": _shifted(packed, values["shift"])}
        _copy(tx, "packed_scores", of_metric, shifted, arrays=":arrays", **changed)


def _shifted(packed: str, shift: int) -> str:
    """Move the ids in a row of `packed_scores`. Its first array holds the first of them."""
    original, shifted = io.BytesIO(zlib.decompress(base64.b64decode(packed))), io.BytesIO()
    np.save(shifted, np.load(original).astype(np.int64) + shift)
    shifted.write(original.read())
    return base64.b64encode(zlib.compress(shifted.getvalue(), 1)).decode()


def repeat_stream(tx: Connection, copies: int, seconds_apart: int, question: str) -> None:
    """Copy the records of a database's only stream, with their scores and feedback, further on.

    Args:
        question: SQL for a copy's question, from the original `question` and the number :copy.
    """
    last = {table: tx.scalar(text(f"SELECT max(id) FROM {table}")) for table in _NUMBERED_TABLES}
    later = "{0} + :seconds * interval '1 second'"
    if tx.dialect.name == "sqlite":
        later = "datetime({0}, :seconds || ' seconds') || substr({0}, 20)"

    def moved(column: str, table: str) -> str:
        return f"{column} + :copy * {last[table]}"

    def original(column: str, table: str) -> str:
        return f"WHERE {column} <= {last[table]}"

    def own(column: str) -> str:
        return f"{column} || '-' || :copy"

    output_id = moved("output_id", "outputs")
    changes = {
        "cases": {"hash": own("hash"), "key": own("key"), "question": question},
        "outputs": {"case_id": moved("case_id", "cases")},
        "feedback": {"key": own("key"), "created_at": later.format("created_at")},
        "queue_items": {
            "output_id": output_id,
            "key": f"""CASE WHEN key LIKE 'report %'
                THEN 'report ' || ({moved("CAST(substr(key, 8) AS integer)", "feedback")})
                ELSE {own("key")} END""",
        },
        "judgments": {"item_id": moved("item_id", "queue_items"), "token": "NULL"},
        "slots": {"item_id": moved("item_id", "queue_items")},
    }
    by_output = {
        "stream_records": {
            "key": own("key"),
            "logged_at": later.format("logged_at"),
            # Every twentieth copy has the same users.
            "user_hash": "(10 + :copy % 20) || substr(user_hash, 3)",
        },
        "retrievals": {},
        "slice_members": {},
        "scores": {"note_of": moved("note_of", "outputs")},
        "score_notes": {},
    }
    # Naming the owners lets the database find the originals through the primary key.
    owners = {"slice_members": ("slice_id", "slices")}
    owners |= dict.fromkeys(("scores", "score_notes"), ("run_metric_id", "run_metrics"))
    for copy in range(1, copies + 1):
        values = {"copy": copy, "seconds": copy * seconds_apart}
        for table, changed in changes.items():
            _copy(tx, table, original("id", table), values, id=moved("id", table), **changed)
        rows, judgment_id = original("judgment_id", "judgments"), moved("judgment_id", "judgments")
        _copy(tx, "judgment_values", rows, values, judgment_id=judgment_id)
        for table, changed in by_output.items():
            rows = original("output_id", "outputs")
            if table in owners:
                column, owner = owners[table]
                ids = ", ".join(map(str, tx.scalars(text(f"SELECT id FROM {owner}"))))
                rows += f" AND {column} IN ({ids})"
            _copy(tx, table, rows, values, output_id=output_id, **changed)
    for table in ("runs", "slices"):
        tx.execute(text(f"UPDATE {table} SET cases = cases * {copies + 1}"))
    tx.execute(text("UPDATE streams SET scored_to = (SELECT max(id) FROM outputs)"))
