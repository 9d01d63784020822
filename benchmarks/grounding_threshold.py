"""The threshold on a run's mean `groundedness` that best stands in for `faithfulness` >= 0.9.

It is chosen on simulated runs of the development sources, and then measured on the held-out ones.

Run: python -m benchmarks.grounding_threshold DATA_FOLDER
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from benchmarks.fit_grounding import align_rows
from benchmarks.grounding import MTRAG_RUNS, cases_of, mtrag_rows
from benchmarks.grounding_data import Row, rows_of, synthetic_rows
from benchmarks.measuring import print_table
from ragjury._grounding import scoring
from ragjury._grounding.claim_features import FloatArray
from ragjury._grounding.logistic import claims_in_spans

# Each group's data set, and its task if it takes only one. Systems wrote these answers.
TUNING_GROUPS = {
    "RAGTruth, questions": ("ragtruth", "qa"),
    "RAGTruth, summaries": ("ragtruth", "summary"),
    "RAGTruth, data": ("ragtruth", "data2txt"),
    "BEGIN": ("begin", None),
    "ExpertQA": ("expertqa", None),
}
# People wrote these claims, so they have no say in the choice.
OTHER_GROUPS = {"WiCE": ("wice", None), "KLUE-NLI (Korean)": ("klue_nli", None)}
CANDIDATES = [percent / 100 for percent in range(5, 100, 5)]
FAITHFUL = 0.9
# The unfaithful runs, by their share of supported sentences.
BANDS = ((0.8, FAITHFUL), (0.7, 0.8), (0.5, 0.7), (0, 0.5))
RUNS_PER_GROUP = 5000
ANSWERS_PER_RUN = 100
# A rate is left out of a table if fewer runs than this stand behind it.
MIN_RUNS = 30


@dataclass(frozen=True)
class Scored:
    """Answers or runs, each with its groundedness and, by people's labels, its supported share."""

    groundedness: FloatArray
    supported: FloatArray

    def between(self, low: float, high: float) -> FloatArray:
        """The groundedness of those whose supported share is `low` or more, and below `high`."""
        return self.groundedness[(low <= self.supported) & (self.supported < high)]

    @property
    def faithful(self) -> FloatArray:
        return self.groundedness[self.supported >= FAITHFUL]

    @property
    def unfaithful(self) -> FloatArray:
        return self.groundedness[self.supported < FAITHFUL]


def groundedness_of(rows: list[Row]) -> list[float | None]:
    """Each answer's groundedness in the fast tier, or `None` if it makes no claim."""
    scores = scoring.fast().score(cases_of(rows), ["groundedness"])
    return [score["groundedness"].value for score in scores]


def mean_groundedness(rows: list[Row]) -> float:
    """The groundedness of a run of these answers."""
    return fmean(value for value in groundedness_of(rows) if value is not None)


def group_rows(folder: Path, name: str, task: str | None, *, held_out: bool) -> list[Row]:
    """The held-out or the development rows of one group."""
    rows = rows_of(folder, name, held_out=held_out)
    return [{"question": ""} | row for row in rows if task is None or row["task"] == task]


def supported_share(row: Row) -> float:
    """The share of an answer's claims that people found supported. Only RAGTruth has spans."""
    if "spans" not in row:
        return 0.0 if row["hallucinated"] else 1.0
    return 1 - float(claims_in_spans(align_rows([row])[0], row["spans"]).mean())


def scored_answers(rows: list[Row]) -> Scored:
    """The answers that make a claim. A run's mean skips the others too."""
    pairs = [
        (value, supported_share(row))
        for row, value in zip(rows, groundedness_of(rows), strict=True)
        if value is not None
    ]
    return Scored(*np.array(pairs).T)


def simulated_runs(answers: Scored) -> Scored:
    """Runs drawn with replacement, in which from none to all of the answers have an error."""
    rng = np.random.default_rng(0)
    shape = (RUNS_PER_GROUP, ANSWERS_PER_RUN)
    without_error = rng.choice(np.flatnonzero(answers.supported == 1), shape)
    with_error = rng.choice(np.flatnonzero(answers.supported < 1), shape)
    error_counts = rng.integers(ANSWERS_PER_RUN + 1, size=(RUNS_PER_GROUP, 1))
    drawn = np.where(np.arange(ANSWERS_PER_RUN) < error_counts, with_error, without_error)
    return Scored(answers.groundedness[drawn].mean(axis=1), answers.supported[drawn].mean(axis=1))


