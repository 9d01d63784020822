"""Ragas's own metrics, run by the ragas library on replies that are checked first."""

from collections.abc import Collection
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, ClassVar

from ragjury import Case, Claim, Judge, LLMEvaluator, Metric, Score
from ragjury.text import is_refusal

from ._sources import NO_SOURCES, has_sources, judged_sources, with_tool_results

NO_CLAIMS = Score.skipped("The answer makes no claim.")

METRICS = [
    Metric(
        "faithfulness",
        "Share of the answer's claims that the passages support.",
        ("question", "answer", "contexts"),
        role="faithfulness",
        priority=-10,
        # One false claim among a few makes an answer fail.
        pass_mark=0.9,
    ),
    Metric(
        "answer_relevancy",
        "How close the questions that the answer would fit are to the one asked.",
        ("question", "answer"),
    ),
    Metric(
        "answer_correctness",
        "F1 of the answer's and the reference's claims, blended with their similarity.",
        ("question", "answer", "reference"),
        role="correctness",
        priority=-20,
        monitored=False,
    ),
    Metric(
        "context_recall",
        "Share of the reference's claims that the passages support.",
        ("question", "reference", "contexts"),
        stage="retrieval",
        role="retrieval",
        priority=-60,
        signal="recall",
    ),
    Metric(
        "context_precision",
        "Whether the passages that lead to the reference are ranked first.",
        ("question", "reference", "contexts"),
        stage="retrieval",
        role="retrieval",
        priority=-100,
    ),
]


@dataclass(frozen=True)
class Ragas(LLMEvaluator):
    """The ragas library's prompts and arithmetic, with a [judge](judges.md)."""

    family: ClassVar[str] = "ragas"

    # Each of these reaches only its own metric's fingerprint, through `fingerprint_inputs`.
    # How many questions answer_relevancy generates.
    strictness: int = field(default=3, compare=False)
    # The weights of the claims' F1 and of the similarity in answer_correctness.
    weights: tuple[float, float] = field(default=(0.75, 0.25), compare=False)

    def __post_init__(self) -> None:
        if not 1 <= self.strictness <= 20:
            raise ValueError("strictness must be from 1 to 20")
        if not (min(self.weights) >= 0 and 0 < sum(self.weights) < 1e9):
            raise ValueError("weights must be 0 or more, and not both 0")

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            with_tool_results(metric, columns) if metric.role == "faithfulness" else metric
            for metric in METRICS
        ]

    def fingerprint_inputs(self, metric: str) -> object:
        settings = {"answer_relevancy": self.strictness, "answer_correctness": self.weights}
        return [f"ragas {version('ragas')}", settings.get(metric)]

    def embeds(self, metric: str) -> bool:
        return metric == "answer_relevancy" or (
            metric == "answer_correctness" and self.weights[1] > 0
        )

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score:
        if not (question := case.question or "").strip():
            return Score.skipped("The case has no question.")
        answer = case.answer or ""
        passages = [text for text in case.contexts or () if text.strip()]
        if metric == "faithfulness":
            if not has_sources(case):
                return NO_SOURCES
            return await _faithfulness(judge, question, answer, judged_sources(case))
        if metric.startswith("answer") and not answer.strip():
            return Score(0.0, "The answer is empty.")
        if metric == "answer_relevancy":
            return await _relevancy(judge, question, answer, self.strictness)
        references = [text for text in case.reference or () if text.strip()]
        if metric == "answer_correctness":
            scores = [
                await _correctness(judge, question, answer, text, self.weights)
                for text in references
            ]
        else:
            measure = _recall if metric == "context_recall" else _precision
            scores = [
                await measure(judge, question, text, passages)
                if passages
                else Score(0.0, "Nothing was retrieved.")
                for text in references
                if not is_refusal(text)
            ]
        nothing = Score.skipped("The reference is a refusal, so there is nothing to find.")
        return max(scores, key=lambda score: score.value or 0, default=nothing)


def _ragas() -> Any:
    """The bridge to Ragas, imported on first use because that takes seconds."""
    from . import _ragas_bridge

    return _ragas_bridge


