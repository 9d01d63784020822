"""The table at the top of docs/performance.md. Run: python -m benchmarks.summary

Each row is measured beside its peer or an earlier release, which takes about two hours in all.
"""

from itertools import chain

from benchmarks import demo_tuning, memory, monitoring, scale, waiting, whole_runs
from benchmarks.measuring import print_table


def main() -> None:
    """Print each row as soon as it is measured, and then every view's time."""
    parts = (whole_runs, memory, scale, monitoring, demo_tuning, waiting)
    rows = chain.from_iterable(part.summary_rows() for part in parts)
    print_table(["Work", "Beside", "Now", "Ratio"], rows)
    # These have kept their measurements.
    scale.main()
    monitoring.main()


if __name__ == "__main__":
    main()
