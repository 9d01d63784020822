"""The drift test's false alarms and power on CLINC150's questions, and what logging costs.

python -m benchmarks.drift DATA_FOLDER
"""

import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import ragjury
from ragjury._statistics import topics
from ragjury._statistics.intervals import share_of
from ragjury._statistics.paired import LEVEL

NEW_INTENTS = 2


def two_sets(
    by_intent: dict[str, list[str]], size: int, new_share: float, seed: int
) -> tuple[list[str], list[str], list[str]]:
    """Questions of 40 intents; the second set has a share from two others. Also those."""
    chance = random.Random(f"questions {seed}")
    intents = chance.sample(sorted(by_intent), 40 + NEW_INTENTS)
    usual, novel = (
        [text for intent in part for text in by_intent[intent]]
        for part in (intents[NEW_INTENTS:], intents[:NEW_INTENTS])
    )
    new = chance.sample(novel, round(size * new_share))
    drawn = chance.sample(usual, 2 * size - len(new))
    return drawn[:size], drawn[size:] + new, new


def alarms(by_intent: dict[str, list[str]], size: int, new_share: float, trials: int) -> None:
    found = 0
    for seed in range(trials):
        before, after, _ = two_sets(by_intent, size, new_share, seed)
        found += topics.shift(topics.word_vectors(before + after), size, seed).p <= LEVEL
    value, low, high = share_of(found, trials)
    print(f"{size} a side, {new_share:.0%} new: {value:.1%} ({low:.1%} to {high:.1%}) of {trials}")


def named_topics(by_intent: dict[str, list[str]], database: Path, trials: int = 20) -> None:
    right = wrong = trials_named = 0
    for seed in range(trials):
        *sides, new = two_sets(by_intent, 500, 0.1, seed)
        base, current = (
            ragjury.evaluate(
                [{"question": text, "latency_ms": 1} for text in side], database=database
            )
            for side in sides
        )
        found = ragjury.drift(base, current, embeddings="words")["topics"]
        hits = [t["examples"][0]["question"] in new for t in found if t["change"] == "new"]
        right, wrong = right + sum(hits), wrong + hits.count(False)
        trials_named += any(hits)
    print(
        f"500 a side, 10% new: a planted intent is called new in {trials_named} of {trials} trials "
        f"({right} topics rightly, {wrong} wrongly)"
    )


def logging(texts: list[str], database: Path) -> None:
    stream, calls = ragjury.Stream("chat", database=database), []
    stream.log("warm", "up")
    stream.flush()
    began = time.perf_counter()
    for number, text in enumerate(texts):
        at = time.perf_counter()
        stream.log(text, text, contexts=[text * 10] * 5, latency_ms=10, user=number % 100)
        calls.append(time.perf_counter() - at)
    assert stream.flush(300)
    print(
        f"log(): median {statistics.median(calls) * 1e6:.0f} µs, "
        f"slowest {max(calls) * 1e3:.0f} ms; "
        f"{len(texts) / (time.perf_counter() - began):,.0f} records a second into SQLite"
    )


def main(folder: Path) -> None:
    data = json.loads((folder / "labels" / "clinc150.json").read_text(encoding="utf-8"))
    by_intent: dict[str, list[str]] = {}
    for text, intent in data["train"] + data["val"] + data["test"]:
        by_intent.setdefault(intent, []).append(text)
    for size in (20, 200):
        alarms(by_intent, size, 0, 1_000)
    for size, share in ((200, 0.1), (200, 0.2), (500, 0.1)):
        alarms(by_intent, size, share, 100)
    with tempfile.TemporaryDirectory() as scratch:
        named_topics(by_intent, Path(scratch, "drift.db"))
        logging([text for text, _ in data["train"][:5_000]], Path(scratch, "log.db"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
