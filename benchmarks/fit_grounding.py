"""Fits data/grounding.json, on the development sources of RAGTruth and CLAPNQ alone.

Run: python -m benchmarks.fit_grounding DATA_FOLDER [--fast]
The model tier needs the local extra and about a quarter of an hour; --fast leaves it as it is.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.grounding_data import CachedModels, Row, rows_of, sentence_labels, synthetic_rows
from ragjury._grounding import chunks, detector
from ragjury._grounding.claim_features import FEATURES, PLAIN_FAULTS, Alignment, FloatArray, align
from ragjury._grounding.detector import Detector, Models
from ragjury._grounding.logistic import BIAS, best_threshold, claims_in_spans, fit, logits, sigmoid
from ragjury._paths import bundled

Parameters = dict[str, Any]
# How much a synthetic error counts, beside one that people labelled.
_SYNTHETIC_WEIGHT = 0.5


def align_rows(rows: list[Row]) -> list[Alignment]:
    """Align each row's answer with its passages."""
    return [align(row["question"] or "", row["answer"] or "", row["contexts"]) for row in rows]


def fit_claims(
    rows: list[Row], alignments: list[Alignment], models: Models | None, current: Parameters
) -> Parameters:
    """Fit one tier's claim model, answer model and threshold.

    The model tier builds on the fast tier, which `current` must then hold.
    """
    labels = [
        claims_in_spans(alignment, row["spans"])
        for row, alignment in zip(rows, alignments, strict=True)
    ]
    fitted: Parameters
    if models is None:
        prefix = ""
        fitted = {"claim": _fit_fast_claims(rows, alignments, labels)}
    else:
        prefix = "model_"
        fitted = {"model_claim": _fit_model_claims(rows, alignments, labels, models, current)}

    # The answer model and the threshold are fitted on human labels only.
    real = [i for i, row in enumerate(rows) if not row.get("synthetic") and alignments[i].claims]
    real_alignments = [alignments[i] for i in real]
    claim_logits = Detector(current | fitted, models).claim_logits(real_alignments)
    features = np.vstack(list(map(detector.answer_features, real_alignments, claim_logits)))
    hallucinated = np.array([float(rows[i]["hallucinated"]) for i in real])
    fitted[f"{prefix}answer"] = fit(
        list(detector.ANSWER_FEATURES), features, hallucinated, {"hazard": 1}
    )
    fitted[f"{prefix}threshold"] = best_threshold(
        sigmoid(np.concatenate(claim_logits)), np.concatenate([labels[i] for i in real])
    )
    return fitted


def _fit_fast_claims(
    rows: list[Row], alignments: list[Alignment], labels: list[FloatArray]
) -> dict[str, float]:
    """Fit most weights on human labels, and then those for blatant errors on all the rows."""
    names = list(FEATURES)
    features = np.vstack([alignment.features for alignment in alignments])
    all_labels = np.concatenate(labels)
    kinds = np.repeat([row.get("synthetic", "") for row in rows], list(map(len, labels)))
    other_names = {BIAS, *FEATURES} - set(PLAIN_FAULTS)
    real_only = np.where(kinds == "", 1.0, 0.0)
    weights = fit(names, features, all_labels, row_weights=real_only, only=other_names)
    # Words alone cannot see swapped roles, so those are left to the model tier.
    row_weights = np.select([kinds == "", kinds == "roles"], [1, 0], _SYNTHETIC_WEIGHT)
    return fit(
        names, features, all_labels, weights, 0.5, row_weights=row_weights, only=PLAIN_FAULTS
    )


def _fit_model_claims(
    rows: list[Row],
    alignments: list[Alignment],
    labels: list[FloatArray],
    models: Models,
    fast_tier: Parameters,
) -> dict[str, float]:
    """Fit the model that combines the fast tier with the NLI model, on the doubtful claims."""
    claim_logits = [detector.fast_claim_logits(fast_tier, alignment) for alignment in alignments]
    doubtful = list(map(detector.doubtful_claims, alignments, claim_logits))
    nli_logits = models.infer(list(map(detector.inference_pairs, alignments, doubtful)))
    features = map(detector.inference_features, alignments, claim_logits, doubtful, nli_logits)
    doubtful_labels = [claims[indices] for claims, indices in zip(labels, doubtful, strict=True)]
    answer_weights = [_SYNTHETIC_WEIGHT if row.get("synthetic") else 1 for row in rows]
    return fit(
        list(detector.INFERENCE_FEATURES),
        np.vstack(list(features)),
        np.concatenate(doubtful_labels),
        {"fast": 1},
        row_weights=np.repeat(answer_weights, list(map(len, doubtful))),
    )


