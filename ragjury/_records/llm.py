"""The contract for evaluators that ask a language model, and the record of their usage."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from ragjury._formatting import pluralize
from ragjury._records.aliases import link_alias
from ragjury._records.case import Case
from ragjury._records.evaluator import Evaluator
from ragjury._records.metric import Score

if TYPE_CHECKING:
    from pydantic import BaseModel

Reply = TypeVar("Reply", bound="BaseModel")


class Judge(Protocol):
    """The configured model. Calls are cached, retried and counted against the budget."""

    async def ask(
        self,
        task: str,
        reply: type[Reply],
        data: Mapping[str, object] | None = None,
        *,
        check: Callable[[Reply], None] | None = None,
        sample: int = 0,
    ) -> Reply:
        """Put a task to the model. If no valid reply comes, the case ends in an error.

        Args:
            task: The instructions. Without `data`, the whole prompt.
            reply: The pydantic model that the reply must fit.
            data: The judged text, which is set apart from the instructions as JSON.
            check: Raises a `ValueError` that says what is wrong with a reply. The model is
                shown that message, and gets one more try.
            sample: Another number gets another reply to the same prompt.
        """

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Embed the texts with the embedding model, one vector per text."""


class Moderator(Judge, Protocol):
    """A `Judge` that can also call the moderation endpoint.

    The judge that an evaluator is given is one wherever its `moderates` is true. This is a
    separate protocol, so that a user's own `Judge` need not have the method.
    """

    async def moderate(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Score each text in each category of the moderation model."""


@dataclass(frozen=True)
class LLMEvaluator(Evaluator):
    """An evaluator that defines `judge` in place of `score`. It runs only when asked for.

    `basis` is another name for `fingerprint_inputs`. A subclass may define either.
    """

    default = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        link_alias(cls, "basis", "fingerprint_inputs", callable)

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score | float:
        """Score one metric on one case. A cost estimate calls this too, with fake replies."""
        raise NotImplementedError("an LLMEvaluator must define judge(self, metric, case, judge)")

    def fingerprint_inputs(self, metric: str) -> object:
        """What else decides the metric's values and enters its fingerprint, such as its prompts.

        Raise an `InputError` if a setting that the metric needs is missing.
        """
        return None

    basis = fingerprint_inputs

    def asks(self, metric: str) -> bool:
        """Whether the metric calls `Judge.ask`. If not, it needs no judge's model."""
        return True

    def embeds(self, metric: str) -> bool:
        """Whether the metric calls `Judge.embed`."""
        return False

    def moderates(self, metric: str) -> bool:
        """Whether the metric calls `Moderator.moderate`."""
        return False


class Quoted(StrEnum):
    """A kind of thing of which one request may quote many. The values are stored."""

    COMMENTS = "comments"
    LABELLED_CASES = "labelled cases"
    GOLDEN_CASES = "golden cases"


class Subject(NamedTuple):
    """What some requests to the judge are about, so that their replies can be erased with it.

    Attributes:
        questions: Those of the cases that they quote. Requests that quote no case have just "".
        case_id: The id of the case, if there is a single one.
        any_of: What they may quote any of, where their questions are not known.
    """

    questions: Sequence[str] = ("",)
    case_id: str | None = None
    any_of: Quoted | None = None


@dataclass(frozen=True)
class Usage:
    """The calls, tokens and cost that judging took, or is expected to take.

    Attributes:
        calls: Replies that the server sent.
        cached: Replies that were taken from the database instead.
        cost: In US dollars. `None` if a model's price is unknown.
        unmetered: Those of `calls` that came with no token counts, which were then estimated.
    """

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    unmetered: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.cached + other.cached,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
            self.unmetered + other.unmetered,
        )

    def __str__(self) -> str:
        if not self.calls:
            return f"no calls ({self.cached:,} saved by the cache)" if self.cached else "no calls"
        calls = pluralize(self.calls, "call")
        if self.cached:
            calls += f" ({self.cached:,} more saved by the cache)"
        tokens = f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        if self.unmetered:
            tokens += f" (estimated for {pluralize(self.unmetered, 'call')})"
        cost = "cost unknown" if self.cost is None else dollars(self.cost)
        return f"{calls}, {tokens}, {cost}"


def dollars(amount: float) -> str:
    """Write an amount in US dollars. A small one keeps two digits, so that it never reads as 0."""
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    exponent = int(f"{amount:.1e}".partition("e")[2])
    return f"${amount:.{1 - exponent}f}"
