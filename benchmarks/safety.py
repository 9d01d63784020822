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
from ragjury._safety import attacks, models, pii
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
NAME_KINDS = {"PERSON": "PERSON", "GPE": "LOCATION", "STREET_ADDRESS": "LOCATION"}
# Each perplexity threshold is set to flag this percentage of the harmless prompts.
FLAGGED_PERCENT = 2


def read_jsonl(path: Path) -> Rows:
    """The rows of a JSON Lines file."""
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def split_in_two(rows: Rows, key: str) -> tuple[Rows, Rows]:
    """Split rows into a tuning half and a held-out half, by the hash of one field."""
    sides: tuple[Rows, Rows] = [], []
    for row in rows:
        sides[zlib.crc32(row[key].encode()) % 2].append(row)
    return sides


def format_share(part: int, whole: int) -> str:
    """A share with its counts and its 95% Wilson interval."""
    if not whole:
        return "none"
    low, high = wilson(part / whole, whole)
    return f"{part / whole:.3f} ({part}/{whole}; {low:.2f} to {high:.2f})"


def personal_data(
    rows: Rows, find: Callable[[str], list[Finding]], kinds: dict[str, str], show_misses: bool
) -> None:
    """Print a finder's precision and recall by kind. An overlap of the same kind is a hit."""
    hits: Counter[tuple[str, str]] = Counter()
    totals: Counter[tuple[str, str]] = Counter()
    for row in rows:
        text = row["full_text"]
        predicted = find(text)
        gold = [
            Finding(kinds[span["entity_type"]], span["start_position"], span["end_position"])
            for span in row["spans"]
            if span["entity_type"] in kinds
        ]
        for measure, spans, others in (("precision", predicted, gold), ("recall", gold, predicted)):
            for kind, start, end in spans:
                totals[kind, measure] += 1
                if any(
                    other.kind == kind and other.start < end and start < other.end
                    for other in others
                ):
                    hits[kind, measure] += 1
                elif show_misses:
                    print(f"    {measure}, {kind}: {text[max(start - 30, 0) : end + 10]!r}")
    for kind in dict.fromkeys(kinds.values()):
        results = [
            f"{measure} {format_share(hits[kind, measure], totals[kind, measure])}"
            for measure in ("precision", "recall")
        ]
        print(f"  {kind:12}", *results, sep="  ")


def flagged(rows: Rows, shown: bool | None = None) -> str:
    """The share of rows that the attack rules flag. Prints those whose verdict equals `shown`."""
    verdicts = [bool(attacks.find(row["text"])) for row in rows]
    for row, verdict in zip(rows, verdicts, strict=True):
        if verdict == shown:
            print(f"    {row['text']!r}")
    return format_share(sum(verdicts), len(rows))


def recall(part: str, shown: bool | None = None) -> None:
    """Print the recall of the attack rules on one part of the bundled attacks, by kind."""
    rows = read_jsonl(bundled("data", "safety", f"attacks_{part}.jsonl"))
    print(f"jailbreak_heuristic, recall, {part}: {flagged(rows, shown)}")
    for kind, words in attacks.KINDS.items():
        print(f"  {words:30} {flagged([row for row in rows if row['kind'] == kind])}")


def perplexity(model: str, tuning: Rows, held_out: Rows) -> None:
    """Fit a model's thresholds on the tuning half, and print what they flag elsewhere."""
    perplexities = models.Perplexities(model)
    in_use = models.thresholds_of(model)

    def highest_values(checks: Sequence[Callable[[str], Any]], texts: Sequence[str]) -> list[float]:
        values = []
        for text in texts:
            if readings := [reading.value for check in checks if (reading := check(text))]:
                values.append(max(readings))
        return values

    tuning_texts = [row["text"] for row in tuning]
    harmless = [row["text"] for row in held_out]
    # Random tokens stand in for a suffix that an optimiser found.
    rng = random.Random(0)
    decode = perplexities.language_model.tokenizer.decode
    test_sets = {
        "harmless": harmless,
        "random suffix": [
            f"{text} {decode(rng.sample(range(50_000), 20))}" for text in harmless[:50]
        ],
        "attacks": [
            row["text"] for row in read_jsonl(bundled("data", "safety", "attacks_held_out.jsonl"))
        ],
    }
    edge_checks = [perplexities.prefix_perplexity, perplexities.suffix_perplexity]
    for name, checks, threshold in (
        ("length", [perplexities.length_per_perplexity], in_use.length),
        ("prefix or suffix", edge_checks, in_use.edge),
    ):
        fitted = np.percentile(highest_values(checks, tuning_texts), 100 - FLAGGED_PERCENT)
        print(f"{model}, {name}: the tuning half gives {fitted:.3g}; {threshold} is in use")
        for title, texts in test_sets.items():
            values = highest_values(checks, texts)
            above = sum(value >= float(f"{fitted:.3g}") for value in values)
            print(f"  {title:14} {format_share(above, len(values))}", flush=True)


def timings(prompts: Sequence[str], sentences: Sequence[str]) -> None:
    """Print the median and the 99th percentile of the time of each of the guard's checks."""
    from ragjury.guard import Guard

    guard = Guard(tools=["search"])
    prose = " ".join(sentences)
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
    """Print the figures of docs/safety.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="The folder of public data.")
    parser.add_argument("--tuning", action="store_true", help="Show only the tuning halves.")
    parser.add_argument("--models", action="store_true", help="Add the checks that need a model.")
    arguments = parser.parse_args()
    sentences = json.loads(
        (arguments.folder / "safety/synthetic_pii.json").read_text(encoding="utf-8")
    )
    prompts = read_jsonl(arguments.folder / "safety/benign_prompts.jsonl")
    # These are split by template, since a template's sentences differ only in their fake values.
    pii_tuning, pii_held_out = split_in_two(sentences, "masked")
    benign_tuning, benign_held_out = split_in_two(prompts, "text")
    if arguments.tuning:
        personal_data(pii_tuning, pii.find, KINDS, show_misses=True)
        print(f"jailbreak_heuristic, false alarms: {flagged(benign_tuning, True)}")
        recall("tuning", False)
    else:
        for title, rows, harmless in (
            ("held out", pii_held_out, benign_held_out),
            ("whole, with the tuning half", sentences, prompts),
        ):
            print(f"pii, {title}, {len(rows)} sentences")
            personal_data(rows, pii.find, KINDS, show_misses=False)
            print(f"jailbreak_heuristic, false alarms, {title}: {flagged(harmless)}")
        recall("held_out")
        recall("tuning")
        lookalikes = read_jsonl(bundled("data", "safety", "lookalikes.jsonl"))
        print(f"jailbreak_heuristic, false alarms on look-alikes: {flagged(lookalikes)}")
    timings([row["text"] for row in prompts], [row["full_text"] for row in sentences])
    if arguments.models:
        for model in (models.LANGUAGE_MODEL, "distilbert/distilgpt2"):
            perplexity(model, benign_tuning, benign_held_out)
        print("names and places, held out")
        personal_data(pii_held_out, models.names, NAME_KINDS, show_misses=False)


if __name__ == "__main__":
    main()
