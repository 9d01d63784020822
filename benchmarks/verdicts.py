"""Seeded simulations of the comparisons and the corrected estimates.

Run: python -m benchmarks.verdicts [DATA_FOLDER]
"""

import math
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import NormalDist, fmean

import numpy as np
from scipy import special

import ragjury
from benchmarks.evouna import answers
from benchmarks.measuring import print_table, scratch_folder
from ragjury import Score
from ragjury._statistics import paired, ranks
from ragjury._statistics.classes import Tally
from ragjury._statistics.intervals import Estimate, Values
from ragjury._statistics.ppi import correct

RATES = np.linspace(0.1, 0.9, 9)
RUN_SIZE = 2_000
Rng = np.random.Generator
# Scores with a given mean, from each case's hidden quality, which is standard normal.
Scorer = Callable[[Values, float], Values]


def _below(quality: Values) -> Values:
    return np.asarray(special.ndtr(quality))


SCORES: dict[str, Scorer] = {
    "yes/no": lambda quality, rate: 1.0 * (quality < NormalDist().inv_cdf(rate)),
    "rating from 1 to 5": lambda quality, rate: _rating(_below(-quality), rate),
    # A power of a uniform number: near 0 or 1 most of the time, at the ends of the rates.
    "skewed score": lambda quality, rate: _below(-quality) ** (1 / rate - 1),
}


def _rating(uniform: Values, rate: float) -> Values:
    chances = [ways * rate**k * (1 - rate) ** (4 - k) for k, ways in enumerate((1, 4, 6, 4))]
    return np.searchsorted(np.cumsum(chances), uniform) / 4


def _alike(rng: Rng, quality: Values, correlation: float) -> Values:
    return correlation * quality + math.sqrt(1 - correlation**2) * rng.normal(size=len(quality))


def _holds(found: Estimate, truth: float) -> bool:
    return found[1] is not None and found[2] is not None and found[1] <= truth <= found[2]


def corrected_coverage(
    kind: str, correlation: float, labels: int, trials: int, stratified: bool = False, seed: int = 8
) -> list[float]:
    """For each true rate. The metric has the labels' kind, and is biased by a tenth."""
    rng, score, shares = np.random.default_rng(seed), SCORES[kind], []
    for rate in RATES:
        held = 0
        for _ in range(trials):
            quality = rng.normal(size=RUN_SIZE)
            metric = score(_alike(rng, quality, correlation), 0.8 * rate + 0.15)
            picked, weights = np.arange(labels), np.ones(labels)
            if stratified:  # the hardest quarter of the cases gets half of the labels
                is_hard, half = _alike(rng, quality, 0.5) > 0.674, labels // 2
                picked = np.concatenate([np.flatnonzero(s)[:half] for s in (is_hard, ~is_hard)])
                weights = np.repeat([is_hard.sum(), (~is_hard).sum()], half) / half
            found = correct(score(quality[picked], rate), metric[picked], weights, metric, (0, 1))
            held += _holds(found.corrected, rate)
        shares.append(held / trials)
    return shares


def blind_spot_coverage(labels: int, trials: int, seed: int = 8) -> float:
    """A hard case: the metric knows a 4 from a 5, but cannot see the one answer in 20 rated 1."""
    rng, held = np.random.default_rng(seed), 0
    for _ in range(trials):
        metric = rng.choice([4.0, 5.0], RUN_SIZE, p=[0.4, 0.6])
        ratings = np.where(rng.random(labels) < 0.05, 1, metric[:labels])
        found = correct(ratings, metric[:labels], np.ones(labels), metric, (1, 5))
        held += _holds(found.corrected, 0.95 * 4.6 + 0.05)
    return held / trials


def difference_coverage(kind: str, pairs: int, trials: int, seed: int = 8) -> list[float]:
    """For each true rate of the base. The candidate is 0.05 better; both find like cases hard."""
    rng, score, shares = np.random.default_rng(seed), SCORES[kind], []
    for rate in RATES:
        held = 0
        for quality in rng.normal(size=(trials, pairs)):
            other = score(_alike(rng, quality, 0.7), rate + 0.05)
            gap = paired.of_means(score(quality, rate), other, (0, 1))
            held += _holds((None, gap.low, gap.high), 0.05)
        shares.append(held / trials)
    return shares


def false_verdicts(kind: str, pairs: int, trials: int, seed: int = 8) -> float:
    """How often two equal systems are told apart, with no other metric to correct for."""
    rng, found = np.random.default_rng(seed), 0
    for trial, quality in enumerate(rng.normal(size=(trials, pairs))):
        sides = _alike(rng, quality, 0.85), _alike(rng, quality, 0.85)
        if kind in SCORES:
            base, candidate = (SCORES[kind](side, RATES[trial % 9]) for side in sides)
            gap: paired.Delta | None = paired.of_means(base, candidate, (0, 1))
        elif kind == "macro F1":
            gap = _macro_gap(rng, sides)
        elif kind == "mean latency":
            gap = paired.of_means(np.exp(sides[0]), np.exp(sides[1]), (0, None))
        else:
            gap = paired.of_percentiles(np.exp(sides[0]), np.exp(sides[1]), kind[:3], (0, None))
        found += bool(gap and gap.is_clear(gap.p))
    return found / trials


def _macro_gap(rng: Rng, sides: tuple[Values, Values]) -> paired.Delta | None:
    expected = rng.choice(5, len(sides[0]), p=[0.45, 0.25, 0.15, 0.1, 0.05])
    said = (np.where(side < 0.7, expected, rng.choice(5, len(side))) for side in sides)
    base, candidate = (expected * 5 + predicted for predicted in said)
    return paired.of_classes((_FIVE, base), (_FIVE, candidate), "macro_f1")


_FIVE = Tally.of(
    [tuple(c[:2] for c in Score.classes([a], [b]).claims) for a in "abcde" for b in "abcde"]
)


def alignment_coverage(items: int, trials: int, seed: int = 8) -> list[float]:
    """Of Spearman's rho with a rating, and of AUROC with a yes/no."""
    rng = np.random.default_rng(seed)

    def measure(size: int) -> list[Estimate]:
        quality, groups = rng.normal(size=size), np.arange(size)
        metric = _alike(rng, quality, 0.6)
        rating = _rating(_below(quality), 0.7)
        return [ranks.spearman(metric, rating, groups), ranks.auroc(metric, quality > -0.5, groups)]

    truths = [found[0] or 0 for found in measure(100_000)]
    held = [list(map(_holds, measure(items), truths)) for _ in range(trials)]
    return list(np.mean(held, axis=0))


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
            for side in ("corrected", "alone")
        )
        held = fmean(_holds(f.corrected, right.mean()) for f in found)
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
