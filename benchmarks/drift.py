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

KNOWN_INTENTS = 40
NEW_INTENTS = 2


def two_sets(
    by_intent: dict[str, list[str]], size: int, new_share: float, seed: int
) -> tuple[list[str], list[str], list[str]]:
    """Draw two sets of questions from the same intents, and plant new intents in the second.

    Returns:
        The first set, the second set, and the planted questions.
    """
    generator = random.Random(f"questions {seed}")
    intents = generator.sample(sorted(by_intent), KNOWN_INTENTS + NEW_INTENTS)
    known = [text for intent in intents[NEW_INTENTS:] for text in by_intent[intent]]
    novel = [text for intent in intents[:NEW_INTENTS] for text in by_intent[intent]]
    new = generator.sample(novel, round(size * new_share))
    drawn = generator.sample(known, 2 * size - len(new))
    return drawn[:size], drawn[size:] + new, new


def alarms(by_intent: dict[str, list[str]], size: int, new_share: float, trials: int) -> None:
    """Print how often drift is reported: the power, or with no new share the false-alarm rate."""
    reported = 0
    for seed in range(trials):
        before, after, _ = two_sets(by_intent, size, new_share, seed)
        reported += topics.shift(topics.word_vectors(before + after), size, seed).p <= LEVEL
    value, low, high = share_of(reported, trials)
    setting = f"{size} per side, {new_share:.0%} new"
    print(f"{setting}: {value:.1%} ({low:.1%} to {high:.1%}) of {trials}")


def named_topics(by_intent: dict[str, list[str]], database: Path, trials: int = 20) -> None:
    """Print how often a planted intent is named as a new topic, and how often another one is."""
    right = wrong = trials_named = 0
    for seed in range(trials):
        *sides, new = two_sets(by_intent, 500, 0.1, seed)
        base, current = (
            ragjury.evaluate(
                [{"question": text, "latency_ms": 1} for text in side], database=database
            )
            for side in sides
        )
        drift = ragjury.drift(base, current, embeddings="words")
        new_topics = [topic for topic in drift["topics"] if topic["change"] == "new"]
        hits = [topic["examples"][0]["question"] in new for topic in new_topics]
        right += hits.count(True)
        wrong += hits.count(False)
        trials_named += any(hits)
    print(
        f"500 per side, 10% new: a planted intent is called new in {trials_named} of {trials} "
        f"trials ({right} topics rightly, {wrong} wrongly)"
    )


def logging_cost(texts: list[str], database: Path) -> None:
    """Print how long a call of `Stream.log` takes, and how fast its records are stored."""
    stream = ragjury.Stream("chat", database=database)
    durations = []
    stream.log("warm", "up")
    stream.flush()
    began = time.perf_counter()
    for number, text in enumerate(texts):
        called_at = time.perf_counter()
        stream.log(text, text, contexts=[text * 10] * 5, latency_ms=10, user=number % 100)
        durations.append(time.perf_counter() - called_at)
    assert stream.flush(300)
    print(
        f"log(): median {statistics.median(durations) * 1e6:.0f} µs, "
        f"slowest {max(durations) * 1e3:.0f} ms; "
        f"{len(texts) / (time.perf_counter() - began):,.0f} records per second into SQLite"
    )


def main(folder: Path) -> None:
    """Run every measurement on the CLINC150 file in the data folder."""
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
        logging_cost([text for text, _ in data["train"][:5_000]], Path(scratch, "log.db"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