def rates(groups: Iterable[Scored], threshold: float) -> tuple[float, float]:
    """How often faithful runs pass and how often unfaithful ones fail. The groups count equally."""
    by_group = [
        (np.mean(runs.faithful >= threshold), np.mean(runs.unfaithful < threshold))
        for runs in groups
    ]
    passed, failed = np.mean(by_group, axis=0)
    return float(passed), float(failed)


def choose(groups: list[Scored]) -> float:
    """The candidate of the best balanced accuracy, among those that pass most faithful runs."""
    tolerable = [threshold for threshold in CANDIDATES if rates(groups, threshold)[0] > 0.5]
    return max(tolerable, key=lambda threshold: fmean(rates(groups, threshold)))


def _percent(outcomes: NDArray[np.bool_]) -> str:
    return f"{outcomes.mean():.0%}" if len(outcomes) >= MIN_RUNS else ""


def print_candidates(development: list[Scored], held_out: list[Scored]) -> None:
    """What the candidates from 0.7 up trade. The lower ones pass almost every run."""
    print_table(
        ["Threshold", "Development: faithful pass, unfaithful fail", "Held out: the same"],
        (
            [
                f"{threshold:.2f}",
                "{:.0%}, {:.0%}".format(*rates(development, threshold)),
                "{:.0%}, {:.0%}".format(*rates(held_out, threshold)),
            ]
            for threshold in CANDIDATES
            if threshold >= 0.7
        ),
    )


def print_groups(groups: dict[str, Scored], threshold: float) -> None:
    """For each group of answers, how its runs fare by their share of supported sentences."""
    rows = []
    for title, answers in groups.items():
        runs = simulated_runs(answers)
        without_error = answers.groundedness[answers.supported == 1].mean()
        with_error = answers.groundedness[answers.supported < 1].mean()
        rows.append(
            [
                f"{title} ({len(answers.supported):,})",
                f"{without_error:.2f}, {with_error:.2f}",
                _percent(runs.faithful >= threshold),
                *(_percent(runs.between(*band) < threshold) for band in BANDS),
            ]
        )
    bands = [f"Fail, {low} to {high}" for low, high in BANDS]
    print_table(["Answers", "Mean without, with an error", "Faithful pass", *bands], rows)


def print_mtrag(folder: Path) -> None:
    """MTRAG's three systems, and the answers of them all that people found wholly faithful."""
    rows = mtrag_rows(folder)
    runs = {name: [row for row in rows if row["run"] == name] for name in MTRAG_RUNS}
    runs["rated 4 by every rater"] = [row for row in rows if row["rating"] == 4]
    print_table(
        ["MTRAG", "`groundedness`", "People, 1 to 4", "Ragas faithfulness"],
        (
            [
                f"{name} ({len(answers)})",
                f"{mean_groundedness(answers):.3f}",
                f"{fmean(row['rating'] for row in answers):.2f}",
                f"{fmean(row['scores']['ragas_faithfulness'] for row in answers):.3f}",
            ]
            for name, answers in runs.items()
        ),
    )


def print_fabrications(folder: Path) -> None:
    """Runs in which every answer is false or beside its passages, made from RAGTruth by rule."""
    rows = rows_of(folder, "ragtruth", held_out=True)
    # The answers to one source are neighbours, so half of the list away is another source.
    half = len(rows) // 2
    others = rows[half:] + rows[:half]
    runs = {
        "another source's answer": [
            row | {"answer": other["answer"]} for row, other in zip(rows, others, strict=True)
        ]
    }
    synthetic = list(synthetic_rows(rows))
    for kind in ("number", "name", "negation", "roles"):
        runs[f"a passage's sentence, {kind} changed"] = [
            row for row in synthetic if row["synthetic"] == kind
        ]
    print_table(
        ["Every answer is", "`groundedness`"],
        ([f"{name} ({len(run)})", f"{mean_groundedness(run):.3f}"] for name, run in runs.items()),
    )


def main(folder: Path) -> None:
    """Choose the threshold, and print the tables of docs/accuracy.md."""
    development = [
        simulated_runs(scored_answers(group_rows(folder, *group, held_out=False)))
        for group in TUNING_GROUPS.values()
    ]
    threshold = choose(development)
    print(f"Chosen on the development sources: {threshold}\n")

    held_out = {
        title: scored_answers(group_rows(folder, *group, held_out=True))
        for title, group in (TUNING_GROUPS | OTHER_GROUPS).items()
    }
    print_candidates(development, [simulated_runs(held_out[title]) for title in TUNING_GROUPS])
    print()
    print_groups(held_out, threshold)
    print()
    print_mtrag(folder)
    print()
    print_fabrications(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
