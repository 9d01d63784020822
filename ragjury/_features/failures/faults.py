"""The fault in an agent's calls that best explains each case, from the claims of its scores.

A metric with the signal "tool_calls" has a claim for each fault. The claim's text is the tool, and
its verdict is a key of `_CAUSE_OF_VERDICT`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ragjury._features.failures.causes import FailureCause
from ragjury._records.metric import Claim
from ragjury._records.run import RunMetric
from ragjury._store import scores
from ragjury._store.database import Transaction

# A fault comes before those that follow from it: a wrong argument makes a tool fail, and a tool
# that fails makes the agent leave out the calls after it.
_CAUSE_OF_VERDICT = {
    "loop": FailureCause.LOOP,
    "wrong arguments": FailureCause.WRONG_ARGUMENT,
    "wrong tool": FailureCause.WRONG_TOOL,
    "tool error": FailureCause.TOOL_ERROR,
    "missing": FailureCause.MISSING_CALL,
    "out of order": FailureCause.WRONG_ORDER,
    "extra": FailureCause.EXTRA_CALL,
}
_CAUSES_IN_ORDER = list(_CAUSE_OF_VERDICT.values())
# A fault is harmless if it is at least this common among the cases that reach their goal,
# relative to those that do not.
_MIN_HARMLESS_RATIO = 0.25
_MIN_HARMLESS_CASES = 2


class Fault(NamedTuple):
    """Something wrong with a call of a tool. `reason` is its score's explanation."""

    cause: FailureCause
    tool: str
    reason: str


def load_faults(tx: Transaction, metrics: Iterable[RunMetric]) -> dict[int, list[Fault]]:
    """The faults of each output that has any, by the output's id."""
    faults: dict[int, list[Fault]] = defaultdict(list)
    for stored in metrics:
        if stored.metric.signal == "tool_calls":
            for claims, output_ids in scores.by_claims(tx, stored.id):
                if found := list(filter(None, map(_fault, claims))):
                    for output_id in output_ids:
                        faults[output_id] += found
    return dict(faults)


def _fault(claim: Claim) -> Fault | None:
    cause = _CAUSE_OF_VERDICT.get(claim.verdict)
    return Fault(cause, claim.text, claim.reason) if cause and claim.holds is False else None


def harmless_faults(
    faults: Mapping[int, list[Fault]], reached: Collection[int], missed: Collection[int]
) -> set[tuple[FailureCause, str]]:
    """The causes and tools that do not keep cases from their goal, such as an extra look-up.

    `reached` and `missed` are the outputs that reached their goal and those that did not.
    """

    def count(output_ids: Collection[int]) -> Counter[tuple[FailureCause, str]]:
        kinds = ({fault[:2] for fault in faults.get(output_id, ())} for output_id in output_ids)
        return Counter(kind for of_case in kinds for kind in of_case)

    in_missed = count(missed)
    return {
        kind
        for kind, cases in count(reached).items()
        if cases >= _MIN_HARMLESS_CASES
        and cases * len(missed) >= _MIN_HARMLESS_RATIO * in_missed[kind] * len(reached)
    }


def main_fault(faults: list[Fault], harmless: Collection[tuple[FailureCause, str]]) -> Fault | None:
    """The first of a case's faults in the order of the causes, apart from the harmless ones."""
    # A look-up that happens to stand in the place of a missing call was not taken for it.
    extras = [fault[:2] for fault in faults if fault.cause is FailureCause.EXTRA_CALL]
    if extras and all(extra in harmless for extra in extras):
        faults = [
            fault._replace(cause=FailureCause.MISSING_CALL)
            if fault.cause is FailureCause.WRONG_TOOL
            else fault
            for fault in faults
        ]
    harmful = (fault for fault in faults if fault[:2] not in harmless)
    return min(harmful, key=lambda fault: _CAUSES_IN_ORDER.index(fault.cause), default=None)
