"""Whether ten times the input costs at most twelve times the CPU time and the memory.

Each axis is grown tenfold while the others stay small, and the commands that it bears on are run
at both sizes. What they cost on a tiny input is taken off, since it would flatter every ratio.
Run all with `python -m benchmarks.growth`, or some with their names as arguments.
"""

import argparse
import gc
import os
import resource
import shlex
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks.growth_axes import AXES, Axis, Operation
from benchmarks.measuring import print_table, scratch_folder
from ragjury._cli import main as command_line

FACTOR = 10
MAX_RATIO = 12


class Cost(NamedTuple):
    """An operation's CPU time, and how far it raised the process's peak memory."""

    seconds: float
    megabytes: float


# Less than this is within the noise, and counts as this much.
NOISE = Cost(seconds=0.1, megabytes=5)


def carry_out(operation: Operation, size: int) -> None:
    """Run a function of the size, or a command, whose output is formatted and then dropped."""
    with open(os.devnull, "w") as sink, redirect_stdout(sink), redirect_stderr(sink):  # noqa: PTH123
        if callable(operation):
            operation(size)
            return
        # A gate that does not pass has still done its work.
        with suppress(SystemExit):
            arguments = shlex.split(operation.format(size=size))
            command_line(arguments, standalone_mode=False)


def cost_of(work: Callable[[], object]) -> Cost:
    """Do the work in a copy of this process, which has its libraries loaded and nothing cached."""

    def measure(sender: Connection) -> None:
        peak_before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        began = time.process_time()
        try:
            work()
        except Exception:
            sender.send(traceback.format_exc())
            return
        seconds = time.process_time() - began
        growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_before
        sender.send(Cost(seconds, growth / (2**20 if sys.platform == "darwin" else 2**10)))

    context = get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=measure, args=(sender,))
    process.start()
    sender.close()
    outcome: Cost | str = receiver.recv()
    process.join()
    if isinstance(outcome, str):
        raise SystemExit(outcome)
    return outcome


def costs_at(axis: Axis, size: int) -> list[Cost]:
    """The cost of each of the axis's operations, in a new store."""
    with scratch_folder():
        cost_of(partial(axis.write_files, size))
        return [cost_of(partial(carry_out, operation, size)) for operation in axis.operations]


class Growth(NamedTuple):
    """An operation's cost at the smallest size that works, at a size, and at ten times that."""

    least: Cost
    small: Cost
    large: Cost
    # How many times as much input the large size adds to the smallest as the small size does.
    added_input: float

    @property
    def ratios(self) -> list[float]:
        """For time and for memory, how many times the large size costs, less the fixed cost."""
        return [
            max(large - least, noise) / max(small - least, noise) * FACTOR / self.added_input
            for least, small, large, noise in zip(
                self.least, self.small, self.large, NOISE, strict=True
            )
        ]


def measure_axis(axis: Axis, size: int, tries: int) -> list[Growth]:
    """The growth of each of the axis's operations, from the size to ten times the size."""
    # A first round in this process loads the libraries, but a tiny input needs no test of SciPy's.
    import_module("scipy.stats")
    with scratch_folder():
        axis.write_files(axis.min_size)
        for operation in axis.operations:
            carry_out(operation, axis.min_size)
    gc.freeze()
    sizes = (axis.min_size, size, size * FACTOR)
    added_input = (size * FACTOR - axis.min_size) / (size - axis.min_size)
    rounds = []
    # Other work on the machine only ever adds time, so the best of several tries counts.
    for _ in range(tries):
        rounds.append([costs_at(axis, each_size) for each_size in sizes])
        least, small, large = (map(best_of, zip(*tried)) for tried in zip(*rounds))  # noqa: B905
        growths = [Growth(*costs, added_input) for costs in zip(least, small, large, strict=True)]
        if all(max(growth.ratios) <= MAX_RATIO for growth in growths):
            break
    return growths


def best_of(costs: Sequence[Cost]) -> Cost:
    return Cost(min(cost.seconds for cost in costs), min(cost.megabytes for cost in costs))


def rows(names: list[str], scale: float, tries: int, misses: list[str]) -> Iterator[list[str]]:
    """A row for each operation of these axes. Those over the limit are added to `misses`."""
    for name in names:
        axis = AXES[name]
        size = max(round(axis.size * scale), 2 * axis.min_size)
        growths = measure_axis(axis, size, tries)
        for operation, growth in zip(axis.operations, growths, strict=True):
            small, large = growth.small, growth.large
            title = operation if isinstance(operation, str) else operation.__name__
            title = title.format(size="N").replace("_", " " if callable(operation) else "_")
            if max(growth.ratios) > MAX_RATIO:
                misses.append(f"{name}: {title}")
            time_ratio, memory_ratio = (
                f"**{ratio:.1f}**" if ratio > MAX_RATIO else f"{ratio:.1f}"
                for ratio in growth.ratios
            )
            yield [
                f"{name}, {size:,} to {size * FACTOR:,}",
                f"`{title}`",
                f"{small.seconds:.2f} to {large.seconds:.2f} s",
                time_ratio,
                f"{small.megabytes:.0f} to {large.megabytes:.0f} MB",
                memory_ratio,
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("axes", nargs="*", metavar="AXIS", help=", ".join(AXES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--tries", type=int, default=2, help="for an axis that is over the limit")
    options = parser.parse_args()
    if unknown := set(options.axes) - set(AXES):
        parser.error(f"there is no axis {min(unknown)}; the axes are {', '.join(AXES)}")
    # On one core, all the scoring is done in the process that is measured.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    misses: list[str] = []
    print_table(
        ["Axis", "Operation", "CPU time", "Ratio", "Added memory", "Ratio"],
        rows(options.axes or list(AXES), options.scale, options.tries, misses),
    )
    print(f"\nOver {MAX_RATIO} times: {'; '.join(misses) or 'none'}.")


if __name__ == "__main__":
    main()
