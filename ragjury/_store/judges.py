"""Named judges, their versions and verdicts, and the looks at a queue's test part."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import ColumnElement, Row, delete, func, insert, select, update

from ragjury._records.judge import (
    Asking,
    Definition,
    Example,
    JudgeVerdict,
    JudgeVersion,
    NamedJudge,
    Origin,
)
from ragjury._records.review import Item
from ragjury._records.rubric import Criterion
from ragjury._store.bulk import batches
from ragjury._store.database import Transaction
from ragjury._store.erasure import marks
from ragjury._store.schema import (
    judge_verdicts,
    judge_versions,
    judges,
    queues,
    run_metrics,
    runs,
    test_looks,
)


def list_judges(tx: Transaction, *conditions: ColumnElement[bool]) -> list[NamedJudge]:
    """The judges that meet the conditions, newest first."""
    query = select(judges, queues.c.name.label("queue")).outerjoin(queues).where(*conditions)
    return [
        NamedJudge(
            id=row.id,
            name=row.name,
            mode=row.mode,
            criterion=Criterion.model_validate(row.criterion),
            queue=row.queue,
            number_in_force=row.in_force,
            versions=_versions_of(tx, row.id),
        )
        for row in tx.execute(query.order_by(judges.c.id.desc())).all()
    ]


def named(tx: Transaction, name: str) -> NamedJudge | None:
    """The judge with exactly this name, if there is one."""
    return next(iter(list_judges(tx, judges.c.name == name)), None)


def names(tx: Transaction) -> list[str]:
    """The judges' names, newest first."""
    return list(tx.scalars(select(judges.c.name).order_by(judges.c.id.desc())))


def _versions_of(tx: Transaction, judge_id: int) -> list[JudgeVersion]:
    query = select(judge_versions).filter_by(judge_id=judge_id).order_by(judge_versions.c.number)
    return list(map(_version_from, tx.execute(query)))


def _version_from(row: Row[Any]) -> JudgeVersion:
    examples = tuple(Example(**example) for example in row.definition["examples"])
    definition = Definition(**row.definition | {"examples": examples})
    return JudgeVersion(
        row.id, row.number, definition, Origin(row.origin), row.parent, row.author, row.created_at
    )


def add(tx: Transaction, name: str, mode: str, criterion: Criterion, queue_id: int | None) -> int:
    """Store a judge whose first version is still to be added, and return its id."""
    row = {"name": name, "mode": mode, "queue_id": queue_id, "in_force": 1}
    query = insert(judges).values(**row, criterion=criterion.model_dump(mode="json"))
    return int(tx.execute(query.returning(judges.c.id)).scalar_one())


def add_version(
    tx: Transaction,
    judge_id: int,
    definition: Definition,
    origin: Origin,
    parent: int | None,
    author: str | None,
) -> int:
    """Store a judge's next version, and return its number. The caller holds the judges' lock."""
    newest = tx.scalar(select(func.max(judge_versions.c.number)).filter_by(judge_id=judge_id))
    number: int = (newest or 0) + 1
    # An example's record may have been erased while the judge was learning.
    erased = marks.erased_items(tx, [example.item for example in definition.examples])
    examples = tuple(example for example in definition.examples if example.item not in erased)
    definition = replace(definition, examples=examples)
    row = {"definition": asdict(definition), "origin": origin, "parent": parent, "author": author}
    tx.execute(insert(judge_versions).values(judge_id=judge_id, number=number, **row))
    return number


def has_version(tx: Transaction, version_id: int) -> bool:
    """Whether the version with this id is still stored."""
    return tx.scalar(select(judge_versions.c.id).filter_by(id=version_id)) is not None


def put_in_force(tx: Transaction, judge_id: int, number: int) -> None:
    """Choose the version that scores runs."""
    tx.execute(update(judges).filter_by(id=judge_id).values(in_force=number))


def set_queue(tx: Transaction, judge_id: int, queue_id: int) -> None:
    """Choose the queue whose labels measure a judge."""
    tx.execute(update(judges).filter_by(id=judge_id).values(queue_id=queue_id))


def remove(tx: Transaction, judge_id: int) -> None:
    """Delete a judge with its versions and verdicts."""
    tx.execute(delete(judges).filter_by(id=judge_id))


def scored_runs(tx: Transaction, name: str) -> list[str]:
    """The names of the runs that have scores from a judge."""
    query = select(runs.c.name, run_metrics.c.settings).filter_by(staged_at=None).join(run_metrics)
    rows = tx.execute(query.where(run_metrics.c.name.startswith("judge.")))
    return list(dict.fromkeys(run for run, settings in rows if settings.get("judge_name") == name))


def verdict_key(item: Item) -> str:
    """Identify what is judged, whichever queue holds it."""
    return f"{item.output_id} {item.rival_id or ''} {item.passage_rank or ''}"


def verdicts(tx: Transaction, version_id: int, asking: Asking) -> dict[str, JudgeVerdict]:
    """A version's verdicts, by their `verdict_key`."""
    query = select(judge_verdicts.c.key, judge_verdicts.c.verdict)
    rows = tx.execute(query.filter_by(version_id=version_id, asking=asking))
    return {key: JudgeVerdict(**verdict) for key, verdict in rows}


def save_verdicts(
    tx: Transaction, version_id: int, asking: Asking, by_item: Mapping[Item, JudgeVerdict]
) -> None:
    """Store verdicts, in place of any earlier ones. The caller holds the judges' lock."""
    erased = marks.erased_outputs(tx, {each for item in by_item for each in item.output_ids})
    by_item = {
        item: verdict
        if erased.isdisjoint(item.output_ids)
        else replace(verdict, reasoning="", question="")
        for item, verdict in by_item.items()
    }
    rows = [
        {"key": verdict_key(item), "output_id": item.output_id, "rival_id": item.rival_id}
        | {"version_id": version_id, "asking": asking, "verdict": asdict(verdict)}
        for item, verdict in by_item.items()
    ]
    of_version = delete(judge_verdicts).filter_by(version_id=version_id, asking=asking)
    for batch in batches(rows):
        tx.execute(of_version.where(judge_verdicts.c.key.in_([row["key"] for row in batch])))
        tx.execute(insert(judge_verdicts), batch)


def add_look(tx: Transaction, queue_id: int, criterion: str, author: str | None) -> None:
    """Record that a judge was measured on the test part."""
    tx.execute(insert(test_looks).values(queue_id=queue_id, criterion=criterion, author=author))


def count_looks(tx: Transaction, queue_id: int, criterion: str) -> int:
    """How often any judge was measured on the test part."""
    query = select(func.count()).select_from(test_looks)
    return tx.execute(query.filter_by(queue_id=queue_id, criterion=criterion)).scalar_one()
