"""An agent's tool calls against the expected ones, and what its steps cost."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ragjury import Case, Claim, Evaluator, Metric, Score
from ragjury.tool_calls import CallPair, Difference, match_calls

from ._label_normalisation import normalise_labels
from ._sources import records, without_those_on_tags

Calls = Sequence[Mapping[str, Any]]

PRECISION, RECALL, F1 = "tool_call.precision", "tool_call.recall", "tool_call.f1"
NOTHING_EXPECTED = Score.skipped("No call was expected.")
# One repeat is a retry.
MIN_CALLS_IN_LOOP = 3
MAX_DIFFERENCES_LISTED = 3
MAX_VALUE_LENGTH = 80


@dataclass(frozen=True)
class ToolCalls(Evaluator):
    """A call matches an expected one with the same name and arguments. `order` is "free",
    "in_order" or "exact". The tools in `ignore` are left out on both sides. See
    [Score the steps](agents.md#score-the-steps)."""

    order: Literal["free", "in_order", "exact"] = "free"
    ignore: tuple[str, ...] = ()

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        # The labels family has these names for a label that is called `tool_call`.
        if "expected_tool_call" in columns or "predicted_tool_call" in columns:
            return []
        if "tags.tool_calls" in columns and "predicted_tools" not in columns:
            return []
        has_calls = records("tool_calls", columns)
        # Once a run records its calls, a case without any is a miss, not a skip.
        is_recorded = has_calls or "predicted_tools" in columns
        f1 = Metric(
            F1,
            "F1 of the tool calls against the expected ones, with their arguments.",
            ("expected_tools",) if is_recorded else ("expected_tools", "tool_calls"),
            stage="agent",
            headline=False,
            role="task",
            priority=-100,
            pass_mark=None,
        )
        parts = [
            replace(f1, name=PRECISION, meaning="Share of the tool calls that were expected."),
            replace(f1, name=RECALL, meaning="Share of the expected calls that were made."),
        ]
        # With names alone, tool.sequence_match leads, and tells which cases fail.
        if has_calls:
            f1 = replace(f1, headline=True, priority=-5, pass_mark=1, signal="tool_calls")
        return [f1, *parts]

    def score_failure(self, name: str, case: Case) -> Score | None:
        return NOTHING_EXPECTED if name == RECALL and not self._expected(case) else None

    def score(self, case: Case) -> dict[str, Score]:
        expected = self._expected(case)
        caveat = ""
        if case.tool_calls is None:
            names = normalise_labels(case.predicted.get("tools"))
            actual = self._scored([{"name": name} for name in names])
            if actual and any(call.get("arguments") for call in expected):
                caveat = " The calls' arguments were not recorded, so only names are compared."
            expected = [{"name": call["name"]} for call in expected]
        else:
            actual = self._scored(case.tool_calls)
        if not expected and not actual:
            right = Score(1.0, "No call was expected, and none was made.")
            return {F1: right, PRECISION: right, RECALL: NOTHING_EXPECTED}

        pairs = match_calls(expected, actual, self.order)
        matched = sum(pair.outcome == "matched" for pair in pairs)
        faults = list(self._faults(case, pairs, expected, actual))
        of_expected = f"Expected calls that were made: {matched} of {len(expected)}"
        of_actual = f"Calls that were expected: {matched} of {len(actual)}"
        # A differing argument says the most in a line, and an extra call the least.
        telling = sorted(
            faults, key=lambda c: (c.verdict != "wrong arguments", c.verdict == "extra")
        )
        first_fault = f" {telling[0].text}: {telling[0].reason}" if telling else ""
        return {
            F1: Score(
                2 * matched / (len(expected) + len(actual)),
                f"Calls: {len(expected)} expected, {len(actual)} made, {matched} matching."
                f"{first_fault}{caveat}",
                claims=faults,
            ),
            PRECISION: Score(matched / len(actual), f"{of_actual}.{caveat}")
            if actual
            else Score(0.0, "No call was made."),
            RECALL: Score(matched / len(expected), f"{of_expected}.{caveat}")
            if expected
            else NOTHING_EXPECTED,
        }

    def _expected(self, case: Case) -> Calls:
        names = normalise_labels(case.expected.get("tools"))
        return self._scored(case.reference_tool_calls or [{"name": name} for name in names])

    def _scored(self, calls: Calls) -> Calls:
        ignored = normalise_labels(self.ignore)
        return [call for call in calls if call["name"].casefold() not in ignored]

    def _faults(
        self, case: Case, pairs: list[CallPair], expected: Calls, actual: Calls
    ) -> Iterator[Claim]:
        """A claim for each call with no match. Its text is the tool, and its verdict the fault."""
        calls = (step for step in case.steps or () if step["type"] == "tool_call")
        failed = {_identity(call) for call in calls if "error" in call}
        for pair in pairs:
            made = {} if pair.actual is None else actual[pair.actual]
            if pair.expected is not None and pair.outcome != "matched":
                wanted = expected[pair.expected]
                verdict = pair.outcome.replace("_", " ")
                yield Claim(wanted["name"], verdict, False, _explain(pair, wanted, made))
            if pair.outcome in ("extra", "wrong_tool"):
                # A call that failed did nothing, and trying it again is no mistake.
                is_allowed = self.order == "in_order" or _identity(made) in failed
                reason = f"Called{_with(made)}, but not expected."
                yield Claim(made["name"], "extra", None if is_allowed else False, reason)


def _identity(call: Mapping[str, Any]) -> tuple[str, str]:
    return call["name"], json.dumps(call.get("arguments"), sort_keys=True)


def _explain(pair: CallPair, wanted: Mapping[str, Any], made: Mapping[str, Any]) -> str:
    if pair.outcome == "missing":
        return f"Expected{_with(wanted)}, but not called."
    if pair.outcome == "wrong_tool":
        return f"Expected{_with(wanted)}, but {made['name']} was called in its place."
    if pair.outcome == "out_of_order":
        return f"Called{_with(made)}, but out of order."
    listed = list(map(_describe, pair.differences[:MAX_DIFFERENCES_LISTED]))
    if more := len(pair.differences) - len(listed):
        listed.append(f"and {more:,} more")
    return f"{'; '.join(listed)}."


def _with(call: Mapping[str, Any]) -> str:
    return f" with {_short(call['arguments'])}" if call.get("arguments") else ""


def _describe(difference: Difference) -> str:
    name = difference.path or "The whole input"
    if difference.kind == "missing":
        return f"{name} is missing, and should be {_short(difference.expected)}"
    if difference.kind == "extra":
        return f"{name} is {_short(difference.actual)}, and was not expected"
    return f"{name} is {_short(difference.actual)} instead of {_short(difference.expected)}"


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_VALUE_LENGTH else f"{text[: MAX_VALUE_LENGTH - 1]}…"


def _count(name: str, description: str, requires: tuple[str, ...], **attributes: Any) -> Metric:
    """Declare a number of steps in a case, of which fewer are better."""
    return Metric(
        name,
        description,
        requires,
        bounds=(0, None),
        higher_is_better=False,
        stage="operations",
        headline=False,
        role="resource",
        priority=-100,
        monitored=False,
        **attributes,
    )


@dataclass(frozen=True)
class Steps(Evaluator):
    """These need no expected calls. A repeat has the same tool, arguments and result as an earlier
    call, and three such calls are a loop."""

    family = "steps"

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        counts = [
            _count("steps_mean", "The mean replies, calls and retrievals of a case.", ("steps",)),
            _count("tool_calls_mean", "The mean tool calls of a case.", ("tool_calls",)),
            _count(
                "repeated_calls_mean",
                "The mean calls of a case that repeat an earlier one.",
                ("tool_calls",),
                signal="tool_calls",
            ),
            _count(
                "tool_errors_mean",
                "The mean calls of a case that ended in an error.",
                ("steps", "tool_calls"),
                signal="tool_calls",
            ),
        ]
        return without_those_on_tags(counts, columns)

    def score(self, case: Case) -> dict[str, Score]:
        steps = case.steps or ()
        own_steps = [step for step in steps if step.get("role") not in ("system", "user")]
        calls: Calls = [step for step in steps if step["type"] == "tool_call"]
        calls = calls or case.tool_calls or []
        return {
            "steps_mean": Score(len(own_steps), "Without the system's and the user's messages."),
            "tool_calls_mean": Score(len(calls), "This case's tool calls, as recorded."),
            "repeated_calls_mean": _repeated_calls(calls),
            "tool_errors_mean": _tool_errors(calls),
        }


def _repeated_calls(calls: Calls) -> Score:
    if calls and not any("arguments" in call for call in calls):
        return Score.skipped("The calls' arguments were not recorded.")
    # Polling gets another result each time, so it is no repeat.
    counts = Counter((*_identity(call), call.get("result")) for call in calls)
    claims = [
        Claim(tool, "loop", False, f"The same call was made {count:,} times.")
        if count >= MIN_CALLS_IN_LOOP
        else Claim(tool, "repeated", None, "The same call was made twice.")
        for (tool, _, _), count in counts.items()
        if count > 1
    ]
    repeats = len(calls) - len(counts)
    return Score(repeats, f"Repeats: {repeats} of {len(calls)} calls.", claims=claims)


def _tool_errors(calls: Calls) -> Score:
    if calls and not any("result" in call or "error" in call for call in calls):
        return Score.skipped("The calls' results were not recorded.")
    last_success = {call["name"]: at for at, call in enumerate(calls) if "error" not in call}
    claims = [
        Claim(call["name"], "recovered", None, _short(call["error"]))
        if last_success.get(call["name"], -1) > at
        else Claim(call["name"], "tool error", False, _short(call["error"]))
        for at, call in enumerate(calls)
        if "error" in call
    ]
    return Score(len(claims), f"Errors: {len(claims)} of {len(calls)} calls.", claims=claims)
