"""A case's steps in order, with what was expected of each tool call."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

from ragjury._records.case import Case
from ragjury._records.steps import Step, ToolCall, calls_in
from ragjury._store import scores
from ragjury._store.database import Transaction
from ragjury.tool_calls import Difference, Order, Outcome, match_calls


class Matching(NamedTuple):
    """How calls are compared with the expected ones. The ignored tools are in lower case."""

    order: Order = "free"
    ignored: frozenset[str] = frozenset()


def matching_of(tx: Transaction, run_id: int) -> Matching:
    """The way that a run's calls were scored, so that a timeline never contradicts a score."""
    settings = scores.settings_of(tx, run_id).get("tool_call.f1", {})
    ignored = frozenset(name.strip().casefold() for name in settings.get("ignore", ()))
    return Matching(settings.get("order", "free"), ignored)


@dataclass(frozen=True)
class Entry:
    """A step of a timeline, or an expected call that is missing from it.

    Attributes:
        number: The step's number, from 1. A missing call has none.
        outcome: How a call compares with the expected ones, if the case has those.
        expected: The expected call that it is paired with.
        same_as: The number of an earlier call with the same tool, arguments and result.
    """

    number: int | None
    step: Step
    outcome: Outcome | None = None
    expected: ToolCall | None = None
    differences: tuple[Difference, ...] = ()
    same_as: int | None = None

    @property
    def is_faulty(self) -> bool:
        """Whether it failed or is not as expected. An extra call may well be harmless."""
        return "error" in self.step or self.outcome not in (None, "matched", "extra")


@dataclass(frozen=True)
class Timeline:
    """What an agent did on a case.

    Attributes:
        is_compared: Whether its calls were compared with expected ones, of which there may be none.
        question_at: The number of the step that is the case's question, if one is.
        answer_at: The same for its answer.
        tells_all: Whether the steps hold all the texts of the case, which then need no other place.
    """

    entries: list[Entry]
    is_compared: bool
    question_at: int | None
    answer_at: int | None
    tells_all: bool

    @property
    def steps(self) -> list[Step]:
        return [entry.step for entry in self.entries if entry.number]

    @property
    def has_calls(self) -> bool:
        return any(entry.step["type"] == "tool_call" for entry in self.entries)

    def count(self, outcome: Outcome) -> int:
        """The number of calls, made or missing, that have this outcome."""
        return sum(entry.outcome == outcome for entry in self.entries)


def steps_of(case: Case) -> list[Step]:
    """The steps that people see and mark. Calls that were recorded apart from them come last."""
    steps = list(case.steps or ())
    if not calls_in(steps):
        steps += map(_step_of, case.tool_calls or ())
    return steps


def _step_of(call: ToolCall) -> Step:
    return cast(Step, {"type": "tool_call", **call})


def timeline_of(case: Case, matching: Matching) -> Timeline | None:
    """Lay out a case's steps. Return `None` if it has none, and no call is known to be missing."""
    steps = steps_of(case)
    entries = _numbered(steps)
    expected = case.expected_calls
    if case.tool_calls is None and not calls_in(steps):
        expected = None
    if expected is not None:
        entries = _with_expected(entries, expected, matching)
    if not entries:
        return None
    question_at = min(_numbers_of(steps, "user", case.question), default=None)
    answer_at = max(_numbers_of(steps, "assistant", case.answer), default=None)
    has_other_texts = bool(
        case.reference or case.contexts or case.context_ids or case.reference_contexts
    )
    tells_all = bool(question_at and (answer_at or not case.answer)) and not has_other_texts
    return Timeline(entries, expected is not None, question_at, answer_at, tells_all)


def _numbered(steps: list[Step]) -> list[Entry]:
    entries = []
    first_by_call: dict[str, int] = {}
    for number, step in enumerate(steps, 1):
        first = number
        if step["type"] == "tool_call" and "arguments" in step:
            call = json.dumps([step["name"], step["arguments"], step.get("result")], sort_keys=True)
            first = first_by_call.setdefault(call, number)
        entries.append(Entry(number, step, same_as=first if first < number else None))
    return entries


def _with_expected(
    entries: list[Entry], expected: Sequence[ToolCall], matching: Matching
) -> list[Entry]:
    """Pair the calls with the expected ones. A missing one goes before the call that follows it."""
    order, ignored = matching
    expected = [call for call in expected if call["name"].casefold() not in ignored]
    places = [
        place
        for place, entry in enumerate(entries)
        if entry.step["type"] == "tool_call" and entry.step["name"].casefold() not in ignored
    ]
    replacements: dict[int, list[Entry]] = {}
    missing: list[Entry] = []
    for pair in match_calls(expected, [entries[place].step for place in places], order):
        call = None if pair.expected is None else expected[pair.expected]
        if pair.actual is not None:
            place = places[pair.actual]
            paired = replace(
                entries[place], outcome=pair.outcome, expected=call, differences=pair.differences
            )
            replacements[place], missing = [*missing, paired], []
        elif call is not None:
            missing.append(Entry(None, _step_of(call), pair.outcome, call))
    merged = (replacements.get(place, [entry]) for place, entry in enumerate(entries))
    return [entry for group in merged for entry in group] + missing


def _numbers_of(steps: list[Step], role: str, text: str | None) -> list[int]:
    return [
        number
        for number, step in enumerate(steps, 1)
        if text and step.get("role") == role and step.get("content") == text
    ]
