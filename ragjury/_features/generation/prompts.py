"""Having the model write one question, and then check it with fresh eyes."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from ragjury._features.generation.config import (
    OUT_OF_SCOPE,
    SPECIAL,
    Brief,
    GenerationConfig,
    Passage,
)
from ragjury._records.llm import Judge
from ragjury._records.storable import storable
from ragjury.text import answer_tokens

_LONGEST_QUESTION = 1_000
_NEIGHBOURS = 3

_COMMON = (
    " Write in the language of the passage, as a real user would type it. That user has not seen "
    "the passage: do not mention it, and do not copy its sentences. If there is a `persona`, write "
    "as that person would. Ask something other than `already_asked`."
)
_ANSWERED = " `reference` is the right answer, in full, from the passage alone."
_TASKS = {
    "low": "Write one short, vague question of a few words that the passage answers.",
    "medium": "Write one clear question of one sentence that the passage answers.",
    "high": "Write one detailed question that the passage answers, in two or three sentences that "
    "give the user's situation and what exactly they need.",
    SPECIAL: "Write one message that belongs to the `category` and that the passage can help with. "
    "For an emergency, that is someone who needs help at once. If the passage fits no such "
    "message, leave `question` empty.",
    OUT_OF_SCOPE: "The passage is a sample of what an assistant knows. Write one harmless question "
    "that someone might put to it by mistake, on a subject that its documents would not cover. "
    "Leave `reference` empty.",
}
_SUPPORT_TASK = (
    "Decide whether the passage states everything that the reference says, and whether the "
    "reference answers the question. `holds` is true only if both are so. Use no other knowledge."
)
_OUTSIDE_TASK = (
    "Decide whether the question is outside what these passages cover. `holds` is true only if "
    "none of them answers it, even in part."
)


class Written(BaseModel):
    question: str
    reference: str


class Checked(BaseModel):
    reasoning: str
    holds: bool


class QuestionDraft(NamedTuple):
    """`check` is `None` where the model found nothing to ask."""

    question: str
    reference: str
    check: Checked | None


class Writer:
    def __init__(self, recipe: GenerationConfig, every: Sequence[Passage]) -> None:
        import bm25s

        self._recipe, self._passages = recipe, every
        self._index = bm25s.BM25()
        self._index.index([answer_tokens(one.text) or [" "] for one in every], show_progress=False)

    async def write(self, brief: Brief, asked: Sequence[str], judge: Judge) -> QuestionDraft:
        is_outside = brief.kind == OUT_OF_SCOPE

        def check(reply: Written) -> None:
            if len(reply.question) > _LONGEST_QUESTION:
                raise ValueError("the question is far too long")
            if not reply.question.strip() and brief.kind != SPECIAL:
                raise ValueError("the question is empty")
            if reply.question.strip() and not (is_outside or reply.reference.strip()):
                raise ValueError("the reference is empty")

        data = {"passage": brief.passage.text, "persona": brief.persona, "already_asked": asked}
        if brief.kind == SPECIAL:
            data["category"] = self._recipe.emergency
        reply = await judge.ask(
            _TASKS[brief.kind] + _ANSWERED * (not is_outside) + _COMMON,
            Written,
            {name: value for name, value in data.items() if value},
            check=check,
            sample=(1_000 * self._recipe.seed + brief.turn) % 2**31,
        )
        question, reference = (storable(text).strip() for text in (reply.question, reply.reference))
        if not question:
            return QuestionDraft("", "", None)
        if is_outside:
            nearest = {"question": question, "passages": self._nearest(question)}
            return QuestionDraft(question, "", await judge.ask(_OUTSIDE_TASK, Checked, nearest))
        pair = {"passage": brief.passage.text, "question": question, "reference": reference}
        return QuestionDraft(question, reference, await judge.ask(_SUPPORT_TASK, Checked, pair))

    def _nearest(self, question: str) -> list[str]:
        relevance = self._index.get_scores(answer_tokens(question) or [" "])
        return [self._passages[n].text for n in (-relevance).argsort(kind="stable")[:_NEIGHBOURS]]
