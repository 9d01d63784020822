"""Finding the named judges and the rubric criteria that the names `judge.…` stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import (
    DEFAULT_RUBRICS,
    find_rubric,
    rubric_fits,
    rubric_templates,
    rubric_versions,
)
from ragjury._features.scoring.named_judge import VersionedJudge
from ragjury._features.scoring.rubric_judge import (
    FAMILY,
    CriterionJudge,
    any_answer,
    is_rubric_metric,
)
from ragjury._formatting import format_list, short_repr
from ragjury._records.rubric import Criterion, Rubric
from ragjury._records.run import RunInfo
from ragjury._store import judges, scores
from ragjury._store.review import labels, queues


class _Candidate(NamedTuple):
    """A judge that a name may stand for."""

    judge: CriterionJudge
    # The name of the rubric that has its criterion. It is empty if the run itself had it.
    rubric: str


def find_judges(
    workspace: Workspace,
    names: Sequence[str],
    rubric: str | None,
    run: RunInfo | None,
    *,
    as_stored: bool,
) -> tuple[list[CriterionJudge], list[str]]:
    """Find the judges that `judge`, `judge.NAME` and `judge.CRITERION` stand for.

    Also returns the names of the rubrics that were picked, if `rubric` names none. `as_stored`
    means that the names are those of the run's metrics, which keep the judges that they have.
    """
    named = {} if rubric else _named_judges(workspace, names, run if as_stored else None)
    by_name = {judge.judge_name: judge for judge in named.values()}
    if len({(judge.judge_name, judge.judge_version) for judge in named.values()}) > len(by_name):
        raise InputError("A run has the scores of one version of a judge. Name only one.")
    of_criteria: list[CriterionJudge] = []
    picked_rubrics: list[str] = []
    if others := [name for name in names if name not in named]:
        of_criteria, picked_rubrics = _criterion_judges(workspace, others, rubric, run)
    if not (rubric or as_stored):
        # A criterion that came with its family means the named judge too, if it has one.
        namesakes = [f"{FAMILY}.{judge.criterion.name}" for judge in of_criteria]
        of_family = _named_judges(workspace, namesakes, None).values()
        by_name = {judge.judge_name: judge for judge in of_family} | by_name
    taken = {name.casefold() for name in by_name}
    of_criteria = [judge for judge in of_criteria if judge.criterion.name.casefold() not in taken]
    return [*by_name.values(), *of_criteria], picked_rubrics


def _named_judges(
    workspace: Workspace, names: Sequence[str], stored_in: RunInfo | None
) -> dict[str, VersionedJudge]:
    """By each of the names that is `judge.NAME` or `judge.NAME@VERSION`, its judge."""
    with workspace.read() as tx:
        known = {judge.name.casefold(): judge for judge in judges.list_judges(tx)}
        stored = scores.list_metrics(tx, stored_in.id) if stored_in else []
    stored_versions = {metric.name: metric.judge_version for metric in stored}
    found = {}
    for name in names:
        # A categorical judge's metrics are named judge.NAME.OPTION.
        metric_name, _, version = name.partition("@")
        judge_name = metric_name.partition(".")[2].partition(".")[0]
        judge = known.get(tidy_name(judge_name).casefold())
        as_stored = stored_versions.get(name)
        if judge is None or (name in stored_versions and as_stored is None):
            continue
        if judge.mode == "pairs":
            raise InputError(
                f"{short_repr(judge.name)} compares two runs, so it gives one run no score. "
                "`ragjury judge pairwise` uses it."
            )
        if version and not (version.isdecimal() and len(version) < 10):
            raise InputError(f"A judge's version is a number, as in judge.{judge.name}@1.")
        number = as_stored[1] if as_stored else int(version) if version else None
        found[name] = VersionedJudge.of(judge, judge.version(number))
    return found


def _criterion_judges(
    workspace: Workspace, names: Sequence[str], rubric: str | None, run: RunInfo | None
) -> tuple[list[CriterionJudge], list[str]]:
    if rubric:
        whole_family = _Candidates(workspace).of_rubrics([find_rubric(workspace, rubric)])
        if not whole_family:
            raise InputError(
                f"The rubric {short_repr(rubric)} has no criterion for judging one answer."
            )
        tiers = [whole_family]
    else:
        whole_family, tiers = _Candidates(workspace).by_preference(run)

    by_criterion: dict[str, _Candidate] = {}
    for name in names:
        matches = whole_family if name.lower() == FAMILY else _best_matches(name, tiers)
        for candidate in _one_per_criterion(matches):
            by_criterion[candidate.judge.criterion.name] = candidate
    found = [candidate.judge for candidate in by_criterion.values()]
    if rubric:
        return found, []
    picked_rubrics = (candidate.rubric for candidate in by_criterion.values() if candidate.rubric)
    return found, list(dict.fromkeys(picked_rubrics))


class _Candidates:
    """Makes judges from the workspace's rubrics."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._templates = rubric_templates()
        with workspace.read() as tx:
            self._queues = queues.list_queues(tx)
        self._passage_rubrics = {self._templates[DEFAULT_RUBRICS["passages"]].name}
        self._passage_rubrics.update(
            queue.rubric.name for queue in self._queues if queue.mode == "passages"
        )

    def of_rubrics(self, rubrics: Sequence[Rubric]) -> list[_Candidate]:
        """Make a judge for each criterion that can be answered about a single answer."""
        candidates = []
        for rubric in rubrics:
            if not rubric_fits(rubric, "answers"):
                continue
            of_passages = rubric.name in self._passage_rubrics
            for criterion in rubric.criteria:
                if criterion.type != "comment":
                    judge = CriterionJudge(criterion, rubric.guidelines, of_passages)
                    candidates.append(_Candidate(judge, rubric.name))
        return candidates

    def by_preference(self, run: RunInfo | None) -> tuple[list[_Candidate], list[list[_Candidate]]]:
        """List what `judge` stands for, and the tiers in which to look for a `judge.CRITERION`.

        The tiers are, best first: as this run was judged before, as people labelled it, the team's
        rubrics, and the templates.
        """
        templates = list(self._templates.values())
        newest_versions = [versions[-1] for versions in rubric_versions(self._workspace).values()]
        as_labelled = self._as_labelled(run) if run else []
        tiers = [
            self._as_judged(run) if run else [],
            as_labelled,
            self.of_rubrics([rubric for rubric in newest_versions if rubric not in templates]),
            self.of_rubrics(templates),
        ]
        default_rubric = self._templates[DEFAULT_RUBRICS["answers"]]
        return as_labelled or self.of_rubrics([default_rubric]), tiers

    def _as_judged(self, run: RunInfo) -> list[_Candidate]:
        with self._workspace.read() as tx:
            settings_by_metric = scores.settings_of(tx, run.id)
        candidates = []
        for name, settings in settings_by_metric.items():
            if is_rubric_metric(name) and "criterion" in settings and "judge_name" not in settings:
                criterion = Criterion(**settings["criterion"])
                judge = CriterionJudge(criterion, settings["guidelines"], settings["of_passages"])
                candidates.append(_Candidate(judge, ""))
        return candidates

    def _as_labelled(self, run: RunInfo) -> list[_Candidate]:
        with self._workspace.read() as tx:
            labelled = {metric.fingerprint for metric in labels.list_metrics(tx, run.id)}
        return [
            candidate
            for candidate in self.of_rubrics([queue.rubric for queue in self._queues])
            if _fingerprint(candidate.judge.criterion) in labelled
        ]


