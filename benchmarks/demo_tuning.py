"""How soon Tuning shows when it is first opened in a new demo, beside the earlier release.

python -m benchmarks.demo_tuning
"""

import statistics
from functools import cache
from pathlib import Path

from benchmarks.measuring import print_table, scratch_folder
from benchmarks.page_times import browsing, follow, in_seconds, summary_row
from benchmarks.releases import CHECKOUT, earlier_source, ragjury_of

_DEMOS = 3
# How long the visitor reads the first page.
_READING_MS = 5_000


def _first_look(source: Path) -> float:
    with scratch_folder(), browsing(ragjury_of(source, "demo")) as (page, _):
        follow(page, "")
        page.wait_for_timeout(_READING_MS)
        return follow(page, "tuning", lacks="progress")


@cache
def measure() -> tuple[float, float]:
    """The median seconds of the earlier release, and those of this checkout."""
    earlier, ours = (
        statistics.median(_first_look(source) for _ in range(_DEMOS))
        for source in (earlier_source(), CHECKOUT)
    )
    return earlier, ours


def summary_rows() -> list[list[str]]:
    """The row of the summary."""
    return [summary_row("Tuning, when first opened in the demo", *measure())]


def main() -> None:
    """Print both times."""
    print_table(
        ["View", "Earlier release", "This checkout"], [["/tuning", *map(in_seconds, measure())]]
    )


if __name__ == "__main__":
    main()