async def _faithfulness(judge: Judge, question: str, answer: str, passages: list[str]) -> Score:
    if not answer.strip() or is_refusal(answer):
        return NO_CLAIMS
    llm = _ragas().CheckedLLM(judge)
    metric = _ragas().metric("Faithfulness", llm)
    # Ragas raises an error when there are no passages.
    if not passages:
        statements = await metric._create_statements(question, answer)
        claims = [
            Claim(text, "unsupported", False, "Nothing was retrieved.") for text in statements
        ]
        return Score.share(claims, "claims are supported") if claims else NO_CLAIMS
    result = await metric.ascore(question, answer, passages)
    if not llm.replies[0].statements:
        return NO_CLAIMS
    claims = [_support(v.statement, v.verdict, v.reason) for v in llm.replies[1].statements]
    return Score.share(claims, "claims are supported")._replace(value=result.value)


async def _recall(judge: Judge, question: str, reference: str, passages: list[str]) -> Score:
    llm = _ragas().CheckedLLM(judge)
    result = await _ragas().metric("ContextRecall", llm).ascore(question, passages, reference)
    claims = [_support(v.statement, v.attributed, v.reason) for v in llm.replies[0].classifications]
    score = Score.share(claims, "claims of the reference are in the passages")
    return score._replace(value=result.value)


def _support(statement: str, verdict: int, reason: str) -> Claim:
    return Claim(statement, "supported" if verdict else "unsupported", bool(verdict), reason)


async def _precision(judge: Judge, question: str, reference: str, passages: list[str]) -> Score:
    llm = _ragas().CheckedLLM(judge)
    result = await _ragas().metric("ContextPrecision", llm).ascore(question, reference, passages)
    claims = [
        Claim(_abbreviate(text), "useful" if v.verdict else "not useful", bool(v.verdict), v.reason)
        for text, v in zip(passages, llm.replies, strict=True)
    ]
    score = Score.share(claims, "passages are useful; earlier ranks count for more")
    # Ragas adds 1e-10 to its divisor, so a perfect ranking would miss a threshold of 1.
    return score._replace(value=round(result.value, 9))


def _abbreviate(passage: str) -> str:
    text = " ".join(passage.split())
    return text if len(text) <= 120 else text[:119] + "…"


async def _relevancy(judge: Judge, question: str, answer: str, strictness: int) -> Score:
    llm = _ragas().CheckedLLM(judge, samples=True)
    metric = _ragas().metric(
        "AnswerRelevancy", llm, _ragas().Embedder(judge), strictness=strictness
    )
    result = await metric.ascore(question, answer)
    claims = [
        Claim(reply.question, "evasive", False)
        if reply.noncommittal
        else Claim(reply.question, "answered")
        for reply in llm.replies
    ]
    reason = (
        "The judge finds the answer evasive."
        if all(reply.noncommittal for reply in llm.replies)
        else "The mean similarity of the question to those that the judge drew from the answer."
    )
    return Score(_within_bounds(result.value), reason, claims=claims)


async def _correctness(
    judge: Judge, question: str, answer: str, reference: str, weights: tuple[float, float]
) -> Score:
    llm = _ragas().CheckedLLM(judge)
    metric = _ragas().metric(
        "AnswerCorrectness", llm, _ragas().Embedder(judge), weights=list(weights)
    )
    value = (await metric.ascore(question, answer, reference)).value
    said, expected, *classified = llm.replies
    if classified:
        groups = [
            [(v.statement, v.reason) for v in group]
            for group in (classified[0].TP, classified[0].FP, classified[0].FN)
        ]
    else:
        extra = [(text, "") for text in said.statements]
        missing = [(text, "") for text in expected.statements]
        groups = [[], extra, missing]
        if extra or missing:
            # Ragas gives full marks for the claims when one side has none.
            value -= weights[0] / sum(weights)
        elif not (is_refusal(answer) and is_refusal(reference)):
            return Score.skipped("The judge found no claim in the answer or in the reference.")
    verdicts = ("correct", "not in the reference", "missing")
    claims = [
        Claim(text, verdict, verdict == "correct", reason)
        for verdict, group in zip(verdicts, groups, strict=True)
        for text, reason in group
    ]
    tally = ", ".join(f"{len(group)} {name}" for name, group in zip(verdicts, groups, strict=True))
    blend = f" Similarity makes up {weights[1] / sum(weights):.0%}." if weights[1] else ""
    return Score(_within_bounds(value), f"Claims: {tally}.{blend}", claims=claims)


def _within_bounds(value: float) -> float:
    """Clamp a cosine, which can be below 0, and by rounding just above 1.

    NaN stays as it is, and becomes an error.
    """
    if value < 0:
        return 0.0
    if value > 1:
        return 1.0
    return value
