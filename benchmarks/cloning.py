"""Copying a stored run inside the database, which takes seconds where evaluating takes minutes."""

from sqlalchemy import text

from ragjury._core.workspace import Workspace
from ragjury._features.scoring.local_runner import save_aggregates
from ragjury._store import scores

# A copied output's id is the original's plus :shift, so that its other rows can be found again.
_COPY_STATEMENTS = (
    """INSERT INTO outputs (id, run_id, case_id, answer, error, fields)
    SELECT id + :shift, :new, case_id, answer, error, fields FROM outputs WHERE run_id = :old""",
    """INSERT INTO retrievals SELECT output_id + :shift, rank, passage_id, chunk_id FROM retrievals
    WHERE output_id IN (SELECT id FROM outputs WHERE run_id = :old)""",
    """INSERT INTO slices (run_id, tag, value, cases)
    SELECT :new, tag, value, cases FROM slices WHERE run_id = :old ORDER BY id""",
    """INSERT INTO slice_members SELECT b.id, output_id + :shift FROM slices a
    JOIN slices b ON (b.run_id, b.tag, b.value) = (:new, a.tag, a.value)
    JOIN slice_members ON slice_id = a.id WHERE a.run_id = :old""",
    """INSERT INTO run_metrics (run_id, name, fingerprint, declaration, settings) SELECT :new, name,
    fingerprint, declaration, settings FROM run_metrics WHERE run_id = :old ORDER BY id""",
    *(
        f"""INSERT INTO {table} SELECT b.id, output_id + :shift, {columns} FROM run_metrics a
        JOIN run_metrics b ON (b.run_id, b.name) = (:new, a.name)
        JOIN {table} ON run_metric_id = a.id WHERE a.run_id = :old"""
        for table, columns in (
            ("scores", "status, value, note_of + :shift"),
            ("score_notes", "reason, spans, claims"),
        )
    ),
)
_COPY_RUN = """INSERT INTO runs
(name, version_id, source, cases, columns, notes, revision, created_at, shape)
SELECT :name, version_id, source, cases, columns, notes, revision, created_at, shape
FROM runs WHERE id = :old RETURNING id"""
_ID_SHIFT = "SELECT (SELECT max(id) FROM outputs) + 1 - min(id) FROM outputs WHERE run_id = :old"


def clone(workspace: Workspace, original: str, name: str) -> None:
    """Copy the run `original`, with its outputs, slices and scores, as a run called `name`."""
    values: dict[str, object] = {"old": workspace.run(original).id, "name": name}
    with workspace.write() as tx:
        values["new"] = tx.scalar(text(_COPY_RUN), values)
        values["shift"] = tx.scalar(text(_ID_SHIFT), values)
        for statement in _COPY_STATEMENTS:
            tx.execute(text(statement), values)
        if tx.dialect.name == "postgresql":
            tx.execute(text("SELECT setval('outputs_id_seq', (SELECT max(id) FROM outputs))"))
    run = workspace.run(name)
    with workspace.read() as tx:
        metrics = scores.list_metrics(tx, run.id)
    save_aggregates(workspace, run, metrics)
