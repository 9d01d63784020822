"""The cases that moved most between two runs, with what differs in their answers."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._features.compare.paired import Paired, pair_cases
from ragjury._features.compare.result import Comparison
from ragjury._features.results import load_score_vector, run_metrics
from ragjury._records.case import Case
from ragjury._records.metric import Score
from ragjury._store import runs, scores

# Pieces of a text, and whether each is missing from the other text.
MarkedWords = list[tuple[str, bool]]

_PIECE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+\s*|\S\s*|\s+")
# Matching takes time by the square of this.
_MOST_PIECES = 1_500


@dataclass(frozen=True)
class CaseDiff:
    """Each pair is the base's, then the candidate's."""

    cases: tuple[Case, Case]
    scores: tuple[Score, Score]
    answers: tuple[MarkedWords, MarkedWords]


def changed_cases(
    workspace: Workspace, compared: Comparison, name: str, *, gains: bool, start: int = 0, most: int
) -> list[CaseDiff]:
    """The candidate's largest gains, or its largest losses."""
    both = compared.base, compared.candidate
    with workspace.read() as tx:
        first, second = (
            load_score_vector(tx, run, next(m for m in run_metrics(tx, run) if m.name == name))
            for run in both
        )
        pairing = compared.pairing or pair_cases(tx, *both)
        sizes = np.nan_to_num(Paired((first, second), pairing).gains()) * (1 if gains else -1)
        places = [
            p
            for p in np.argsort(-sizes, kind="stable")[start : start + most].tolist()
            if sizes[p] > 0
        ]
        sides = []
        for run, sample, outputs in zip(both, (first, second), pairing.outputs, strict=True):
            ids = outputs[places].tolist()
            cases = runs.load_cases(tx, ids)
            found = scores.load_scores(tx, run.id, [sample.source], ids)
            sides.append([(cases[o], found[o][name]) for o in ids])
    return [
        CaseDiff((old, new), (was, now), diff_words(old.answer or "", new.answer or ""))
        for (old, was), (new, now) in zip(*sides, strict=True)
    ]


def diff_words(first: str, second: str) -> tuple[MarkedWords, MarkedWords]:
    """Word by word. What lies beyond the first 1,500 words is not marked."""
    old, new = _PIECE.findall(first), _PIECE.findall(second)
    words = [[piece.strip() for piece in text[:_MOST_PIECES]] for text in (old, new)]
    before: MarkedWords = []
    after: MarkedWords = []
    for step, a, b, c, d in SequenceMatcher(None, words[0], words[1], autojunk=False).get_opcodes():
        before += [("".join(old[a:b]), step != "equal")] * (a < b)
        after += [("".join(new[c:d]), step != "equal")] * (c < d)
    for side, text in ((before, old), (after, new)):
        side += [("".join(text[_MOST_PIECES:]), False)] * (len(text) > _MOST_PIECES)
    return before, after
