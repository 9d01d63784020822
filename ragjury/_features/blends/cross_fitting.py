"""A blend's scores as they may be set beside labels: none of them has seen its own question's.

A blend follows the labels that it was fitted on better than it will follow any others. So whatever
compares scores with labels loads them here, and never with `load_score_vector`.
"""

import hashlib
from dataclasses import replace

import numpy as np

from ragjury._features.blends.definition import PREFIX, Definition
from ragjury._features.blends.versions import find_blend
from ragjury._features.results import ScoreVector, load_score_vector
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics.intervals import Values
from ragjury._store import scores
from ragjury._store.bulk import Ids
from ragjury._store.columns import SKIPPED
from ragjury._store.database import Transaction
from ragjury._store.review import blends

_NOT_FITTED_ON = -1


def question_key(case_id: str, question: str | None) -> str:
    """Identify a question by its words, in any run or dataset; or by its id, if it has none."""
    words = " ".join((question or "").casefold().split())
    return hashlib.sha256((words or f"id {case_id}").encode()).hexdigest()[:16]


def load_cross_fitted(tx: Transaction, run: RunInfo, metric: RunMetric) -> ScoreVector:
    """Load any metric's scores on a run; a blend's are cross-fitted.

    On a question that a blend was fitted on, the score is that of the same fit without the
    question's fold. That holds for every run's answer to it, since a label may carry over.
    """
    vector = load_score_vector(tx, run, metric)
    if not metric.is_blend:
        return vector
    definition = find_blend(tx, metric.name.removeprefix(PREFIX), metric.metric.version).definition
    ids, numbers, kinds, _ = vector.column
    folds = np.where(kinds >= 0, _folds(tx, run, vector, definition), _NOT_FITTED_ON)
    rows = np.flatnonzero(folds != _NOT_FITTED_ON)
    inputs = _candidate_scores(tx, run, definition, ids[rows])

    numbers, kinds = numbers.copy(), kinds.copy()
    for fold, model in enumerate(definition.without_fold):
        is_in_fold = folds[rows] == fold
        numbers[rows[is_in_fold]] = model.predict(inputs[is_in_fold])
    # With none of its inputs, a fit would give only its mean label.
    blind = rows[np.isnan(inputs).all(axis=1)]
    numbers[blind], kinds[blind] = np.nan, SKIPPED
    return replace(vector, column=vector.column._replace(numbers=numbers, kinds=kinds))


def _folds(tx: Transaction, run: RunInfo, vector: ScoreVector, definition: Definition) -> Ids:
    """The fold of each scored output: by its question, its case's id, or its conversation."""
    by_output = {}
    for output_id, (case_id, question) in blends.questions_of(tx, run.id).items():
        fold = definition.fold_by_question.get(question_key(case_id, question))
        if fold is None:
            fold = definition.fold_by_id.get(case_id)
        if fold is not None:
            by_output[output_id] = fold
    if grouping := vector.grouping:
        units = dict(zip(grouping.output_ids.tolist(), grouping.units.tolist(), strict=True))
        by_unit = {units[output]: fold for output, fold in by_output.items() if output in units}
        of_unit = {output: by_unit[unit] for output, unit in units.items() if unit in by_unit}
        by_output = of_unit | by_output
    output_ids = vector.column.ids.tolist()
    return np.array([by_output.get(output, _NOT_FITTED_ON) for output in output_ids], np.int64)


def _candidate_scores(tx: Transaction, run: RunInfo, definition: Definition, ids: Ids) -> Values:
    """The scores that the folds' fits read. One that the run lacks is a gap, like a skipped one."""
    stored = {
        (metric.name, metric.fingerprint): metric for metric in scores.list_metrics(tx, run.id)
    }
    matrix = np.full((len(ids), len(definition.candidates)), np.nan)
    for column in {term.column for fit in definition.without_fold for term in fit.model.terms}:
        candidate = definition.candidates[column]
        if metric := stored.get((candidate.name, candidate.fingerprint)):
            matrix[:, column], _ = load_score_vector(tx, run, metric).at(ids)
    return matrix
