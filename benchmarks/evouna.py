"""How often answer_match agrees with people, on EVOUNA's Natural Questions.

Run: python -m benchmarks.evouna DATA_FOLDER
"""

import json
import sys
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

import ragjury
from benchmarks.measuring import print_table, scratch_folder
from ragjury import metric
from ragjury.text import answer_tokens

SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")


def answers(folder: Path) -> Iterator[dict[str, Any]]:
    """The answers that people labelled right or wrong. A question's hash decides its split."""
    rows = json.loads((folder / "answers" / "evouna_nq.json").read_text(encoding="utf-8"))
    for number, row in enumerate(rows):
        is_held_out = sha256(row["question"].encode()).digest()[0] % 2
        for system in SYSTEMS:
            if not row["improper"] and row[f"judge_{system}"] is not None:
                yield {
                    "id": f"{number} {system}",
                    "question": row["question"],
                    "reference": row["golden_answer"].split("/"),
                    "answer": str(row[f"answer_{system}"] or ""),
                    "system": system,
                    "split": "held out" if is_held_out else "development",
                    "right": row[f"judge_{system}"],
                }


@metric
def contains(answer: str, reference: list[str]) -> bool:
    """The baseline: whether the answer contains all the words of a reference, in order."""
    words = f" {' '.join(answer_tokens(answer))} "
    return any(f" {' '.join(answer_tokens(text))} " in words for text in reference)


def main(folder: Path) -> None:
    """Print each metric's agreement with people."""
    rows = list(answers(folder))
    with scratch_folder():
        cases = ragjury.evaluate(rows, metrics=["exact_match", "answer_match", contains]).cases()
    table = []
    for split, name in (
        ("held out", "exact_match"),
        ("held out", "contains"),
        ("held out", "answer_match"),
        ("development", "answer_match"),
    ):
        part = cases[cases["split"] == split]
        labelled_right = part["right"] == "true"
        passed = part[name] == 1
        # Five answers share a question, so the bootstrap resamples questions.
        sums, sizes = (
            (labelled_right == passed).groupby(part["question"]).agg(["sum", "size"]).to_numpy().T
        )
        draws = np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))
        low, high = np.quantile(sums[draws].sum(axis=1) / sizes[draws].sum(axis=1), [0.025, 0.975])
        table.append(
            [
                f"`{name}`",
                f"{split}, {len(part):,}",
                f"{(labelled_right == passed).mean():.1%} ({low:.1%} to {high:.1%})",
                f"{(labelled_right & ~passed).sum():,} of {labelled_right.sum():,}",
                f"{(~labelled_right & passed).sum():,} of {(~labelled_right).sum():,}",
            ]
        )
    print_table(["Metric", "Answers", "Agrees", "Right ones failed", "Wrong ones passed"], table)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
