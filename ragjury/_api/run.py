"""`Run`: a stored run, as the Python API hands it out."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from rich.console import RenderableType

from ragjury._api.arguments import Confirm, as_list, confirm_scoring, metric_names, whole_number
from ragjury._api.progress import shown_progress
from ragjury._api.project import Database, with_judge, workspace_for
from ragjury._api.results.datasets import DatasetVersion
from ragjury._api.results.replacing import Overwriting
from ragjury._api.results.runs import Export, RunChange, RunSummary
from ragjury._api.results.verdicts import Failures, SafetyReport
from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, RagJuryError, not_found_error
from ragjury._features.compare import RobustnessDrop, robustness_drops
from ragjury._features.erasure import delete_without_remains
from ragjury._features.experiments import case_history, pinned_baseline
from ragjury._features.judges import judge_checks
from ragjury._features.results import (
    case_detail,
    confusion_matrix,
    flat_row,
    judge_errors,
    judge_usage,
    load_cases,
    load_results,
    load_slices,
    nested_row,
    primary_metrics,
    scored_cases,
)
from ragjury._features.review import reworded_in_runs
from ragjury._features.runs import (
    archive_runs,
    describe_run,
    input_paths,
    load_overview,
    rename_run,
    rescore_run,
)
from ragjury._features.safety import REGRESSION_DATASET, confirm_attacks, safety_report
from ragjury._features.scoring import (
    MetricSelector,
    ScoringOptions,
    estimate_scoring,
    score_run,
    unfinished_scoring,
    unfinished_variations,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._readers.own_export import SCORE_COLUMNS
from ragjury._records.case import Case
from ragjury._records.job import ProgressCallback
from ragjury._records.llm import Usage
from ragjury._records.metric import Aggregate, Claim
from ragjury._records.run import RunInfo
from ragjury._render.console import Document, as_text, line
from ragjury._render.experiments import (
    describe_archiving,
    describe_details,
    details_to_dict,
    history_rows,
    removal_notes,
)
from ragjury._render.golden.datasets import version_to_dict, withdrawn_notes
from ragjury._render.judge_documents import with_checks
from ragjury._render.notebook import as_html
from ragjury._render.runs import overview_tables, overview_to_dict, picked_result_notes
from ragjury._render.safety import safety_document, safety_tables
from ragjury._render.scoring import explain_errors, scoring_notes, unfinished_json, unfinished_note
from ragjury._render.wordings import rewording_notes
from ragjury._writers import keeps_nesting, with_rare_keys_nested, write_rows

if TYPE_CHECKING:
    from pandas import DataFrame


class Run:
    """A stored run, a stream, or a window of a stream. Get one from `evaluate` or `load_run`.

    It always reads the current numbers, and follows a rename. On a stream it sees the records
    logged since it was loaded, and a relative window such as `chat@7d` moves with the clock.
    """

    def __init__(self, name: str, *, database: Database = None) -> None:
        if not isinstance(name, str):
            raise InputError(f"Expected the name of a run, not {short_repr(name)}.")
        workspace = workspace_for(database)
        self._open(workspace, workspace.run(name, may_be_empty=True))
        self._is_by_former_name = tidy_name(name) != self._stored.name

    def _open(self, workspace: Workspace, stored: RunInfo) -> None:
        self._workspace = workspace
        self._stored = stored
        self._is_by_former_name = False
        # What the call that made or scored it had to say, and the tags that it asked for.
        self._notes: list[str] = []
        self._warnings: list[str] = []
        self._by: list[str] = []
        self._other_runs: list[Run] = []

    @property
    def name(self) -> str:
        """The name under which `load_run` and the commands find it."""
        with suppress(RagJuryError):  # A run that is gone keeps the name that it last had.
            self._current()
        return self._stored.name

    @property
    def dataset(self) -> str:
        """The name of the dataset that its cases come from."""
        return self._stored.dataset

    @property
    def parameters(self) -> dict[str, Any]:
        """The settings that gave its outputs. `set` changes them."""
        return deepcopy(self._current().provenance.get("parameters") or {})

    @property
    def note(self) -> str:
        """Your note on it."""
        return self._current().note

    @property
    def archived(self) -> bool:
        """Whether it is archived."""
        return self._current().is_archived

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
            *run.notes,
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
        """Its dataset version, its parameters and commit; and for a live system the target."""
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

    def set(
        self,
        parameters: Mapping[str, Any] | None = None,
        *,
        note: str | None = None,
        unset: str | Iterable[str] = (),
    ) -> RunChange:
        """Add or change parameters, `unset` some by name, or replace the note. The rest stays."""
        run = describe_run(
            self._workspace, self._current(), parameters=parameters, unset=as_list(unset), note=note
        )
        details = describe_details(run) or ["It has no parameters and no note."]
        return _change(run, f"Saved {run.name}.", *details)

    def rename(self, name: str) -> RunChange:
        """Give it a new name. Its labels, queues and studies follow, and so do old links."""
        old = self._current()
        self._stored = rename_run(self._workspace, old, name)
        self._is_by_former_name = False
        return _change(self._stored, f"Renamed {old.name} to {self._stored.name}.")

    def archive(self, *, undo: bool = False) -> RunChange:
        """Put it away, so that lists and pages leave it out. `undo` brings it back."""
        archive_runs(self._workspace, [self._current()], undo=undo)
        return _change(self._current(), describe_archiving([self._stored], undo=undo))

    def delete(self) -> RunChange:
        """Delete it for good, with its scores. A run that people have labelled is never deleted."""
        run = self._current()
        # A script that tidies up under the old name must not take the run that someone kept.
        if self._is_by_former_name:
            raise InputError(
                f"That run was renamed to {short_repr(run.name, 100)}. "
                "To delete it, use its present name."
            )
        removal = delete_without_remains(self._workspace, run)
        return _change(run, f"Deleted {run.name}.", *removal_notes(removal))

    def estimate(
        self, metrics: MetricSelector = None, *, rubric: str | None = None, judge: str | None = None
    ) -> Usage:
        """Estimate what `score` would take from the judge.

        It makes one trial call, and stores no score.
        """
        workspace = with_judge(self._workspace, judge)
        return estimate_scoring(workspace, self._current(), ScoringOptions(metrics, rubric))

    def score(
        self,
        metrics: MetricSelector = None,
        *,
        judge: str | None = None,
        confirm: Confirm | None = None,
        rubric: str | None = None,
        budget: float | None = None,
        grounding: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: ProgressCallback | None = None,
        queue: str | None = None,
        sample: int | None = None,
    ) -> Self:
        """Add metrics, and retry their errors. The other arguments are those of `evaluate`.

        With no metric named, resume an interrupted scoring; or else retry all errors; or else add
        the default metrics.

        Args:
            queue: Score only the cases that are labelled in this queue. The rest stay pending.
            sample: Likewise, score only so many random cases, with their repeats, or conversations.
        """
        options = ScoringOptions(
            metrics,
            rubric,
            budget,
            queue=queue,
            sample=None if sample is None else whole_number("sample", sample),
            confirm=confirm_scoring(confirm),
            grounding=grounding,
            workers=workers,
            scheduler=scheduler,
        )
        workspace = with_judge(self._workspace, judge)
        run = self._current()
        with shown_progress(progress, f"Scoring {run.name}") as report:
            self._notes += scoring_notes(score_run(workspace, run, options, report))
        return self

    def rescore(
        self,
        golden: str,
        *,
        name: str | None = None,
        metrics: MetricSelector = None,
        judge: str | None = None,
        confirm: Confirm | None = None,
        rubric: str | None = None,
        budget: float | None = None,
        grounding: str | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> "Run":
        """Score these outputs against a stored dataset (`NAME` or `NAME@VERSION`), as a new run."""
        options = ScoringOptions(
            metrics,
            rubric,
            budget,
            confirm=confirm_scoring(confirm),
            grounding=grounding,
            workers=workers,
            scheduler=scheduler,
        )
        workspace = with_judge(self._workspace, judge)
        run = self._current()
        with shown_progress(progress, f"Scoring {run.name} against {golden}") as report:
            scored = rescore_run(
                workspace, run, golden, name=name, options=options, progress=report
            )
        return run_of(workspace, scored.run, scoring_notes(scored.scoring))

    def show(self, by: str | Iterable[str] = (), metrics: str | Iterable[str] = ()) -> RunSummary:
        """Gather its metrics, with a subgroup for each value of the tags in `by`.

        If `metrics` names some, it prints only those. It still holds them all.
        """
        overview = load_overview(self._workspace, self._current(), as_list(by))
        chosen = metric_names(metrics)
        for name in chosen:
            if name not in overview.results:
                raise not_found_error("metric of this run", name, overview.results)
        notes = [*self.notes, *picked_result_notes(overview.results.values())]
        content = overview_to_dict(overview) | {
            "judge": asdict(self.usage),
            "provenance": self.provenance,
            "unfinished": unfinished_json(unfinished_scoring(self._workspace, overview.run)),
            "notes": notes,
        }
        checks = judge_checks(self._workspace, overview.run)
        content = with_checks(Document(content, overview_tables(overview, chosen)), checks)
        parts = content.parts
        parts += map(line, rewording_notes(reworded_in_runs(self._workspace, [overview.run])))
        others = [other.show(by, metrics) for other in self._other_runs]
        if others:
            content["other_runs"] = list(map(dict, others))
        for other in others:
            parts += other._document.parts
            notes = [*notes, *other.notes]
        warnings = [note for note in notes if note in self._warnings]
        return RunSummary(Document(content, parts, notes, warnings))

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
        """Tabulate the cases by id, with their fields, their tags and a column per metric.

        Each repeat of a case is a row, under the same id.
        """
        from pandas import DataFrame

        rows = []
        metric_names: set[str] = set()
        for case, scores in scored_cases(self._workspace, self._current()):
            rows.append(flat_row(case, scores, prefix=""))
            metric_names.update(scores)
        # A window may have moved past its last record.
        frame = DataFrame(with_rare_keys_nested(rows)) if rows else DataFrame(columns=["id"])
        frame.attrs[SCORE_COLUMNS] = sorted(metric_names)
        return frame.set_index("id")

    def case(self, id: str, repeat: int | None = None) -> Case:
        """Load one case, with its `steps`. Without a `repeat`, it is the first with this id."""
        return case_detail(self._workspace, self._current(), str(id), repeat).case

    def scores(self) -> "DataFrame":
        """Tabulate the scores, a row per case and metric: `id, metric, status, value, reason`.

        A run with numbered repeats also has the column `repeat`.
        """
        from pandas import DataFrame

        rows = (
            (case.id, name, score.status, score.value, score.reason, case.repeat)
            for case, scores in scored_cases(self._workspace, self._current())
            for name, score in scores.items()
        )
        frame = DataFrame(rows, columns=["id", "metric", "status", "value", "reason", "repeat"])
        return _without_empty_repeat(frame)

    def claims(self) -> "DataFrame":
        """Tabulate the judge's verdicts, a row each: `id, metric, text, verdict, holds, reason`."""
        from pandas import DataFrame

        run = self._current()
        results = load_results(self._workspace, run)
        # These metrics use claims to record classes, which `classes` shows.
        class_metrics = {name for name, result in results.items() if result.metric.counts_classes}
        rows = (
            (case.id, name, *claim, case.repeat)
            for case, scores in scored_cases(self._workspace, run)
            for name, score in scores.items()
            for claim in score.claims
            if name not in class_metrics
        )
        frame = DataFrame(rows, columns=["id", "metric", *Claim._fields, "repeat"])
        return _without_empty_repeat(frame)

    def failures(self, top: int = 5) -> Failures:
        """Find the failing cases by cause, the weak slices, what to fix first, and complaints.

        A gold passage below the first `top` counts as ranked too low.
        """
        from ragjury._features.comments import complaints_about
        from ragjury._features.failures import analyse_failures, failing_case_ids
        from ragjury._render.failures import failures_document, failures_tables

        analysis = analyse_failures(self._workspace, self._current(), whole_number("top", top))
        case_ids = failing_case_ids(self._workspace, analysis)
        complaints = complaints_about(self._workspace, analysis.run)
        content = failures_document(analysis, case_ids, complaints)
        document = Document(content, failures_tables(analysis, complaints))
        return Failures(with_checks(document, judge_checks(self._workspace, self._stored)))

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

    def history(self, case: str) -> "DataFrame":
        """Tabulate how one case, by its id, fared in each run on this dataset, oldest first.

        Each repeat has a row of its own.
        """
        from pandas import DataFrame

        primary = self.primary
        history = case_history(self._workspace, self._current(), str(case), primary)
        return DataFrame(history_rows(history, primary)).set_index("run")

    def safety(self) -> SafetyReport:
        """List its flagged cases, and the emergencies and out-of-scope cases that it missed."""
        report = safety_report(self._workspace, self._current())
        cases = load_cases(self._workspace, report.output_ids)
        content = safety_document(report, cases)
        return SafetyReport(Document(content, safety_tables(report, cases), content["notes"]))

    def confirm_attacks(
        self, cases: str | Iterable[str], dataset: str = REGRESSION_DATASET
    ) -> DatasetVersion:
        """Add the prompts of flagged cases, by id, to a dataset of attacks that must be refused."""
        version, added = confirm_attacks(self._workspace, self._current(), as_list(cases), dataset)
        text = f"Added {pluralize(added, 'prompt')}; {version.reference} has {version.cases:,}."
        return DatasetVersion(Document(version_to_dict(version) | {"added": added}, [line(text)]))

    def to_dict(self, by: str | Iterable[str] = ()) -> dict[str, Any]:
        """Build the document that `--json` prints, with slices by the tags in `by`."""
        return dict(self.show(by))

    def to_frame(self) -> "DataFrame":
        """Tabulate the cases, as `cases` does."""
        return self.cases()

    def export(self, path: str | os.PathLike[str]) -> Export:
        """Write a row per case, or per repeat, to a .jsonl, .json, .csv, .xlsx or .parquet file."""
        file = Path(path).expanduser()
        run = self._current()
        cases = scored_cases(self._workspace, run)
        if keeps_nesting(file):
            rows = (nested_row(case, scores) for case, scores in cases)
        else:
            rows = (flat_row(case, scores, prefix="scores.") for case, scores in cases)
        overwriting = Overwriting(path).of_data_from(
            [run.source, run.dataset], run.created_at, input_paths(self._workspace, run)
        )
        count = write_rows(rows, file)
        content = {"run": run.name, "cases": count, "file": os.fspath(path)}
        written = pluralize(count, "row" if run.later_repeats else "case")
        document = Document(content, [line(f"Wrote {written} to {path}.")])
        return Export(overwriting.told_in(document, "run"))

    def __repr__(self) -> str:
        return as_text(self._shown())

    def _repr_html_(self) -> str:
        return as_html(self._shown())

    def _shown(self) -> list[RenderableType]:
        try:
            self._current()
        except InputError as gone:
            return [line(gone)]
        return self.show(self._by)._document.everything

    def _current(self) -> RunInfo:
        """Describe the run as it is now. It is followed by its id, and so through a rename."""
        self._stored = self._workspace.current(self._stored)
        return self._stored


