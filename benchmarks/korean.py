"""How well the rule for Korean endings works, on KorQuAD.

Run: python -m benchmarks.korean DATA_FOLDER

People marked each answer inside a passage. The answer with the ending that it has there means the
same, and should match. The answer to another question on that passage mostly should not.
"""

import json
import re
import sys
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.measuring import print_table
from ragjury import Case
from ragjury._core.settings import Settings
from ragjury._features.scoring.apply import apply
from ragjury._features.scoring.registry import select_metrics


def inflected_answers(paragraph: dict[str, Any]) -> dict[str, str]:
    """Each marked answer that has an ending in the paragraph, and that answer with its ending."""
    inflected = {}
    for question in paragraph["qas"]:
        marked = question["answers"][0]
        rest = paragraph["context"][marked["answer_start"] + len(marked["text"]) :]
        if ending := re.match("[가-힣]+", rest):
            inflected[marked["text"]] = marked["text"] + ending[0]
    return inflected


def main(folder: Path) -> None:
    """Print the share of matching and of different answers that each metric accepts."""
    (file,) = (path for path in (folder / "qa").iterdir() if "korquad" in path.name.lower())
    matching = []
    different = []
    for article in json.loads(file.read_text(encoding="utf-8"))["data"]:
        for paragraph in article["paragraphs"]:
            inflected = inflected_answers(paragraph)
            for reference, answer in inflected.items():
                matching.append(Case(id="", reference=[reference], answer=answer))
            for reference, other in permutations(inflected, 2):
                if reference not in other and other not in reference:
                    different.append(Case(id="", reference=[reference], answer=inflected[other]))

    rows = []
    for bound in select_metrics(Settings(), ["answer", "reference"], "exact_match,answer_match"):
        name = bound.metric.name
        row = [f"`{name}`"]
        for cases in (matching, different):
            results = apply(bound.evaluator, [bound.metric], cases, ())
            row.append(f"{fmean(scores[name].value or 0 for scores in results):.1%}")
        rows.append(row)
    header = [
        "Accepted by",
        f"The answer with its ending ({len(matching):,})",
        f"Another answer ({len(different):,})",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
