"""Write the router's first examples and its golden set: python prepare.py clinc150.json"""

import json
import sys
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
EXAMPLES_PER_INTENT = 10


def write(name: str, rows: list[list[str]]) -> None:
    """Write pairs of a question and its intent to a JSON Lines file beside this script."""
    lines = (json.dumps({"question": text, "expected_intent": intent}) for text, intent in rows)
    (HERE / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    data = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    seed = []
    examples_by_intent: Counter[str] = Counter()
    for question, intent in data["train"]:
        examples_by_intent[intent] += 1
        if examples_by_intent[intent] <= EXAMPLES_PER_INTENT:
            seed.append([question, intent])
    write("seed.jsonl", seed)
    write("golden.jsonl", data["test"] + data["oos_test"])
