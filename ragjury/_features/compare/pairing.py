"""Matching the cases of two runs."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ragjury._features.compare.result import Pairing
from ragjury._features.results import load_grouping
from ragjury._records.case import plain_question
from ragjury._records.run import RunInfo
from ragjury._store import runs
from ragjury._store.database import Transaction


def pair_cases(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    """Match the cases of two runs by their ids. The result is empty if they share none."""
    # Usually both runs refer to the same stored cases, and then their ids need not be looked up.
    base_outputs, candidate_outputs = runs.same_cases(tx, base, candidate)
    if len(base_outputs) == min(base.distinct_cases, candidate.distinct_cases):
        return Pairing(base_outputs, candidate_outputs, reworded=[])
    rows = runs.shared_outputs(tx, base, candidate)
    return Pairing(
        base_outputs=np.array([output for _, output, _, _ in rows], dtype=np.int64),
        candidate_outputs=np.array([output for _, _, output, _ in rows], dtype=np.int64),
        reworded=[case_id for case_id, _, _, is_reworded in rows if is_reworded],
    )


def pair_by_question(tx: Transaction, base: RunInfo, candidate: RunInfo) -> Pairing:
    """Match the cases whose question each run asks exactly once, whatever their ids."""
    base_outputs, candidate_outputs = (_outputs_by_question(tx, run) for run in (base, candidate))
    shared = [question for question in base_outputs if question in candidate_outputs]
    return Pairing(
        base_outputs=np.array([base_outputs[text] for text in shared], dtype=np.int64),
        candidate_outputs=np.array([candidate_outputs[text] for text in shared], dtype=np.int64),
        reworded=[],
        is_by_question=True,
    )


def _outputs_by_question(tx: Transaction, run: RunInfo) -> dict[str, int]:
    rows = [(plain_question(text), output) for output, text in runs.output_questions(tx, run)]
    counts = Counter(question for question, _ in rows)
    return {question: output for question, output in rows if counts[question] == 1}


def with_repeats(tx: Transaction, base: RunInfo, candidate: RunInfo, pairing: Pairing) -> Pairing:
    """Extend a pairing from cases to rows: a case's second attempts are a pair too, and so on."""
    groupings = load_grouping(tx, base), load_grouping(tx, candidate)
    if not (groupings[0] and groupings[1]):
        return pairing
    rows_by_attempt = []
    for grouping, firsts in zip(
        groupings, (pairing.base_outputs, pairing.candidate_outputs), strict=True
    ):
        assert grouping
        pair_of_case = {first: pair for pair, first in enumerate(firsts.tolist())}
        rows = zip(
            grouping.cases.tolist(), grouping.attempts.tolist(), grouping.output_ids, strict=True
        )
        rows_by_attempt.append(
            {
                (pair_of_case[case], attempt): row
                for case, attempt, row in rows
                if case in pair_of_case
            }
        )
    base_rows, candidate_rows = rows_by_attempt
    shared = sorted(base_rows.keys() & candidate_rows.keys())
    return replace(
        pairing,
        base_outputs=np.array([base_rows[key] for key in shared], dtype=np.int64),
        candidate_outputs=np.array([candidate_rows[key] for key in shared], dtype=np.int64),
    )
