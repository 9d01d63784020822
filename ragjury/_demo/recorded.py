"""A judged metric for a demo that has no judge: the verdicts were written in advance."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ragjury._records.case import Case
from ragjury._records.evaluator import Evaluator
from ragjury._records.metric import Claim, Metric, Score

NAME = "topic_coverage"


@dataclass(frozen=True)
class RecordedTopics(Evaluator):
    """`topic_coverage`, from a model's recorded verdicts on a sample of the demo's answers."""

    family: ClassVar[str] = "llm"

    # By the case's id and the answer that was judged.
    topics: Mapping[tuple[str, str], list[dict[str, Any]]] = field(compare=False)
    judge_model: str = "a model, in advance, for the demo"

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Share of the reference's topics that the answer covers."
        return [Metric(NAME, description, ("reference", "answer"), headline=False)]

    def score(self, case: Case) -> dict[str, Score]:
        if not (topics := self.topics.get((case.id, case.answer or ""))):
            return {NAME: Score.skipped("The demo has verdicts for only a sample of the answers.")}
        claims = [
            Claim(
                topic["topic"],
                "covered" if topic["covered"] else "not covered",
                topic["covered"],
                topic["reason"],
            )
            for topic in topics
        ]
        return {NAME: Score.share(claims, "topics of the reference are covered")}
