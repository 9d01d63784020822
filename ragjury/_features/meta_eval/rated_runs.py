"""The runs whose answers were rated in a queue, and which of them an alignment counts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ragjury._errors import InputError
from ragjury._features.results import load_data_shape
from ragjury._formatting import format_list, short_repr
from ragjury._records.review import QueuedAnswer
from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class RatedRun:
    """A run that has rated answers in a queue."""

    name: str
    answers: int
    # Whether its answers are the golden set's references.
    is_reference: bool
    counts: bool


def rated_runs(
    tx: Transaction, answers: Iterable[QueuedAnswer], chosen: Sequence[RunInfo] = ()
) -> list[RatedRun]:
    """List the runs of these answers by name. Those `chosen` count, or else the systems' runs.

    A metric that compares an answer with the reference gives the reference itself a perfect score,
    whatever people think of it. So a run of references counts only if there is no other.
    """
    sizes = Counter(answer.run for answer in answers)
    for run in chosen:
        if run.name not in sizes:
            raise InputError(
                f"The queue has no ratings of the run {short_repr(run.name)}. "
                f"It has ratings of {format_list(sorted(sizes))}."
            )
    references = {
        run.name
        for run in runs.list_runs(tx)
        if run.name in sizes and load_data_shape(tx, run).gives_references
    }
    counted = {run.name for run in chosen} or sizes.keys() - references or references
    return [
        RatedRun(name, sizes[name], is_reference=name in references, counts=name in counted)
        for name in sorted(sizes)
    ]
