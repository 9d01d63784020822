"""The metrics `judge.CRITERION`: the judge answers a rubric's question, as reviewers do."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, create_model

from ragjury._formatting import pluralize
from ragjury._records.case import Case
from ragjury._records.llm import Judge, LLMEvaluator
from ragjury._records.metric import Claim, Metric, Score
from ragjury._records.rubric import Answer, Criterion, Measure, in_words

FAMILY = "judge"


def is_rubric_metric(name: str) -> bool:
    """Tell whether a name is `judge` or `judge.CRITERION`."""
    return name.lower().partition(".")[0] == FAMILY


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

    @property
    def _subject(self) -> str:
        return "a passage that was retrieved" if self.of_passages else "a system's answer"

    @property
    def _measured(self) -> Criterion:
        """The criterion that the metrics are named after."""
        return self.criterion

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        """Declare a counterpart of each metric that people's labels on the criterion give."""
        return [
            Metric(
                name,
                f"The judge's {measure.phrase}.",
                ("question", "contexts") if self.of_passages else ("answer",),
                bounds=measure.metric.bounds,
                higher_is_better=measure.metric.higher_is_better,
                unit=measure.metric.unit,
                stage="retrieval" if self.of_passages else "answer",
                headline=measure.metric.headline,
            )
            for name, measure in self._measures().items()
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
        paragraphs = [f"Judge {self._subject} on one criterion of a rubric."]
        if self.guidelines:
            paragraphs.append(f"The rubric's guidelines: {self.guidelines}")
        paragraphs += [
            f"The criterion, {criterion.name}: {criterion.question or criterion.name}",
            f"Reason briefly first. Then give as your verdict {verdict_format}",
        ]
        return "\n\n".join(paragraphs)

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        """Have the judge grade the case's answer, or each of its passages."""
        data = shown_question(case)
        if self.of_passages:
            return await self._judge_passages(metric, case, judge, data)
        grade = await self._ask(metric, judge, data | shown_answer(case))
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
            human_metric = self._measures()[metric].metric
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

    async def decide(self, judge: Judge, shown: dict[str, Any]) -> tuple[Answer, str]:
        """Ask for the answer to the criterion on these texts, and for the reasoning."""
        criterion = self.criterion
        reply_model = _reply_model(criterion.type, (*criterion.points, *criterion.options))
        reply: Any = await judge.ask(self.basis(FAMILY), reply_model, shown)
        return reply.verdict, reply.reasoning

    async def _ask(self, metric: str, judge: Judge, data: dict[str, Any]) -> _Grade:
        answer, reasoning = await self.decide(judge, data)
        verdict = in_words(answer)
        if isinstance(answer, int) and (anchor := self.criterion.anchors.get(answer)):
            verdict += f" ({anchor})"
        return _Grade(self._values_of(answer)[metric], verdict, reasoning)

    def _measures(self) -> dict[str, Measure]:
        """Map each of this judge's metric names to the measure that people's labels give."""
        measured = self._measured.measured(any_answer(self.criterion))
        return {f"{FAMILY}.{measure.metric.name}": measure for measure, _ in measured}

    def _values_of(self, answer: Answer) -> dict[str, float]:
        """Turn an answer to the criterion into the value of each metric."""
        measured = self._measured.measured(answer)
        return {f"{FAMILY}.{measure.metric.name}": value for measure, value in measured}


def shown_question(case: Case) -> dict[str, Any]:
    """What the judge gets of a case's golden fields."""
    golden_fields = {
        "earlier_turns": case.history,
        "question": case.question,
        "reference_answers": case.reference,
    }
    return {name: value for name, value in golden_fields.items() if value}


def shown_answer(case: Case) -> dict[str, Any]:
    """What the judge gets of a system's output."""
    steps = {"steps": transcript} if (transcript := case.transcript) else {}
    return {"passages": case.contexts or [], **steps, "answer": case.answer or ""}


def any_answer(criterion: Criterion) -> Answer:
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
