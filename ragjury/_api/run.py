"""`Run`: a stored run, as the Python API hands it out."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rich.console import RenderableType

from ragjury._api.names import as_list
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import RobustnessDrop, robustness_drops
from ragjury._features.results import (
    confusion_matrix,
    flat_row,
    judge_errors,
    judge_usage,
    load_results,
    load_slices,
    nested_row,
    primary_metrics,
    scored_cases,
)
from ragjury._features.runs import load_overview, rescore_run
from ragjury._features.scoring import (
    MetricSelector,
    ScoringOptions,
    estimate_scoring,
    score_run,
    unfinished_scoring,
    unfinished_variations,
)
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Usage
from ragjury._records.metric import Aggregate, Claim
from ragjury._records.run import RunInfo
from ragjury._render.console import Document, as_text, plain
from ragjury._render.datasets import withdrawn_notes
from ragjury._render.runs import overview_tables
from ragjury._render.scoring import explain_errors, scoring_notes, unfinished_json, unfinished_note
from ragjury._writers import keeps_nesting, write_rows

if TYPE_CHECKING:
    from pandas import DataFrame


class Run:
    """A stored run, a stream, or a window of a stream. Get one from `evaluate` or `load_run`.

    It always reads the current numbers. On a stream it sees the records logged since it was
    loaded, and a relative window such as `chat@7d` moves with the clock.
    """

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        notes: Iterable[str] = (),
        other_runs: Iterable["Run"] = (),
        warnings: Iterable[str] = (),
    ) -> None:
        self._workspace = workspace
        self._as_loaded = workspace.run(name)
        self._notes = [*self._as_loaded.notes, *notes]
        self._other_runs = list(other_runs)
        self._warnings = set(warnings)

    @property
    def name(self) -> str:
        """The name under which `load_run` and the commands find it."""
        return self._as_loaded.name

    @property
    def notes(self) -> list[str]:
        """What is unscored and why, what was left out or mended, and how judging went."""
        run = self._current()
        unfinished = unfinished_variations(self._workspace, run)
        if own := unfinished_scoring(self._workspace, run):
            unfinished.insert(0, own)
        errors = judge_errors(self._workspace, run)
        return [
            *map(unfinished_note, unfinished),
            *withdrawn_notes(run),
            *self._notes,
            *map(explain_errors, errors),
        ]

    @property
    def metrics(self) -> dict[str, Aggregate]:
        """Each metric's value, with its interval and its counts."""
        results = load_results(self._workspace, self._current())
        return {name: result.aggregate for name, result in results.items()}

    @property
    def primary(self) -> list[str]:
        """The names of its primary metrics, which decide its comparisons."""
        run = self._current()
        return primary_metrics(self._workspace, run, load_results(self._workspace, run)).names

    @property
    def provenance(self) -> dict[str, Any]:
        """Its dataset version; and for a live system the target, parameters, commit and index."""
        run = self._current()
        return {"dataset": f"{run.dataset}@{run.dataset_version}", **run.provenance}

    @property
    def usage(self) -> Usage:
        """The calls, tokens and money that judging this run has taken."""
        return judge_usage(self._workspace, self._current())

    @property
    def other_runs(self) -> list["Run"]:
        """The further runs that `evaluate` stored, if its file held several."""
        return list(self._other_runs)

    def __len__(self) -> int:
        return self._current().cases

    def estimate(self, metrics: MetricSelector = None, *, rubric: str | None = None) -> Usage:
        """Estimate what `score` would take from the judge.

        It makes one trial call, and stores no score.
        """
        return estimate_scoring(self._workspace, self._current(), ScoringOptions(metrics, rubric))

    def score(
        self,
        metrics: MetricSelector = None,
        *,
        rubric: str | None = None,
        budget: float | None = None,
        grounding: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> Self:
        """Add metrics, and retry their errors. The arguments are those of `evaluate`.

        With no metric named, resume an interrupted scoring; or else retry all errors; or else add
        the default metrics.
        """
        options = ScoringOptions(
            metrics, rubric, budget, grounding=grounding, workers=workers, scheduler=scheduler
        )
        score_with_options(self, options, progress)
        return self

    def rescore(
        self,
        golden: str,
        *,
        name: str | None = None,
        metrics: MetricSelector = None,
        budget: float | None = None,
        progress: ProgressCallback | None = None,
    ) -> "Run":
        """Score these outputs against a stored dataset (`NAME` or `NAME@VERSION`), as a new run."""
        options = ScoringOptions(metrics, budget=budget)
        return rescore_with_options(self, golden, options, progress, name=name)

    def summary(self, by: str | None = None) -> "DataFrame":
        """Tabulate the metrics: a row per metric, or per metric and value of the tag `by`."""
        from pandas import DataFrame

        run = self._current()
        results = load_results(self._workspace, run)
        aggregate_columns = [field.name for field in fields(Aggregate)]
        if by is None:
            rows = [{"metric": name, **asdict(r.aggregate)} for name, r in results.items()]
            frame = DataFrame(rows, columns=["metric", *aggregate_columns]).set_index("metric")
        else:
            slices = load_slices(self._workspace, run, by, [r.source for r in results.values()])
            rows = [
                {"slice": value, "metric": name, "cases": tag_slice.cases, **asdict(aggregate)}
                for value, tag_slice in slices.items()
                for name, aggregate in tag_slice.metrics.items()
            ]
            frame = DataFrame(rows, columns=["slice", "metric", "cases", *aggregate_columns])
            frame = frame.set_index(["slice", "metric"])
        return frame.astype({"value": float, "low": float, "high": float})

    def cases(self) -> "DataFrame":
        """Tabulate the cases by id, with their fields, their tags and a column per metric."""
        from pandas import DataFrame

        rows = [
            flat_row(case, scores, prefix="")
            for case, scores in scored_cases(self._workspace, self._current())
        ]
        # A window may have moved past its last record.
        frame = DataFrame(rows) if rows else DataFrame(columns=["id"])
        return frame.set_index("id")

    def scores(self) -> "DataFrame":
        """Tabulate the scores, a row per case and metric: `id, metric, status, value, reason`."""
        from pandas import DataFrame

        rows = (
            (case.id, name, score.status, score.value, score.reason)
            for case, scores in scored_cases(self._workspace, self._current())
            for name, score in scores.items()
        )
        return DataFrame(rows, columns=["id", "metric", "status", "value", "reason"])

    def claims(self) -> "DataFrame":
        """Tabulate the judge's verdicts, a row each: `id, metric, text, verdict, holds, reason`."""
        from pandas import DataFrame

        run = self._current()
        results = load_results(self._workspace, run)
        # These metrics use claims to record classes, which `classes` shows.
        class_metrics = {name for name, result in results.items() if result.metric.counts_classes}
        rows = (
            (case.id, name, *claim)
            for case, scores in scored_cases(self._workspace, run)
            for name, score in scores.items()
            for claim in score.claims
            if name not in class_metrics
        )
        return DataFrame(rows, columns=["id", "metric", *Claim._fields])

    def failures(self, top: int = 5) -> dict[str, Any]:
        """Find the failing cases by cause, the weak slices and what to fix first, as in `--json`.

        A gold passage below the first `top` counts as ranked too low.
        """
        from ragjury._features.failures import analyse_failures, failing_case_ids
        from ragjury._render.failures import failures_document, failures_tables

        analysis = analyse_failures(self._workspace, self._current(), top)
        case_ids = failing_case_ids(self._workspace, analysis)
        return Document(failures_document(analysis, case_ids), failures_tables(analysis))

    def classes(self, label: str) -> "DataFrame":
        """Tabulate the counts, precision, recall and F1 of `expected_LABEL`, weakest first."""
        from pandas import json_normalize

        rows = confusion_matrix(self._workspace, self._current(), label).to_dict()["classes"]
        # Of each nested aggregate, only the value and the interval become columns: f1, f1_low...
        frame = json_normalize(rows).filter(regex=r"^[^.]*$|\.(value|low|high)$")
        frame = frame.rename(columns=lambda name: name.removesuffix(".value").replace(".", "_"))
        return frame.set_index("name") if rows else frame

    def confusion(self, label: str) -> "DataFrame":
        """Count the cases by their expected class, in rows, and their predicted one, in columns."""
        from pandas import DataFrame

        confusion = confusion_matrix(self._workspace, self._current(), label)
        cells = confusion.cells
        if cells is None:
            raise InputError(f"A case can have several of {label}, so use `classes` instead.")
        expected, predicted = confusion.axes(len(confusion.classes))
        counts = [[cells.get((row, column), 0) for column in predicted] for row in expected]
        return DataFrame(counts, expected, predicted)

    def robustness(self) -> "DataFrame":
        """Tabulate the loss per variation and metric: `clean, varied, drop, low, high, pairs`."""
        from pandas import DataFrame

        rows = map(asdict, robustness_drops(self._workspace, self._current()))
        frame = DataFrame(rows, columns=[field.name for field in fields(RobustnessDrop)])
        return frame.set_index(["variation", "metric"])

    def to_dict(self, by: str | Iterable[str] = ()) -> dict[str, Any]:
        """Build the document that `--json` prints, with slices by the tags in `by`."""
        tags = as_list(by)
        overview = load_overview(self._workspace, self._current(), tags)
        document = {
            "run": self.name,
            "cases": overview.run.cases,
            "primary": overview.primary.names,
            "metrics": {
                name: asdict(result.aggregate) for name, result in overview.results.items()
            },
            "slices": {
                tag: {value: asdict(tag_slice) for value, tag_slice in slices.items()}
                for tag, slices in overview.slices.items()
            },
            "labels": {confusion.label: confusion.to_dict() for confusion in overview.confusions},
            "judge": asdict(self.usage),
            "provenance": self.provenance,
            "robustness": [asdict(drop) for drop in overview.robustness],
            "unfinished": unfinished_json(unfinished_scoring(self._workspace, overview.run)),
            "notes": self.notes,
        }
        if self._other_runs:
            document["other_runs"] = [other.to_dict(tags) for other in self._other_runs]
        return document

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a row per case to a .jsonl, .json, .csv, .xlsx or .parquet file."""
        file = Path(path).expanduser()
        cases = scored_cases(self._workspace, self._current())
        if keeps_nesting(file):
            rows = (nested_row(case, scores) for case, scores in cases)
        else:
            rows = (flat_row(case, scores, prefix="scores.") for case, scores in cases)
        write_rows(rows, file)

    def __repr__(self) -> str:
        notes = [plain(f"Note: {note}") for note in self.notes]
        return as_text([*run_tables(self), *notes])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def _current(self) -> RunInfo:
        """Describe the run as it is now. Only a stream's cases and columns ever change."""
        if not self._as_loaded.is_stream:
            return self._as_loaded
        return self._workspace.run(self.name, may_be_empty=True)


# The functions below are what the commands share with the methods. A command has options that
# Python does not: it confirms the judge's cost, and prints tables by slice.


def score_with_options(
    run: Run, options: ScoringOptions, progress: ProgressCallback | None = None
) -> None:
    """Carry out `Run.score`."""
    run._notes += scoring_notes(score_run(run._workspace, run._current(), options, progress))


def rescore_with_options(
    run: Run,
    golden: str,
    options: ScoringOptions,
    progress: ProgressCallback | None = None,
    *,
    name: str | None = None,
) -> Run:
    """Carry out `Run.rescore`."""
    scored = rescore_run(
        run._workspace, run._current(), golden, name=name, options=options, progress=progress
    )
    return Run(run._workspace, scored.run.name, scoring_notes(scored.scoring))


def import_warnings(run: Run) -> set[str]:
    """Those of a new run's notes which warn that its files may have been misread."""
    return run._warnings


def run_tables(
    run: Run, by: Sequence[str] = (), metrics: Sequence[str] = ()
) -> list[RenderableType]:
    """Draw a run's terminal tables, with subgroups by the tags in `by`, and only any `metrics`."""
    return overview_tables(load_overview(run._workspace, run._current(), by), metrics)


def require_metrics(run: Run, names: Sequence[str]) -> None:
    """Raise an `InputError` unless the run has all of these metrics."""
    known = run.metrics
    for name in names:
        if name not in known:
            raise not_found_error("metric of this run", name, known)
