"""How well each judged metric of a run agrees with people, as far as that has been measured."""

from dataclasses import dataclass

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._features.judges.agreement import ENOUGH_LABELS, part_agreement
from ragjury._features.judges.labels import Part, load_labels
from ragjury._features.results import load_grouping, load_score_vector
from ragjury._records.run import RunInfo, RunMetric
from ragjury._records.study import TUNING, Study
from ragjury._statistics import ranks
from ragjury._statistics.agreement import MIN_ITEMS_FOR_INTERVAL
from ragjury._statistics.intervals import Estimate
from ragjury._store import judges, runs, scores
from ragjury._store.database import Transaction
from ragjury._store.review import labels


@dataclass(frozen=True)
class Check:
    """A judged metric's agreement with labels. With no `labels`, it was not checked.

    A named judge has its version's kappa on the test part. Any other has Spearman's correlation
    with people's metric `against`, on the `run` that has the most such labels.
    """

    labels: int = 0
    estimate: Estimate = (None, None, None)
    judge: str | None = None
    version: int | None = None
    against: str | None = None
    run: str | None = None
    is_model_labelled: bool = False
    # The labelled cases on which the judge failed, which the figure leaves out.
    failures: int = 0
    has_too_few_labels: bool = False


class JudgeChecks:
    """Finds the checks of runs' judged metrics. Runs that were judged alike share the work."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._by_fingerprint: dict[str, Check] = {}

    def of(self, run: RunInfo) -> dict[str, Check]:
        """The check of each of a run's judged metrics, by the metric's name."""
        known = self._by_fingerprint
        with self._workspace.read() as tx:
            judged = [metric for metric in scores.list_metrics(tx, run.id) if metric.judge]
            new = [metric for metric in judged if metric.fingerprint not in known]
            unnamed = _rank_checks(tx, [metric for metric in new if not metric.judge_version])
        versions = {metric.judge_version for metric in new if metric.judge_version}
        named = {version: version_check(self._workspace, *version) for version in versions}
        for metric in new:
            version = metric.judge_version
            known[metric.fingerprint] = named[version] if version else unnamed[metric.name]
        return {metric.name: known[metric.fingerprint] for metric in judged}


def judge_checks(workspace: Workspace, run: RunInfo) -> dict[str, Check]:
    """Find the check of each of one run's judged metrics, by the metric's name."""
    return JudgeChecks(workspace).of(run)


def study_checks(workspace: Workspace, study: Study) -> dict[str, Check]:
    """Find the checks of the metrics that judged a study's start, if that run is still there."""
    with workspace.read() as tx:
        run = runs.named(tx, study.start.runs.get(TUNING, ""))
    return judge_checks(workspace, run) if run else {}


def version_check(workspace: Workspace, name: str, number: int) -> Check:
    """Find a version's kappa on the test part."""
    with workspace.read() as tx:
        judge = judges.named(tx, name)
    if judge is None or judge.queue is None:
        return Check(judge=name, version=number)
    label_set = load_labels(workspace, judge)
    test = part_agreement(workspace, judge, judge.version(number), label_set.parts[Part.TEST])
    count = 0 if test.kappa[0] is None else test.judged
    return Check(
        count,
        test.kappa,
        name,
        number,
        is_model_labelled=label_set.is_model_labelled,
        failures=test.errors,
        has_too_few_labels=test.has_too_few_labels,
    )


def _rank_checks(tx: Transaction, judged: list[RunMetric]) -> dict[str, Check]:
    """Hold each metric against people's labels, on any run that has it with the same settings."""
    checks = {metric.name: Check() for metric in judged}
    wanted = {(metric.name, metric.fingerprint) for metric in judged}
    labelled_ids = sorted(labels.labelled_runs(tx)) if judged else []
    for run_id, computed in scores.metrics_by_run(tx, labelled_ids).items():
        alike = [metric for metric in computed if (metric.name, metric.fingerprint) in wanted]
        run = runs.with_id(tx, run_id) if alike else None
        if run is None:
            continue
        by_people = [metric for metric in labels.list_metrics(tx, run_id) if not metric.by_models]
        for metric in alike:
            counterpart = _counterpart(metric, by_people)
            check = _rank_check(tx, run, metric, counterpart) if counterpart else Check()
            if check.labels > checks[metric.name].labels:
                checks[metric.name] = check
    return checks


def _counterpart(judged: RunMetric, by_people: list[RunMetric]) -> RunMetric | None:
    """People's metric of the same name, or else one with the same role."""
    name = f"human.{judged.name.removeprefix('judge.')}"
    same_name = [metric for metric in by_people if metric.name == name]
    role = judged.metric.role
    same_role = [metric for metric in by_people if role and metric.metric.role == role]
    return next(iter(same_name + same_role), None)


def _rank_check(tx: Transaction, run: RunInfo, judged: RunMetric, by_people: RunMetric) -> Check:
    scored, rated = (load_score_vector(tx, run, metric).values for metric in (judged, by_people))
    statuses = scores.values(tx, run, judged)
    shared = sorted(scored.keys() & rated.keys())
    if len(shared) < MIN_ITEMS_FOR_INTERVAL:
        return Check()
    grouping = load_grouping(tx, run)
    direction = 1 if judged.metric.higher_is_better == by_people.metric.higher_is_better else -1
    estimate = ranks.spearman(
        direction * np.array([scored[output] for output in shared]),
        np.array([rated[output] for output in shared]),
        grouping.units_of(np.array(shared)) if grouping else np.arange(len(shared)),
    )
    return Check(
        len(shared),
        estimate,
        against=by_people.name,
        run=run.name,
        failures=sum(statuses.get(output) == "error" for output in rated),
        has_too_few_labels=len(shared) < ENOUGH_LABELS,
    )