def with_synthetic_rows(rows: list[Row]) -> tuple[list[Row], list[Alignment]]:
    """The rows followed by synthetic ones, and the alignments of them all."""
    real_alignments = align_rows(rows)
    synthetic = list(synthetic_rows(rows))
    synthetic_alignments = align_rows(synthetic)
    # A synthetic answer is one sentence. Every other one borrows the answer-level features of a
    # real claim, as if it stood in a longer answer.
    rng = np.random.default_rng(0)
    column = list(FEATURES).index
    answer_columns = [column("claims"), column("others_new_share"), column("is_last")]
    real_values = np.vstack([real.features for real in real_alignments])[:, answer_columns]
    for alignment in synthetic_alignments[::2]:
        features = alignment.features
        features[:, answer_columns] = rng.choice(real_values, len(alignment.claims))
        features[:, column("off_topic")] /= np.exp(features[:, column("claims")])
    return rows + synthetic, real_alignments + synthetic_alignments


def fit_chunks(rows: list[Row], models: Models | None) -> Parameters:
    """Fit one tier's models of which sentences are used and which are relevant, on CLAPNQ.

    Its annotators marked the sentences that answer a question, and wrote the answer from them.
    """
    answerable = [row for row in rows if row["answerable"]]
    # With another row's question, no sentence of a passage is relevant.
    off_topic: list[Row] = [
        row | {"question": other["question"], "answer": "", "sentence_selected": []}
        for row, other in zip(answerable[::2], answerable[1::2], strict=False)
    ]
    rows = answerable + off_topic
    alignments = align_rows(rows)
    questions = [row["question"] for row in rows]
    labels = list(map(sentence_labels, rows, alignments))
    features = [
        chunks.relevance_features(question, alignment.passages)
        for question, alignment in zip(questions, alignments, strict=True)
    ]
    fitted: Parameters = {}
    if models:
        model_name = "model_relevant"
        feature_names = list(detector.RANKED_FEATURES)
        ranked = models.rank(list(map(detector.ranking_pairs, questions, alignments)))
        readable = {i: scores for i, scores in enumerate(ranked) if scores is not None}
        features = [
            detector.ranked_features(alignments[i], features[i], scores)
            for i, scores in readable.items()
        ]
        labels = [labels[i] for i in readable]
    else:
        model_name = "relevant"
        feature_names = list(chunks.RELEVANCE_FEATURES)
        use_features = np.vstack(list(map(chunks.use_features, alignments[: len(answerable)])))
        used = np.concatenate(labels[: len(answerable)])
        fitted["used"] = fit(list(chunks.USE_FEATURES), use_features, used)

    all_features = np.vstack(features)
    relevant = np.concatenate(labels)
    fitted[model_name] = fit(feature_names, all_features, relevant)
    # The threshold marks as many sentences as people do, so that shares are right on the whole.
    probabilities = sigmoid(logits(fitted[model_name], feature_names, all_features))
    threshold = np.quantile(probabilities, 1 - relevant.mean())
    return fitted | {f"{model_name}_threshold": round(float(threshold), 4)}


def main(folder: Path, fast_only: bool) -> None:
    """Fit each tier in turn, and write the parameters after each."""
    path = bundled("data", "grounding.json")
    parameters: Parameters = json.loads(path.read_text()) if path.exists() else {}
    rows, alignments = with_synthetic_rows(rows_of(folder, "ragtruth", held_out=False))
    tiers = [None] if fast_only else [None, CachedModels()]
    for models in tiers:
        parameters |= fit_claims(rows, alignments, models, parameters)
        parameters |= fit_chunks(rows_of(folder, "clapnq", held_out=False), models)
        path.write_text(json.dumps(parameters, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--fast" in sys.argv)
