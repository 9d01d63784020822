"""How busy the judge's slots are kept, beside Ragas's own `evaluate` on the same server.

Run: python -m benchmarks.llm_judges
"""

import logging
import multiprocessing
import os
import random
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

from tests.support.judge_server import JudgeServer
from tests.support.postgres import Postgres, find_programs

CASES, SLOTS, CALL_S = 500, 32, 0.2
FIVE = [
    *("faithfulness", "answer_relevancy", "answer_correctness"),
    *("context_recall", "context_precision"),
]


def cases() -> list[dict[str, Any]]:
    rng = random.Random(0)

    def text(sentences: int) -> str:
        words = (" ".join(f"w{rng.randrange(3000)}" for _ in range(14)) for _ in range(sentences))
        return " ".join(f"The {sentence}." for sentence in words)

    rows = []
    for n in range(CASES):
        fact = text(2)
        rows.append(
            {
                "question": f"Question {n}: {text(1)}",
                "answer": f"{fact} {text(n % 3)}",
                "reference": f"{fact} {text(1)}",
                "contexts": rng.sample([f"{fact} {text(8)}", text(10), text(10)], 3),
            }
        )
    return rows


def ours(metrics: list[str], database: str) -> Callable[[], float]:
    import ragjury._judge.transport

    rows = cases()
    ragjury.evaluate([{**rows[0], "question": "Warm?"}], metrics=metrics[:1], database="warm.db")

    def run() -> float:
        found = ragjury.evaluate(rows, metrics=metrics, database=database).metrics
        assert all(aggregate.scored == CASES for aggregate in found.values())
        return found["faithfulness"].value or 0

    return run


def theirs(metrics: list[str], database: str) -> Callable[[], float]:
    os.environ["RAGAS_DO_NOT_TRACK"] = "true"
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    import ragas
    import ragas.metrics
    from langchain_openai import ChatOpenAI, OpenAIEmbeddings

    names = {"question": "user_input", "answer": "response", "contexts": "retrieved_contexts"}
    dataset = ragas.EvaluationDataset.from_list(
        [{names.get(key, key): value for key, value in row.items()} for row in cases()]
    )

    def run() -> float:
        result: Any = ragas.evaluate(
            dataset,
            [getattr(ragas.metrics, name) for name in metrics],
            llm=ChatOpenAI(model="gpt-4o-mini"),
            embeddings=OpenAIEmbeddings(check_embedding_ctx_length=False),
            run_config=ragas.RunConfig(max_workers=SLOTS),
            raise_exceptions=True,
            show_progress=False,
        )
        return float(result.to_pandas()["faithfulness"].mean())

    return run


def timed(tool: Any, metrics: list[str], database: str) -> tuple[float, float, float]:
    """In a process of its own, so that it does not share the server's interpreter."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("ragjury.toml").write_text(f"[judge]\nconcurrency = {SLOTS}\n")
        run = tool(metrics, database)
        began = time.monotonic()
        value = run()
        return began, time.monotonic(), value


def main() -> None:
    postgres = Postgres(find_programs(), fsync="on")
    print(
        "| Metrics | Tool | Calls | Slots busy | At 200 ms a call | Time | Ratio | Faithfulness |"
    )
    print("|---|---|---|---|---|---|---|---|")
    try:
        for metrics in (FIVE[:1], FIVE):
            peer_s = 0.0
            for name, tool, database in (
                ("Ragas `evaluate`", theirs, ""),
                ("RagJury, SQLite", ours, "bench.db"),
                ("RagJury, PostgreSQL", ours, postgres.new_database()),
            ):
                with JudgeServer(CALL_S) as server:
                    os.environ.update(server.environment)
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        began, ended, value = pool.apply(timed, (tool, metrics, database))
                calls = [call for call in server.calls if call.began > began]
                # Our trial calls, one for each model, come before the job starts.
                job = calls[0 if tool is theirs else 1 + (len(metrics) > 1) :]
                span = max(call.ended for call in job) - job[0].began
                busy = sum(call.ended - call.began for call in job) / (SLOTS * span)
                # The server itself is a little late, which this does not count as work.
                nominal = len(job) * CALL_S / (SLOTS * span)
                peer_s = peer_s or ended - began
                print(
                    f"| {len(metrics)} | {name} | {len(calls):,} | {busy:.1%} | {nominal:.1%} | "
                    f"{ended - began:.1f} s | {(ended - began) / peer_s:.2f} | {value:.4f} |",
                    flush=True,
                )
    finally:
        postgres.remove()


if __name__ == "__main__":
    main()
