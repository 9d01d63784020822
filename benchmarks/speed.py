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
PAIRS = 2_000
QUERIES = 100_000


def make_cases(size: int, characters: int = 700) -> list[dict[str, Any]]:
    """Synthetic cases of Zipf-distributed words. An answer keeps two thirds of its reference."""
    rng = random.Random(0)
    letters = "etaoinshrdlucmfwypvbgk"
    words = ["".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(30_000)]
    words[50::50] = [f"{rng.random() * 2000:.{n % 2}f}" for n in range(len(words[50::50]))]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    word_count = characters * 2 // 7

    def draw() -> list[str]:
        marks = rng.choices(["", ",", "."], [88, 6, 6], k=word_count)
        drawn = rng.choices(words, cum_weights=weights, k=word_count)
        return [word + mark for word, mark in zip(drawn, marks, strict=True)]

    rows = []
    for number in range(size):
        reference = draw()
        answer = [a if rng.random() < 2 / 3 else b for a, b in zip(reference, draw(), strict=True)]
        ids = [f"d{n}" for n in rng.sample(range(50_000), 7)]
        texts = {
            "reference": " ".join(reference)[:characters],
            "answer": " ".join(answer)[:characters],
        }
        retrieval = {"context_ids": ids[:5], "relevant_ids": rng.sample(ids, 2)}
        rows.append({"id": number, "question": f"Question {number}?", **texts, **retrieval})
    return rows


def write(name: str, rows: list[dict[str, Any]]) -> str:
    """Write rows as JSON Lines, and return the file's name."""
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def rate_row(work: str, peer: str, our_rate: float, peer_rate: float) -> list[str]:
    """A row of the table of rates."""
    return [work, f"{our_rate:,.0f}", f"{peer}: {peer_rate:,.0f}", f"{our_rate / peer_rate:.1f}"]


def best_seconds(work: Callable[[], object]) -> float:
    """The lowest CPU time of three calls."""
    return min(cpu_seconds(work) for _ in range(3))


def ranking() -> list[str]:
    """Time `score_rankings` beside pytrec_eval, and check that they agree."""
    rng = random.Random(0)
    pools = [[f"d{n}" for n in rng.sample(range(10**6), 30)] for _ in range(QUERIES)]
    gold = [rng.sample(pool, 3) for pool in pools]
    ranked = [pool[:20] for pool in pools]
    trec_names = {
        "recall@5": "recall_5",
        "recall@20": "recall_20",
        "precision@5": "P_5",
        "hit@5": "success_5",
        "ndcg@10": "ndcg_cut_10",
        "mrr": "recip_rank",
        "map": "map",
    }

    def with_pytrec_eval() -> Any:
        qrels = {str(query): dict.fromkeys(ids, 1) for query, ids in enumerate(gold)}
        run = {
            str(query): {doc_id: -float(rank) for rank, doc_id in enumerate(ids)}
            for query, ids in enumerate(ranked)
        }
        return pytrec_eval.RelevanceEvaluator(qrels, set(trec_names.values())).evaluate(run)

    values = score_rankings(gold, ranked, trec_names)
    expected = with_pytrec_eval()
    for name, trec_name in trec_names.items():
        expected_values = [expected[str(query)][trec_name] for query in range(QUERIES)]
        assert max(abs(values[name] - expected_values)) < 1e-9
    our_rate = QUERIES / best_seconds(lambda: score_rankings(gold, ranked, trec_names))
    peer_rate = QUERIES / best_seconds(with_pytrec_eval)
    return rate_row("Seven ranking metrics", "pytrec_eval", our_rate, peer_rate)


def overlap(
    name: str, peer: str, peer_score: Callable[[str, str], float], rows: list[dict[str, Any]]
) -> list[str]:
    """Time an overlap metric beside its reference implementation, and check that they agree."""
    cases = [Case(id="", answer=row["answer"], reference=[row["reference"]]) for row in rows]
    (bound,) = select_metrics(Settings(), ["answer", "reference"], name)
    results: list[Any] = []
    expected: list[float] = []
    # Each side is timed only once, because both cache what they have tokenised.
    our_seconds = cpu_seconds(
        lambda: results.extend(apply(bound.evaluator, [bound.metric], cases, ()))
    )
    peer_seconds = cpu_seconds(
        lambda: expected.extend(peer_score(row["answer"], row["reference"]) for row in rows)
    )
    for scores, value in zip(results, expected, strict=True):
        assert abs(scores[name].value - value) < 1e-9
    return rate_row(f"`{name}`", peer, len(rows) / our_seconds, len(rows) / peer_seconds)


def comparing() -> list[str]:
    """Time comparing two stored runs, beside SciPy's test on arrays that are already paired."""
    names = [f"m{n}" for n in range(5)]
    values = np.random.default_rng(0).random((2, QUERIES, len(names)))

    def store_run(run_values: list[list[float]]) -> ragjury.Run:
        rows = (
            {"id": number, "scores": dict(zip(names, scores, strict=True))}
            for number, scores in enumerate(run_values)
        )
        return ragjury.evaluate(rows, metrics="imported")

    with scratch_folder():
        base, candidate = map(store_run, values.tolist())
        one_metric = best_seconds(lambda: ragjury.compare(base, candidate, metrics="imported.m0"))
        all_metrics = best_seconds(lambda: ragjury.compare(base, candidate))
    t_test = best_seconds(lambda: stats.ttest_rel(values[0, :, 0], values[1, :, 0]))
    return [f"{one_metric:.2f} s", f"{all_metrics / len(names):.2f} s", f"{t_test:.3f} s"]


def start_up(rows: list[dict[str, Any]]) -> list[list[str]]:
    """The median CPU time and elapsed time of two short commands."""
    table = []
    for title, arguments in (
        ("`ragjury --help`", ["--help"]),
        ("Evaluating 200 cases, into a new database", ["evaluate", "cases.jsonl"]),
    ):
        times = []
        for _ in range(5):
            with scratch_folder():
                write("cases.jsonl", rows[:200])
                times.append(process_seconds(COMMAND, *arguments))
        cpu_times, elapsed_times = zip(*times, strict=True)
        table.append([title, f"{median(cpu_times):.2f} s", f"{median(elapsed_times):.2f} s"])
    return table


def main() -> None:
    """Print the tables of computed metrics in docs/performance.md."""
    rows = make_cases(PAIRS)
    rouge = RougeScorer(["rougeL"])
    bleu = sacrebleu.BLEU(effective_order=True)
    chrf = sacrebleu.CHRF()
    peers: list[tuple[str, str, Callable[[str, str], float]]] = [
        (
            "rouge_l",
            "rouge-score",
            lambda answer, reference: rouge.score(reference, answer)["rougeL"].fmeasure,
        ),
        (
            "bleu",
            "sacreBLEU",
            lambda answer, reference: bleu.sentence_score(answer, [reference]).score / 100,
        ),
        (
            "chrf",
            "sacreBLEU",
            lambda answer, reference: chrf.sentence_score(answer, [reference]).score / 100,
        ),
    ]
    print_table(
        ["Work", "Cases per CPU second", "Peer", "Ratio"],
        [ranking(), *(overlap(*peer, rows) for peer in peers)],
    )
    print()
    print_table(["Command", "CPU time", "Elapsed"], start_up(rows))
    print()
    print_table(["Comparing one metric", "Each of five", "SciPy's t-test alone"], [comparing()])


if __name__ == "__main__":
    main()
