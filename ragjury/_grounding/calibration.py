"""Refitting the fast tier on a team's own labels, and whether that helps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragjury._grounding.claim_features import FEATURES, Alignment, Table
from ragjury._grounding.detector import ANSWER_FEATURES, Detector, Parameters, answer_features
from ragjury._grounding.logistic import best_threshold, chance, fit, touched

FOLDS = 5
# How firmly the shipped weights hold, so that a few labels cannot undo what many taught.
_PULL = 2
_FEWEST_MARKED = 20


@dataclass(frozen=True)
class Example:
    """`badness` runs from 0, for an answer that is wholly supported, to 1."""

    alignment: Alignment
    badness: float
    spans: Sequence[tuple[int, int]]
    # Answers to one question stay in one fold.
    group: str


def refit(examples: Sequence[Example], start: Parameters) -> dict[str, Any]:
    cases = [example.alignment for example in examples]
    table, found = np.vstack([case.features for case in cases]), dict(start)
    # Which claims are at fault is often unknown, so it is guessed, fitted, and guessed again.
    for _ in range(3):
        labels = list(map(_claim_labels, examples, Detector(found).claims(cases)))
        found["claim"] = fit(list(FEATURES), table, np.concatenate(labels), start["claim"], _PULL)
    odds = Detector(found).claims(cases)
    answers = np.vstack(list(map(answer_features, cases, odds)))
    badness = np.array([example.badness for example in examples])
    found["answer"] = fit(list(ANSWER_FEATURES), answers, badness, start["answer"], _PULL)
    known = [n for n, example in enumerate(examples) if example.spans or not example.badness]
    if sum(bool(example.spans) for example in examples) >= _FEWEST_MARKED:
        chances, marked = (np.concatenate([side[n] for n in known]) for side in (odds, labels))
        found["threshold"] = best_threshold(chance(chances), marked)
    return {name: found[name] for name in ("claim", "answer", "threshold")}


def _claim_labels(example: Example, odds: Table) -> Table:
    if example.spans:
        return touched(example.alignment, example.spans)
    any_is_bad = -np.expm1(-np.logaddexp(0, odds).sum())
    return np.asarray(example.badness * np.minimum(chance(odds) / any_is_bad, 1))


def adherences(examples: Sequence[Example], parameters: Parameters) -> Table:
    detector, cases = Detector(parameters), [example.alignment for example in examples]
    return np.array(list(map(detector.adherence, cases, detector.claims(cases))))


def cross_validated(examples: Sequence[Example], start: Parameters) -> Table:
    """Each answer's adherence, by weights that were fitted without its question."""
    _, groups = np.unique([example.group for example in examples], return_inverse=True)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    found = np.zeros(len(examples))
    for fold in np.unique(folds):
        held, rest = (
            [e for e, f in zip(examples, folds, strict=True) if (f == fold) == x] for x in (1, 0)
        )
        found[folds == fold] = adherences(held, {**start, **refit(rest, start)})
    return found
