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

from benchmarks.fit_grounding import align_rows
from benchmarks.grounding_data import CachedModels, Row, overlaps, rows_of
from benchmarks.measuring import cpu_seconds, print_table
from ragjury import Case, Score
from ragjury._grounding import chunks, scoring, words
from ragjury._grounding.detector import Detector, shipped
from ragjury._grounding.logistic import claims_in_spans
from ragjury._grounding.scoring import Scorer
from ragjury.text import overlap_tokens, sentence_spans

TASKS = ("qa", "summary", "data2txt")
MTRAG_RUNS = ("reference", "gpt-4o", "llama-3.1-405b")
SUPPORT_METRICS = ("groundedness", "context_adherence")
CHUNK_METRICS = ("chunk_utilization", "chunk_relevance", "completeness")
ALL_METRICS = (*SUPPORT_METRICS, "fact_overlap", *CHUNK_METRICS)
# One tier's results, by the title of their row in the printed table.
Column = dict[str, str]


def cases_of(rows: Sequence[Row]) -> list[Case]:
    """The rows as cases to score."""
    return [
        Case(id="", question=row["question"], answer=row["answer"], contexts=row["contexts"])
        for row in rows
    ]


def _values_or_one(results: Sequence[dict[str, Score]], name: str) -> Any:
    """A metric's values, with 1 for a skip: an answer without a claim has nothing unsupported."""
    values = [scores[name].value for scores in results]
    return np.array([1.0 if value is None else value for value in values])


def by_task(rows: Sequence[Row], values: Any) -> Column:
    """RAGTruth's AUROC by task, and its mean with a Bayesian bootstrap interval.

    The bootstrap resamples sources, because the answers to one source are alike.
    """
    good = np.array([not row["hallucinated"] for row in rows])
    tasks = [np.array([row["task"] == task for row in rows]) for task in TASKS]
    _, source = np.unique([row["source"] for row in rows], return_inverse=True)

    def areas(weights: Any) -> list[float]:
        return [
            roc_auc_score(good[task], values[task], sample_weight=weights[task]) for task in tasks
        ]

    draws = np.random.default_rng(0).standard_exponential((300, source.max() + 1))
    low, high = np.quantile([fmean(areas(draw[source])) for draw in draws], [0.025, 0.975])
    task_areas = areas(np.ones(len(rows)))
    return {
        "RAGTruth: mean AUROC": f"{fmean(task_areas):.3f} ({low:.2f} to {high:.2f})",
        "… questions, summaries, data": ", ".join(f"{area:.2f}" for area in task_areas),
    }


def ragtruth(rows: list[Row], scorer: Scorer) -> Column:
    """A scorer's results on RAGTruth: by answer, by sentence, and its calibration."""
    results = scorer.score(cases_of(rows), SUPPORT_METRICS)
    labelled = []
    predicted = []
    for row, scores in zip(rows, results, strict=True):
        marked = [(span.start, span.end) for span in scores["groundedness"].spans]
        for sentence in sentence_spans(row["answer"]):
            labelled.append(_overlaps_any(sentence, row["spans"]))
            predicted.append(_overlaps_any(sentence, marked))
    true_positives = sum(map(all, zip(labelled, predicted, strict=True)))
    precision = true_positives / sum(predicted)
    recall = true_positives / sum(labelled)
    f1 = f1_score(labelled, predicted)

    alignments = align_rows(rows)
    claim_logits = np.concatenate(scorer.detector.claim_logits(alignments))
    claim_labels = np.concatenate(
        list(map(claims_in_spans, alignments, [row["spans"] for row in rows]))
    )

    adherence = _values_or_one(results, "context_adherence")
    is_supported = np.array([not row["hallucinated"] for row in rows])
    fifths = np.array_split(np.argsort(adherence), 5)
    calibration_error = fmean(abs((adherence - is_supported)[fifth].mean()) for fifth in fifths)
    return by_task(rows, adherence) | {
        "… sentences: AUROC": f"{roc_auc_score(claim_labels, claim_logits):.3f}",
        "… sentences: F1 (precision, recall)": f"{f1:.2f} ({precision:.2f}, {recall:.2f})",
        "… calibration error, by fifths": f"{calibration_error:.3f}",
    }


def _overlaps_any(sentence: tuple[int, int], spans: Sequence[Sequence[int]]) -> bool:
    return any(start < sentence[1] and sentence[0] < end for start, end in spans)


def mtrag_rows(folder: Path) -> list[Row]:
    """MTRAG's answers, each with its run, question and mean human rating of faithfulness."""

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
        row
        | {"run": run, "question": questions[row["id"]], "rating": fmean(ratings[run, row["id"]])}
        for run in MTRAG_RUNS
        for row in read(run)
    ]


def mtrag(rows: list[Row], values: Sequence[float | None]) -> Column:
    """Spearman's correlation of the values with the human ratings."""
    ratings = [row["rating"] for row in rows]
    pairs = [pair for pair in zip(values, ratings, strict=True) if pair[0] is not None]
    scored_only = stats.spearmanr(*zip(*pairs, strict=True))[0]
    with_skips = stats.spearmanr([1 if value is None else value for value in values], ratings)[0]
    return {
        "MTRAG: Spearman (answers with a value)": f"{scored_only:.3f} ({len(pairs)})",
        "… all 477, with a skip as 1": f"{with_skips:.3f}",
    }


