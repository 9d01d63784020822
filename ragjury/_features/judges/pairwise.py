"""A pairwise judge's preference between two runs' answers to the same cases."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from statistics import fmean

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError
from ragjury._features.compare import paired_cases
from ragjury._features.judges.asking import (
    Asker,
    Spending,
    Spent,
    keep_verdicts,
    require_a_verdict,
    stored_verdicts,
    undecided,
)
from ragjury._features.judges.labels import shown_to_judge
from ragjury._features.judges.versions import create_judge, delete_judge, find_judge, list_judges
from ragjury._features.results import load_grouping, rows_by_unit
from ragjury._features.review import DEFAULT_RUBRICS, WinRate
from ragjury._features.scoring import VersionedJudge
from ragjury._formatting import format_list, short_repr
from ragjury._records.judge import Asking, JudgeVerdict, JudgeVersion, NamedJudge
from ragjury._records.metric import Aggregate
from ragjury._records.review import POINTS_FOR_A, Item
from ragjury._records.run import RunInfo
from ragjury._statistics.intervals import confidence_interval
from ragjury._store import runs

_FIRST_JUDGES_NAME = "preference"
# All the pairs' texts are held in memory. So many give a win rate to about one point.
_MAX_PAIRS = 10_000


@dataclass(frozen=True)
class Preference:
    """How often a judge prefers the candidate's answer, which is A in each of its `verdicts`.

    Attributes:
        flips: The number of ties that came of a verdict which changed with the order.
    """

    judge: NamedJudge
    version: JudgeVersion
    win_rate: WinRate
    flips: int
    verdicts: dict[Item, JudgeVerdict]


@contextmanager
def pairwise_judge(workspace: Workspace, name: str | None) -> Iterator[NamedJudge]:
    """Give a judge of pairs. With no name, it is the only one, which is made if there is none.

    One that is made here is removed again if the work is declined or fails.
    """
    if name is not None:
        judge = find_judge(workspace, name)
        if judge.mode != "pairs":
            raise InputError(f"{short_repr(judge.name)} is a judge of {judge.mode}, not of pairs.")
        yield judge
        return
    of_pairs = [judge for judge in list_judges(workspace) if judge.mode == "pairs"]
    if len(of_pairs) > 1:
        raise InputError(f"Name one of the judges {format_list(judge.name for judge in of_pairs)}.")
    if of_pairs:
        yield of_pairs[0]
        return
    judge = create_judge(workspace, _FIRST_JUDGES_NAME, rubric=DEFAULT_RUBRICS["pairs"])
    try:
        yield judge
    except BaseException:
        with suppress(RagJuryError):
            delete_judge(workspace, judge.name)
        raise


def _pairs(workspace: Workspace, base: RunInfo, candidate: RunInfo) -> list[list[Item]]:
    """The runs' shared cases in one random order, so that any first few are a random sample.

    The turns of a conversation are together. Of a case's repeats, only the first is compared.
    """
    with workspace.read() as tx:
        pairing = paired_cases(tx, base, candidate)
        grouping = load_grouping(tx, candidate)
    rivals = dict(
        zip(pairing.candidate_outputs.tolist(), pairing.base_outputs.tolist(), strict=True)
    )
    units = rows_by_unit(grouping, sorted(rivals))
    random.Random(0).shuffle(units)
    return [[Item("", as_a, rivals[as_a]) for as_a in unit] for unit in units]


def judge_two_runs(
    workspace: Workspace,
    judge: NamedJudge,
    number: int | None,
    pair: tuple[RunInfo, RunInfo],
    sample: int | None,
    spending: Spending,
) -> Spent:
    """Have a version compare the base's and the candidate's answer to each case, in both orders."""
    if sample is not None and sample < 1:
        raise InputError(f"A sample has 1 or more cases, not {sample}.")
    version = judge.version(number)
    evaluator = VersionedJudge.of(judge, version)
    items = [item for unit in _pairs(workspace, *pair)[:sample] for item in unit]
    if len(items) > _MAX_PAIRS:
        raise InputError(
            f"The runs share {len(items):,} cases. Choose a sample of at most {_MAX_PAIRS:,}."
        )
    todo = undecided(workspace, version, items, Asking.TWO_RUNS)
    with workspace.read("manage") as tx:
        cases = runs.load_cases(tx, [output for item in todo for output in item.output_ids])
    shown = {item: shown_to_judge([cases[output] for output in item.output_ids]) for item in todo}
    asker = Asker(workspace, version.definition, spending)
    asker.confirm(asker.estimate(evaluator, shown))
    verdicts = asker.verdicts(evaluator, shown)
    if len(todo) == len(items):
        require_a_verdict(verdicts)
    keep_verdicts(workspace, version, verdicts, Asking.TWO_RUNS)
    return asker.spent


def stored_preference(
    workspace: Workspace,
    judge: NamedJudge,
    version: JudgeVersion,
    base: RunInfo,
    candidate: RunInfo,
) -> Preference:
    """Work out the candidate's win rate from the stored verdicts. A tie is half a win.

    The turns of a conversation, like the repeats of a question, count as one case.
    """
    units = _pairs(workspace, base, candidate)
    items = [item for unit in units for item in unit]
    verdicts = stored_verdicts(workspace, version, items, Asking.TWO_RUNS)
    by_question: dict[object, list[float]] = {}
    for unit in units:
        decided = [verdicts[item] for item in unit if item in verdicts]
        for verdict in decided:
            if verdict.answer is not None:
                of_question = by_question.setdefault(decided[0].question or unit[0], [])
                of_question.append(POINTS_FOR_A[str(verdict.answer)])
    points = [point for of_question in by_question.values() for point in of_question]
    rate = Aggregate(
        *confidence_interval(list(map(fmean, by_question.values())), "mean", (0, 1)),
        scored=len(points),
        skipped=len(items) - len(verdicts),
        errors=len(verdicts) - len(points),
        units=len(by_question),
    )
    counts = (points.count(1), points.count(0.5), points.count(0))
    flips = sum(verdict.has_flipped for verdict in verdicts.values())
    return Preference(
        judge, version, WinRate(candidate.name, base.name, rate, *counts), flips, verdicts
    )
