"""Refitting the fast tier on a team's own labels, and cross-validating the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragjury._grounding.claim_features import FEATURES, Alignment, FloatArray
from ragjury._grounding.detector import ANSWER_FEATURES, Detector, Parameters, answer_features
from ragjury._grounding.logistic import best_threshold, claims_in_spans, fit, sigmoid

FOLDS = 5
# The ridge penalty towards the starting weights, so that a few labels cannot undo what many taught.
_PENALTY = 2
_EM_ITERATIONS = 3
# The threshold is refitted only if at least this many answers have marked spans.
_MIN_ANSWERS_WITH_SPANS = 20


@dataclass(frozen=True)
class Example:
    """One labelled answer.

    Attributes:
        alignment: The answer's claims, aligned with its passages.
        badness: From 0, for an answer that is wholly supported, to 1.
        spans: The unsupported parts of the answer, if a reviewer marked any.
        group: Examples of one group, such as the answers to one question, stay in one fold.
    """

    alignment: Alignment
    badness: float
    spans: Sequence[tuple[int, int]]
    group: str


def refit(examples: Sequence[Example], start: Parameters) -> dict[str, Any]:
    """Refit the claim model, the answer model and the threshold, starting from `start`."""
    alignments = [example.alignment for example in examples]
    parameters = dict(start)

    # A label often says only that the answer is bad, and not which claim. So the claims' labels
    # and the weights are estimated in turns (expectation-maximisation).
    claim_rows = np.vstack([alignment.features for alignment in alignments])
    for _ in range(_EM_ITERATIONS):
        claim_logits = Detector(parameters).claim_logits(alignments)
        labels = list(map(_claim_labels, examples, claim_logits))
        parameters["claim"] = fit(
            list(FEATURES), claim_rows, np.concatenate(labels), start["claim"], _PENALTY
        )

    claim_logits = Detector(parameters).claim_logits(alignments)
    answer_rows = np.vstack(list(map(answer_features, alignments, claim_logits)))
    badness = np.array([example.badness for example in examples])
    parameters["answer"] = fit(
        list(ANSWER_FEATURES), answer_rows, badness, start["answer"], _PENALTY
    )

    if sum(bool(example.spans) for example in examples) >= _MIN_ANSWERS_WITH_SPANS:
        # Only these answers have labels for their claims that are known rather than estimated.
        known = [i for i, example in enumerate(examples) if example.spans or not example.badness]
        probabilities = sigmoid(np.concatenate([claim_logits[i] for i in known]))
        known_labels = np.concatenate([labels[i] for i in known])
        parameters["threshold"] = best_threshold(probabilities, known_labels)
    return {name: parameters[name] for name in ("claim", "answer", "threshold")}


def _claim_labels(example: Example, claim_logits: FloatArray) -> FloatArray:
    """Each claim's label: from the marked spans, or else expected from the answer's label."""
    if example.spans:
        return claims_in_spans(example.alignment, example.spans)
    any_unsupported = -np.expm1(-np.logaddexp(0, claim_logits).sum())
    return np.asarray(example.badness * np.minimum(sigmoid(claim_logits) / any_unsupported, 1))


def adherences(examples: Sequence[Example], parameters: Parameters) -> FloatArray:
    """Each answer's probability of being wholly supported, under these parameters."""
    detector = Detector(parameters)
    alignments = [example.alignment for example in examples]
    return np.array(list(map(detector.adherence, alignments, detector.claim_logits(alignments))))


def cross_validated(examples: Sequence[Example], start: Parameters) -> FloatArray:
    """Each answer's adherence under weights fitted without its group (grouped k-fold)."""
    _, groups = np.unique([example.group for example in examples], return_inverse=True)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
    predictions = np.zeros(len(examples))
    for fold in np.unique(folds):
        held_out = [examples[i] for i in np.flatnonzero(folds == fold).tolist()]
        training = [examples[i] for i in np.flatnonzero(folds != fold).tolist()]
        predictions[folds == fold] = adherences(held_out, {**start, **refit(training, start)})
    return predictions
