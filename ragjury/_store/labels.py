"""The final label of an answer. It is always a query over the judgments, never a stored copy."""

from functools import lru_cache

from sqlalchemy import ColumnElement, Select, Subquery, case, exists, func, select

from ragjury._formatting import pluralize
from ragjury._records.declarations import metric_from, with_implied_role
from ragjury._records.review import NON_RANDOM_SAMPLING, labelled_metric
from ragjury._records.run import RunMetric
from ragjury._store.database import Transaction
from ragjury._store.schema import (
    judgment_values,
    judgments,
    measures,
    outputs,
    queue_items,
    reviewers,
)


def is_latest() -> ColumnElement[bool]:
    """Whether a row of `judgments` stands. A reviewer's ruling does not replace their label."""
    later = judgments.alias("later")
    return ~exists().where(
        later.c.item_id == judgments.c.item_id,
        later.c.reviewer_id == judgments.c.reviewer_id,
        later.c.kind == judgments.c.kind,
        later.c.revision > judgments.c.revision,
    )


def run_of(output_id: ColumnElement[int]) -> ColumnElement[int]:
    """Not a join, which SQLite would begin with all of a run's outputs instead of the few items."""
    own = outputs.alias()
    return select(own.c.run_id).where(own.c.id == output_id).scalar_subquery()


@lru_cache(maxsize=64)  # Building this query takes longer than running it.
def _standing_values(run_id: int) -> Select[()]:
    tables = judgment_values.join(judgments).join(reviewers).join(queue_items).join(measures)
    return (
        select().select_from(tables).where(run_of(queue_items.c.output_id) == run_id, is_latest())
    )


def list_metrics(tx: Transaction, run_id: int) -> list[RunMetric]:
    """The measures on which the run has labels, with people's apart from models'."""
    rows = tx.execute(
        _standing_values(run_id)
        .add_columns(*measures.c["id", "key", "declaration"], reviewers.c.is_model)
        .distinct()
        .order_by(reviewers.c.is_model, measures.c.id)
    )
    return [
        RunMetric(
            measure_id,
            with_implied_role(labelled_metric(metric_from(declaration), by_models=by_models)),
            key,
            from_labels=True,
            by_models=by_models,
        )
        for measure_id, key, declaration, by_models in rows
    ]


def final_labels(run_id: int, metric: RunMetric) -> Subquery:
    """Rows of `output_id, value, ruled, labels`: the ruling, or else the reviewers' consensus."""
    is_ruling = judgments.c.kind == "ruling"
    # One voice a reviewer, though they met the answer in two queues; one ruling, the newest.
    voice = case((is_ruling, 0), else_=judgments.c.reviewer_id)
    newest = func.row_number().over(
        partition_by=(queue_items.c.output_id, voice), order_by=judgments.c.id.desc()
    )
    voices = (
        _standing_values(run_id)
        .add_columns(queue_items.c.output_id, measures.c.by_majority, newest.label("age"))
        .add_columns(case((is_ruling, judgment_values.c.value)).label("ruling"))
        .add_columns(case((~is_ruling, judgment_values.c.value)).label("label"))
        .where(measures.c.id == metric.id, reviewers.c.is_model == metric.by_models)
        .subquery()
    )
    ruling, mean = func.max(voices.c.ruling), func.avg(voices.c.label)
    consensus = case(
        (~voices.c.by_majority, mean), (mean > 0.5, 1.0), (mean < 0.5, 0.0), else_=mean
    )
    return (
        select(
            voices.c.output_id,
            func.coalesce(ruling, consensus).label("value"),
            ruling.is_not(None).label("is_adjudicated"),
            func.count(voices.c.label).label("labels"),
        )
        .where(voices.c.age == 1)
        .group_by(voices.c.output_id, voices.c.by_majority)
        .subquery()
    )


def has_non_random_labels(tx: Transaction, run_id: int, metric: RunMetric) -> bool:
    """Whether any of these labels is on a case that chance did not draw."""
    picked = _standing_values(run_id).where(
        queue_items.c.sampling.in_(NON_RANDOM_SAMPLING), measures.c.id == metric.id
    )
    return tx.scalar(picked.add_columns(queue_items.c.id).limit(1)) is not None


def explain(ruled: bool, labels: int, metric: RunMetric) -> str:
    whose = "model label" if metric.by_models else "reviewer"
    return (
        f"A ruling, after {pluralize(labels, whose)}."
        if ruled
        else f"From {pluralize(labels, whose)}."
    )


def revision(tx: Transaction) -> int:
    """Changes with every judgment, since they are only ever added."""
    return tx.execute(select(func.count()).select_from(judgments)).scalar_one()
