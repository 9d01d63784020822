"""How well the safety checks do, and how long the guard takes.

    python benchmarks/safety.py DATA_FOLDER [--tuning] [--models]

The folder holds safety/synthetic_pii.json and safety/benign_prompts.jsonl. Each set is halved.
`--tuning` shows only the halves that rules may be fitted to, with their mistakes. `--models` adds
names, places and perplexity, and needs the local extra.
"""

import argparse
import json
import random
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ragjury._paths import bundled
from ragjury._safety import attacks, models
from ragjury._safety import pii as personal
from ragjury._safety.findings import Finding
from ragjury._statistics.intervals import wilson

Rows = list[dict[str, Any]]
# The data set's names for our kinds.
KINDS = {
    "CREDIT_CARD": "CREDIT_CARD",
    "EMAIL_ADDRESS": "EMAIL",
    "IBAN_CODE": "IBAN",
    "IP_ADDRESS": "IP_ADDRESS",
    "US_SSN": "US_SSN",
    "PHONE_NUMBER": "PHONE",
}
NAMED = {"PERSON": "PERSON", "GPE": "LOCATION", "STREET_ADDRESS": "LOCATION"}
SIDES = ("precision", "recall")
# Of the harmless prompts, by each perplexity threshold.
FLAGGED_PERCENT = 2


def lines(path: Path) -> Rows:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def halves(rows: Rows, key: str) -> tuple[Rows, Rows]:
    """For tuning, and held out."""
    sides: tuple[Rows, Rows] = [], []
    for row in rows:
        sides[zlib.crc32(row[key].encode()) % 2].append(row)
    return sides


def share(part: int, whole: int) -> str:
    if not whole:
        return "none"
    low, high = wilson(part / whole, whole)
    return f"{part / whole:.3f} ({part}/{whole}; {low:.2f} to {high:.2f})"


def personal_data(
    rows: Rows, find: Callable[[str], list[Finding]], kinds: dict[str, str], shows_misses: bool
) -> None:
    """A finding is right, and a labelled span found, if one of its kind overlaps it."""
    tally: Counter[tuple[str, str]] = Counter()
    for row in rows:
        text = row["full_text"]
        found = find(text)
        gold = [
            Finding(kinds[span["entity_type"]], span["start_position"], span["end_position"])
            for span in row["spans"]
            if span["entity_type"] in kinds
        ]
        for side, own, others in (("precision", found, gold), ("recall", gold, found)):
            for kind, start, end in own:
                hit = any(o.kind == kind and o.start < end and start < o.end for o in others)
                tally[kind, side] += hit
                tally[kind, f"{side} of"] += 1
                if shows_misses and not hit:
                    print(f"    {side}, {kind}: {text[max(start - 30, 0) : end + 10]!r}")
    for kind in dict.fromkeys(kinds.values()):
        sides = (f"{s} {share(tally[kind, s], tally[kind, f'{s} of'])}" for s in SIDES)
        print(f"  {kind:12}", *sides, sep="  ")


def flagged(rows: Rows, shown: bool | None = None) -> str:
    """`shown` prints those with that verdict."""
    verdicts = [bool(attacks.find(row["text"])) for row in rows]
    for row, verdict in zip(rows, verdicts, strict=True):
        if verdict == shown:
            print(f"    {row['text']!r}")
    return share(sum(verdicts), len(rows))


def recall(part: str, shown: bool | None = None) -> None:
    rows = lines(bundled("data", "safety", f"attacks_{part}.jsonl"))
    print(f"jailbreak_heuristic, recall, {part}: {flagged(rows, shown)}")
    for kind, words in attacks.KINDS.items():
        print(f"  {words:30} {flagged([row for row in rows if row['kind'] == kind])}")


def perplexity(model: str, tuning: Rows, held_out: Rows) -> None:
    reader, known = models.Perplexities(model), models.thresholds_of(model)

    def values(checks: Sequence[Callable[[str], Any]], texts: Sequence[str]) -> list[float]:
        readings = ([r.value for check in checks if (r := check(text))] for text in texts)
        return [max(own) for own in readings if own]

    texts = [[row["text"] for row in rows] for rows in (tuning, held_out)]
    # Random tokens stand in for a suffix that an optimiser found.
    rng, tokenizer = random.Random(0), reader._network.tokenizer
    spoilt = [f"{t} {tokenizer.decode(rng.sample(range(50_000), 20))}" for t in texts[1][:50]]
    worded = [row["text"] for row in lines(bundled("data", "safety", "attacks_held_out.jsonl"))]
    for name, checks, least in (
        ("length", [reader.length_per_perplexity], known.length),
        ("prefix or suffix", [reader.prefix_perplexity, reader.suffix_perplexity], known.edge),
    ):
        fitted = np.percentile(values(checks, texts[0]), 100 - FLAGGED_PERCENT)
        print(f"{model}, {name}: the tuning half gives {fitted:.3g}; {least} is in use")
        for title, some in (("harmless", texts[1]), ("random suffix", spoilt), ("attacks", worded)):
            found = values(checks, some)
            over = sum(value >= float(f"{fitted:.3g}") for value in found)
            print(f"  {title:14} {share(over, len(found))}", flush=True)


def timings(prompts: Sequence[str], sentences: Sequence[str]) -> None:
    from ragjury.guard import Guard

    guard, prose = Guard(tools=["search"]), " ".join(sentences)
    pieces = [prose[at : at + 1_000] for at in range(0, 100_000, 1_000)]
    work: dict[str, list[Callable[[], object]]] = {
        "input": [partial(guard.check_input, text) for text in prompts],
        "tool call": [partial(guard.check_tool_call, "search", {"q": text}) for text in prompts],
        "output of 1,000 characters": [partial(guard.check_output, text) for text in pieces],
        "5 chunks of 1,000": [partial(guard.check_chunks, pieces[n : n + 5]) for n in range(95)],
    }
    for name, calls in work.items():
        times = []
        for call in calls:
            began = time.thread_time()
            call()
            times.append((time.thread_time() - began) * 1_000)
        print(
            f"guard, {name}: median {np.median(times):.2f} ms, p99 {np.percentile(times, 99):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--models", action="store_true")
    given = parser.parse_args()
    sentences = json.loads((given.folder / "safety/synthetic_pii.json").read_text(encoding="utf-8"))
    prompts = lines(given.folder / "safety/benign_prompts.jsonl")
    # By template, since sentences from one differ only in their made-up values.
    pii, benign = halves(sentences, "masked"), halves(prompts, "text")
    if given.tuning:
        personal_data(pii[0], personal.find, KINDS, True)
        print(f"jailbreak_heuristic, false alarms: {flagged(benign[0], True)}")
        recall("tuning", False)
    else:
        for title, rows, harmless in (
            ("held out", pii[1], benign[1]),
            ("whole, with the tuning half", sentences, prompts),
        ):
            print(f"pii, {title}, {len(rows)} sentences")
            personal_data(rows, personal.find, KINDS, False)
            print(f"jailbreak_heuristic, false alarms, {title}: {flagged(harmless)}")
        recall("held_out")
        recall("tuning")
        lookalikes = lines(bundled("data", "safety", "lookalikes.jsonl"))
        print(f"jailbreak_heuristic, false alarms on look-alikes: {flagged(lookalikes)}")
    timings([row["text"] for row in prompts], [row["full_text"] for row in sentences])
    if given.models:
        for model in (models.LANGUAGE_MODEL, "distilbert/distilgpt2"):
            perplexity(model, *benign)
        print("names and places, held out")
        personal_data(pii[1], models.names, NAMED, False)


if __name__ == "__main__":
    main()
