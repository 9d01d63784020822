"""The computed metrics beside their references, in CPU time. Run: python -m benchmarks.speed"""

import json
import random
import sys
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pytrec_eval
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats

import ragjury
from benchmarks.measuring import cpu_seconds, print_table, process_seconds, scratch_folder
from ragjury import Case
from ragjury._core.settings import Settings
from ragjury._features.scoring.apply import apply
from ragjury._features.scoring.registry import select_metrics
from ragjury.ranking import score_rankings

COMMAND = str(Path(sys.executable).with_name("ragjury"))
CASES, RAGAS_CASES, PAIRS, QUERIES = 20_000, 2_000, 2_000, 100_000
METRICS = "recall@5,precision@5,exact_match,rouge_l,bleu"
# Timed from inside, so that loading Ragas and reading the file are not held against it.
RAGAS = """
import json, os, time, warnings
os.environ["RAGAS_DO_NOT_TRACK"] = "true"
warnings.simplefilter("ignore")
from ragas import EvaluationDataset, evaluate, metrics as m
rows = [
    {"response": r["answer"], "reference": r["reference"],
     "retrieved_context_ids": r["context_ids"], "reference_context_ids": r["relevant_ids"]}
    for r in map(json.loads, open("ragas.jsonl"))
]
metrics = [m.IDBasedContextRecall(), m.IDBasedContextPrecision(), m.ExactMatch()]
metrics += [m.RougeScore(), m.BleuScore()]
began = time.process_time()
result = evaluate(EvaluationDataset.from_list(rows), metrics, show_progress=False)
open("ragas.seconds", "w").write(str(time.process_time() - began))
assert result.to_pandas().notna().all().all()
"""


def make_cases(size: int) -> list[dict[str, Any]]:
    """Zipf's words, numbers and marks. An answer keeps two thirds of its reference's words."""
    rng = random.Random(0)
    letters = "etaoinshrdlucmfwypvbgk"
    words = ["".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(30_000)]
    words[50::50] = [f"{rng.random() * 2000:.{n % 2}f}" for n in range(len(words[50::50]))]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def draw() -> list[str]:
        marks = rng.choices(["", ",", "."], [88, 6, 6], k=200)
        drawn = rng.choices(words, cum_weights=weights, k=200)
        return [word + mark for word, mark in zip(drawn, marks, strict=True)]

    rows = []
    for number in range(size):
        reference = draw()
        answer = [a if rng.random() < 2 / 3 else b for a, b in zip(reference, draw(), strict=True)]
        ids = [f"d{n}" for n in rng.sample(range(50_000), 7)]
        texts = {"reference": " ".join(reference)[:700], "answer": " ".join(answer)[:700]}
        found = {"context_ids": ids[:5], "relevant_ids": rng.sample(ids, 2)}
        rows.append({"id": number, "question": f"Question {number}?", **texts, **found})
    return rows


def write(name: str, rows: list[dict[str, Any]]) -> str:
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def row(work: str, peer: str, ours: float, theirs: float, target: str) -> list[str]:
    return [work, f"{ours:,.0f}", f"{peer}: {theirs:,.0f}", f"{ours / theirs:.1f}", target]


def best_rate(size: int, work: Callable[[], object]) -> float:
    return size / min(cpu_seconds(work) for _ in range(3))


def whole_process(rows: list[dict[str, Any]]) -> list[str]:
    with scratch_folder():
        file = write("cases.jsonl", rows)
        ours, _ = process_seconds(COMMAND, "evaluate", file, "--metrics", METRICS)
        write("ragas.jsonl", rows[:RAGAS_CASES])
        process_seconds(sys.executable, "-c", RAGAS)
        theirs = float(Path("ragas.seconds").read_text())
    work = "File to stored scores, five metrics"
    return row(work, "Ragas", len(rows) / ours, RAGAS_CASES / theirs, "20")


