"""A synthetic golden set of any size, and the outputs of runs on it."""

import json
import random
from pathlib import Path

METRICS = (
    "recall@1,recall@3,recall@5,precision@1,precision@3,precision@5,hit@1,hit@3,hit@5,ndcg@3,"
    "ndcg@5,mrr,map,exact_match,token_f1,answer_match,rouge_1,rouge_2,rouge_l,refusals,"
    "labels,latency_p50_ms,latency_p95_ms,latency_mean_ms,error_rate"
)
WORDS = [f"w{n}x" for n in range(5_000)]


def reference_words(n: int) -> list[str]:
    """The words of question number `n`. The first two are its reference."""
    return [WORDS[(n * step + n // 5_000) % 5_000] for step in (1, 7, 13, 31, 57, 91)]


def write_golden(size: int) -> str:
    """Write the golden set, and return the file's name."""
    with Path("golden.jsonl").open("w") as file:
        for n in range(size):
            words = reference_words(n)
            row = {
                "id": n,
                "answerable": n % 20 > 0,
                "question": f"What is {' '.join(words)} in part {n}?",
                "reference": " ".join(words[:2]),
                "relevant_ids": [f"d{n % 20_000}"],
                "expected_intent": f"i{n % 12}",
                "level": "abc"[n % 3],
            }
            file.write(json.dumps(row) + "\n")
    return file.name


def write_outputs(size: int, run: float) -> str:
    """Write a run's outputs, and return the file's name. Later runs are a little better."""
    rng = random.Random(run)
    with Path("out.jsonl").open("w") as file:
        for n in range(size):
            ids = [rng.randrange(20_000) for _ in range(5)]
            answer_words = []
            if rng.random() < 0.7 + run / 100:
                ids[min(int(rng.expovariate(1)), 4)] = n % 20_000
                answer_words = reference_words(n)[:2]
            answer_words += rng.sample(WORDS, 20)
            row = {
                "id": n,
                "answer": " ".join(answer_words) + ".",
                "context_ids": [f"d{i}" for i in ids],
                "contexts": [f"Passage {i}: {' '.join(WORDS[i % 4_900 :][:60])}" for i in ids],
                "predicted_intent": f"i{n % 12 if rng.random() < 0.9 else 0}",
                "latency_ms": round(rng.lognormvariate(6, 0.5), 1),
            }
            file.write(json.dumps(row) + "\n")
    return file.name
