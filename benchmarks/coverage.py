"""How often the 95% intervals hold the true value. Run: python -m benchmarks.coverage"""

from collections.abc import Callable

import numpy as np

from ragjury import Score
from ragjury._statistics.agreement import krippendorff_alpha
from ragjury._statistics.classes import Tally
from ragjury._statistics.intervals import Bounds, Values, confidence_interval

Draw = Callable[[np.random.Generator, int], Values]

# What is drawn, how it is reduced, and its bounds.
SCENARIOS: dict[str, tuple[Draw, str, Bounds]] = {
    "yes/no, 60% yes": (lambda rng, n: 1.0 * (rng.random(n) < 0.6), "mean", (0, 1)),
    "yes/no, 90% yes": (lambda rng, n: 1.0 * (rng.random(n) < 0.9), "mean", (0, 1)),
    "overlap score, Beta(3, 6)": (lambda rng, n: rng.beta(3, 6, n), "mean", (0, 1)),
    "skewed score, Beta(2, 0.25)": (lambda rng, n: rng.beta(2, 0.25, n), "mean", (0, 1)),
    "rating from 1 to 5, mostly 5": (
        lambda rng, n: rng.choice(np.arange(1.0, 6), n, p=[0.04, 0.04, 0.1, 0.22, 0.6]),
        "mean",
        (1, 5),
    ),
    "log-normal latency, mean": (lambda rng, n: rng.lognormal(6, 0.8, n), "mean", (0, None)),
    "log-normal latency, p50": (lambda rng, n: rng.lognormal(6, 0.8, n), "p50", (0, None)),
    "log-normal latency, p95": (lambda rng, n: rng.lognormal(6, 0.8, n), "p95", (0, None)),
}
SIZES = (10, 30, 100, 300)


def coverage(scenario: str, cases: int, trials: int, seed: int = 2026) -> float:
    draw, reducer, bounds = SCENARIOS[scenario]
    rng = np.random.default_rng(seed)
    population = draw(rng, 1_000_000)
    truth = (
        np.mean(population) if reducer == "mean" else np.percentile(population, int(reducer[1:]))
    )
    intervals = (confidence_interval(draw(rng, cases), reducer, bounds)[1:] for _ in range(trials))
    held = sum(
        low is not None and high is not None and low <= truth <= high for low, high in intervals
    )
    return float(held / trials)


def class_coverage(reducer: str, classes: int, cases: int, trials: int, seed: int = 2026) -> float:
    """Classes of Zipf's sizes, of which the rarer are more often taken for another."""
    rng = np.random.default_rng(seed)
    names = ["false", "true"] if classes == 2 else [f"c{n}" for n in range(classes)]
    sizes, right = 1 / np.arange(1, classes + 1), np.linspace(0.95, 0.7, classes)
    wrong = np.outer(1 - right, np.ones(classes)) / (classes - 1)
    chances = (np.where(np.eye(classes), right, wrong) * sizes[:, None] / sizes.sum()).ravel()
    said = (Score.classes([a], [b]).claims for a in names for b in names)
    tally = Tally.of([tuple(claim[:2] for claim in claims) for claims in said])
    truth = tally.estimate(chances * 1e9, reducer)[0] or 0
    samples = rng.multinomial(cases, chances, trials).astype(float)
    intervals = (tally.estimate(weights, reducer)[1:] for weights in samples)
    return sum((low or 0) <= truth <= (high or 1) for low, high in intervals) / trials


def alpha_coverage(cases: int, trials: int, seed: int = 2026) -> float:
    """Two raters see the same quality through their own noise, on a scale from 1 to 5."""
    rng = np.random.default_rng(seed)

    def units(size: int) -> list[list[float]]:
        seen = rng.normal(3.6, 1, (size, 1)) + rng.normal(0, 0.7, (size, 2))
        return list(np.clip(seen.round(), 1, 5).tolist())

    truth = krippendorff_alpha(units(100_000), "ordinal")[0] or 0
    intervals = (krippendorff_alpha(units(cases), "ordinal")[1:] for _ in range(trials))
    return (
        sum(
            low is not None and high is not None and low <= truth <= high for low, high in intervals
        )
        / trials
    )


if __name__ == "__main__":
    print("| Data | " + " | ".join(f"{size} cases" for size in SIZES) + " |")
    print("|---" * (len(SIZES) + 1) + "|")
    for name in SCENARIOS:
        print(f"| {name} | " + " | ".join(f"{coverage(name, n, 4000):.1%}" for n in SIZES) + " |")
    for title, reducer, classes in (
        ("macro F1, 3 classes", "macro_f1", 3),
        ("macro F1, 10 classes", "macro_f1", 10),
        ("precision of yes", "precision", 2),
    ):
        shares = (class_coverage(reducer, classes, n, 4000) for n in SIZES)
        print(f"| {title} | " + " | ".join(f"{share:.1%}" for share in shares) + " |")
    alphas = " | ".join(f"{alpha_coverage(n, 500):.1%}" for n in SIZES)
    print(f"| ordinal alpha of two raters (500 samples) | {alphas} |")
