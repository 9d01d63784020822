"""Where a study stands, for the page, the terminal and its JSON."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import not_found_error
from ragjury._formatting import pluralize
from ragjury._records.job import Job
from ragjury._records.metric import Metric
from ragjury._records.study import FINAL, TUNING, Round, Study
from ragjury._store import jobs, runs, scores, studies


def study_names(workspace: Workspace) -> list[str]:
    with workspace.read() as tx:
        return studies.names(tx)


def study_named(workspace: Workspace, name: str) -> Study:
    with workspace.read() as tx:
        if study := studies.named(tx, tidy_name(name)):
            return study
        raise not_found_error("study", name, studies.names(tx))


@dataclass(frozen=True)
class StudyStatus:
    study: Study
    job: Job
    objectives: list[Metric]

    @property
    def state(self) -> str:
        if self.study.outcome:
            return "done"
        return "running" if self.job.state == "running" else "interrupted"

    @property
    def decided(self) -> int:
        return sum(one.decision not in (None, "start") for one in self.study.rounds)

    @property
    def title(self) -> str:
        name, outcome = self.study.name, self.study.outcome
        if not outcome:
            where = f"{self.decided} of {pluralize(self.study.setup.rounds, 'round')}"
            return f"{name} {'has done' if self.state == 'running' else 'stopped after'} {where}"
        if outcome.rolled_back:
            why = ": it did worse on untouched cases" * (outcome.verdict == "worse")
            return f"{name} was rolled back{why}"
        gained, lost = (
            " and ".join(n for n, found in outcome.metrics.items() if found["verdict"] == verdict)
            for verdict in ("better", "worse")
        )
        unseen = "cases that the tuning never saw"
        unseen = "a final part that was used before" if self.study.setup.is_worn else unseen
        price = f", and lost some {lost}" * bool(lost)
        return {
            "gain": f"{name} gained {gained} on {unseen}{price}",
            "inconclusive": f"{name} shows no clear gain on {unseen}",
            "unchanged": f"{name} found nothing better",
        }[outcome.verdict]

    def __str__(self) -> str:
        study, outcome = self.study, self.study.outcome
        accepted = sum(one.decision == "accepted" for one in study.rounds)
        said = [f"{accepted} of {pluralize(self.decided, 'round')} accepted."] * bool(self.decided)
        if outcome and outcome.runs:
            cases = pluralize(
                study.setup.sizes[FINAL], "case" if study.setup.is_worn else "untouched case"
            )
            said.insert(0, f"On {cases}: {outcome.summary}")
        elif outcome:
            said = [outcome.summary]
        elif self.state == "interrupted":
            said += [self.job.message, "The same command with --resume goes on."]
        return " ".join(filter(None, said))

    @property
    def front(self) -> list[int]:
        """The rounds that no other beats on every objective, on the tuning part."""
        signs = [1 if metric.higher_is_better else -1 for metric in self.objectives]
        points = {
            one.number: [sign * value for sign, value in zip(signs, values, strict=False)]
            for one in self.study.rounds
            if (values := one.values(TUNING))
        }
        return [
            number
            for number, own in points.items()
            if not any(o != own and all(map(float.__ge__, o, own)) for o in points.values())
        ]

    def changes(self, one: Round, since: int | None = None) -> dict[str, tuple[Any, Any]]:
        """By parameter, before and after. The default is since the round that it had to beat."""
        before = self.study.rounds[(one.against or 0) if since is None else since].parameters
        return {k: (before[k], v) for k, v in one.parameters.items() if before[k] != v}

    def to_dict(self) -> dict[str, Any]:
        study = self.study
        return {
            "study": study.name,
            "state": self.state,
            "summary": f"{self.title}. {self}",
            "gain": bool(study.outcome and study.outcome.verdict == "gain"),
            "final": study.outcome and asdict(study.outcome),
            "parameters": study.in_force.parameters,
            "applied_to": study.setup.apply_to if study.best.number else None,
            "cases": study.setup.sizes,
            "pareto_front": self.front,
            "rounds": [asdict(one) for one in study.rounds],
            "notes": study.setup.notes,
        }


def short_value(value: Any, longest: int) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def study_status(workspace: Workspace, study: Study) -> StudyStatus:
    with workspace.read() as tx:
        (job,) = jobs.list_jobs(tx, job_id=study.job_id)
        own = (run for run in runs.list_runs(tx) if run.provenance.get("study") == study.name)
        first = next(own, None)
        known = {m.name: m.metric for m in scores.list_metrics(tx, first.id)} if first else {}
    objectives = [known.get(name, Metric(name, "")) for name in study.setup.objectives]
    return StudyStatus(study, job, objectives)
