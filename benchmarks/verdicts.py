"""Seeded simulations of the comparisons and of prediction-powered inference.

Run: python -m benchmarks.verdicts [DATA_FOLDER]
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import numpy as np

import ragjury
from benchmarks.evouna import answers
from benchmarks.measuring import print_table, scratch_folder
from ragjury._statistics.intervals import Estimate
from ragjury._statistics.ppi import correct
from tests.support.simulations import (
    SCORES,
    alignment_coverage,
    blind_spot_coverage,
    chosen_metric_coverage,
    corrected_coverage,
    difference_coverage,
    false_verdicts,
    holds,
)
from tests.support.verdict_simulation import CHANGES, verdict_rates

SIZES = (30, 100, 300)
CORRELATIONS = (0, 0.7, 0.95)
# The correlations of the 20 metrics that an estimate chooses among.
CANDIDATES = {"all useless": [0] * 20, "one of 0.7": [0.7] + [0] * 19, "all of 0.5": [0.5] * 20}
# In standard deviations of the cases' hidden quality.
GAINS = (0.1, 0.2, 0.3, 0.5)


def print_coverage(trials: int) -> None:
    """Print how often the intervals of estimates, differences and correlations hold the truth."""
    rows = []
    for kind in SCORES:
        for correlation in CORRELATIONS:
            rows.append(_corrected_row(kind, correlation, trials, stratified=False))
    rows.append(_corrected_row("yes/no", 0.7, trials, stratified=True))
    blind_spot = (blind_spot_coverage(size, trials) for size in SIZES)
    rows.append(["Corrected rating, with rare 1s that the metric misses", *_percents(blind_spot)])
    for kind in SCORES:
        cells = [_mean_and_lowest(difference_coverage(kind, size, trials)) for size in SIZES]
        rows.append([f"Difference of {kind}", *cells])
    alignments = [alignment_coverage(size, trials) for size in SIZES]
    rows.append(["Spearman's rho", *_percents(spearman for spearman, _ in alignments)])
    rows.append(["AUROC", *_percents(auroc for _, auroc in alignments)])
    print_table(["Coverage", *(f"{size} labels or pairs" for size in SIZES)], rows)


def _corrected_row(kind: str, correlation: float, trials: int, *, stratified: bool) -> list[str]:
    title = f"Corrected {kind}, metric's correlation {correlation}"
    if stratified:
        title += ", stratified"
    by_size = (corrected_coverage(kind, correlation, size, trials, stratified) for size in SIZES)
    return [title, *(_mean_and_lowest(shares) for shares in by_size)]


def print_chosen_metric_coverage(trials: int) -> None:
    """Print the coverage of an estimate whose metric is the best of 20 on the same labels."""
    settings = [(size, allows) for size in SIZES[:2] for allows in (False, True)]
    rows = []
    for kind in SCORES:
        for name, correlations in CANDIDATES.items():
            coverages = (
                fmean(chosen_metric_coverage(kind, correlations, size, trials, allows))
                for size, allows in settings
            )
            rows.append([f"{kind}, {name}", *_percents(coverages)])
    columns = [
        f"{size} labels, {'allowed for' if allows else 'naive'}" for size, allows in settings
    ]
    print_table(["Best of 20 metrics", *columns], rows)


def print_false_verdicts(trials: int) -> None:
    """Print how often two equal systems are told apart."""
    sizes = (10, *SIZES)
    rows = [
        [kind, *_percents(false_verdicts(kind, size, trials) for size in sizes)]
        for kind in [*SCORES, "mean latency", "p50 latency", "p95 latency", "macro F1"]
    ]
    print_table(["Equal systems told apart", *(f"{size} pairs" for size in sizes)], rows)


def print_overall_verdicts(trials: int) -> None:
    """Print how many of the gains that MRR alone finds the verdict finds too, and its errors."""
    rows = []
    for title, change in CHANGES.items():
        for pairs in (50, 200):
            _, when_equal = verdict_rates(change, 0, pairs, trials)
            cells = []
            found_alone = found_by_verdict = 0.0
            for gain in GAINS:
                alone, verdicts = verdict_rates(change, gain, pairs, trials)
                cells.append(f"{verdicts['better']:.0%} ({alone:.0%})")
                found_alone += alone
                found_by_verdict += verdicts["better"]
            false_alarms = 1 - when_equal["inconclusive"]
            ratio = found_by_verdict / found_alone
            rows.append([title, str(pairs), f"{false_alarms:.1%}", *cells, f"{ratio:.0%}"])
    gains = [f"Gain of {gain}" for gain in GAINS]
    print_table(["Beside MRR", "Pairs", "Equal systems told apart", *gains, "Share found"], rows)


def print_evouna(folder: Path, labels: int = 200, trials: int = 1_000) -> None:
    """Print how much `answer_match` narrows an estimate, on EVOUNA's held-out questions."""
    held_out = [row for row in answers(folder) if row["split"] == "held out"]
    with scratch_folder():
        cases = ragjury.evaluate(held_out, metrics="answer_match").cases()
    rng = np.random.default_rng(8)
    rows = []
    ratios = []
    for system, system_cases in cases.groupby("system"):
        is_right = (system_cases["right"] == "true").to_numpy().astype(np.float64)
        metric = system_cases["answer_match"].to_numpy()
        results = []
        for _ in range(trials):
            drawn = rng.choice(len(is_right), labels, replace=False)
            results.append(correct(is_right[drawn], metric[drawn], np.ones(labels), metric, (0, 1)))
        plain_width = fmean(_width(result.labels_only) for result in results)
        corrected_width = fmean(_width(result.corrected) for result in results)
        coverage = fmean(holds(result.corrected, is_right.mean()) for result in results)
        ratio = corrected_width / plain_width
        ratios.append(ratio)
        widths = [f"{plain_width:.3f}", f"{corrected_width:.3f}"]
        rows.append([str(system), *widths, f"{ratio:.2f}", f"{coverage:.1%}"])
    rows.append(["Mean", "", "", f"{fmean(ratios):.2f}", ""])
    print_table(["System", "Width, labels alone", "Corrected", "Ratio", "Coverage"], rows)


def _width(estimate: Estimate) -> float:
    _, low, high = estimate
    return (high or 0) - (low or 0)


def _percents(shares: Iterable[float]) -> list[str]:
    return [f"{share:.1%}" for share in shares]


def _mean_and_lowest(shares: list[float]) -> str:
    return f"{fmean(shares):.1%} ({min(shares):.1%})"


def main(trials: int = 1_000) -> None:
    """Print the tables of `docs/statistics.md`; the last one only if a data folder is given."""
    print_coverage(trials)
    print()
    print_chosen_metric_coverage(trials // 5)
    print()
    print_false_verdicts(2 * trials)
    print()
    print_overall_verdicts(2 * trials)
    if len(sys.argv) > 1:
        print()
        print_evouna(Path(sys.argv[1]).resolve())


if __name__ == "__main__":
    main()
