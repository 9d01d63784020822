"""`judge.CRITERION`: the model answers a rubric's question, in the words that people are given."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Annotated, Any, ClassVar, Literal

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


@dataclass(frozen=True)
class CriterionJudge(LLMEvaluator):
    """The [judge](judges.md#rubrics) answers any criterion of a rubric, reasoning first."""

    family: ClassVar[str] = FAMILY

    criterion: Criterion
    guidelines: str = ""
    # Whether each passage is graded instead of the answer.
    of_passages: bool = False

    def _measured(self, answer: Answer) -> dict[str, tuple[Metric, float]]:
        found = self.criterion.measured(answer)
        return {
            f"{FAMILY}.{measure.metric.name}": (measure.metric, value) for measure, value in found
        }

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            Metric(
                name,
                f"The judge's {like.meaning.replace(' by majority', '')}",
                ("question", "contexts") if self.of_passages else ("answer",),
                bounds=like.bounds,
                higher_is_better=like.higher_is_better,
                unit=like.unit,
                stage="retrieval" if self.of_passages else "answer",
                headline=like.headline,
            )
            for name, (like, _) in self._measured(self.criterion.choices[0][0]).items()
        ]

    def basis(self, metric: str) -> str:
        criterion = self.criterion
        how = {
            "scale": "one point of this scale:\n"
            + "\n".join(f"{point}: {words}" for point, words in criterion.choices),
            "yes_no": "true for yes, or false for no.",
            "category": "one of the options in the schema.",
            "categories": "a list of every option in the schema that applies; it may be empty.",
        }[criterion.type]
        subject = "a passage that was retrieved" if self.of_passages else "a system's answer"
        parts = [
            f"Judge {subject} on one criterion of a rubric.",
            self.guidelines and f"The rubric's guidelines: {self.guidelines}",
            f"The criterion, {criterion.name}: {criterion.question or criterion.name}",
            f"Reason briefly first. Then give as your verdict {how}",
        ]
        return "\n\n".join(filter(None, parts))

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        shown = {
            "earlier_turns": case.history,
            "question": case.question,
            "reference_answers": case.reference,
        }
        data = {name: value for name, value in shown.items() if value}
        if not self.of_passages:
            data |= {"passages": case.contexts or [], "answer": case.answer or ""}
            value, verdict, reasoning = await self._ask(metric, judge, data)
            question = self.criterion.question or self.criterion.name
            return Score(
                value, f"Verdict: {verdict}.", claims=[Claim(question, verdict, None, reasoning)]
            )
        graded = {
            f"Passage {rank}": await self._ask(metric, judge, data | {"passage": text})
            for rank, text in enumerate(case.contexts or (), 1)
            if text.strip()
        }
        if not graded:
            worst = self._measured(self.criterion.choices[0][0])[metric][0]
            return Score(worst.bounds[not worst.higher_is_better], "Nothing was retrieved.")
        return Score(
            fmean(value for value, _, _ in graded.values()),
            f"The mean over {pluralize(len(graded), 'passage')}.",
            claims=[Claim(name, verdict, None, why) for name, (_, verdict, why) in graded.items()],
        )

    async def _ask(self, metric: str, judge: Judge, data: dict[str, Any]) -> tuple[float, str, str]:
        """The value, the verdict in words, and the reasoning."""
        criterion = self.criterion
        shape = _reply_shape(criterion.type, (*criterion.points, *criterion.options))
        reply: Any = await judge.ask(self.basis(metric), shape, data)
        anchor = criterion.anchors.get(reply.verdict) if criterion.type == "scale" else None
        verdict = in_words(reply.verdict) + (f" ({anchor})" if anchor else "")
        return self._measured(reply.verdict)[metric][1], verdict, reply.reasoning


@cache
def _reply_shape(kind: str, choices: tuple[int | str, ...]) -> type[BaseModel]:
    one: Any = bool if kind == "yes_no" else Literal[choices]
    if kind == "scale":
        one = Annotated[one, BeforeValidator(_point)]
    verdict = list[one] if kind == "categories" else one
    return create_model("Judgment", reasoning=(str, ...), verdict=(verdict, ...))


