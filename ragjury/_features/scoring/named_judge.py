"""The metrics `judge.NAME`: a version of a named judge answers its criterion."""

from dataclasses import dataclass
from typing import Any, Self

from ragjury._errors import InputError
from ragjury._features.scoring.rubric_judge import CriterionJudge
from ragjury._formatting import short_repr
from ragjury._records.case import Case
from ragjury._records.judge import Definition, JudgeVersion, NamedJudge, Origin
from ragjury._records.llm import Judge
from ragjury._records.metric import Score
from ragjury._records.rubric import Answer, Criterion

_ABOUT_EXAMPLES = (
    "The data's `labelled_examples` are other cases, each with the verdict that people gave it. "
    "Apply their standard, but judge only the case that stands outside them."
)


@dataclass(frozen=True)
class VersionedJudge(CriterionJudge):
    """A judge of a criterion with instructions, examples and a model of its own."""

    judge_name: str = ""
    judge_version: int = 0
    model: str = ""
    temperature: float = 0.0
    examples: tuple[dict[str, Any], ...] = ()
    of_pairs: bool = False

    @classmethod
    def of(cls, judge: NamedJudge, version: JudgeVersion) -> Self:
        """Make the evaluator of a stored version."""
        if version.origin is Origin.RECORDED:
            raise InputError(
                f"Version {version.number} of {short_repr(judge.name)} has only recorded replies. "
                "Save a version with a model of your own, and use that."
            )
        return cls.defined_by(judge, version.definition, version.number)

    @classmethod
    def defined_by(cls, judge: NamedJudge, definition: Definition, number: int = 0) -> Self:
        """Make the evaluator of a definition, which need not be stored."""
        examples = tuple(
            {"case": example.shown, "reason": example.reason, "verdict": example.label}
            for example in definition.examples
        )
        return cls(
            criterion=judge.criterion.model_copy(update={"question": definition.question}),
            guidelines=definition.instructions,
            of_passages=judge.mode == "passages",
            judge_name=judge.name,
            judge_version=number,
            model=definition.model,
            temperature=definition.temperature,
            examples=examples,
            of_pairs=judge.mode == "pairs",
        )

    @property
    def _subject(self) -> str:
        return "two systems' answers, A and B," if self.of_pairs else super()._subject

    @property
    def _measured(self) -> Criterion:
        question = self.criterion.question or self.criterion.name
        return self.criterion.model_copy(update={"name": self.judge_name, "question": question})

    def basis(self, metric: str) -> str:
        """Write the judge's instructions. Its examples are users' text, so they go as data."""
        task = super().basis(metric)
        return f"{task}\n\n{_ABOUT_EXAMPLES}" if self.examples else task

    async def decide(self, judge: Judge, shown: dict[str, Any]) -> tuple[Answer, str]:
        """Ask for the answer to the criterion, and the reasoning, after the examples."""
        examples = {"labelled_examples": self.examples} if self.examples else {}
        return await super().decide(judge, examples | shown)

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        """Score a case, and name the version in the score's reason."""
        score = await super().judge(metric, case, judge)
        signature = f"By version {self.judge_version} of the judge {self.judge_name}."
        return score._replace(reason=f"{score.reason} {signature}")
