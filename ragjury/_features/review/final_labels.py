"""A queue's final labels as numbers, to set beside the metrics."""

from dataclasses import dataclass, field
from statistics import fmean

from ragjury._errors import InputError, not_found_error
from ragjury._features.review.adjudication import QueueLabels
from ragjury._formatting import short_repr
from ragjury._records.metric import Metric
from ragjury._records.review import labelled_metric
from ragjury._records.rubric import Measure


@dataclass(frozen=True)
class FinalLabels:
    """One criterion, or one option of a category. Both mappings are by the queue's item."""

    name: str
    metric: Metric
    final: dict[int, float] = field(default_factory=dict)
    by_reviewer: dict[int, list[float]] = field(default_factory=dict)

    @property
    def bounds(self) -> tuple[float, float]:
        least, greatest = self.metric.bounds
        return least or 0, greatest or 0


def is_model_labelled(ledger: QueueLabels) -> bool:
    return any(label.by_model for docket in ledger.by_item.values() for label in docket.labels)


def label_source(ledger: QueueLabels) -> str:
    return "the labelling model" if is_model_labelled(ledger) else "people"


def final_labels_of(ledger: QueueLabels) -> dict[str, FinalLabels]:
    """The ruling; else the reviewers' mean for scales and yes/no, their majority for categories."""
    if ledger.queue.mode != "answers":
        raise InputError(
            f"{short_repr(ledger.queue.name)} is a queue of {ledger.queue.mode}, not of answers."
        )
    found: dict[str, FinalLabels] = {}
    by_models = is_model_labelled(ledger)
    for criterion in ledger.criteria:
        # Making a measure takes far longer than looking one up.
        numbers: dict[str, list[tuple[Measure, float]]] = {}
        for item_id, docket in ledger.by_item.items():
            ruling, answers = (
                docket.adjudicated_answer(criterion),
                list(docket.answers(criterion).values()),
            )
            said = answers + ([] if ruling is None else [ruling])
            for answer in said:
                if repr(answer) not in numbers:
                    numbers[repr(answer)] = criterion.measured(answer)
            for pairs in zip(*(numbers[repr(answer)] for answer in said), strict=True):
                measure, values = pairs[0][0], [value for _, value in pairs]
                if (name := measure.metric.name) not in found:
                    found[name] = FinalLabels(
                        name, labelled_metric(measure.metric, by_models=by_models)
                    )
                final = fmean(values) if ruling is None else values[-1]
                is_rounded = measure.by_majority and final != 0.5
                found[name].final[item_id] = float(round(final)) if is_rounded else final
                found[name].by_reviewer[item_id] = values[: len(answers)]
    if not found:
        raise InputError(f"The queue {short_repr(ledger.queue.name)} has no labels yet.")
    return found


def criterion_named(criteria: dict[str, FinalLabels], name: str) -> FinalLabels:
    for found in criteria.values():
        if name.casefold() in (found.name.casefold(), found.metric.name.casefold()):
            return found
    raise not_found_error("labelled criterion", name, criteria)
