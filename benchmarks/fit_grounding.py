"""Fits data/grounding.json, on the development sources of RAGTruth and CLAPNQ alone.

Run: python -m benchmarks.fit_grounding DATA_FOLDER [--fast]
The model tier needs the local extra and about a quarter of an hour; --fast leaves it as it is.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.grounding_data import Remembering, Row, made_up, rows_of, sentence_labels
from ragjury._grounding import chunks, detector
from ragjury._grounding.claim_features import FEATURES, PLAIN_FAULTS, Alignment, Table, align
from ragjury._grounding.detector import Detector, Models
from ragjury._grounding.logistic import BIAS, best_threshold, chance, fit, logits, touched
from ragjury._paths import bundled

Parameters = dict[str, Any]
# How much a made-up fault counts, beside one that people found.
_MADE_UP_COUNTS = 0.5


def aligned(rows: list[Row]) -> list[Alignment]:
    return [align(row["question"] or "", row["answer"] or "", row["contexts"]) for row in rows]


def fit_claims(
    rows: list[Row], cases: list[Alignment], models: Models | None, given: Parameters
) -> Parameters:
    """`given` holds the fast tier, where the model tier is fitted."""
    labels = [touched(case, row["spans"]) for row, case in zip(rows, cases, strict=True)]
    if models is None:
        table, names = np.vstack([case.features for case in cases]), list(FEATURES)
        kinds = np.repeat([row.get("made_up", "") for row in rows], list(map(len, labels)))
        y, rest = np.concatenate(labels), {BIAS, *FEATURES} - {*PLAIN_FAULTS}
        weights = fit(names, table, y, counts=1.0 * (kinds == ""), only=rest)
        # Words alone cannot see swapped roles, so those are left to the model tier.
        counts = np.select([kinds == "", kinds == "roles"], [1, 0], _MADE_UP_COUNTS)
        found: Parameters = {
            "claim": fit(names, table, y, weights, 0.5, counts=counts, only=PLAIN_FAULTS)
        }
    else:
        odds = [detector.fast_claims(given, case) for case in cases]
        places = list(map(detector.in_doubt, cases, odds))
        heard = models.infer(list(map(detector.premises, cases, places)))
        table = np.vstack(list(map(detector.inference_features, cases, odds, places, heard)))
        doubted = np.concatenate([own[at] for own, at in zip(labels, places, strict=True)])
        worth = [_MADE_UP_COUNTS if row.get("made_up") else 1 for row in rows]
        counts = np.repeat(worth, list(map(len, places)))
        found = {
            "model_claim": fit(
                list(detector.INFERENCE_FEATURES), table, doubted, {"fast": 1}, counts=counts
            )
        }

    # The whole answer and the threshold go by people's labels only.
    real = [n for n, row in enumerate(rows) if not row.get("made_up") and cases[n].claims]
    odds = Detector(given | found, models).claims([cases[n] for n in real])
    answers = np.vstack(list(map(detector.answer_features, (cases[n] for n in real), odds)))
    bad = np.array([float(rows[n]["hallucinated"]) for n in real])
    prefix = "model_" if models else ""
    return found | {
        f"{prefix}answer": fit(list(detector.ANSWER_FEATURES), answers, bad, {"hazard": 1}),
        f"{prefix}threshold": best_threshold(
            chance(np.concatenate(odds)), np.concatenate([labels[n] for n in real])
        ),
    }


def with_made_up(rows: list[Row]) -> tuple[list[Row], list[Alignment]]:
    real, extra = aligned(rows), list(made_up(rows))
    cases, rng = aligned(extra), np.random.default_rng(0)
    # Half of them stand as if in a longer answer.
    context = [list(FEATURES).index(name) for name in ("claims", "others_new_share", "is_last")]
    usual = np.vstack([case.features for case in real])[:, context]
    for case in cases[::2]:
        case.features[:, context] = rng.choice(usual, len(case.claims))
        case.features[:, list(FEATURES).index("off_topic")] /= np.exp(case.features[:, context[0]])
    return rows + extra, real + cases


def fit_chunks(rows: list[Row], models: Models | None) -> Parameters:
    """People marked the sentences that answer a question, and then wrote the answer from them."""
    answerable = [row for row in rows if row["answerable"]]
    # A passage on another subject, of which no sentence is relevant.
    strays: list[Row] = [
        row | {"question": other["question"], "answer": "", "sentence_selected": []}
        for row, other in zip(answerable[::2], answerable[1::2], strict=False)
    ]
    rows = answerable + strays
    cases = aligned(rows)
    labels = [sentence_labels(row, case) for row, case in zip(rows, cases, strict=True)]
    tables: list[Table] = [
        chunks.relevance_features(row["question"], case.passages)
        for row, case in zip(rows, cases, strict=True)
    ]
    found: Parameters = {}
    if models:
        pairs = [detector.ranking_pairs(r["question"], c) for r, c in zip(rows, cases, strict=True)]
        kept = [(n, own) for n, own in enumerate(models.rank(pairs)) if own is not None]
        tables = [detector.ranked_features(cases[n], tables[n], own) for n, own in kept]
        labels = [labels[n] for n, _ in kept]
    else:
        table = np.vstack([chunks.use_features(case) for case in cases[: len(answerable)]])
        used = np.concatenate(labels[: len(answerable)])
        found["used"] = fit(list(chunks.USE_FEATURES), table, used)
    table, relevant = np.vstack(tables), np.concatenate(labels)
    names, name = (
        list(detector.RANKED_FEATURES)[: table.shape[1]],
        "model_" * bool(models) + "relevant",
    )
    found[name] = fit(names, table, relevant)
    # It marks as many sentences as people do, so that the shares come out right on the whole.
    threshold = np.quantile(chance(logits(found[name], names, table)), 1 - relevant.mean())
    return found | {f"{name}_threshold": round(float(threshold), 4)}


def main(folder: Path, fast_only: bool) -> None:
    path = bundled("data", "grounding.json")
    found: Parameters = json.loads(path.read_text()) if path.exists() else {}
    rows, cases = with_made_up(rows_of(folder, "ragtruth", held_out=False))
    for models in (None,) if fast_only else (None, Remembering()):
        found |= fit_claims(rows, cases, models, found)
        found |= fit_chunks(rows_of(folder, "clapnq", held_out=False), models)
        path.write_text(json.dumps(found, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--fast" in sys.argv)
