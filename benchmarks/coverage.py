"""How often the 95% intervals hold the true value. Run: python -m benchmarks.coverage"""

from collections.abc import Iterable
from functools import partial

from benchmarks.measuring import print_table
from tests.support import clustered_simulations as clustered
from tests.support.simulations import SCENARIOS, alpha_coverage, class_coverage, coverage

SIZES = (10, 30, 100, 300)
UNITS = (20, 50, 200)
TRIALS = 4_000
# Each interval of Krippendorff's alpha takes a thousand resamples.
ALPHA_TRIALS = 500
# By title: the reducer, and the number of classes.
CLASS_SCENARIOS = {
    "macro F1, 3 classes": ("macro_f1", 3),
    "macro F1, 10 classes": ("macro_f1", 10),
    "precision of yes": ("precision", 2),
}


def _row(title: str, shares: Iterable[float]) -> list[str]:
    return [title, *(f"{share:.1%}" for share in shares)]


def main() -> None:
    """Print the coverage of each kind of interval, at each number of cases."""
    rows = []
    for scenario in SCENARIOS:
        rows.append(_row(scenario, (coverage(scenario, size, TRIALS) for size in SIZES)))
    for title, (reducer, classes) in CLASS_SCENARIOS.items():
        rows.append(_row(title, (class_coverage(reducer, classes, size, TRIALS) for size in SIZES)))
    title = f"ordinal alpha of two raters ({ALPHA_TRIALS} samples)"
    rows.append(_row(title, (alpha_coverage(size, ALPHA_TRIALS) for size in SIZES)))
    print_table(["Data", *(f"{size} cases" for size in SIZES)], rows)
    _print_clustered()


def _print_clustered() -> None:
    """Print the coverage where the rows of a case or a conversation are strongly correlated."""
    measures = {score: partial(clustered.coverage, score) for score in clustered.SCORES} | {
        "macro F1, 3 classes": clustered.class_coverage,
        "difference of yes/no": partial(clustered.difference_coverage, "yes/no"),
        "difference of graded scores": partial(clustered.difference_coverage, "graded score"),
        "corrected yes/no, by units labelled": clustered.estimate_coverage,
        "yes/no, wrongly by row": partial(clustered.coverage, "yes/no", by_row=True),
        "equal systems told apart": partial(clustered.false_verdicts, "yes/no"),
    }
    columns = [(shape, units) for shape in clustered.SHAPES for units in UNITS]
    rows = [
        _row(title, (measure(shape, units, TRIALS) for shape, units in columns))
        for title, measure in measures.items()
    ]
    print_table(["Data", *(f"{shape}, {units}" for shape, units in columns)], rows)


if __name__ == "__main__":
    main()
