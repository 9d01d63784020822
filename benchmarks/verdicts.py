"""Seeded simulations of the comparisons and the corrected estimates.

Run: python -m benchmarks.verdicts [DATA_FOLDER]
"""

import sys
from pathlib import Path
from statistics import fmean

import numpy as np

import ragjury
from benchmarks.evouna import answers
from benchmarks.measuring import print_table, scratch_folder
from ragjury._statistics.ppi import correct
from tests.support.simulations import (
    SCORES,
    alignment_coverage,
    blind_spot_coverage,
    corrected_coverage,
    difference_coverage,
    false_verdicts,
    holds,
)


def evouna(folder: Path, labels: int = 200, trials: int = 1_000) -> list[list[str]]:
    """On the questions that answer_match was not developed on."""
    rows = [row for row in answers(folder) if row["half"] == "held out"]
    with scratch_folder():
        cases = ragjury.evaluate(rows, metrics="answer_match").cases()
    rng, table, ratios = np.random.default_rng(8), [], []
    for system, part in cases.groupby("system"):
        right, metric = 1.0 * (part["right"] == "true").to_numpy(), part["answer_match"].to_numpy()
        samples = (rng.choice(len(right), labels, replace=False) for _ in range(trials))
        found = [correct(right[s], metric[s], np.ones(labels), metric, (0, 1)) for s in samples]
        ours, alone = (
            fmean((high or 0) - (low or 0) for _, low, high in (getattr(f, side) for f in found))
            for side in ("corrected", "labels_only")
        )
        held = fmean(holds(f.corrected, right.mean()) for f in found)
        ratios.append(ours / alone)
        table.append(
            [str(system), f"{alone:.3f}", f"{ours:.3f}", f"{ratios[-1]:.2f}", f"{held:.1%}"]
        )
    return [*table, ["Mean", "", "", f"{fmean(ratios):.2f}", ""]]


def _summary(shares: list[float]) -> str:
    return f"{fmean(shares):.1%} ({min(shares):.1%})"


def main(trials: int = 1_000) -> None:
    sizes = (30, 100, 300)
    designs = [(kind, correlation, False) for kind in SCORES for correlation in (0, 0.7, 0.95)]
    rows = [
        [
            f"Corrected {kind}, metric's correlation {correlation}" + ", stratified" * stratified,
            *(
                _summary(corrected_coverage(kind, correlation, n, trials, stratified))
                for n in sizes
            ),
        ]
        for kind, correlation, stratified in [*designs, ("yes/no", 0.7, True)]
    ]
    blind = (f"{blind_spot_coverage(n, trials):.1%}" for n in sizes)
    rows.append(["Corrected rating, with rare 1s that the metric misses", *blind])
    rows += [
        [f"Difference of {kind}", *(_summary(difference_coverage(kind, n, trials)) for n in sizes)]
        for kind in SCORES
    ]
    aligned = zip(*(alignment_coverage(n, trials) for n in sizes), strict=True)
    rows += [
        [name, *(f"{share:.1%}" for share in shares)]
        for name, shares in zip(("Spearman's rho", "AUROC"), aligned, strict=True)
    ]
    print_table(["Coverage", *(f"{n} labels or pairs" for n in sizes)], rows)
    print()
    kinds = (*SCORES, "mean latency", "p50 latency", "p95 latency", "macro F1")
    print_table(
        ["Equal systems told apart", *(f"{n} pairs" for n in (10, *sizes))],
        (
            [kind, *(f"{false_verdicts(kind, n, 2 * trials):.1%}" for n in (10, *sizes))]
            for kind in kinds
        ),
    )
    if sys.argv[1:]:
        print()
        header = ["System", "Width, labels alone", "Corrected", "Ratio", "Coverage"]
        print_table(header, evouna(Path(sys.argv[1]).resolve()))


if __name__ == "__main__":
    main()
