"""Where a study stands: the data behind its page, its terminal output and its JSON."""

from dataclasses import dataclass
from typing import Any, Literal

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import not_found_error
from ragjury._records.job import Job
from ragjury._records.metric import Metric
from ragjury._records.study import TUNING, Round, Study
from ragjury._store import jobs, runs, scores, studies


@dataclass(frozen=True)
class StudyStatus:
    """A study, with the job that runs it and its objectives' declarations."""

    study: Study
    job: Job
    objectives: list[Metric]

    @property
    def state(self) -> Literal["running", "interrupted", "done"]:
        """Whether the study has ended, and if not, whether a process is working on it."""
        if self.study.outcome:
            return "done"
        return "running" if self.job.state == "running" else "interrupted"

    @property
    def decided_rounds(self) -> int:
        """The number of rounds after the start that have a decision."""
        return sum(round_.decision is not None for round_ in self.study.rounds[1:])

    @property
    def accepted_rounds(self) -> int:
        """The number of rounds that were accepted."""
        return sum(round_.decision == "accepted" for round_ in self.study.rounds)

    @property
    def pareto_front(self) -> list[int]:
        """The numbers of the rounds that no other round dominates on the tuning split."""
        points = {}
        for round_ in self.study.rounds:
            if values := round_.objective_values(TUNING):
                points[round_.number] = [
                    value if metric.higher_is_better else -value
                    for metric, value in zip(self.objectives, values, strict=False)
                ]
        return [
            number
            for number, point in points.items()
            if not any(_dominates(other, point) for other in points.values())
        ]

    def changes(self, round_: Round, since: int | None = None) -> dict[str, tuple[Any, Any]]:
        """Return the old and the new value of each parameter that a round changes.

        Args:
            since: The round to compare with. The default is the one that it had to beat.
        """
        if since is None:
            since = round_.against or 0
        before = self.study.rounds[since].parameters
        return {
            name: (before[name], value)
            for name, value in round_.parameters.items()
            if value != before[name]
        }


def _dominates(point: list[float], other: list[float]) -> bool:
    """Whether a point is at least as high as the other everywhere, and higher somewhere."""
    return point != other and all(a >= b for a, b in zip(point, other, strict=False))


def study_names(workspace: Workspace) -> list[str]:
    """List the studies' names, oldest first."""
    with workspace.read() as tx:
        return studies.names(tx)


def study_status(workspace: Workspace, name: str) -> StudyStatus:
    """Load the study of that name, as it stands now."""
    with workspace.read() as tx:
        study = studies.named(tx, tidy_name(name))
        if study is None:
            raise not_found_error("study", name, studies.names(tx))
        (job,) = jobs.list_jobs(tx, job_id=study.job_id)
        study_runs = (
            run for run in runs.list_runs(tx) if run.provenance.get("study") == study.name
        )
        first_run = next(study_runs, None)
        stored_metrics = scores.list_metrics(tx, first_run.id) if first_run else []
    declared = {stored.name: stored.metric for stored in stored_metrics}
    # Before the first run is stored, an objective is known only by its name.
    objectives = [declared.get(name, Metric(name, "")) for name in study.setup.objectives]
    return StudyStatus(study, job, objectives)
