"""Matching the cases of two runs."""

from collections import Counter
from dataclasses import replace

import numpy as np

from ragjury._features.compare.result import Pairing
from ragjury._features.results import load_grouping
from ragjury._records.case import CONVERSATION, plain_question
from ragjury._records.repeats import is_derived_id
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
    base_turns, candidate_turns = _turns_without_ids(tx, base), _turns_without_ids(tx, candidate)
    if shared := [turn for turn in base_turns if turn in candidate_turns]:
        # The id of a second "Yes" depends on the file's order, so its conversation decides.
        in_base = {base_turns[turn] for turn in shared}
        in_candidate = {candidate_turns[turn] for turn in shared}
        rows = [row for row in rows if row[1] not in in_base and row[2] not in in_candidate]
        rows += [("", base_turns[turn], candidate_turns[turn], False) for turn in shared]
        rows.sort(key=lambda row: row[1])
    return Pairing(
        base_outputs=np.array([output for _, output, _, _ in rows], dtype=np.int64),
        candidate_outputs=np.array([output for _, _, output, _ in rows], dtype=np.int64),
        reworded=[case_id for case_id, _, _, is_reworded in rows if is_reworded],
    )


def _turns_without_ids(tx: Transaction, run: RunInfo) -> dict[tuple[str, str, int], int]:
    """The turns whose file had no ids, by conversation, question and the times it was asked."""
    grouping = load_grouping(tx, run)
    if grouping is None or CONVERSATION not in run.columns:
        return {}
    firsts = set(grouping.cases.tolist())
    questions = {
        output: plain_question(question)
        for output, case_id, question in runs.output_cases(tx, run)
        if output in firsts and question and is_derived_id(case_id)
    }
    turns = {}
    for name, outputs in runs.slice_outputs(tx, run, CONVERSATION).items():
        said: Counter[str] = Counter()
        for output in filter(questions.__contains__, outputs.tolist()):
            said[questions[output]] += 1
            turns[name, questions[output], said[questions[output]]] = output
    return turns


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
