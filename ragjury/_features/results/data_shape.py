"""What a run's cases are like, as far as that decides which metrics suit them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from ragjury._records.case import Case
from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.database import Transaction

_CASES_TO_SAMPLE = 200
# Beyond this median length of the references, shared words cannot tell a wrong answer.
_MAX_SHORT_REFERENCE_WORDS = 25
# Chinese and Japanese have no spaces, and their words are about two characters long.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\s\u3000-\u30ff\u3400-\u9fff，]+")
# A good system often gives a short reference word for word, so nearly every answer must be one.
# The rest allows for references that were edited later.
_MIN_SHARE_OF_REFERENCES = 0.98


@dataclass(frozen=True)
class DataShape:
    """The shape of a run's cases. None of it depends on a score.

    It is stored with a run, so a migration must clear `runs.shape` if its meaning changes.

    Attributes:
        has_long_references: Whether the references are typically paragraphs, not phrases.
        has_several_gold_passages: Whether a case typically has more than one gold passage.
        gives_references: Whether the answers are the references themselves, not a system's.
        depth: The most passages that the system returns for a case.
    """

    has_long_references: bool
    has_several_gold_passages: bool
    gives_references: bool
    depth: int


def load_data_shape(tx: Transaction, run: RunInfo) -> DataShape:
    """Find the shape of a run's cases, from a sample taken all through the run."""
    if run.shape:
        return DataShape(**run.shape)
    output_ids = runs.output_array(tx, run)
    sample = output_ids[_sampled(len(output_ids))].tolist()
    return _shape_of(list(runs.load_cases(tx, sample).values()))


def data_shape_of(case_at: Callable[[int], Case], total: int) -> DataShape:
    """Find the shape of cases that are not stored yet. `case_at` gives one by its position."""
    return _shape_of([case_at(position) for position in range(total)[_sampled(total)]])


def _sampled(total: int) -> slice:
    return slice(None, None, total // _CASES_TO_SAMPLE + 1)


def _shape_of(cases: Sequence[Case]) -> DataShape:
    reference_words = [
        min(len(_WORD.findall(text)) for text in case.reference) for case in cases if case.reference
    ]
    gold_counts = [count for count in map(_count_gold_passages, cases) if count]
    return DataShape(
        has_long_references=_is_typically_over(reference_words, _MAX_SHORT_REFERENCE_WORDS),
        has_several_gold_passages=_is_typically_over(gold_counts, 1),
        gives_references=_are_the_references(cases),
        depth=max((len(case.context_ids or case.contexts or ()) for case in cases), default=0),
    )


def _are_the_references(cases: Sequence[Case]) -> bool:
    """Whether most cases have references, and the answers equal them apart from white space."""
    is_reference = [
        (case.answer or "").split() in [reference.split() for reference in case.reference]
        for case in cases
        if case.reference
    ]
    if 2 * len(is_reference) <= len(cases):
        return False
    return sum(is_reference) >= _MIN_SHARE_OF_REFERENCES * len(is_reference)


def _count_gold_passages(case: Case) -> int:
    return sum(1 for grade in (case.relevant_ids or {}).values() if grade > 0)


def _is_typically_over(counts: Sequence[int], limit: int) -> bool:
    return bool(counts) and median(counts) > limit
