"""Telling a run of the golden set's own references from a system's run."""

from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.database import Transaction

# A good system often gives a short reference word for word, so nearly every answer must be one.
# The rest allows for references that were edited later.
_MIN_SHARE_OF_REFERENCES = 0.98
# About this many of a run's answers are read, evenly spread, to tell.
_ANSWERS_TO_READ = 200


def gives_references(tx: Transaction, run: RunInfo) -> bool:
    """Whether a run's answers are the references of its cases, apart from white space."""
    if "reference" not in run.columns:
        return False
    output_ids = runs.output_ids(tx, run)
    step = max(len(output_ids) // _ANSWERS_TO_READ, 1)
    cases = runs.load_cases(tx, output_ids[::step]).values()
    is_reference = [
        (case.answer or "").split() in [reference.split() for reference in case.reference]
        for case in cases
        if case.reference
    ]
    if 2 * len(is_reference) <= len(cases):
        return False
    return sum(is_reference) >= _MIN_SHARE_OF_REFERENCES * len(is_reference)
