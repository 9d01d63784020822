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

CASES = 500
SLOTS = 32
CALL_SECONDS = 0.2
METRICS = [
    "faithfulness",
    "answer_relevancy",
    "answer_correctness",
    "context_recall",
    "context_precision",
]


def cases() -> list[dict[str, Any]]:
    """Synthetic cases, in which the answer, the reference and one passage share a fact."""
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


def prepare_ragjury(metrics: list[str], database: str) -> Callable[[], float]:
    """Load RagJury, and return the work to time. The work returns the mean faithfulness."""
    import ragjury._judge.transport

    rows = cases()
    ragjury.evaluate([{**rows[0], "question": "Warm?"}], metrics=metrics[:1], database="warm.db")

    def run() -> float:
        aggregates = ragjury.evaluate(rows, metrics=metrics, database=database).metrics
        assert all(aggregate.scored == CASES for aggregate in aggregates.values())
        return aggregates["faithfulness"].value or 0

    return run


def prepare_ragas(metrics: list[str], database: str) -> Callable[[], float]:
    """Load Ragas, and return the work to time. The work returns the mean faithfulness."""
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
            llm=ChatOpenAI(model=os.environ["RAGJURY_JUDGE_MODEL"]),
            embeddings=OpenAIEmbeddings(check_embedding_ctx_length=False),
            run_config=ragas.RunConfig(max_workers=SLOTS),
            raise_exceptions=True,
            show_progress=False,
        )
        return float(result.to_pandas()["faithfulness"].mean())

    return run


def timed(prepare: Any, metrics: list[str], database: str) -> tuple[float, float, float]:
    """Run one tool, and return its start time, its end time and the mean faithfulness.

    This runs in a process of its own, so that the tool does not share the server's interpreter.
    """
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("ragjury.toml").write_text(f"[judge]\nconcurrency = {SLOTS}\n")
        run = prepare(metrics, database)
        began = time.monotonic()
        value = run()
        return began, time.monotonic(), value


def main() -> None:
    """Print a row for each tool, with one metric and then with five."""
    postgres = Postgres(find_programs(), fsync="on")
    print(
        "| Metrics | Tool | Calls | Slots busy | At 200 ms per call | Time | Ratio | Faithfulness |"
    )
    print("|---|---|---|---|---|---|---|---|")
    try:
        for metrics in (METRICS[:1], METRICS):
            ragas_seconds = 0.0
            for name, prepare, database in (
                ("Ragas `evaluate`", prepare_ragas, ""),
                ("RagJury, SQLite", prepare_ragjury, "bench.db"),
                ("RagJury, PostgreSQL", prepare_ragjury, postgres.new_database()),
            ):
                with JudgeServer(CALL_SECONDS) as server:
                    os.environ.update(server.environment)
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        began, ended, value = pool.apply(timed, (prepare, metrics, database))
                calls = [call for call in server.calls if call.began > began]
                job = calls
                if prepare is prepare_ragjury:
                    # A trial call per model precedes the job. Five metrics also need embeddings.
                    trial_calls = 2 if len(metrics) > 1 else 1
                    job = calls[trial_calls:]
                span = max(call.ended for call in job) - job[0].began
                busy = sum(call.ended - call.began for call in job) / (SLOTS * span)
                # The server itself is a little late, which this does not count as work.
                nominal = len(job) * CALL_SECONDS / (SLOTS * span)
                seconds = ended - began
                if prepare is prepare_ragas:
                    ragas_seconds = seconds
                print(
                    f"| {len(metrics)} | {name} | {len(calls):,} | {busy:.1%} | {nominal:.1%} | "
                    f"{seconds:.1f} s | {seconds / ragas_seconds:.2f} | {value:.4f} |",
                    flush=True,
                )
    finally:
        postgres.remove()


if __name__ == "__main__":
    main()
