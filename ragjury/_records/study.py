"""A study that tunes a system, round by round."""

from dataclasses import dataclass, field
from typing import Any, Literal

PARTS = TUNING, VALIDATION, FINAL = "tuning", "validation", "final"
# A round with no decision is under way. Round 0 is the start, and "no proposal" has no run.
Decision = Literal["start", "accepted", "rolled back", "no proposal"]


@dataclass(frozen=True)
class Round:
    number: int
    proposer: str
    parameters: dict[str, Any]
    # The round that was the best when this one began.
    against: int | None = None
    # What the proposer had in mind, and what was failing then.
    idea: str = ""
    diagnosis: str = ""
    decision: Decision | None = None
    reason: str = ""
    # By part: the run's name; and by objective, its `value`, `low` and `high`.
    runs: dict[str, str] = field(default_factory=dict)
    scores: dict[str, dict[str, dict[str, float | None]]] = field(default_factory=dict)

    def values(self, part: str) -> list[float] | None:
        found = [score["value"] for score in self.scores.get(part, {}).values()]
        known = [value for value in found if value is not None]
        return known if known and len(known) == len(found) else None


@dataclass(frozen=True)
class Setup:
    """What is settled when a study begins."""

    fingerprint: str
    target: str
    apply_to: str
    rounds: int
    objectives: list[str]
    # By part: its dataset version, and its number of cases.
    parts: dict[str, str]
    sizes: dict[str, int]
    notes: list[str]
    # Whether an earlier study has used cases of the final part.
    is_worn: bool


@dataclass(frozen=True)
class Outcome:
    """What the final part showed. `metrics` are as a comparison's JSON has them."""

    verdict: Literal["gain", "inconclusive", "worse", "unchanged"]
    summary: str
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)
    runs: list[str] = field(default_factory=list)
    # Whether the file has the starting parameters again.
    rolled_back: bool = False


@dataclass(frozen=True)
class Study:
    id: int
    name: str
    setup: Setup
    job_id: int
    rounds: list[Round]
    outcome: Outcome | None

    @property
    def best(self) -> Round:
        return next(r for r in reversed(self.rounds) if r.decision == "accepted" or not r.number)

    @property
    def in_force(self) -> Round:
        return self.rounds[0] if self.outcome and self.outcome.rolled_back else self.best
