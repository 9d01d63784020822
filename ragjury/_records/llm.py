"""The contract for evaluators that ask a language model, and the record of what that took."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol, TypeVar

from ragjury._formatting import pluralize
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
        """A vector a text, from the embedding model."""


class Moderator(Judge, Protocol):
    """What RagJury's own judge can do besides. Apart, so that a user's `Judge` stays one."""

    async def moderate(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """For each text, its score in each category of the moderation model."""


@dataclass(frozen=True)
class LLMEvaluator(Evaluator):
    """An evaluator that defines `judge` in place of `score`. It runs only when asked for."""

    quick: ClassVar[bool] = False

    async def judge(self, metric: str, case: Case, judge: Judge) -> Score | float:
        """Score one metric on one case. An estimate calls this too, with made-up replies."""
        raise NotImplementedError("an LLMEvaluator must define judge(self, metric, case, judge)")

    def basis(self, metric: str) -> object:
        """What else decides the metric's values, such as its prompts. It enters the fingerprint.

        Raise an `InputError` if a setting that the metric needs is missing.
        """
        return None

    def asks(self, metric: str) -> bool:
        """Whether the metric calls `Judge.ask`. If not, it needs no judge's model."""
        return True

    def embeds(self, metric: str) -> bool:
        """Whether the metric calls `Judge.embed`."""
        return False

    def moderates(self, metric: str) -> bool:
        """Whether the metric calls the moderation endpoint."""
        return False


@dataclass(frozen=True)
class Usage:
    """What judging took, or is expected to take.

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
        reused = f" ({self.cached:,} more saved by the cache)" if self.cached else ""
        if not self.calls:
            return f"no calls{reused.replace(' more', '')}"
        parts = [
            pluralize(self.calls, "call") + reused,
            f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out"
            + (f" (estimated for {pluralize(self.unmetered, 'call')})" if self.unmetered else ""),
            "cost unknown" if self.cost is None else dollars(self.cost),
        ]
        return ", ".join(parts)


def dollars(amount: float) -> str:
    """Small sums keep two digits, so that none reads as nothing."""
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    places = 1 - int(f"{amount:.1e}".partition("e")[2])
    return f"${amount:.{places}f}"
