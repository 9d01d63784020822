"""Write the router's first examples and its golden set: python prepare.py clinc150.json"""

import json
import sys
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
EXAMPLES_AN_INTENT = 10


def write(name: str, rows: list[list[str]]) -> None:
    lines = (json.dumps({"question": text, "expected_intent": intent}) for text, intent in rows)
    (HERE / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    data = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    seed, seen = [], Counter[str]()
    for row in data["train"]:
        seen[row[1]] += 1
        if seen[row[1]] <= EXAMPLES_AN_INTENT:
            seed.append(row)
    write("seed.jsonl", seed)
    write("golden.jsonl", data["test"] + data["oos_test"])
