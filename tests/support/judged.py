"""Cases for the scripted judge."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.results import scored_cases

RAGAS = [
    "faithfulness",
    "answer_relevancy",
    "answer_correctness",
    "context_recall",
    "context_precision",
]
CASE = {
    "id": "paris",
    "question": "What do you know about Paris?",
    "answer": "Paris lies on the Seine. Dragons built its walls.",
    "reference": "Paris lies on the Seine. Its museum holds paintings.",
    "contexts": [
        "Paris lies on the Seine.",
        "Rome has seven hills.",
        "In Paris, a museum holds its paintings.",
    ],
}


def towns(size):
    """Cases about towns. Every third answer has one unsupported claim of two."""
    return [
        {
            "id": f"t{n}",
            "question": f"Where is town{n}?",
            "answer": _town_answer(n),
            "reference": f"Town{n} lies on river{n}.",
            "contexts": [f"Sheep graze hill{n}.", f"Town{n} lies on river{n}."],
        }
        for n in range(size)
    ]


def _town_answer(n):
    answer = f"Town{n} lies on river{n}."
    if n % 3 == 0:
        answer += f" Dragons built wall{n}."
    return answer


def judged(metric, **changes):
    """Score `CASE`, with these changes, on one metric. The verdicts are the score's `claims`."""
    run = ragjury.evaluate([CASE | changes], metrics=metric)
    workspace = open_workspace()
    ((_, scores),) = scored_cases(workspace, workspace.run(run.name))
    return scores[metric]


def set_judge(**options):
    """Write a ragjury.toml with these settings for the judge."""
    lines = [f"{name} = {value}\n" for name, value in options.items()]
    Path("ragjury.toml").write_text("[judge]\n" + "".join(lines))


def in_a_loop(work):
    """Run a coroutine in another thread, since Playwright may be running a loop in this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, work).result()
