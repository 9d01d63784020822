"""The final label of an answer. It is always a query over `judgments`, never a stored copy."""

from functools import lru_cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    FromClause,
    Join,
    Select,
    Subquery,
    bindparam,
    case,
    exists,
    func,
    select,
    true,
)

from ragjury._formatting import pluralize
from ragjury._records.declarations import metric_from, with_implied_role
from ragjury._records.review import ADJUDICATION, NON_RANDOM_SAMPLING, labelled_metric
from ragjury._records.run import RunMetric
from ragjury._store.database import Transaction
from ragjury._store.schema import (
    judgment_values,
    judgments,
    measures,
    outputs,
    queue_items,
    reused_labels,
    reviewers,
    slots,
)


def is_latest(rows: FromClause = judgments) -> ColumnElement[bool]:
    """The condition that a row of `judgments` has no later revision.

    Revisions go by kind, so a person's adjudication does not replace their own label.
    """
    later = judgments.alias("later")
    return ~exists().where(
        later.c.item_id == rows.c.item_id,
        later.c.reviewer_id == rows.c.reviewer_id,
        later.c.kind == rows.c.kind,
        later.c.revision > rows.c.revision,
    )


def run_of(output_id: ColumnElement[int]) -> ColumnElement[int]:
    """The id of an output's run, as a subquery.

    SQLite would begin a join with all of a run's outputs, instead of with the few items.
    """
    output = outputs.alias()
    return select(output.c.run_id).where(output.c.id == output_id).scalar_subquery()


def with_labels() -> Join:
    """Each item joined to the rows of `judgments` that count for it.

    They are its own, and those of its source until a person labels the item itself.
    """
    its_own, giver = judgments.alias(), reviewers.alias()
    has_own_label = exists().where(
        its_own.c.item_id == reused_labels.c.item_id,
        its_own.c.state == "given",
        giver.c.id == its_own.c.reviewer_id,
        ~giver.c.is_model,
        is_latest(its_own),
    )
    own = select(judgments.c.id.label("judgment_id"), judgments.c.item_id)
    carried_over = select(judgments.c.id, reused_labels.c.item_id).join(
        reused_labels, reused_labels.c.source_id == judgments.c.item_id
    )
    counted = own.union_all(carried_over.where(~has_own_label)).subquery()
    return counted.join(judgments, judgments.c.id == counted.c.judgment_id).join(
        queue_items, queue_items.c.id == counted.c.item_id
    )


@lru_cache(maxsize=64)  # Building this query takes longer than running it.
def _latest_values(run_id: int | BindParameter[int]) -> Select[()]:
    """A query, still without columns, of the numbers that a run's latest labels give."""
    tables = with_labels().join(judgment_values).join(reviewers).join(measures)
    is_of_run = run_of(queue_items.c.output_id) == run_id
    return select().select_from(tables).where(is_of_run, is_latest())


def _measures_query() -> Select[int, str, Any, bool]:
    """The query for each measure, by people and by models, that has a label on a run.

    It stops at the first such label, since a stream may have very many.
    """
    run_id: BindParameter[int] = bindparam("run_id")
    measure = measures.alias()
    labellers = select(reviewers.c.is_model).distinct().subquery()
    has_label = _latest_values(run_id).where(
        judgment_values.c.measure_id == measure.c.id, reviewers.c.is_model == labellers.c.is_model
    )
    return (
        select(measure.c.id, measure.c.key, measure.c.declaration, labellers.c.is_model)
        .select_from(measure.join(labellers, true()))
        .where(has_label.add_columns(judgments.c.id).exists())
        .order_by(labellers.c.is_model, measure.c.id)
    )


def _any_item_query() -> Select[Any]:
    """The query for any one item that shows an output of a run, found by the span of their ids."""
    run_id: BindParameter[int] = bindparam("run_id")
    first, last = (
        select(end(outputs.c.id)).filter_by(run_id=run_id).scalar_subquery()
        for end in (func.min, func.max)
    )
    output_id = queue_items.c.output_id
    query = select(queue_items.c.id).where(output_id.between(first, last))
    return query.where(run_of(output_id) == run_id).limit(1)


_MEASURES_OF_RUN = _measures_query()
_ANY_ITEM_OF_RUN = _any_item_query()
_ANY_PICKED_ITEM_OF_RUN = _ANY_ITEM_OF_RUN.where(queue_items.c.sampling.in_(NON_RANDOM_SAMPLING))


def list_metrics(tx: Transaction, run_id: int) -> list[RunMetric]:
    """The measures on which the run has labels, with people's apart from models'."""
    if tx.scalar(_ANY_ITEM_OF_RUN, {"run_id": run_id}) is None:
        return []
    rows = tx.execute(_MEASURES_OF_RUN, {"run_id": run_id})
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


def labelled_runs(tx: Transaction) -> set[int]:
    """The ids of the runs that have a label."""
    query = select(run_of(queue_items.c.output_id)).select_from(with_labels())
    return set(tx.scalars(query.distinct()))


