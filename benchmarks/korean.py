"""How the rule for Korean endings does on KorQuAD. Run: python -m benchmarks.korean DATA_FOLDER

People marked each answer inside a passage. The whole words around it, with whatever ending they
have there, say the same; the answer to another question on that passage mostly does not.
"""

import json
import re
import sys
from itertools import permutations
from pathlib import Path

from benchmarks.measuring import print_table
from ragjury import Case
from ragjury._core.settings import Settings
from ragjury._features.scoring.apply import apply
from ragjury._features.scoring.registry import select_metrics


def main(folder: Path) -> None:
    (file,) = (path for path in (folder / "qa").iterdir() if "korquad" in path.name.lower())
    same, other = [], []
    for article in json.loads(file.read_text(encoding="utf-8"))["data"]:
        for paragraph in article["paragraphs"]:
            inflected = {}
            for marked in (question["answers"][0] for question in paragraph["qas"]):
                after = paragraph["context"][marked["answer_start"] + len(marked["text"]) :]
                if ending := re.match("[가-힣]+", after):
                    inflected[marked["text"]] = marked["text"] + ending[0]
            same += [Case(id="", reference=[a], answer=b) for a, b in inflected.items()]
            other += [
                Case(id="", reference=[a], answer=inflected[b])
                for a, b in permutations(inflected, 2)
                if a not in b and b not in a
            ]
    rows = []
    for offer in select_metrics(Settings(), ["answer", "reference"], "exact_match,answer_match"):
        found = (apply(offer.evaluator, [offer.metric], cases, ()) for cases in (same, other))
        name = offer.metric.name
        shares = (sum(s[name].value or 0 for s in scores) / len(scores) for scores in found)
        rows.append([f"`{name}`", *(f"{share:.1%}" for share in shares)])
    header = [f"The answer with its ending ({len(same):,})", f"Another answer ({len(other):,})"]
    print_table(["Accepted by", *header], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
