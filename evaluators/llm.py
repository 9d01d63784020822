"""Judged metrics with prompts of our own: list the parts of a text, then give a verdict on each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from ragjury import Case, Claim, InputError, Judge, LLMEvaluator, Metric, Score, read_corpus
from ragjury.text import is_refusal, overlap_tokens

from ._bm25_index import Bm25Index
from ._sources import NO_SOURCES, has_sources, judged_sources, with_tool_results

OWN_LANGUAGE = " Write in the language of the text. If there are none, give an empty list."
PROMPTS = {
    "context_relevance": {
        "rule": "The items are passages that were retrieved for a question. An item holds if it "
        "contains information that helps to answer the question; sharing its topic is not enough.",
    },
    "factscore": {
        "list": "List the facts that the text asserts. Each is one short sentence with a single "
        "piece of information, and names its subject instead of using a pronoun." + OWN_LANGUAGE,
        "rule": "Each item is a fact with excerpts from a trusted corpus. An item holds if its "
        "excerpts state or clearly imply the fact. Do not use your own knowledge.",
    },
    "qa_consistency": {
        "list": "For each thing that the text asserts, write a short question that can be "
        "understood alone and does not give its answer away, and the text's answer to it."
        + OWN_LANGUAGE,
        "answer": "Answer each numbered question briefly, from the passages alone, with one entry "
        "for each number. Where the passages do not tell, give an empty answer.",
        "rule": "Each item is a question with two answers. An item holds if the passages' answer "
        "confirms the text's answer, in whatever words.",
    },
    "relation_overlap": {
        "list": "List the relations that the text asserts, each as a subject, a relation and an "
        "object. Use names instead of pronouns." + OWN_LANGUAGE,
        "rule": "Each item is a subject, a relation and an object. An item holds if the passages "
        "assert that relation between the same two things, in whatever words.",
    },
    "topic_coverage": {
        "list": "List the distinct topics that the text covers in answering the question, each "
        "in a few words. A short text has one topic." + OWN_LANGUAGE,
        "rule": "The items are topics that a good answer covers. An item holds if the answer "
        "says something about it, whether rightly or wrongly.",
    },
}
VERDICT_FORMAT = (
    " Give one verdict for each numbered item: first your reason, then whether it holds."
)
NO_CLAIMS = Score.skipped("The answer makes no claim.")
# Refusals and greetings are short. In a longer text, an empty list is the judge's mistake.
MAX_WORDS_WITHOUT_A_CLAIM = 60
# One false claim among a few makes an answer fail.
CLAIMS_PASS_MARK = 0.9


# The reply models have no docstrings, because those and their names would enter the prompts.
class Items(BaseModel):
    items: list[str]


class Pair(BaseModel):
    question: str
    answer: str


class Pairs(BaseModel):
    items: list[Pair]


class Relation(BaseModel):
    subject: str
    relation: str
    object: str


class Relations(BaseModel):
    items: list[Relation]


class Found(BaseModel):
    number: int
    answer: str


class Answers(BaseModel):
    answers: list[Found]


class Verdict(BaseModel):
    number: int
    reason: str
    holds: bool


class Verdicts(BaseModel):
    verdicts: list[Verdict]


@dataclass(frozen=True)
class Llm(LLMEvaluator):
    """Each of these metrics is the share of a list of items that the [judge](judges.md) upholds."""

    # For factscore: a folder of text files, or a table of documents. Its content, not its path,
    # reaches that metric's fingerprint, through `fingerprint_inputs`.
    corpus: str = field(default="", compare=False)
    # The excerpts of the corpus that each fact is checked against.
    excerpts: int = field(default=3, compare=False)

    def __post_init__(self) -> None:
        if not 1 <= self.excerpts <= 20:
            raise ValueError("excerpts must be from 1 to 20")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        grounded = ("answer", "contexts")
        metrics = [
            Metric(
                "context_relevance",
                "Share of the passages that help to answer the question.",
                ("question", "contexts"),
                stage="retrieval",
                role="retrieval",
                priority=-100,
            ),
            Metric(
                "factscore",
                "Share of the answer's facts that a corpus supports.",
                ("answer",),
                role="faithfulness",
                priority=-50,
                pass_mark=CLAIMS_PASS_MARK,
                monitored=False,
            ),
            Metric(
                "qa_consistency",
                "Share of the questions drawn from the answer that the passages answer alike.",
                grounded,
                role="faithfulness",
                priority=-60,
                pass_mark=CLAIMS_PASS_MARK,
                monitored=False,
            ),
            Metric(
                "relation_overlap",
                "Share of the answer's subject-relation-object tuples that the passages share.",
                grounded,
                role="faithfulness",
                priority=-100,
                pass_mark=None,
                monitored=False,
            ),
            Metric(
                "topic_coverage",
                "Share of the reference's topics that the answer covers.",
                ("reference", "answer"),
            ),
        ]
        return [
            with_tool_results(metric, columns) if metric.requires == grounded else metric
            for metric in metrics
        ]

    def fingerprint_inputs(self, metric: str) -> object:
        corpus = [self._index.digest, self.excerpts] if metric == "factscore" else []
        return [PROMPTS[metric], VERDICT_FORMAT, *corpus]

    @cached_property
    def _index(self) -> Bm25Index:
        if not self.corpus:
            raise InputError('Name a corpus in ragjury.toml: [evaluators.llm] corpus = "PATH".')
        return Bm25Index(read_corpus(self.corpus))

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        scorer = _CaseScorer(judge, case, PROMPTS[metric])
        if metric == "factscore":
            return await scorer.factscore(self._index, self.excerpts)
        score: Score = await getattr(scorer, metric)()
        return score


@dataclass
class _CaseScorer:
    """Scores one metric on one case. Each metric is the method of its name."""

    judge: Judge
    case: Case
    prompts: Mapping[str, str]

    @property
    def _conversation(self) -> dict[str, object]:
        turns = {"earlier_turns": self.case.history, "question": self.case.question}
        return {name: value for name, value in turns.items() if value}

    @cached_property
    def _passages(self) -> list[str]:
        return judged_sources(self.case)

    async def context_relevance(self) -> Score:
        ranked = {n: text for n, text in enumerate(self.case.contexts or (), 1) if text.strip()}
        if not ranked:
            return Score(0.0, "Nothing was retrieved.")
        verdicts = await self._verdicts(list(ranked.values()), self._conversation)
        names = [f"Passage {rank}" for rank in ranked]
        return Score.share(_claims(names, verdicts, "useful", "not useful"), "passages are useful")

    async def factscore(self, corpus: Bm25Index, excerpts: int) -> Score:
        if not (facts := await self._list(self.case.answer, Items)):
            return NO_CLAIMS
        claims = dict(
            zip(facts, _unsupported(facts, "No document shares a word with it."), strict=True)
        )
        evidence = {fact: hits for fact in facts if (hits := corpus.search(fact, excerpts))}
        if evidence:
            items = [
                {"fact": fact, "excerpts": [text for _, text in hits]}
                for fact, hits in evidence.items()
            ]
            for fact, verdict in zip(evidence, await self._verdicts(items), strict=True):
                sources = ", ".join(dict.fromkeys(name for name, _ in evidence[fact]))
                verdict.reason += f" (Checked against {sources}.)"
                claims[fact] = _claims([fact], [verdict])[0]
        return Score.share(list(claims.values()), "facts are supported by the corpus")

    async def qa_consistency(self) -> Score:
        if not has_sources(self.case):
            return NO_SOURCES
        if not (pairs := await self._list(self.case.answer, Pairs)):
            return NO_CLAIMS
        names = [f"{pair.question} {pair.answer}" for pair in pairs]
        what = "questions get the same answer from the passages"
        if not self._passages:
            return Score.share(_unsupported(names), what)
        # The judge does not see the system's answers here, so it cannot just repeat them.
        reply = await self.judge.ask(
            self.prompts["answer"],
            Answers,
            {"passages": self._passages, "questions": _numbered([p.question for p in pairs])},
            check=lambda reply: _check_numbering(reply.answers, len(pairs)),
        )
        in_order = sorted(reply.answers, key=lambda entry: entry.number)
        passage_answers = [entry.answer.strip() for entry in in_order]
        claims = _unsupported(names, "The passages do not answer it.")
        if answered := [index for index, text in enumerate(passage_answers) if text]:
            items = [
                {
                    "question": pairs[index].question,
                    "text_answer": pairs[index].answer,
                    "passages_answer": passage_answers[index],
                }
                for index in answered
            ]
            for index, verdict in zip(answered, await self._verdicts(items), strict=True):
                verdict.reason = f"The passages say: {passage_answers[index]} — {verdict.reason}"
                claims[index] = _claims([names[index]], [verdict], "same", "different")[0]
        return Score.share(claims, what)

    async def relation_overlap(self) -> Score:
        if not has_sources(self.case):
            return NO_SOURCES
        if not (relations := await self._list(self.case.answer, Relations)):
            return NO_CLAIMS
        names = [f"{r.subject} → {r.relation} → {r.object}" for r in relations]
        claims = _unsupported(names)
        if self._passages:
            items = [relation.model_dump() for relation in relations]
            claims = _claims(names, await self._verdicts(items, {"passages": self._passages}))
        return Score.share(claims, "relations are in the passages")

    async def topic_coverage(self) -> Score:
        scores = []
        for reference in self.case.reference or ():
            if topics := await self._list(reference, Items):
                verdicts = await self._verdicts(
                    topics, self._conversation | {"answer": self.case.answer}
                )
                claims = _claims(topics, verdicts, "covered", "not covered")
                scores.append(Score.share(claims, "topics of the reference are covered"))
        nothing = Score.skipped("The reference has no topic to cover.")
        return max(scores, key=lambda score: score.value or 0, default=nothing)

    async def _list(self, text: str | None, kind: type[Items | Pairs | Relations]) -> list[Any]:
        """Have the judge list the facts, questions, relations or topics of a text."""
        if not text or not text.strip() or is_refusal(text):
            return []

        def check(reply: Any) -> None:
            if not reply.items and len(overlap_tokens(text)) > MAX_WORDS_WITHOUT_A_CLAIM:
                raise ValueError("it lists nothing from a long text")
            for item in reply.model_dump()["items"]:
                if not "".join(item.values() if isinstance(item, dict) else item).strip():
                    raise ValueError("an item is blank")

        data = self._conversation | {"text": text}
        reply: Any = await self.judge.ask(self.prompts["list"], kind, data, check=check)
        # A repeated item would count twice.
        return list({repr(item): item for item in reply.items}.values())

    async def _verdicts(
        self, items: Sequence[object], data: Mapping[str, object] | None = None
    ) -> list[Verdict]:
        """Have the judge say whether each item holds."""
        reply = await self.judge.ask(
            self.prompts["rule"] + VERDICT_FORMAT,
            Verdicts,
            {**(data or {}), "items": _numbered(items)},
            check=lambda reply: _check_numbering(reply.verdicts, len(items)),
        )
        return sorted(reply.verdicts, key=lambda verdict: verdict.number)


def _numbered(items: Sequence[object]) -> dict[int, object]:
    return dict(enumerate(items, 1))


def _check_numbering(entries: Sequence[Found | Verdict], items: int) -> None:
    if (numbers := sorted(entry.number for entry in entries)) != list(range(1, items + 1)):
        raise ValueError(f"it must have one entry for each number from 1 to {items}, not {numbers}")


def _claims(
    names: Sequence[str],
    verdicts: Sequence[Verdict],
    yes: str = "supported",
    no: str = "unsupported",
) -> list[Claim]:
    return [
        Claim(name, yes if verdict.holds else no, verdict.holds, verdict.reason)
        for name, verdict in zip(names, verdicts, strict=True)
    ]


def _unsupported(names: Sequence[str], reason: str = "Nothing was retrieved.") -> list[Claim]:
    return [Claim(name, "unsupported", False, reason) for name in names]
