"""The labels of a run that are a random sample of it, and what each of them stands for."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ragjury._errors import InputError
from ragjury._features.review import (
    FinalLabels,
    absent_counts,
    has_non_random_items,
    imported_sample,
    may_lack_rows,
)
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
# A metric has a value on a random sample about as often as on the run: within this many errors.
_MAX_STANDARD_ERRORS = 3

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
    queued = queues.queued_answers(tx, queue)
    is_of_run = np.isin([answer.output_id for answer in queued], runs.output_array(tx, run))
    return list(compress(queued, is_of_run))


def favours_sample(
    is_scored: Values, weights: Values, share_of_run: float, cases: int, units: int
) -> bool:
    """Whether a metric was computed mainly for the labelled cases, and so says little of the rest.

    Args:
        is_scored: For each labelled case, whether the metric has a value.
        units: How many of those cases are independent.
    """
    share_unlabelled = max(1 - len(is_scored) / cases, 0)
    variance = share_of_run * (1 - share_of_run) * share_unlabelled / units
    excess = round(float(np.average(is_scored, weights=weights)) - share_of_run, 9)
    return excess > _MAX_STANDARD_ERRORS * math.sqrt(max(variance, 0))


def require_all_asked(
    queue: Queue, queued: list[QueuedAnswer], unasked_ids: Collection[int]
) -> None:
    """Refuse to speak for a whole run if only the answers that differ from another's were asked."""
    if any(answer.labelled_on in unasked_ids for answer in queued):
        raise InputError(
            f"{short_repr(queue.name)} asks only about the answers that differ between its runs. "
            "Its labels tell the difference between them, but not the rating of either."
        )


def sampled_answers(
    queue: Queue, run: RunInfo, queued: list[QueuedAnswer], labels: FinalLabels
) -> list[QueuedAnswer]:
    """Those of a run's queued answers that are a random sample of it, with a label or not.

    Raises:
        InputError: There are none.
    """
    if not queued:
        raise InputError(f"{short_repr(queue.name)} has no answer of {short_repr(run.name)}.")
    if sum(answer.item_id in labels.final for answer in queued) == run.cases:
        return [answer._replace(probability=None) for answer in queued]
    if has_non_random_items(queue):
        # This says why picked cases, or a sample that they are mixed into, cannot be used.
        usable = _sampling_weights(queue, run, queued, labels, closed_ids=())
        return [answer for answer in queued if answer in usable]
    has_equal_probabilities = len({answer.probability for answer in queued} - {None}) < 2
    if has_equal_probabilities and any(answer.sampling == "imported" for answer in queued):
        return [answer._replace(probability=None) for answer in queued]
    return [answer for answer in queued if answer.probability is not None]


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
    has_imported = any(answer.sampling == "imported" for answer in weights)
    return Sample(
        output_ids=np.array([answer.output_id for answer in weights]),
        labels=np.array([labels.final[answer.item_id] for answer in weights]),
        weights=np.array(list(weights.values())),
        has_imported_labels=has_imported or may_lack_rows(queue, run.whole_name),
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

    absent = absent_counts(imported_sample(queue, run.whole_name))
    has_equal_probabilities = len({*absent, *(answer.probability for answer in sampled)}) < 2
    if imported and (has_equal_probabilities or not usable):
        if not any(answer.source_id for answer in imported):
            return dict.fromkeys(imported + usable, 1.0)
        # The changed answers to the imported cases were queued, and may have no label yet.
        drawn = [answer for answer in queued if answer.sampling == "imported"]
        return _inverse_probability_weights(queue, drawn, imported, absent={})
    if usable:
        return _inverse_probability_weights(queue, sampled, usable, absent)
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
    queue: Queue,
    sampled: list[QueuedAnswer],
    labelled: list[QueuedAnswer],
    absent: Mapping[float, int],
) -> _Weights:
    """Weigh each label by the inverse of its probability of being drawn and labelled.

    The answers that were drawn with the same probability are one stratum. Unchanged answers, whose
    labels carried over, are not like the changed ones, so they are a stratum of their own. An
    imported sample has no items for the answers that were `absent` from its file.
    """

    def stratum_of(answer: QueuedAnswer) -> tuple[float, bool]:
        return answer.probability or 1, answer.source_id is not None

    sampled_counts = Counter(map(stratum_of, sampled))
    sampled_counts.update({(probability, False): count for probability, count in absent.items()})
    labelled_counts = Counter(map(stratum_of, labelled))
    unrepresented = sum(
        count / stratum[0]
        for stratum, count in sampled_counts.items()
        if stratum not in labelled_counts
    )
    if unrepresented:
        raise InputError(
            "No label has come yet from a part of the sample that stands for about "
            f"{pluralize(round(unrepresented), 'case')}. "
            f"Label more of {short_repr(queue.name)} first."
        )
    weights = {}
    for answer in labelled:
        stratum = stratum_of(answer)
        weights[answer] = sampled_counts[stratum] / labelled_counts[stratum] / stratum[0]
    return weights
