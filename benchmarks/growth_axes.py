"""The axes that `benchmarks.growth` grows: for each, its files and the operations on them."""

import csv
import json
import random
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring.online_scoring import score_new_records
from ragjury._features.monitoring.streams import list_streams

Row = dict[str, Any]
# The arguments of a command, in which {size} stands for the size; or a function of the size.
Operation = str | Callable[[int], object]


class Axis(NamedTuple):
    """One way in which the input can grow. `size` is the smaller of the two that are measured."""

    size: int
    write_files: Callable[[int], object]
    operations: Sequence[Operation]
    min_size: int = 4


_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_WORDS = ["".join(random.Random(n).choices(_SYLLABLES, k=3)) for n in range(5_000)]
# Zipf's law, as in real text.
_CUMULATIVE_WEIGHTS = list(accumulate(1 / rank for rank in range(10, len(_WORDS) + 10)))


def sentence(seed: object) -> str:
    """Twelve random words and a number, the same for the same seed."""
    rng = random.Random(str(seed))
    words = rng.choices(_WORDS, cum_weights=_CUMULATIVE_WEIGHTS, k=12)
    return f"{' '.join(words).capitalize()} {rng.randrange(500)}."


def case(number: int, run: object) -> Row:
    """A short case. Whether its answer is right depends on the run."""
    fact = sentence(number)
    rng = random.Random(f"{run} {number}")
    return {
        "id": f"q{number}",
        "question": f"What is {fact[:-1]}?",
        "reference": fact.split()[1],
        "answer": fact if rng.random() < 0.7 else sentence(-number - 1),
        "relevant_ids": [f"p{number}"],
        "context_ids": [f"p{number + rng.randrange(2)}"],
        "contexts": [fact],
        "latency_ms": rng.randrange(100, 900),
        "topic": f"topic {number % 4}",
    }


def write_rows(name: str, rows: Iterable[Row]) -> None:
    with Path(name).open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def two_runs(count: int, change: Callable[[int, str], Row] = lambda *_: {}) -> None:
    """Write a.jsonl and b.jsonl, with what `change` gives for each case's number and run."""
    for run in "ab":
        write_rows(f"{run}.jsonl", (case(n, run) | change(n, run) for n in range(count)))


def on_two_runs(by: str = "topic", options: str = "") -> list[Operation]:
    """What a researcher does with two files."""
    return [
        "preview a.jsonl",
        f"evaluate a.jsonl {options}".strip(),
        f"evaluate b.jsonl {options}".strip(),
        f"show b --by {by}",
        "compare a b --by topic",
        "failures b",
        "gate b --baseline a",
        "report b --baseline a --out report.html",
        "export b exported.csv",
    ]


def write_runs(size: int) -> None:
    for run in range(size):
        write_rows(f"r{run}.jsonl", (case(n, run) for n in range(20)))


def evaluate_each_run(size: int) -> None:
    for run in range(size):
        parameters = {"top_k": run % 7, "seed": run}
        metrics = ["answer_match", "latency_mean_ms"]
        ragjury.evaluate(f"r{run}.jsonl", parameters=parameters, metrics=metrics)


def list_runs_with_verdicts(_: int) -> None:
    ragjury.list_runs()


def write_metrics(size: int) -> None:
    def scores(number: int, run: str) -> Row:
        rng = random.Random(f"{run} {number}")
        return {"scores": {f"m{metric}": rng.random() for metric in range(size)}}

    two_runs(200, scores)


def write_tags(size: int) -> None:
    def tags(number: int, _: str) -> Row:
        rng = random.Random(number)
        return {f"facet{tag}": rng.choice("xyz") for tag in range(size)}

    two_runs(300, tags)


def write_tag_values(size: int) -> None:
    two_runs(2 * size, lambda number, _: {"customer": f"c{number // 2}"})
    Path("each.toml").write_text(
        '[[criteria]]\nmetric = "answer_match"\nat_least = 0.5\neach = "customer"\n'
    )


