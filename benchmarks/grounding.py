"""The grounding metrics against people's labels, on sources that nothing was fitted or tuned on.

Run: python -m benchmarks.grounding DATA_FOLDER [--model]
"""

import csv
import json
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.fit_grounding import aligned
from benchmarks.grounding_data import Remembering, Row, overlaps, rows_of
from benchmarks.measuring import cpu_seconds, print_table
from ragjury import Case, Score
from ragjury._grounding import chunks, scoring, words
from ragjury._grounding.detector import Detector, shipped
from ragjury._grounding.logistic import touched
from ragjury._grounding.scoring import Scorer
from ragjury.text import overlap_tokens, sentence_spans

TASKS = ("qa", "summary", "data2txt")
SUPPORT = ("groundedness", "context_adherence")
EVERY = (*SUPPORT, "fact_overlap", "chunk_utilization", "chunk_relevance", "completeness")
Column = dict[str, str]


def cases_of(rows: Sequence[Row]) -> list[Case]:
    return [
        Case(id="", question=row["question"], answer=row["answer"], contexts=row["contexts"])
        for row in rows
    ]


def _or_one(scores: Sequence[dict[str, Score]], name: str) -> Any:
    """An answer without a claim has nothing unsupported."""
    return np.array([1.0 if own[name].value is None else own[name].value for own in scores])


def by_task(rows: Sequence[Row], values: Any) -> Column:
    """With an interval from resampling the sources, whose answers are alike."""
    good = np.array([not row["hallucinated"] for row in rows])
    tasks = [np.array([row["task"] == task for row in rows]) for task in TASKS]
    _, source = np.unique([row["source"] for row in rows], return_inverse=True)

    def areas(weights: Any) -> list[float]:
        return [roc_auc_score(good[t], values[t], sample_weight=weights[t]) for t in tasks]

    draws = np.random.default_rng(0).standard_exponential((300, source.max() + 1))
    low, high = np.quantile([fmean(areas(draw[source])) for draw in draws], [0.025, 0.975])
    each = areas(np.ones(len(rows)))
    return {
        "RAGTruth: mean AUROC": f"{fmean(each):.3f} ({low:.2f} to {high:.2f})",
        "… questions, summaries, data": ", ".join(f"{area:.2f}" for area in each),
    }


def ragtruth(rows: list[Row], scorer: Scorer) -> Column:
    scores = scorer.score(cases_of(rows), SUPPORT)
    theirs, ours = [], []
    for row, own in zip(rows, scores, strict=True):
        marked = [(span.start, span.end) for span in own["groundedness"].spans]
        for start, end in sentence_spans(row["answer"]):
            theirs.append(any(a < end and start < b for a, b in row["spans"]))
            ours.append(any(a < end and start < b for a, b in marked))
    found = aligned(rows)
    odds = np.concatenate(scorer.detector.claims(found))
    labels = np.concatenate([touched(f, row["spans"]) for f, row in zip(found, rows, strict=True)])
    adherence, good = _or_one(scores, SUPPORT[1]), np.array([not r["hallucinated"] for r in rows])
    bins = np.array_split(np.argsort(adherence), 5)
    error = fmean(abs((adherence - good)[part].mean()) for part in bins)
    right = sum(a and b for a, b in zip(theirs, ours, strict=True))
    shares = f"{right / sum(ours):.2f}, {right / sum(theirs):.2f}"
    return by_task(rows, adherence) | {
        "… sentences: AUROC": f"{roc_auc_score(labels, odds):.3f}",
        "… sentences: F1 (precision, recall)": f"{f1_score(theirs, ours):.2f} ({shares})",
        "… calibration error, by fifths": f"{error:.3f}",
    }


