"""`ragjury.list_runs` and `ragjury.runs`: the runs as experiments."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from ragjury._api.project import Database, Group
from ragjury._api.results.runs import Archiving, ParetoFront, RunList, SideBySide
from ragjury._api.run import Run, look_up, runs_in, workspace_of
from ragjury._core.workspace import tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features import experiments
from ragjury._features.compare import build_leaderboard
from ragjury._features.judges import JudgeChecks
from ragjury._features.results import default_run
from ragjury._features.runs import archive_runs
from ragjury._render import experiments as wording
from ragjury._render.console import Document, line
from ragjury._render.judge_documents import with_checks, with_runs_checks

if TYPE_CHECKING:
    from pandas import DataFrame


def list_runs(
    dataset: str | None = None, *, archived: bool = False, database: Database = None
) -> "DataFrame":
    """Tabulate the runs by name, oldest first. The arguments are those of `runs.list`.

    There is a column for each parameter; for each primary metric and for cost and latency, with
    the ends of its 95% interval as `NAME_low` and `NAME_high`; and for the verdict against the
    pinned baseline, the note and the commit. A parameter that is named like another column is
    `parameters.NAME`.
    """
    return Runs(database).list(dataset, archived=archived).to_frame()


class Runs(Group):
    """The functions on several runs. Those on one are the methods of `Run`."""

    def list(self, dataset: str | None = None, *, archived: bool = False) -> RunList:
        """List the runs with their parameters, their primary metrics and their verdicts.

        Args:
            dataset: List only the runs on this dataset.
            archived: List the archived runs too.
        """
        workspace = self._workspace
        listed = experiments.list_experiments(workspace, dataset, with_archived=archived)
        stored = workspace.runs(with_archived=True)
        on_dataset = [run for run in stored if dataset is None or run.dataset == tidy_name(dataset)]
        document = wording.experiments_document(listed, max(len(on_dataset) - len(listed), 0))
        checks = JudgeChecks(workspace)
        judged = [each for each in listed if any(r.source.judge for r in each.results.values())]
        by_run = {each.run.name: checks.of(each.run) for each in judged}
        return RunList(with_runs_checks(document, by_run))

    def archive(self, runs: Run | str | Iterable[Run | str], *, undo: bool = False) -> Archiving:
        """Put runs away, all or none of them. Lists and pages then leave them out.

        Nothing is deleted, and `undo` brings them back.
        """
        chosen = runs_in(runs)
        workspace = workspace_of(self._database, *chosen)
        stored = [look_up(workspace, run) for run in chosen]
        archive_runs(workspace, stored, undo=undo)
        text = wording.describe_archiving(stored, undo=undo) if stored else "No run was named."
        content = {"runs": [run.name for run in stored], "archived": not undo}
        return Archiving(Document(content, [line(text)]))

    def pareto(
        self, quality: str | None = None, cost: str | None = None, *, dataset: str | None = None
    ) -> ParetoFront:
        """Find the runs that give the most quality for their cost.

        Args:
            quality: A metric of quality. The default is the first primary one.
            cost: A metric of money, tokens or time. The default is the first that the runs have.
            dataset: The dataset whose runs count. The default is that of the latest run.
        """
        workspace = self._workspace
        stored = workspace.runs()
        if not stored:
            raise InputError("There are no runs yet, or all of them are archived.")
        on_dataset = [run for run in stored if dataset is None or run.dataset == tidy_name(dataset)]
        if not on_dataset:
            raise not_found_error("dataset with runs", str(dataset), {r.dataset for r in stored})
        leaderboard = build_leaderboard(workspace, default_run(on_dataset))
        front = experiments.pareto_front(workspace, leaderboard, quality, cost)
        return ParetoFront(
            with_checks(wording.pareto_document(front), JudgeChecks(workspace).of(front.best.run))
        )

    def side_by_side(
        self,
        runs: Iterable[Run | str],
        metric: str | None = None,
        *,
        differing: Literal["score", "answer"] | None = None,
    ) -> SideBySide:
        """Line up the answers and the scores of two to five runs, on the cases that all have.

        Args:
            metric: The metric whose scores are given. The default is the first primary one.
            differing: Keep only the cases on which the runs' scores, or their answers, differ.
        """
        chosen = runs_in(runs)
        workspace = workspace_of(self._database, *chosen)
        stored = [look_up(workspace, run) for run in chosen]
        view = experiments.side_by_side(workspace, stored, metric, differing)
        checks = JudgeChecks(workspace)
        by_run = {run.name: checks.of(run) for run in stored}
        return SideBySide(with_runs_checks(wording.side_by_side_document(view), by_run))


runs = Runs()