def write_keys(size: int) -> None:
    two_runs(size, lambda n, _: {"doc_scores": {f"d{n}_{rank}": rank / 7 for rank in range(5)}})


def write_passages(size: int) -> None:
    def passages(number: int, run: str) -> Row:
        ids = [f"p{number}_{rank}" for rank in range(size)]
        ranked = random.Random(run).sample(ids, size)
        return {
            "context_ids": ranked,
            "contexts": list(map(sentence, ranked)),
            "relevant_ids": ids[::4],
            "reference_contexts": list(map(sentence, ids[:3])),
        }

    two_runs(20, passages)


def write_texts(size: int) -> None:
    def texts(number: int, run: str) -> Row:
        facts = [sentence((number, place)) for place in range(size)]
        said = random.Random(run).sample(facts, size // 2)
        said += [sentence((run, place)) for place in range(size // 2)]
        return {
            "answer": " ".join(f"{text[:-1]} [1]." for text in said),
            "contexts": [" ".join(facts)],
            "reference": " ".join(facts) if number else "Paris",
        }

    two_runs(2, texts)


def write_steps(size: int) -> None:
    def steps(number: int, run: str) -> Row:
        messages: list[Row] = [{"role": "user", "content": sentence(number)}]
        expected = []
        for step in range(size):
            name = f"tool{step % 5}"
            expected.append({"name": name, "arguments": {"item": step}})
            item = step if random.Random(f"{run} {step}").random() < 0.9 else -step
            function = {"name": name, "arguments": json.dumps({"item": item})}
            messages += [
                {"role": "assistant", "tool_calls": [{"id": f"c{step}", "function": function}]},
                {"role": "tool", "tool_call_id": f"c{step}", "content": sentence(step)},
            ]
        messages.append({"role": "assistant", "content": sentence(0)})
        return {"messages": messages, "expected_tools": expected}

    two_runs(8, steps)


def write_repeats(size: int) -> None:
    for run in "ab":
        attempts = ((number, repeat) for number in range(20) for repeat in range(size))
        rows = (case(number, (run, repeat)) | {"repeat": repeat} for number, repeat in attempts)
        write_rows(f"{run}.jsonl", rows)


def write_turns(size: int) -> None:
    two_runs(10 * size, lambda number, _: {"conversation_id": f"talk{number // size}"})


def write_classes(size: int) -> None:
    def intents(number: int, run: str) -> Row:
        rng = random.Random(f"{run} {number}")
        predicted = number % size if rng.random() < 0.8 else rng.randrange(size)
        return {"expected_intent": f"i{number % size}", "predicted_intent": f"i{predicted}"}

    two_runs(10 * size, intents)


def write_ratings(rated: int, reviewers: int) -> None:
    """Two runs, with three labels on each of the first half of their answers."""
    two_runs(2 * rated)
    rng = random.Random(0)
    with Path("ratings.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["run", "id", "reviewer", "criterion", "value", "comment"])
        for run in "ab":
            for number in range(rated):
                for reviewer in rng.sample(range(reviewers), 3):
                    value = min(1 + number % 4 + rng.randrange(2), 5)
                    comment = sentence((number, reviewer)) if rng.random() < 0.1 else ""
                    writer.writerow([run, f"q{number}", f"r{reviewer}", "quality", value, comment])


ON_LABELS: list[Operation] = [
    "evaluate a.jsonl --metrics token_f1",
    "evaluate b.jsonl --metrics token_f1",
    "review import ratings.csv --queue q",
    "review agreement q",
    "review align q --run b",
    "review estimate q --run b",
    "review estimate q --run b --baseline a",
    "review comments q --search ba",
    "theme group q",
    "review list",
    "review export q labels.csv",
    "compare a b",
    "review create more --run b",
]


def write_versions(size: int) -> None:
    """Publish all the versions but the last, which is left in its file."""
    golden = ["id", "question", "reference"]
    for version in range(size):
        cases = (case(number, "a") for number in range(version, version + 50))
        write_rows("golden.jsonl", ({name: row[name] for name in golden} for row in cases))
        if version < size - 1:
            ragjury.datasets.publish("golden.jsonl", name="golden")


def write_documents(size: int) -> None:
    Path("documents").mkdir()
    for number in range(size):
        paragraphs = (" ".join(sentence((number, p, s)) for s in range(4)) for p in range(3))
        Path(f"documents/{number}.md").write_text(f"# Title {number}\n\n" + "\n\n".join(paragraphs))


def log_records(size: int) -> None:
    ragjury.streams.create("chat")
    stream = ragjury.Stream("chat")
    for number in range(size):
        time = datetime.now(UTC) - timedelta(days=14 * (1 - number / size))
        visit = {"visit": f"v{number // 2}", "conversation_id": f"talk{number // 3}"}
        stream.log(**case(number, "a"), **visit, user=f"u{number // 5}", time=time.isoformat())
        if number % 10 == 0:
            stream.feedback(f"q{number}", thumbs_up=number % 30 > 0)
        if number % 500 == 0:
            stream.flush()
    stream.flush()


def score_the_stream(_: int) -> None:
    workspace = open_workspace()
    score_new_records(workspace, list_streams(workspace)[0])


_FEW = "--metrics answer_match,mrr"
_OTHER_METRICS = [
    f"score b --metrics {names}"
    for names in ("bleu,chrf", "text", "pii,jailbreak_heuristic", "retrieval")
]

AXES = {
    "cases": Axis(
        1_000,
        two_runs,
        [
            *on_two_runs(),
            "score b --metrics bleu,chrf",
            "side-by-side a b",
            "export b exported.xlsx",
            "dataset attention a",
            "backup backup.zip",
            "delete a",
        ],
    ),
    "runs": Axis(
        30,
        write_runs,
        [
            evaluate_each_run,
            "runs",
            list_runs_with_verdicts,
            "pareto --cost latency_mean_ms",
            "compare r0 r1",
            "report r1 --out report.html",
        ],
    ),
    "metrics": Axis(30, write_metrics, on_two_runs()),
    "tags": Axis(30, write_tags, on_two_runs("facet1", _FEW)),
    "tag-values": Axis(
        500,
        write_tag_values,
        [
            *on_two_runs("customer", _FEW),
            "gate b --criteria each.toml",
            "review create q --run b --sample {size} --stratify customer",
        ],
    ),
    "keys": Axis(500, write_keys, on_two_runs(options=_FEW), min_size=40),
    "passages": Axis(200, write_passages, [*on_two_runs(), *_OTHER_METRICS]),
    "text-length": Axis(300, write_texts, [*on_two_runs(), *_OTHER_METRICS]),
    "steps": Axis(150, write_steps, on_two_runs()),
    "repeats": Axis(40, write_repeats, on_two_runs(options=_FEW)),
    "turns": Axis(80, write_turns, on_two_runs(options=_FEW)),
    "classes": Axis(100, write_classes, on_two_runs(options="--metrics labels")),
    "labels": Axis(250, lambda size: write_ratings(size, 5), ON_LABELS, min_size=40),
    "reviewers": Axis(20, lambda size: write_ratings(5 * size, size), ON_LABELS),
    "versions": Axis(
        30,
        write_versions,
        [
            "dataset import golden.jsonl --name golden",
            "dataset list",
            "dataset diff golden@1 golden@{size}",
            "dataset attention golden",
            "dataset export golden golden.csv",
        ],
    ),
    "documents": Axis(
        300,
        write_documents,
        [
            "corpus import documents --name library",
            f"corpus search library '{' '.join(_WORDS[:3])}'",
            "corpus import documents --name library --replace",
            "corpus remove library 1.md",
        ],
    ),
    "records": Axis(
        1_000,
        lambda _: None,
        [
            log_records,
            score_the_stream,
            "stream show chat",
            "show chat --by visit",
            "show chat@7d --by visit",
            "failures chat@7d",
            "compare chat@14d..7d chat@7d",
            "drift chat@14d..7d chat@7d --embeddings words",
            "stream sample chat --dataset sampled --embeddings words",
        ],
        min_size=80,
    ),
}