def mtrag_rows(folder: Path) -> list[Row]:
    def read(name: str) -> list[Row]:
        lines = (folder / "mtrag" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
        return list(map(json.loads, lines))

    ratings = defaultdict(list)
    with (folder / "mtrag" / "ratings.csv").open(encoding="utf-8") as file:
        for rating in csv.DictReader(file):
            if rating["criterion"] == "faithfulness":
                ratings[rating["run"], rating["id"]].append(float(rating["value"]))
    questions = {row["id"]: row["question"] for row in read("golden")}
    return [
        row | {"question": questions[row["id"]], "rating": fmean(ratings[run, row["id"]])}
        for run in ("reference", "gpt-4o", "llama-3.1-405b")
        for row in read(run)
    ]


def mtrag(rows: list[Row], values: Sequence[float | None]) -> Column:
    pairs = [(v, row["rating"]) for v, row in zip(values, rows, strict=True) if v is not None]
    rho = stats.spearmanr(*zip(*pairs, strict=True))[0]
    every = stats.spearmanr([1 if v is None else v for v in values], [r["rating"] for r in rows])[0]
    return {
        "MTRAG: Spearman (answers with a value)": f"{rho:.3f} ({len(pairs)})",
        "… all 477, with a skip as 1": f"{every:.3f}",
    }


def clapnq(rows: list[Row], scorer: Scorer | None) -> Column:
    """On the answerable questions. Without a scorer: each sentence's share of shared words."""
    found, selected = aligned(rows), np.concatenate([row["sentence_selected"] for row in rows])
    if scorer:
        used = [scorer.detector.used(chunks.use_features(own)) for own in found]
        relevant = [p for p, _ in scorer.detector.relevant([r["question"] for r in rows], found)]
    else:
        used = [chunks.use_features(own)[:, 0] for own in found]
        relevant = [
            chunks.relevance_features(row["question"], own.passages)[:, 0]
            for row, own in zip(rows, found, strict=True)
        ]
    shared = [overlaps(row, own) for row, own in zip(rows, found, strict=True)]
    true = np.array(
        [r["sentence_selected"] @ s.sum(1) / s.sum() for r, s in zip(rows, shared, strict=True)]
    )
    scores, column = scorer.score(cases_of(rows), EVERY[3:]) if scorer else [], {}
    for name, chances in (("chunk_utilization", used), ("chunk_relevance", relevant)):
        theirs = [s @ p / np.maximum(s.sum(1), 1) for s, p in zip(shared, chances, strict=True)]
        shares = np.array([own[name].value for own in scores]) if scores else true.mean()
        error = np.sqrt(np.mean((shares - true) ** 2))
        area = roc_auc_score(selected, np.concatenate(theirs))
        column[f"CLAPNQ, `{name}`: AUROC, RMSE"] = f"{area:.3f}, {error:.3f}"
    return column


def _known_share(row: Row) -> float:
    known, own = set(overlap_tokens(" ".join(row["contexts"]))), overlap_tokens(row["answer"])
    return fmean(word in known for word in own) if own else 1


def measure(folder: Path, scorer: Scorer | None) -> Column:
    def values(rows: list[Row], name: str) -> list[float | None]:
        if scorer is None:
            return list(map(_known_share, rows))
        return [own[name].value for own in scorer.score(cases_of(rows), SUPPORT)]

    rows, talks = rows_of(folder, "ragtruth", held_out=True), mtrag_rows(folder)
    column = ragtruth(rows, scorer) if scorer else by_task(rows, np.array(values(rows, "")))
    column |= mtrag(talks, values(talks, "groundedness"))
    for name, title in (("begin", "BEGIN"), ("expertqa", "ExpertQA")):
        rows = rows_of(folder, name, held_out=True)
        found = [1 if value is None else value for value in values(rows, "context_adherence")]
        area = roc_auc_score([not row["hallucinated"] for row in rows], found)
        column[f"{title}: AUROC"] = f"{area:.3f}"
    answerable = [row for row in rows_of(folder, "clapnq", held_out=True) if row["answerable"]]
    return column | clapnq(answerable, scorer)


def speeds(rows: list[Row], with_models: bool) -> list[str]:
    """All the metrics on RAGTruth: answers a CPU second if fast, and else a second."""
    cases, fast = cases_of(rows), scoring.fast()
    words.roots.cache_clear()
    found = [f"{len(cases) / cpu_seconds(lambda: fast.score(cases, EVERY)):.0f}"]
    if with_models:
        scorer, some = scoring.with_models(None, None, None), cases[::11]
        scorer.score(cases[1:2], EVERY)  # loads the models
        for names in (SUPPORT, EVERY):
            began = time.perf_counter()
            scorer.score(some, names)
            found.append(f"{len(some) / (time.perf_counter() - began):.1f}")
    return found


def main(folder: Path, with_models: bool) -> None:
    tiers = {"Shared words": None, "Fast": scoring.fast()}
    if with_models:
        tiers["Model"] = Scorer(Detector(shipped(), Remembering()))
    columns = [measure(folder, scorer) for scorer in tiers.values()]
    print_table(["", *tiers], ([name, *(c.get(name, "") for c in columns)] for name in columns[1]))
    rows = rows_of(folder, "ragtruth", held_out=True)
    print("\nAnswer length:", by_task(rows, -np.array([len(row["answer"]) for row in rows])))
    print("Answers a second (fast; model, support only; model, all):", speeds(rows, with_models))


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--model" in sys.argv)
