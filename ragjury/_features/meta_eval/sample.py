"""The labels of a run that are a random sample of it, and what each of them stands for."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ragjury._errors import InputError
from ragjury._features.review import FinalLabels, has_non_random_items
from ragjury._formatting import pluralize, short_repr
from ragjury._records.review import Queue, QueuedAnswer
from ragjury._records.run import RunInfo
from ragjury._statistics.intervals import Values
from ragjury._store import runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction
from ragjury._store.review import queues

# The share of a stream's records that the sample must stand for.
_MIN_STREAM_COVERAGE = 0.7

# For each labelled answer of a random sample, the number of the run's cases that it stands for.
_Weights = dict[QueuedAnswer, float]


@dataclass(frozen=True)
class Sample:
    """The labels of one criterion on a random sample of a run's cases."""

    output_ids: Ids
    labels: Values
    # The number of the run's cases that each label stands for.
    weights: Values
    # Whether imported ratings were taken to be a random sample, which cannot be verified.
    has_imported_labels: bool


def queued_answers_of(tx: Transaction, queue: Queue, run: RunInfo) -> list[QueuedAnswer]:
    """List a run's answers that are in a queue."""
    outputs = set(runs.output_ids(tx, run))
    return [answer for answer in queues.queued_answers(tx, queue) if answer.output_id in outputs]


def random_sample(
    queue: Queue,
    run: RunInfo,
    queued: list[QueuedAnswer],
    labels: FinalLabels,
    closed_ids: Collection[int],
) -> Sample:
    """Find the labels on a run's `queued` answers that can be generalised to the whole run.

    No label is awaited on the items that have `closed_ids`.

    Raises:
        InputError: There are none.
    """
    weights = _sampling_weights(queue, run, queued, labels, closed_ids)
    # A stream grows and a window moves on, so an old sample may no longer stand for it.
    represented = sum(weights.values())
    if run.is_stream and represented < _MIN_STREAM_COVERAGE * run.cases:
        raise InputError(
            f"The sample stands for about {represented:,.0f} of the {run.cases:,} records of "
            f"{short_repr(run.name, 100)}. Name the window that it was drawn from, by its dates."
        )
    return Sample(
        output_ids=np.array([answer.output_id for answer in weights]),
        labels=np.array([labels.final[answer.item_id] for answer in weights]),
        weights=np.array(list(weights.values())),
        has_imported_labels=any(answer.sampling == "imported" for answer in weights),
    )


def _sampling_weights(
    queue: Queue,
    run: RunInfo,
    queued: list[QueuedAnswer],
    labels: FinalLabels,
    closed_ids: Collection[int],
) -> _Weights:
    """Choose the labels that are a random sample of the run, and weigh them."""
    labelled = [answer for answer in queued if answer.item_id in labels.final]
    if not labelled:
        raise InputError(
            f"{short_repr(queue.name)} has no label of {labels.name} on {short_repr(run.name)}."
        )
    # However the cases were picked, all of them are typical of the run. A stream is never whole.
    if len(labelled) == run.cases and not run.is_stream:
        return dict.fromkeys(labelled, 1.0)
    imported = [answer for answer in labelled if answer.sampling == "imported"]
    sampled = [answer for answer in queued if answer.probability is not None]
    usable = [answer for answer in sampled if answer.item_id in labels.final]
    # Picked cases that a later sample took in were labelled first. They are over-represented until
    # the whole sample has its labels.
    is_complete = all(
        answer.item_id in labels.final or answer.item_id in closed_ids for answer in sampled
    )
    if not is_complete and has_non_random_items(queue):
        usable = []

    has_equal_probabilities = len({answer.probability for answer in sampled}) < 2
    if imported and (has_equal_probabilities or not usable):
        return dict.fromkeys(imported + usable, 1.0)
    if usable:
        return _inverse_probability_weights(queue, sampled, usable)
    if sampled:
        raise InputError(
            f"{short_repr(queue.name)} also holds picked cases, which were labelled first. Its "
            "labels are not a random sample until all of its sampled cases have one."
        )
    ways = {"lowest": "worst first", "filter": "by a filter"}
    raise InputError(
        f"The cases of {short_repr(queue.name)} were picked "
        f"{ways.get(labelled[0].sampling, 'by choice')}, not at random. They are not typical of "
        "the run, and the others had no chance to be drawn, so no estimate can generalise from "
        "them. Have a random sample of the run labelled."
    )


def _inverse_probability_weights(
    queue: Queue, sampled: list[QueuedAnswer], labelled: list[QueuedAnswer]
) -> _Weights:
    """Weigh each label by the inverse of its probability of being drawn and labelled.

    The answers that were drawn with the same probability are one stratum.
    """
    sampled_counts = Counter(answer.probability or 1 for answer in sampled)
    labelled_counts = Counter(answer.probability or 1 for answer in labelled)
    unrepresented = sum(
        count / probability
        for probability, count in sampled_counts.items()
        if probability not in labelled_counts
    )
    if unrepresented:
        raise InputError(
            "No label has come yet from a part of the sample that stands for about "
            f"{pluralize(round(unrepresented), 'case')}. "
            f"Label more of {short_repr(queue.name)} first."
        )
    weights = {}
    for answer in labelled:
        probability = answer.probability or 1
        weights[answer] = sampled_counts[probability] / labelled_counts[probability] / probability
    return weights
