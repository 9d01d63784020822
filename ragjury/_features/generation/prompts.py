"""The two model calls per case: one writes a question, and an independent one checks it."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from ragjury._features.generation.assignments import Assignment
from ragjury._features.generation.config import OUT_OF_SCOPE, SPECIAL, GenerationConfig
from ragjury._features.generation.passages import Passage
from ragjury._records.llm import Judge
from ragjury._records.storable import storable
from ragjury.text import answer_tokens

_MAX_QUESTION_LENGTH = 1_000
# An out-of-scope question is checked against this many of the passages nearest by BM25.
_NEAREST_PASSAGES = 3

_STYLE_RULES = (
    " Write in the language of the passage, as a real user would type it. That user has not seen "
    "the passage: do not mention it, and do not copy its sentences. If there is a `persona`, write "
    "as that person would. Ask something other than `already_asked`."
)
_REFERENCE_RULE = " `reference` is the right answer, in full, from the passage alone."
_WRITING_TASKS = {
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
_SUPPORT_CHECK = (
    "Decide whether the passage states everything that the reference says, and whether the "
    "reference answers the question. `holds` is true only if both are so. Use no other knowledge."
)
_OUT_OF_SCOPE_CHECK = (
    "Decide whether the question is outside what these passages cover. `holds` is true only if "
    "none of them answers it, even in part."
)


# A reply model's name and docstring go into the prompt and the cache key. So these two keep their
# names, and have no docstring.
class Written(BaseModel):
    question: str
    reference: str


class Checked(BaseModel):
    reasoning: str
    holds: bool


class QuestionDraft(NamedTuple):
    """A written question with its reference answer, and the result of checking them."""

    question: str
    reference: str
    # It is `None` if the model found nothing to ask.
    check: Checked | None


class QuestionWriter:
    """Writes and checks questions on the passages of one corpus."""

    def __init__(self, config: GenerationConfig, passages: Sequence[Passage]) -> None:
        import bm25s

        self._config = config
        self._passages = passages
        self._index = bm25s.BM25()
        self._index.index([_tokens(passage.text) for passage in passages], show_progress=False)

    async def write(
        self, assignment: Assignment, already_asked: Sequence[str], judge: Judge
    ) -> QuestionDraft:
        """Have the model write the question, and then check it in a second call."""
        reply = await self._ask_for_question(assignment, already_asked, judge)
        question = storable(reply.question).strip()
        reference = storable(reply.reference).strip()
        if not question:
            return QuestionDraft("", "", None)
        if assignment.kind == OUT_OF_SCOPE:
            nearest = {"question": question, "passages": self._nearest_passages(question)}
            check = await judge.ask(_OUT_OF_SCOPE_CHECK, Checked, nearest)
            return QuestionDraft(question, "", check)
        case = {"passage": assignment.passage.text, "question": question, "reference": reference}
        return QuestionDraft(question, reference, await judge.ask(_SUPPORT_CHECK, Checked, case))

    async def _ask_for_question(
        self, assignment: Assignment, already_asked: Sequence[str], judge: Judge
    ) -> Written:
        task = _WRITING_TASKS[assignment.kind]
        if assignment.kind != OUT_OF_SCOPE:
            task += _REFERENCE_RULE
        data = {
            "passage": assignment.passage.text,
            "persona": assignment.persona,
            "already_asked": already_asked,
        }
        if assignment.kind == SPECIAL:
            data["category"] = self._config.emergency
        return await judge.ask(
            task + _STYLE_RULES,
            Written,
            {name: value for name, value in data.items() if value},
            check=lambda reply: _validate(reply, assignment.kind),
            # Another seed or turn must get another reply, and not the cached one.
            sample=(1_000 * self._config.seed + assignment.turn) % 2**31,
        )

    def _nearest_passages(self, question: str) -> list[str]:
        relevance = self._index.get_scores(_tokens(question))
        nearest = (-relevance).argsort(kind="stable")[:_NEAREST_PASSAGES]
        return [self._passages[position].text for position in nearest]


def _validate(reply: Written, kind: str) -> None:
    """Raise a `ValueError`, which the model is shown, if the reply cannot be used."""
    if len(reply.question) > _MAX_QUESTION_LENGTH:
        raise ValueError("the question is far too long")
    if not reply.question.strip():
        # Only the special category may fit no question to its passage.
        if kind != SPECIAL:
            raise ValueError("the question is empty")
    elif kind != OUT_OF_SCOPE and not reply.reference.strip():
        raise ValueError("the reference is empty")


def _tokens(text: str) -> list[str]:
    # The index cannot take a text with no token.
    return answer_tokens(text) or [" "]
