"""Cases for the scripted judge."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import ragjury

RAGAS = [
    *("faithfulness", "answer_relevancy", "answer_correctness"),
    *("context_recall", "context_precision"),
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
    """Every third answer has one unsupported claim of two."""
    return [
        {
            "id": f"t{n}",
            "question": f"Where is town{n}?",
            "answer": f"Town{n} lies on river{n}." + f" Dragons built wall{n}." * (n % 3 == 0),
            "reference": f"Town{n} lies on river{n}.",
            "contexts": [f"Sheep graze hill{n}.", f"Town{n} lies on river{n}."],
        }
        for n in range(size)
    ]


def judged(metric, **changes):
    """One metric on one case: its score, with the verdicts as `claims`."""
    run = ragjury.evaluate([CASE | changes], metrics=metric)
    ((_, scores),) = run._scored_cases()
    return scores[metric]


def set_judge(**options):
    with open("ragjury.toml", "w") as file:  # noqa: PTH123
        file.write("[judge]\n" + "".join(f"{name} = {value}\n" for name, value in options.items()))


def in_a_loop(work):
    """In another thread, since Playwright may be running a loop in this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, work).result()