def clapnq(rows: list[Row], scorer: Scorer | None) -> Column:
    """Results on CLAPNQ's answerable questions. Without a scorer, those of shared words alone."""
    alignments = align_rows(rows)
    questions = [row["question"] for row in rows]
    use_features = [chunks.use_features(alignment) for alignment in alignments]
    if scorer:
        used = [scorer.detector.used(features) for features in use_features]
        relevances = scorer.detector.relevant(questions, alignments)
        relevant = [relevance.probabilities for relevance in relevances]
        results = scorer.score(cases_of(rows), CHUNK_METRICS)
    else:
        used = [features[:, 0] for features in use_features]
        relevant = [
            chunks.relevance_features(question, alignment.passages)[:, 0]
            for question, alignment in zip(questions, alignments, strict=True)
        ]
        results = []

    selected = np.concatenate([row["sentence_selected"] for row in rows])
    overlaps_by_row = list(map(overlaps, rows, alignments))
    true_shares = np.array(
        [
            row["sentence_selected"] @ shared.sum(1) / shared.sum()
            for row, shared in zip(rows, overlaps_by_row, strict=True)
        ]
    )
    column = {}
    for name, probabilities_by_row in (("chunk_utilization", used), ("chunk_relevance", relevant)):
        # CLAPNQ cuts sentences differently, so each of its own gets the weighted mean of ours.
        predictions = [
            shared @ probabilities / np.maximum(shared.sum(1), 1)
            for shared, probabilities in zip(overlaps_by_row, probabilities_by_row, strict=True)
        ]
        shares = (
            np.array([scores[name].value for scores in results]) if results else true_shares.mean()
        )
        rmse = np.sqrt(np.mean((shares - true_shares) ** 2))
        auroc = roc_auc_score(selected, np.concatenate(predictions))
        column[f"CLAPNQ, `{name}`: AUROC, RMSE"] = f"{auroc:.3f}, {rmse:.3f}"
    return column


def _shared_word_share(row: Row) -> float:
    """The baseline: the share of the answer's words that the passages have."""
    passage_words = set(overlap_tokens(" ".join(row["contexts"])))
    answer_words = overlap_tokens(row["answer"])
    return fmean(word in passage_words for word in answer_words) if answer_words else 1


def measure(folder: Path, scorer: Scorer | None) -> Column:
    """One tier's results on every set. Without a scorer, those of the shared-words baseline."""

    def values(rows: list[Row], name: str) -> list[float | None]:
        if scorer is None:
            return list(map(_shared_word_share, rows))
        return [scores[name].value for scores in scorer.score(cases_of(rows), SUPPORT_METRICS)]

    rows = rows_of(folder, "ragtruth", held_out=True)
    turns = mtrag_rows(folder)
    column = ragtruth(rows, scorer) if scorer else by_task(rows, np.array(values(rows, "")))
    column |= mtrag(turns, values(turns, "groundedness"))
    for name, title in (("begin", "BEGIN"), ("expertqa", "ExpertQA")):
        rows = rows_of(folder, name, held_out=True)
        adherence = [1 if value is None else value for value in values(rows, "context_adherence")]
        auroc = roc_auc_score([not row["hallucinated"] for row in rows], adherence)
        column[f"{title}: AUROC"] = f"{auroc:.3f}"
    answerable = [row for row in rows_of(folder, "clapnq", held_out=True) if row["answerable"]]
    return column | clapnq(answerable, scorer)


def speeds(rows: list[Row], with_models: bool) -> list[str]:
    """Answers scored on RAGTruth: per CPU second in the fast tier, per second in the model tier."""
    cases = cases_of(rows)
    fast = scoring.fast()
    words.roots.cache_clear()
    rates = [f"{len(cases) / cpu_seconds(lambda: fast.score(cases, ALL_METRICS)):.0f}"]
    if with_models:
        scorer = scoring.with_models(None, None, None)
        sampled = cases[::11]
        scorer.score(cases[1:2], ALL_METRICS)  # This loads the models.
        for names in (SUPPORT_METRICS, ALL_METRICS):
            began = time.perf_counter()
            scorer.score(sampled, names)
            rates.append(f"{len(sampled) / (time.perf_counter() - began):.1f}")
    return rates


def main(folder: Path, with_models: bool) -> None:
    """Print the table of docs/accuracy.md, with a column per tier."""
    tiers = {"Shared words": None, "Fast": scoring.fast()}
    if with_models:
        tiers["Model"] = Scorer(Detector(shipped(), CachedModels()))
    columns = [measure(folder, scorer) for scorer in tiers.values()]
    print_table(
        ["", *tiers], ([name, *(column.get(name, "") for column in columns)] for name in columns[1])
    )
    rows = rows_of(folder, "ragtruth", held_out=True)
    print("\nAnswer length:", by_task(rows, -np.array([len(row["answer"]) for row in rows])))
    print("Answers per second (fast; model, support only; model, all):", speeds(rows, with_models))


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--model" in sys.argv)
