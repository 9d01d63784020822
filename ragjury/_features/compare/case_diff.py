"""The cases whose scores changed most between two runs, with a word diff of their answers."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._features.compare.comparability import load_run_pair
from ragjury._features.compare.paired_scores import load_paired_scores
from ragjury._features.compare.pairing import pair_cases
from ragjury._features.compare.result import Comparison
from ragjury._records.case import Case
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import runs, scores
from ragjury._store.database import Transaction

# The pieces of a text, each with whether it is missing from the other text.
MarkedWords = list[tuple[str, bool]]

# A word with the space after it. Chinese and Japanese have no spaces, so each character is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+\s*|\S\s*|\s+")
# The time that matching takes grows with the square of this.
_MAX_WORDS = 1_500


@dataclass(frozen=True)
class CaseDiff:
    """One case in two runs. Each field holds the base's value, then the candidate's.

    Of a case that was repeated, it has the attempts that show the change most clearly.
    """

    cases: tuple[Case, Case]
    scores: tuple[Score, Score]
    answers: tuple[MarkedWords, MarkedWords]
    # The case's mean over its repeats, where either run has repeats.
    means: tuple[float, float] | None = None


def changed_cases(
    workspace: Workspace,
    comparison: Comparison,
    metric_name: str,
    *,
    gains: bool,
    start: int = 0,
    limit: int,
) -> list[CaseDiff]:
    """List the cases with the candidate's largest gains on a metric, or its largest losses."""
    base, candidate = comparison.base, comparison.candidate
    with workspace.read() as tx:
        metric = load_run_pair(tx, base, candidate).shared_metrics()[metric_name]
        pairing = comparison.pairing or pair_cases(tx, base, candidate)
        paired = load_paired_scores(tx, base, candidate, metric, pairing)
        changes = np.nan_to_num(paired.gains())
        if not gains:
            changes = -changes
        largest = np.argsort(-changes, kind="stable")[start : start + limit]
        pairs = largest[changes[largest] > 0].tolist()
        rows = [paired.telling_rows(pair) for pair in pairs]
        base_metric, candidate_metric = metric
        before = _scored_cases(tx, base, base_metric, [row for row, _ in rows])
        after = _scored_cases(tx, candidate, candidate_metric, [row for _, row in rows])
    return [
        CaseDiff(
            cases=(old_case, new_case),
            scores=(old_score, new_score),
            answers=diff_words(old_case.answer or "", new_case.answer or ""),
            means=paired.means(pair) if base.later_repeats or candidate.later_repeats else None,
        )
        for pair, (old_case, old_score), (new_case, new_score) in zip(
            pairs, before, after, strict=True
        )
    ]


def _scored_cases(
    tx: Transaction, run: RunInfo, metric: RunMetric, output_ids: list[int]
) -> list[tuple[Case, Score]]:
    cases = runs.load_cases(tx, output_ids)
    case_scores = scores.load_scores(tx, run.id, [metric], output_ids)
    return [(cases[output], case_scores[output][metric.name]) for output in output_ids]


def diff_words(old_text: str, new_text: str) -> tuple[MarkedWords, MarkedWords]:
    """Mark the words that only one of two texts has. Words after the first 1,500 stay unmarked."""
    old_words = _WORD.findall(old_text)
    new_words = _WORD.findall(new_text)
    matcher = SequenceMatcher(
        a=[word.strip() for word in old_words[:_MAX_WORDS]],
        b=[word.strip() for word in new_words[:_MAX_WORDS]],
        autojunk=False,
    )
    old_marked: MarkedWords = []
    new_marked: MarkedWords = []
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        _append(old_marked, old_words[old_start:old_end], differs=operation != "equal")
        _append(new_marked, new_words[new_start:new_end], differs=operation != "equal")
    _append(old_marked, old_words[_MAX_WORDS:], differs=False)
    _append(new_marked, new_words[_MAX_WORDS:], differs=False)
    return old_marked, new_marked


def _append(marked: MarkedWords, words: list[str], *, differs: bool) -> None:
    if words:
        marked.append(("".join(words), differs))
