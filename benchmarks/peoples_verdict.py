"""People's verdict on a change, and estimates from reused labels, on EVOUNA's Natural Questions.

Run: python -m benchmarks.peoples_verdict DATA_FOLDER
"""

import random
import sys
from collections.abc import Callable, Iterator
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np

import ragjury
from benchmarks.evouna import SYSTEMS, answers
from benchmarks.measuring import print_table, scratch_folder
from ragjury._statistics import sequential
from ragjury._statistics.intervals import Estimate, Values
from ragjury._statistics.ppi import Correction, correct_by_best

# People's differences between two systems on every question, and each default metric's.
Pair = tuple[Values, dict[str, Values]]
RNG = np.random.default_rng(0)


def pairs_of_systems(rows: list[dict[str, Any]]) -> list[Pair]:
    """The differences for each of the ten pairs, on the questions that all five answered."""
    with scratch_folder():
        run = ragjury.evaluate(rows)
        cases = run.cases()
    cases["right"] = (cases["right"] == "true").astype(float)
    cases["number"] = [case_id.split()[0] for case_id in cases.index]
    names = [name for name in run.metrics if cases[name].nunique() > 1]
    wide = cases.pivot(index="number", columns="system", values=["right", *names]).dropna()

    def difference(column: str, base: str, run: str) -> Values:
        return np.array(wide[column, run] - wide[column, base], dtype=float)

    return [
        (difference("right", *systems), {name: difference(name, *systems) for name in names})
        for systems in combinations(SYSTEMS, 2)
    ]


def estimated(people: Values, metrics: dict[str, Values], drawn: Any) -> Correction:
    """The estimate from the labels of the drawn questions."""
    everyone = np.ones(len(people))
    return correct_by_best(people[drawn], drawn, np.ones(len(drawn)), metrics, (-1, 1), everyone)[0]


def width_rows(pairs: list[Pair], labelled: int, trials: int) -> Iterator[list[str]]:
    """The width against the labels alone, and the coverage, for each way to get a metric."""
    ways: dict[str, Callable[[dict[str, Values]], dict[str, Values]]] = {
        "`answer_match`, named": lambda metrics: {"": metrics["answer_match"]},
        "The default: chosen by the labels": lambda metrics: metrics,
        "Random numbers": lambda metrics: {"": RNG.normal(size=len(pairs[0][0]))},
    }
    for title, chosen in ways.items():
        by_pair = []
        for people, metrics in pairs:
            outcomes = []
            for _ in range(trials):
                drawn = RNG.choice(len(people), labelled, replace=False)
                found = estimated(people, chosen(metrics), drawn)
                both = found.corrected, found.labels_only
                outcomes.append([*map(_width, both), *(_covers(e, people.mean()) for e in both)])
            width, width_alone, *coverages = np.mean(outcomes, axis=0)
            by_pair.append([width / width_alone, *coverages])
        ratio, coverage, coverage_alone = np.transpose(by_pair)
        yield [
            title,
            f"{ratio.mean():.2f} ({ratio.min():.2f} to {ratio.max():.2f})",
            f"{coverage.mean():.1%} ({coverage.min():.1%} to {coverage.max():.1%})",
            f"{coverage_alone.mean():.1%}",
        ]


def planned_verdict(people: Values, metrics: dict[str, Values], drawn: Any) -> tuple[int, int]:
    """The verdict of the planned looks, and the cases that were labelled until it fell."""
    for size in sequential.planned_looks(len(drawn)):
        estimate = estimated(people, metrics, drawn[:size]).corrected
        differing = int(np.count_nonzero(people[drawn[:size]]))
        if found := sequential.direction(
            estimate, differing, sequential.boundary(size, len(drawn))
        ):
            break
    return found, size


def false_verdict_rows(pairs: list[Pair], trials: int) -> Iterator[list[str]]:
    """Verdicts between equal systems: each question's two answers are swapped at random."""
    for size in (40, 100, 400):
        planned = peeking = 0
        for trial in range(trials):
            people, metrics = pairs[trial % len(pairs)]
            # With both orders of every question in the population, the true difference is 0.
            people = np.append(people, -people)
            metrics = {name: np.append(values, -values) for name, values in metrics.items()}
            drawn = RNG.choice(len(people), size, replace=False)
            planned += bool(planned_verdict(people, metrics, drawn)[0])
            named = {"": metrics["answer_match"]}
            peeks = (estimated(people, named, drawn[:n]) for n in range(10, size + 1, 10))
            peeking += any(not _covers(peek.corrected, 0) for peek in peeks)
        yield [f"{size}", f"{planned / trials:.1%}", f"{peeking / trials:.1%}"]