def _fingerprint(criterion: Criterion) -> str:
    """Identify a criterion's wording, by the key under which people's labels on it are stored."""
    first_measure, _ = criterion.measured(any_answer(criterion))[0]
    return first_measure.key


def _best_matches(name: str, tiers: list[list[_Candidate]]) -> list[_Candidate]:
    """Find the judges with this criterion or metric, in the best tier that has any."""
    for tier in tiers:
        if matches := [candidate for candidate in tier if _answers_to(candidate.judge, name)]:
            return matches
    known = dict.fromkeys(candidate.judge.criterion.name for tier in tiers for candidate in tier)
    raise not_found_error("criterion", name.partition(".")[2], known)


def _answers_to(judge: CriterionJudge, name: str) -> bool:
    names = [f"{FAMILY}.{judge.criterion.name}", *(metric.name for metric in judge.metrics(()))]
    return name.casefold() in map(str.casefold, names)


def _one_per_criterion(candidates: list[_Candidate]) -> list[_Candidate]:
    """Keep the first judge of each criterion. Between two wordings, the user must choose."""
    by_name: dict[str, _Candidate] = {}
    for candidate in candidates:
        criterion = candidate.judge.criterion
        first = by_name.setdefault(criterion.name, candidate)
        is_reworded = _fingerprint(first.judge.criterion) != _fingerprint(criterion)
        if is_reworded and first.rubric != candidate.rubric:
            raise InputError(
                f"The rubrics {format_list([first.rubric, candidate.rubric])} both have a "
                f"criterion {short_repr(criterion.name)}. Choose one with --rubric."
            )
    return list(by_name.values())
