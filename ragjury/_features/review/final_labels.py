"""A queue's final labels as numbers, to compare metrics with."""

from dataclasses import dataclass, field, replace
from statistics import fmean

from ragjury._errors import InputError, not_found_error
from ragjury._features.review.adjudication import QueueLabels
from ragjury._formatting import short_repr
from ragjury._records.metric import Metric
from ragjury._records.review import labelled_metric
from ragjury._records.rubric import Answer, Criterion, Measure


@dataclass(frozen=True)
class FinalLabels:
    """The labels of one criterion, or of one option of a category, as numbers."""

    name: str
    metric: Metric
    # By item id: the final label, and the values that the reviewers gave.
    final: dict[int, float] = field(default_factory=dict)
    by_reviewer: dict[int, list[float]] = field(default_factory=dict)

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value that a label can have."""
        low, high = self.metric.bounds
        return low or 0, high or 0


def is_model_labelled(queue_labels: QueueLabels) -> bool:
    """Whether the labels that count in a queue are a model's, rather than people's."""
    return any(stored.by_model for item in queue_labels.by_item.values() for stored in item.labels)


def final_labels_of(queue_labels: QueueLabels) -> dict[str, FinalLabels]:
    """The final labels of a queue of answers, by criterion or `CRITERION.OPTION`.

    An item's final label is its adjudication. Without one, it is the reviewers' mean for a scale or
    a yes/no, and their majority for a category.
    """
    queue = queue_labels.queue
    if queue.mode != "answers":
        raise InputError(f"{short_repr(queue.name)} is a queue of {queue.mode}, not of answers.")
    by_models = is_model_labelled(queue_labels)
    by_name: dict[str, FinalLabels] = {}
    for criterion in queue_labels.criteria:
        by_name |= _final_labels_on(criterion, queue_labels, by_models=by_models)
    if not by_name:
        raise InputError(f"The queue {short_repr(queue.name)} has no labels yet.")
    return by_name


def _final_labels_on(
    criterion: Criterion, queue_labels: QueueLabels, *, by_models: bool
) -> dict[str, FinalLabels]:
    # Making a measure takes far longer than looking one up.
    measured_answers: dict[str, list[tuple[Measure, float]]] = {}

    def measured(answer: Answer) -> list[tuple[Measure, float]]:
        if repr(answer) not in measured_answers:
            measured_answers[repr(answer)] = criterion.measured(answer)
        return measured_answers[repr(answer)]

    by_name: dict[str, FinalLabels] = {}
    for item_id, item in queue_labels.by_item.items():
        reviewers_values = [measured(answer) for answer in item.answers(criterion).values()]
        adjudicated = item.adjudicated_answer(criterion)
        if adjudicated is None and not reviewers_values:
            continue
        # Every answer to a criterion has the same measures, in the same order.
        measures = reviewers_values[0] if adjudicated is None else measured(adjudicated)
        for index, (measure, adjudicated_value) in enumerate(measures):
            name = measure.metric.name
            if name not in by_name:
                stored = replace(
                    measure.metric, name=queue_labels.measure_names.get(measure.key, name)
                )
                metric = labelled_metric(stored, by_models=by_models)
                by_name[name] = FinalLabels(name, metric)
            values = [reviewer_values[index][1] for reviewer_values in reviewers_values]
            by_name[name].by_reviewer[item_id] = values
            by_name[name].final[item_id] = (
                _consensus(measure, values) if adjudicated is None else adjudicated_value
            )
    return by_name


def _consensus(measure: Measure, values: list[float]) -> float:
    """The reviewers' mean, or for a category their majority, in which a tie stays 0.5."""
    mean = fmean(values)
    if measure.by_majority and mean != 0.5:
        return float(round(mean))
    return mean


def criterion_named(criteria: dict[str, FinalLabels], name: str) -> FinalLabels:
    """The final labels that a name means: a criterion's, or its metric's such as `human.NAME`."""
    for labels in criteria.values():
        family = labels.metric.name.partition(".")[0]
        # Within one queue, `human.NAME` also means a reworded criterion's `human.NAME_2`.
        names = (labels.name, labels.metric.name, f"{family}.{labels.name}")
        if name.casefold() in map(str.casefold, names):
            return labels
    raise not_found_error("labelled criterion", name, criteria)
