"""What a user can ask of a scoring: the metrics, the budget, and where the work is done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from ragjury._errors import InputError
from ragjury._features.scoring.registry import MetricSelector
from ragjury._formatting import short_repr
from ragjury._judge.options import check_budget
from ragjury._records.llm import Usage

_MAX_WORKERS = 512


@dataclass(frozen=True)
class ReplacesScores:
    """A warning that stored scores, judged with another model or other settings, will be lost."""

    metrics: Sequence[str]


@dataclass(frozen=True)
class BudgetTooSmall:
    """A warning that the judge's estimated cost is above the budget."""

    budget: float


ScoringWarning = ReplacesScores | BudgetTooSmall
# Is shown the judge's estimated usage before anything is stored. It may raise, to stop there.
ConfirmCost = Callable[[Usage, Sequence[ScoringWarning]], None]


@dataclass(frozen=True)
class ScoringOptions:
    """A user's choices for one scoring."""

    metrics: MetricSelector = None
    rubric: str | None = None
    # In US dollars.
    budget: float | None = None
    # Only finish what was begun: errors stay, and a judged metric must have the same settings.
    resume: bool = False
    confirm: ConfirmCost | None = None
    # The tier of the grounding metrics, in place of the one in the settings.
    grounding: str | None = None
    # The number of processes on this machine. By default, a large run uses all cores.
    workers: int | None = None
    # The address of a Dask scheduler.
    scheduler: str | None = None
    # Score only the cases that are labelled in this queue, or only so many random ones.
    queue: str | None = None
    sample: int | None = None

    @property
    def is_partial(self) -> bool:
        """Whether only some of the cases are to be scored."""
        return self.queue is not None or self.sample is not None

    def __post_init__(self) -> None:
        check_budget(self.budget)
        if self.sample is not None and self.sample < 1:
            raise InputError(f"A sample has 1 or more cases, not {self.sample}.")
        if self.queue is not None and self.sample is not None:
            raise InputError("Give a queue or a sample, not both.")
        workers = self.workers
        if workers is not None and not (type(workers) is int and 0 < workers <= _MAX_WORKERS):
            raise InputError(
                f"workers is a number from 1 to {_MAX_WORKERS}, not {short_repr(workers)}."
            )
        if workers and self.scheduler:
            raise InputError("Give a number of workers or a scheduler, not both.")
        if self.scheduler and not find_spec("distributed"):
            raise InputError('Dask needs the cluster extra: pip install ".[cluster]" in a clone.')