def ranking() -> list[str]:
    rng = random.Random(0)
    pools = [[f"d{n}" for n in rng.sample(range(10**6), 30)] for _ in range(QUERIES)]
    gold, ranked = [rng.sample(pool, 3) for pool in pools], [pool[:20] for pool in pools]
    names = {"recall@5": "recall_5", "recall@20": "recall_20", "precision@5": "P_5"}
    names |= {"hit@5": "success_5", "ndcg@10": "ndcg_cut_10", "mrr": "recip_rank", "map": "map"}

    def theirs() -> Any:
        qrels = {str(q): dict.fromkeys(ids, 1) for q, ids in enumerate(gold)}
        run = {str(q): {d: -float(r) for r, d in enumerate(ids)} for q, ids in enumerate(ranked)}
        return pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(run)

    found, expected = score_rankings(gold, ranked, names), theirs()
    for ours, name in names.items():
        assert max(abs(found[ours] - [expected[str(q)][name] for q in range(QUERIES)])) < 1e-9
    rate = best_rate(QUERIES, lambda: score_rankings(gold, ranked, names))
    return row("Seven ranking metrics", "pytrec_eval", rate, best_rate(QUERIES, theirs), "2")


def overlap(
    name: str, peer: str, theirs: Callable[[str, str], float], rows: list[dict[str, Any]]
) -> list[str]:
    cases = [Case(id="", answer=r["answer"], reference=[r["reference"]]) for r in rows]
    (offer,) = select_metrics(Settings(), ["answer", "reference"], name)
    ours: list[Any] = []
    expected: list[float] = []
    # Once each, since both sides remember what they have tokenised.
    own = cpu_seconds(lambda: ours.extend(apply(offer.evaluator, [offer.metric], cases, ())))
    other = cpu_seconds(lambda: expected.extend(theirs(r["answer"], r["reference"]) for r in rows))
    assert all(abs(a[name].value - b) < 1e-9 for a, b in zip(ours, expected, strict=True))
    return row(f"`{name}`", peer, len(rows) / own, len(rows) / other, "50" * (name == "rouge_l"))


def comparing() -> list[str]:
    """From the store, beside SciPy's test on arrays that are paired already."""
    rng, names = np.random.default_rng(0), [f"m{n}" for n in range(5)]
    sides = rng.random((2, QUERIES, len(names)))
    with scratch_folder():
        base, candidate = (
            ragjury.evaluate(
                ({"id": n, "scores": dict(zip(names, r, strict=True))} for n, r in enumerate(side)),
                metrics="imported",
            )
            for side in sides.tolist()
        )
        one = 1 / best_rate(1, lambda: ragjury.compare(base, candidate, metrics="imported.m0"))
        five = 1 / best_rate(1, lambda: ragjury.compare(base, candidate))
    peer = 1 / best_rate(1, lambda: stats.ttest_rel(sides[0, :, 0], sides[1, :, 0]))
    return [f"{one:.2f} s", f"{five / len(names):.2f} s", f"{peer:.3f} s"]


def start_up(rows: list[dict[str, Any]]) -> list[list[str]]:
    table = []
    for title, arguments, target in (
        ("`ragjury --help`", ["--help"], "0.3 s"),
        ("Evaluating 200 cases, into a new database", ["evaluate", "cases.jsonl"], "2 s"),
    ):
        times = []
        for _ in range(5):
            with scratch_folder():
                write("cases.jsonl", rows[:200])
                times.append(process_seconds(COMMAND, *arguments))
        table.append(
            [title, *(f"{median(side):.2f} s" for side in zip(*times, strict=True)), target]
        )
    return table


def main() -> None:
    rows = make_cases(CASES)
    rouge, bleu, chrf = (
        RougeScorer(["rougeL"]),
        sacrebleu.BLEU(effective_order=True),
        sacrebleu.CHRF(),
    )
    peers: list[tuple[str, str, Callable[[str, str], float]]] = [
        ("rouge_l", "rouge-score", lambda a, r: rouge.score(r, a)["rougeL"].fmeasure),
        ("bleu", "sacreBLEU", lambda a, r: bleu.sentence_score(a, [r]).score / 100),
        ("chrf", "sacreBLEU", lambda a, r: chrf.sentence_score(a, [r]).score / 100),
    ]
    print_table(
        ["Work", "Cases a CPU second", "Peer", "Ratio", "Target"],
        [whole_process(rows), ranking(), *(overlap(*peer, rows[:PAIRS]) for peer in peers)],
    )
    print()
    print_table(["Command", "CPU time", "Elapsed", "Target"], start_up(rows))
    print()
    print_table(["Comparing one metric", "Each of five", "SciPy's t-test alone"], [comparing()])


if __name__ == "__main__":
    main()