def power_rows(pairs: list[Pair], trials: int) -> Iterator[list[str]]:
    """How often the number of cases that is said to be needed gives the right verdict."""
    for systems, (people, metrics) in zip(combinations(SYSTEMS, 2), pairs, strict=True):
        guide = metrics["answer_match"]
        needed = sequential.size_to_detect(abs(guide.mean()) / guide.std())
        row = [" and ".join(systems), f"{people.mean():+.3f}", f"{guide.mean():+.3f}"]
        if needed > len(people):
            yield [*row, "more than there are", "", ""]
            continue
        outcomes = [
            planned_verdict(people, metrics, RNG.choice(len(people), round(needed), replace=False))
            for _ in range(trials)
        ]
        right = np.mean([found == np.sign(people.mean()) for found, _ in outcomes])
        yield [*row, f"{needed:,.0f}", f"{right:.0%}", f"{np.mean(outcomes, axis=0)[1]:,.0f}"]


def reuse_row(rows: list[dict[str, Any]], trials: int, labelled: int = 40) -> list[str]:
    """Estimates of a run that keeps most right answers of an earlier one, and changes the rest.

    The earlier run has 200 labels, and people label only the first of the changed answers.
    """
    by_system = {
        system: {row["id"].split()[0]: row for row in rows if row["system"] == system}
        for system in ("gpt35", "fid")
    }
    numbers = sorted(by_system["gpt35"].keys() & by_system["fid"].keys())[:1000]
    old = {number: by_system["gpt35"][number] for number in numbers}
    rng = random.Random(0)
    new = {
        number: row if row["right"] and rng.random() < 0.8 else by_system["fid"][number]
        for number, row in old.items()
    }
    truth = float(np.mean([row["right"] for row in new.values()]))
    outcomes = []
    with scratch_folder():
        for name, run in (("old", old), ("new", new)):
            fields = ("question", "reference", "answer")
            cases = [{"id": n} | {key: row[key] for key in fields} for n, row in run.items()]
            ragjury.evaluate(cases, name=name, metrics="answer_match")
        for trial in range(trials):
            queue = f"q{trial}"
            ragjury.review.create(queue, "old", rubric="thumbs", sample=200, seed=trial)
            for name, run, count in (("old", old, 200), ("new", new, labelled)):
                if name == "new":
                    ragjury.review.reuse(queue, "new")
                items = ragjury.review.items(queue)
                ids = list(items[items["run"] == name]["id"])
                given = [{"run": name, "id": n, "thumbs_up": run[n]["right"]} for n in ids[:count]]
                ragjury.import_ratings(given, queue, reviewer="EVOUNA")
            found = ragjury.estimate(queue, "new", "thumbs_up", "answer_match")
            kept = set(items[items["run"] == "old"]["id"]) - set(ids)
            plain = np.mean([new[n]["right"] for n in (*kept, *ids[:labelled])])
            outcomes.append([found["value"], found["low"] <= truth <= found["high"], plain])
    value, coverage, plain = np.mean(outcomes, axis=0)
    error = np.std([outcome[0] for outcome in outcomes]) / np.sqrt(trials)
    return [f"{truth:.3f}", f"{value:.3f} ± {error:.3f}", f"{coverage:.1%}", f"{plain:.3f}"]


def _width(estimate: Estimate) -> float:
    return (estimate[2] or 0) - (estimate[1] or 0)


def _covers(estimate: Estimate, truth: float) -> bool:
    return (estimate[1] or 0) <= truth <= (estimate[2] or 0)


def main(folder: Path, trials: int = 400) -> None:
    """Print the tables."""
    rows = list(answers(folder))
    pairs = pairs_of_systems(rows)
    header = ["Metric", "Width, against the labels alone", "Coverage", "The labels alone"]
    print_table(header, width_rows(pairs, 100, trials))
    # answer_match was developed on the other half of the questions, which could flatter the width.
    held_out = pairs_of_systems([row for row in rows if row["split"] == "held out"])
    print_table(header, islice(width_rows(held_out, 100, trials), 1))
    header = ["Cases", "False verdicts at the planned looks", "With a look after every ten"]
    print_table(header, false_verdict_rows(pairs, 5 * trials // 2))
    header = ["Systems", "People", "Metric", "Cases said to be needed", "Right verdicts", "Used"]
    print_table(header, power_rows(pairs, trials // 4))
    header = ["True mean", "Mean estimate", "Coverage", "Plain mean of the labels"]
    print_table(header, [reuse_row(rows, trials // 2)])


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *map(int, sys.argv[2:]))