def _change(run: RunInfo, *lines: str) -> RunChange:
    return RunChange(Document({"run": run.name, **details_to_dict(run)}, map(line, lines)))


def run_of(
    workspace: Workspace, stored: RunInfo, notes: Iterable[str] = (), by: Iterable[str] = ()
) -> Run:
    """Make the `Run` of a stored run, with the notes of the call that made it."""
    run = Run.__new__(Run)
    run._open(workspace, stored)
    run._notes += notes
    run._by += by
    return run


def runs_in(runs: Run | str | Iterable[Run | str]) -> list[Run | str]:
    """List the runs of an argument that takes one or several. A frame gives its runs' names."""
    if isinstance(runs, Run | str):
        return [runs]
    if isinstance(runs, Mapping) and "runs" in runs:  # What `runs.list` returns.
        return [row["run"] for row in runs["runs"]]
    if not isinstance(runs, Iterable):
        raise InputError(f"Expected runs or their names, not {short_repr(runs)}.")
    frame: Any = runs
    if hasattr(frame, "columns") and hasattr(frame, "index"):
        is_named_by_column = "run" in frame.columns and frame.index.name != "run"
        return list(frame["run"] if is_named_by_column else frame.index)
    return list(runs)


def workspace_of(database: Database, *runs: Run | str | None) -> Workspace:
    """Open the workspace that holds these runs. A `Run` object brings its own."""
    workspaces = [run._workspace for run in runs if isinstance(run, Run)]
    workspace = workspaces[0] if workspaces and database is None else workspace_for(database)
    if any(other.db is not workspace.db for other in workspaces):
        raise InputError("The runs must be in one database.")
    return workspace


def look_up(workspace: Workspace, run: Run | str) -> RunInfo:
    """Look a run up afresh."""
    if not isinstance(run, Run | str):
        raise InputError(f"Expected a Run or its name, not {short_repr(run)}.")
    return workspace.run(run._current().name if isinstance(run, Run) else run)


def baseline_for(
    workspace: Workspace, run: RunInfo, baseline: Run | str | Literal[False] | None
) -> RunInfo | None:
    """Look up a `baseline` argument: the run that it names, none, or else the pinned one."""
    if baseline is None:
        return pinned_baseline(workspace, run)
    return None if baseline is False else look_up(workspace, baseline)


def _without_empty_repeat(frame: "DataFrame") -> "DataFrame":
    return frame if frame["repeat"].notna().any() else frame.drop(columns="repeat")