def final_labels(run_id: int, metric: RunMetric) -> Subquery:
    """Each answer's final label: its adjudication, or else the reviewers' consensus.

    The columns are `output_id`, `value`, `is_adjudicated`, `is_reused` and the number of `labels`.
    """
    is_adjudication = judgments.c.kind == ADJUDICATION
    # A reviewer who met the answer in two queues has one vote: their newest. All adjudications
    # count as the votes of one more voter, so only the newest of them remains too.
    voter = case((is_adjudication, 0), else_=judgments.c.reviewer_id)
    recency = func.row_number().over(
        partition_by=(queue_items.c.output_id, voter), order_by=judgments.c.id.desc()
    )
    votes = (
        _latest_values(run_id)
        .add_columns(
            queue_items.c.output_id,
            measures.c.by_majority,
            recency.label("recency"),
            case((judgments.c.item_id != queue_items.c.id, 1), else_=0).label("is_reused"),
            case((is_adjudication, judgment_values.c.value)).label("adjudication"),
            case((~is_adjudication, judgment_values.c.value)).label("label"),
        )
        .where(measures.c.id == metric.id, reviewers.c.is_model == metric.by_models)
        .subquery()
    )
    adjudication = func.max(votes.c.adjudication)
    mean = func.avg(votes.c.label)
    consensus = case((~votes.c.by_majority, mean), (mean > 0.5, 1.0), (mean < 0.5, 0.0), else_=mean)
    return (
        select(
            votes.c.output_id,
            func.coalesce(adjudication, consensus).label("value"),
            adjudication.is_not(None).label("is_adjudicated"),
            func.max(votes.c.is_reused).label("is_reused"),
            func.count(votes.c.label).label("labels"),
        )
        .where(votes.c.recency == 1)
        .group_by(votes.c.output_id, votes.c.by_majority)
        .subquery()
    )


def has_non_random_labels(tx: Transaction, run_id: int, metric: RunMetric) -> bool:
    """Whether any of this metric's labels is on a case that was not drawn at random."""
    # Mostly there is no such item at all, which is much quicker to find out.
    may_have = tx.scalar(_ANY_PICKED_ITEM_OF_RUN, {"run_id": run_id}) or _is_any_reused(tx)
    return bool(may_have) and _has_label(tx, run_id, metric, is_picked(run_id))


def has_one_sided_labels(tx: Transaction, run_id: int, metric: RunMetric) -> bool:
    """Whether a queue has labels only of the run's changed answers, or not yet of all of those."""
    return _is_any_reused(tx) and _has_label(tx, run_id, metric, _is_one_sided(run_id))


def _is_any_reused(tx: Transaction) -> bool:
    return tx.scalar(select(reused_labels.c.item_id).limit(1)) is not None


def _has_label(
    tx: Transaction, run_id: int, metric: RunMetric, condition: ColumnElement[bool]
) -> bool:
    query = _latest_values(run_id).where(measures.c.id == metric.id, condition)
    return tx.scalar(query.add_columns(queue_items.c.id).limit(1)) is not None


def is_picked(run_id: int) -> ColumnElement[bool]:
    """The condition on `with_labels` that chance did not choose this answer of the run."""
    return queue_items.c.sampling.in_(NON_RANDOM_SAMPLING) | _is_one_sided(run_id)


def _is_one_sided(run_id: int) -> ColumnElement[bool]:
    is_reused = judgments.c.item_id != queue_items.c.id
    is_ahead = is_reused & queue_items.c.queue_id.in_(_queues_awaiting(run_id))
    return is_ahead | queue_items.c.queue_id.in_(_queues_asking_only_changes(run_id))


def _queues_awaiting(run_id: int) -> Select[Any]:
    item = queue_items.alias()
    is_awaited = ~slots.c.done & slots.c.closed_at.is_(None)
    awaited = select(slots.c.queue_id).join(item, item.c.id == slots.c.item_id).where(is_awaited)
    return awaited.where(run_of(item.c.output_id) == run_id)


def _queues_asking_only_changes(run_id: int) -> Select[Any]:
    """The queues in which an answer of the run and its twin both wait for no label."""
    item = queue_items.alias()
    links = reused_labels.alias()
    unasked = ~exists().where(slots.c.item_id == links.c.source_id)
    twins = select(links.c.item_id).where(unasked).union(select(links.c.source_id).where(unasked))
    return select(item.c.queue_id).where(item.c.id.in_(twins), run_of(item.c.output_id) == run_id)


def explain(is_adjudicated: bool, label_count: int, metric: RunMetric, is_reused: bool) -> str:
    """The reason that goes with a final label when it is read as a score."""
    sources = pluralize(label_count, "model label" if metric.by_models else "reviewer")
    reason = f"Adjudicated, after {sources}." if is_adjudicated else f"From {sources}."
    return f"{reason} Carried over from the same answer elsewhere." if is_reused else reason


def revision(tx: Transaction) -> int:
    """A number that changes with every stored label, since labels are only ever added."""
    return tx.execute(select(func.count()).select_from(judgments)).scalar_one()
