"""A run, as the Python API hands it out."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from rich.console import RenderableType

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.compare import RobustnessDrop, robustness_drops
from ragjury._features.results import (
    Confusion,
    ScoredCases,
    Slice,
    confusion_matrix,
    error_notes,
    flat_row,
    judge_usage,
    load_results,
    load_slices,
    nested_row,
    predicted_labels,
    scored_cases,
)
from ragjury._features.scoring import (
    MetricSelector,
    ScoringOptions,
    ScoringRunner,
    for_run,
    score_run,
    why_skipped,
)
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Usage
from ragjury._records.metric import Aggregate, Claim
from ragjury._records.run import Result
from ragjury._render import run_tables
from ragjury._render.console import Document, as_text, plain
from ragjury._writers import keeps_nesting, write_rows

if TYPE_CHECKING:
    from pandas import DataFrame


class Run:
    """A stored run. Get one from `evaluate` or `load_run`; it always reads the current numbers."""

    def __init__(self, workspace: Workspace, name: str, notes: Iterable[str] = ()) -> None:
        self._workspace = workspace
        self._info = workspace.run(name)
        self._notes = [*self._info.notes, *notes]

    @property
    def name(self) -> str:
        return self._info.name

    @property
    def notes(self) -> list[str]:
        """What was left out, counted as failed or mended on the way in, and how judging went."""
        return self._notes + error_notes(self._workspace, self._info)

    @property
    def metrics(self) -> dict[str, Aggregate]:
        return {name: result.aggregate for name, result in self._results().items()}

    @property
    def provenance(self) -> dict[str, Any]:
        """Its dataset version; and for a live system the target, parameters, commit and index."""
        return {
            "dataset": f"{self._info.dataset}@{self._info.dataset_version}",
            **self._info.provenance,
        }

    def robustness(self) -> "DataFrame":
        """A row for each variation and metric: `clean, varied, drop, low, high, pairs`."""
        from pandas import DataFrame

        rows = map(asdict, robustness_drops(self._workspace, self._info))
        frame = DataFrame(rows, columns=list(RobustnessDrop.__annotations__))
        return frame.set_index(["variation", "metric"])

    @property
    def usage(self) -> Usage:
        """The calls, tokens and money that judging this run has taken."""
        return judge_usage(self._workspace, self._info)

    def __len__(self) -> int:
        return self._info.cases

    def estimate(self, metrics: MetricSelector = None, *, rubric: str | None = None) -> Usage:
        """What `score` would take from the judge. It makes one trial call, and stores no score."""
        order = ScoringOptions(metrics, rubric)
        choice = for_run(self._workspace, self._info, order)
        trial = ScoringRunner(self._workspace, order, choice)
        trial.estimate_run(self._info)
        return trial.estimate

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
        """Add metrics, and try their errors again.

        With none named, finish an interrupted scoring; or else try all errors again; or else add
        the quick metrics.
        """
        order = ScoringOptions(
            metrics, rubric, budget, grounding=grounding, workers=workers, scheduler=scheduler
        )
        self._notes += score_run(self._workspace, self._info, order, progress)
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
        """A new run: these outputs, scored against a stored dataset (`NAME` or `NAME@VERSION`)."""
        from ragjury._features.runs import rescore_run

        order = ScoringOptions(metrics, budget=budget)
        run, notes = rescore_run(
            self._workspace, self._info, golden, name=name, order=order, progress=progress
        )
        return Run(self._workspace, run.name, notes)

    def summary(self, by: str | None = None) -> "DataFrame":
        """A row a metric, or with `by` a row for each value of that tag and each metric."""
        from pandas import DataFrame

        columns = list(Aggregate.__annotations__)
        if by is None:
            rows = [{"metric": name, **asdict(found)} for name, found in self.metrics.items()]
            frame = DataFrame(rows, columns=["metric", *columns]).set_index("metric")
        else:
            rows = [
                {"slice": value, "metric": name, "cases": part.cases, **asdict(found)}
                for value, part in self._slices(by, self._results()).items()
                for name, found in part.metrics.items()
            ]
            frame = DataFrame(rows).set_index(["slice", "metric"])
        return frame.astype(dict.fromkeys(("value", "low", "high"), float))

    def cases(self) -> "DataFrame":
        """A row a case, by id: its fields, its tags and a column a metric."""
        from pandas import DataFrame

        rows = (flat_row(*pair, prefix="") for pair in self._scored_cases())
        return DataFrame(rows).set_index("id")

    def scores(self) -> "DataFrame":
        """A row for each case and metric: `id, metric, status, value, reason`."""
        from pandas import DataFrame

        rows = (
            (case.id, name, score.status, score.value, score.reason)
            for case, found in self._scored_cases()
            for name, score in found.items()
        )
        return DataFrame(rows, columns=["id", "metric", "status", "value", "reason"])

    def failures(self, top: int = 5) -> dict[str, Any]:
        """The failing cases by cause, the weak slices and what to fix first, as `--json` has them.

        A gold passage below the first `top` counts as ranked too low.
        """
        from ragjury._features.failures import analyse_failures
        from ragjury._render import analysis_tables

        found = analyse_failures(self._workspace, self._info, top)
        return Document(found.to_dict(self._workspace), analysis_tables.of_failures(found))

    def classes(self, label: str) -> "DataFrame":
        """A row a class of `expected_LABEL`, weakest first: counts, precision, recall and F1."""
        from pandas import json_normalize

        rows = confusion_matrix(self._workspace, self._info, label).to_dict()["classes"]
        frame = json_normalize(rows).filter(regex=r"^[^.]*$|\.(value|low|high)$")
        frame = frame.rename(columns=lambda name: name.removesuffix(".value").replace(".", "_"))
        return frame.set_index("name") if rows else frame

    def confusion(self, label: str) -> "DataFrame":
        """The number of cases by their expected class, in rows, and their predicted one."""
        from pandas import DataFrame

        table = confusion_matrix(self._workspace, self._info, label)
        if (cells := table.cells) is None:
            raise InputError(f"A case can have several of {label}, so use `classes` instead.")
        rows, columns = table.axes(len(table.classes))
        return DataFrame([[cells.get((r, c), 0) for c in columns] for r in rows], rows, columns)

    def claims(self) -> "DataFrame":
        """A row for each of the judge's verdicts: `id, metric, text, verdict, holds, reason`."""
        from pandas import DataFrame

        counted = {name for name, r in self._results().items() if r.metric.counts_classes}
        rows = (
            (case.id, name, *claim)
            for case, found in self._scored_cases()
            for name, score in found.items()
            for claim in score.claims
            if name not in counted
        )
        return DataFrame(rows, columns=["id", "metric", *Claim._fields])

    def to_dict(self, by: str | Iterable[str] = ()) -> dict[str, Any]:
        """The document that `--json` prints."""
        found = self._results()
        return {
            "run": self.name,
            "cases": len(self),
            "metrics": {name: asdict(result.aggregate) for name, result in found.items()},
            "slices": {
                tag: {value: asdict(part) for value, part in self._slices(tag, found).items()}
                for tag in ([by] if isinstance(by, str) else by)
            },
            "labels": {table.label: table.to_dict() for table in self._confusions()},
            "judge": asdict(self.usage),
            "provenance": self.provenance,
            "robustness": [asdict(drop) for drop in robustness_drops(self._workspace, self._info)],
            "notes": self.notes,
        }

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write a row a case to a .jsonl, .json, .csv, .xlsx or .parquet file."""
        target = Path(path).expanduser()
        rows = (
            nested_row(*pair) if keeps_nesting(target) else flat_row(*pair, prefix="scores.")
            for pair in self._scored_cases()
        )
        write_rows(rows, target)

    def __repr__(self) -> str:
        return as_text([*self._tables(), *(plain(f"Note: {n}") for n in self.notes)])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def _tables(self, by: Iterable[str] = ()) -> list[RenderableType]:
        found = self._results()
        sliced = (run_tables.by_slice(tag, self._slices(tag, found), found) for tag in by)
        drops = run_tables.robustness(robustness_drops(self._workspace, self._info), found)
        classes = (run_tables.by_class(table) for table in self._confusions())
        why = {
            name: why_skipped(self._workspace, result)
            for name, result in found.items()
            if result.aggregate.skipped == len(self)
        }
        sections = [run_tables.summary(self._info, found, why), *classes, *sliced, drops]
        return [part for section in sections for part in section]

    def _confusions(self) -> list[Confusion]:
        labels = predicted_labels(self._workspace, self._info)
        return [confusion_matrix(self._workspace, self._info, label) for label in labels]

    def _results(self) -> dict[str, Result]:
        return load_results(self._workspace, self._info)

    def _slices(self, tag: str, found: dict[str, Result]) -> dict[str, Slice]:
        return load_slices(self._workspace, self._info, tag, [r.source for r in found.values()])

    def _scored_cases(self) -> ScoredCases:
        return scored_cases(self._workspace, self._info)
