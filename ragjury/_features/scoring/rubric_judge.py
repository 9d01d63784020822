"""The metrics `judge.CRITERION`: the judge answers a rubric's question, as reviewers do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, create_model

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import (
    DEFAULT_RUBRICS,
    find_rubric,
    rubric_templates,
    rubric_versions,
    why_rubric_misfits,
)
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.case import Case
from ragjury._records.llm import Judge, LLMEvaluator
from ragjury._records.metric import Claim, Metric, Score
from ragjury._records.rubric import Answer, Criterion, Rubric, in_words
from ragjury._records.run import RunInfo
from ragjury._store import labels, queues, scores

FAMILY = "judge"


class _Grade(NamedTuple):
    """The judge's answer to a criterion."""

    value: float
    verdict: str
    reasoning: str


@dataclass(frozen=True)
class CriterionJudge(LLMEvaluator):
    """The [judge](judges.md#rubrics) answers any criterion of a rubric, reasoning first."""

    family: ClassVar[str] = FAMILY

    criterion: Criterion
    guidelines: str = ""
    # Whether each passage is graded instead of the answer.
    of_passages: bool = False

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        """Declare a counterpart of each metric that people's labels on the criterion give."""
        return [
            Metric(
                name,
                f"The judge's {human_metric.meaning.replace(' by majority', '')}",
                ("question", "contexts") if self.of_passages else ("answer",),
                bounds=human_metric.bounds,
                higher_is_better=human_metric.higher_is_better,
                unit=human_metric.unit,
                stage="retrieval" if self.of_passages else "answer",
                headline=human_metric.headline,
            )
            for name, human_metric in self._human_metrics().items()
        ]

    def basis(self, metric: str) -> str:
        """Write the judge's instructions, which are part of the metric's fingerprint."""
        criterion = self.criterion
        scale = "\n".join(f"{point}: {words}" for point, words in criterion.choices)
        verdict_format = {
            "scale": f"one point of this scale:\n{scale}",
            "yes_no": "true for yes, or false for no.",
            "category": "one of the options in the schema.",
            "categories": "a list of every option in the schema that applies; it may be empty.",
        }[criterion.type]
        subject = "a passage that was retrieved" if self.of_passages else "a system's answer"
        paragraphs = [f"Judge {subject} on one criterion of a rubric."]
        if self.guidelines:
            paragraphs.append(f"The rubric's guidelines: {self.guidelines}")
        paragraphs += [
            f"The criterion, {criterion.name}: {criterion.question or criterion.name}",
            f"Reason briefly first. Then give as your verdict {verdict_format}",
        ]
        return "\n\n".join(paragraphs)

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        """Have the judge grade the case's answer, or each of its passages."""
        golden_fields = {
            "earlier_turns": case.history,
            "question": case.question,
            "reference_answers": case.reference,
        }
        data = {name: value for name, value in golden_fields.items() if value}
        if self.of_passages:
            return await self._judge_passages(metric, case, judge, data)
        data |= {"passages": case.contexts or [], "answer": case.answer or ""}
        grade = await self._ask(metric, judge, data)
        question = self.criterion.question or self.criterion.name
        claim = Claim(question, grade.verdict, None, grade.reasoning)
        return Score(grade.value, f"Verdict: {grade.verdict}.", claims=[claim])

    async def _judge_passages(
        self, metric: str, case: Case, judge: Judge, data: dict[str, Any]
    ) -> Score:
        grades = {}
        for rank, text in enumerate(case.contexts or (), 1):
            if text.strip():
                grades[rank] = await self._ask(metric, judge, data | {"passage": text})
        if not grades:
            human_metric = self._human_metrics()[metric]
            minimum, maximum = human_metric.bounds
            worst = minimum if human_metric.higher_is_better else maximum
            return Score(worst, "Nothing was retrieved.")
        return Score(
            fmean(grade.value for grade in grades.values()),
            f"The mean over {pluralize(len(grades), 'passage')}.",
            claims=[
                Claim(f"Passage {rank}", grade.verdict, None, grade.reasoning)
                for rank, grade in grades.items()
            ],
        )

    async def _ask(self, metric: str, judge: Judge, data: dict[str, Any]) -> _Grade:
        criterion = self.criterion
        reply_model = _reply_model(criterion.type, (*criterion.points, *criterion.options))
        reply: Any = await judge.ask(self.basis(metric), reply_model, data)
        verdict = in_words(reply.verdict)
        if criterion.type == "scale" and (anchor := criterion.anchors.get(reply.verdict)):
            verdict += f" ({anchor})"
        return _Grade(self._values_of(reply.verdict)[metric], verdict, reply.reasoning)

    def _human_metrics(self) -> dict[str, Metric]:
        """Map each of this judge's metric names to the metric that people's labels give."""
        measured = self.criterion.measured(_any_answer(self.criterion))
        return {f"{FAMILY}.{measure.metric.name}": measure.metric for measure, _ in measured}

    def _values_of(self, answer: Answer) -> dict[str, float]:
        """Turn an answer to the criterion into the value of each metric."""
        measured = self.criterion.measured(answer)
        return {f"{FAMILY}.{measure.metric.name}": value for measure, value in measured}


def _any_answer(criterion: Criterion) -> Answer:
    """Pick a valid answer. A criterion has the same measures whichever answer it gets."""
    answer, _ = criterion.choices[0]
    return answer


@cache
def _reply_model(criterion_type: str, choices: tuple[int | str, ...]) -> type[BaseModel]:
    """Build the schema of the judge's reply. Its name goes into the prompt and the cache's key."""
    choice: Any = bool if criterion_type == "yes_no" else Literal[choices]
    if criterion_type == "scale":
        choice = Annotated[choice, BeforeValidator(_as_scale_point)]
    verdict = list[choice] if criterion_type == "categories" else choice
    return create_model("Judgment", reasoning=(str, ...), verdict=(verdict, ...))


def _as_scale_point(value: object) -> object:
    """Prepare a point of a scale for Pydantic, which would take true for 1, and refuse "4"."""
    if isinstance(value, bool):
        return str(value)
    return int(value) if isinstance(value, str) and value.isdecimal() else value


class _Candidate(NamedTuple):
    """A judge that a name may stand for."""

    judge: CriterionJudge
    # The name of the rubric that has its criterion. It is empty if the run itself had it.
    rubric: str


def is_rubric_metric(name: str) -> bool:
    """Tell whether a name is `judge` or `judge.CRITERION`."""
    return name.lower().partition(".")[0] == FAMILY


def find_judges(
    workspace: Workspace, names: Sequence[str], rubric: str | None, run: RunInfo | None
) -> tuple[list[CriterionJudge], list[str]]:
    """Find the judges that `judge` and `judge.CRITERION` stand for.

    Also returns the names of the rubrics that were picked, if `rubric` names none.
    """
    if not names:
        return [], []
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
    judges = [candidate.judge for candidate in by_criterion.values()]
    if rubric:
        return judges, []
    picked_rubrics = (candidate.rubric for candidate in by_criterion.values() if candidate.rubric)
    return judges, list(dict.fromkeys(picked_rubrics))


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
            if why_rubric_misfits(rubric, "answers"):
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
            if is_rubric_metric(name) and "criterion" in settings:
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
    first_measure, _ = criterion.measured(_any_answer(criterion))[0]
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