def _point(given: object) -> object:
    """Pydantic would take true for 1, and refuse "4"."""
    if isinstance(given, bool):
        return str(given)
    return int(given) if isinstance(given, str) and given.isdecimal() else given


def asks_for_one(name: str) -> bool:
    return name.lower().partition(".")[0] == FAMILY


def resolve(
    workspace: Workspace, names: Sequence[str], rubric: str | None, run: RunInfo | None
) -> tuple[list[CriterionJudge], list[str]]:
    """The judges that `judge` and `judge.CRITERION` mean, and a note on each rubric chosen."""
    if not names:
        return [], []
    with workspace.read() as tx:
        used = queues.list_queues(tx)
        on_run = scores.settings_of(tx, run.id) if run else {}
        labelled = {metric.fingerprint for metric in labels.list_metrics(tx, run.id)} if run else ()
    templates = rubric_templates()
    for_passages = {q.rubric.name for q in used if q.mode == "passages"}
    for_passages.add(templates[DEFAULT_RUBRICS["passages"]].name)

    def judges_of(sources: Sequence[Rubric]) -> list[tuple[CriterionJudge, str]]:
        return [
            (CriterionJudge(criterion, source.guidelines, source.name in for_passages), source.name)
            for source in sources
            if not why_rubric_misfits(source, "answers")
            for criterion in source.criteria
            if criterion.type != "comment"
        ]

    if rubric:
        if not (tiers := [judges_of([find_rubric(workspace, rubric)])])[0]:
            raise InputError(
                f"The rubric {short_repr(rubric)} has no criterion for judging one answer."
            )
        whole = tiers[0]
    else:
        newest = [history[-1] for history in rubric_versions(workspace).values()]
        # Best first: as this run was judged before, as people labelled it, then any rubric's.
        tiers = [
            [
                (CriterionJudge(Criterion(**s["criterion"]), s["guidelines"], s["of_passages"]), "")
                for name, s in on_run.items()
                if asks_for_one(name) and "criterion" in s
            ],
            [
                pair
                for pair in judges_of([queue.rubric for queue in used])
                if _key(pair[0].criterion) in labelled
            ],
            judges_of([source for source in newest if source not in templates.values()]),
            judges_of(list(templates.values())),
        ]
        whole = tiers[1] or judges_of([templates[DEFAULT_RUBRICS["answers"]]])

    chosen: dict[str, tuple[CriterionJudge, str]] = {}
    for name in names:
        for pair in _distinct(whole if name.lower() == FAMILY else _named(name, tiers)):
            chosen[pair[0].criterion.name] = pair
    sources = dict.fromkeys(source for _, source in chosen.values() if source and not rubric)
    notes = [f"The judge's criteria are those of the rubric {short_repr(s)}." for s in sources]
    return [judge for judge, _ in chosen.values()], notes


def _key(criterion: Criterion) -> str:
    return criterion.measured(criterion.choices[0][0])[0][0].key


def _named(
    name: str, tiers: list[list[tuple[CriterionJudge, str]]]
) -> list[tuple[CriterionJudge, str]]:
    def names(judge: CriterionJudge) -> list[str]:
        return [f"{FAMILY}.{judge.criterion.name}", *(metric.name for metric in judge.metrics(()))]

    for tier in tiers:
        if found := [pair for pair in tier if name.casefold() in map(str.casefold, names(pair[0]))]:
            return found
    known = dict.fromkeys(judge.criterion.name for tier in tiers for judge, _ in tier)
    raise not_found_error("criterion", name.partition(".")[2], known)


def _distinct(pairs: list[tuple[CriterionJudge, str]]) -> list[tuple[CriterionJudge, str]]:
    """One for each criterion's name. Two wordings of one name need the user to choose."""
    by_name: dict[str, tuple[CriterionJudge, str]] = {}
    for judge, source in pairs:
        first, first_source = by_name.setdefault(judge.criterion.name, (judge, source))
        if first_source != source and _key(first.criterion) != _key(judge.criterion):
            raise InputError(
                f"The rubrics {format_list([first_source, source])} both have a criterion "
                f"{short_repr(judge.criterion.name)}. Choose one with --rubric."
            )
    return list(by_name.values())
