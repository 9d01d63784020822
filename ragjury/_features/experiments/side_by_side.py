"""Several runs side by side, case by case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import paired_cases, with_repeats
from ragjury._features.results import choose_primary, load_score_vector, results_by_run
from ragjury._records.case import Case
from ragjury._records.metric import Metric, Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics.intervals import Values
from ragjury._store import runs, scores
from ragjury._store.bulk import Ids, batches
from ragjury._store.database import Transaction

MAX_SIDE_BY_SIDE = 5
# In what the runs must differ for a case to be listed.
Differing = Literal["score", "answer"]


class CaseRow(NamedTuple):
    """One case as each run has it, with each run's score on it."""

    cases: list[Case]
    scores: list[Score | None]


@dataclass(frozen=True)
class SideBySide:
    """The cases that all of some runs have.

    Attributes:
        sources: The chosen metric as each run has it.
        shared: The number of cases that all the runs have.
        outputs: The output ids of the listed cases: a row for each case, a column for each run.
    """

    workspace: Workspace
    runs: Sequence[RunInfo]
    sources: list[RunMetric]
    differing: Differing | None
    shared: int
    outputs: Ids

    @property
    def metric(self) -> Metric:
        return self.sources[0].metric

    def leaders(self, row: CaseRow) -> list[int]:
        """The positions of the runs that score best on a case, unless all score the same."""
        values = [score.value if score else None for score in row.scores]
        known = [value for value in values if value is not None]
        if len(set(known)) < 2:
            return []
        best = max(known) if self.metric.higher_is_better else min(known)
        return [position for position, value in enumerate(values) if value == best]

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[CaseRow]:
        """Load the listed cases, or a range of them."""
        for batch in batches(self.outputs[start:stop].tolist(), 500):
            with self.workspace.read() as tx:
                cases = runs.load_cases(tx, [output for row in batch for output in row])
                scored: dict[int, dict[str, Score]] = {}
                for column, (run, source) in enumerate(zip(self.runs, self.sources, strict=True)):
                    scored |= scores.load_scores(
                        tx, run.id, [source], [row[column] for row in batch]
                    )
            for row in batch:
                yield CaseRow(
                    [cases[output] for output in row],
                    [scored[output].get(self.metric.name) for output in row],
                )


def shared_metrics(workspace: Workspace, chosen: Sequence[RunInfo]) -> list[str]:
    """The metrics that all of two to five runs have scores of, the primary ones first."""
    if not 2 <= len(chosen) <= MAX_SIDE_BY_SIDE:
        raise InputError(f"Choose from 2 to {MAX_SIDE_BY_SIDE} different runs, not {len(chosen)}.")
    with workspace.read() as tx:
        first, *others = results_by_run(tx, chosen).values()
        in_all = {
            name: result
            for name, result in first.items()
            if all(name in of_run and of_run[name].aggregate.scored for of_run in [first, *others])
        }
        if not in_all:
            raise InputError("The runs have no metric in common.")
        return choose_primary(tx, workspace.settings, chosen[0], in_all).lead(in_all)


def side_by_side(
    workspace: Workspace,
    chosen: Sequence[RunInfo],
    metric: str | None = None,
    differing: Differing | None = None,
) -> SideBySide:
    """Line up the cases of two to five runs. Where scores must differ, the widest gap is first."""
    chosen = list({run.name: run for run in chosen}.values())
    if differing not in (None, *get_args(Differing)):
        raise not_found_error("kind of difference", str(differing), get_args(Differing))
    names = shared_metrics(workspace, chosen)
    if metric is not None and metric not in names:
        raise not_found_error("metric of all these runs", metric, names)
    with workspace.read() as tx:
        results = results_by_run(tx, chosen).values()
        sources = [of_run[metric or names[0]].source for of_run in results]
        outputs = _shared_outputs(tx, chosen)
        shared = len(outputs)
        if differing == "score":
            gaps = _gaps(tx, chosen, sources, outputs)
            outputs = outputs[np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]]
        elif differing == "answer":
            groups = list(map(tuple, outputs.tolist()))
            equal = set(runs.equal_answers(tx, groups))
            outputs = outputs[[group not in equal for group in groups]]
    return SideBySide(workspace, chosen, sources, differing, shared, outputs)


def _shared_outputs(tx: Transaction, chosen: Sequence[RunInfo]) -> Ids:
    """Pair each run with the first, as a comparison does, and keep the cases that all have."""
    first, *others = chosen
    outputs = runs.output_array(tx, first)[:, np.newaxis]
    for other in others:
        pairing = with_repeats(tx, first, other, paired_cases(tx, first, other))
        _, kept, partners = np.intersect1d(outputs[:, 0], pairing.base_outputs, return_indices=True)
        outputs = np.column_stack([outputs[kept], pairing.candidate_outputs[partners]])
    if not len(outputs):
        raise InputError("No case is in all of these runs.")
    return outputs


def _gaps(
    tx: Transaction, chosen: Sequence[RunInfo], sources: Sequence[RunMetric], outputs: Ids
) -> Values:
    """Each case's distance from its lowest score to its highest."""
    values = np.column_stack(
        [
            load_score_vector(tx, run, source).at(outputs[:, column])[0]
            for column, (run, source) in enumerate(zip(chosen, sources, strict=True))
        ]
    )
    highest, lowest = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
    gaps = np.where(np.isclose(highest, lowest, rtol=1e-12, atol=0), 0, highest - lowest)
    # A case that only some of the runs have a score for differs too, and comes last.
    is_missing = np.isnan(values)
    is_partly_scored = is_missing.any(axis=1) & ~is_missing.all(axis=1)
    return np.where(is_partly_scored, np.fmax(gaps, np.finfo(float).tiny), np.nan_to_num(gaps))
