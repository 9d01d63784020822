"""Finding the call that a tool's result answers."""

from collections import defaultdict, deque
from dataclasses import dataclass

from ragjury._records.steps import Step


@dataclass
class _Call:
    step: Step
    id: str | None
    is_answered: bool = False


class WaitingCalls:
    """The calls that have no result yet.

    Logs reuse ids, so a result goes to the newest turn's calls first, and among those to the
    earliest. Without an id it goes by the tool's name, and without that by the order alone.
    """

    def __init__(self) -> None:
        self._of_turn: dict[tuple[str, object], deque[_Call]] = defaultdict(deque)
        self._newest_by_id: dict[str | None, _Call] = {}
        self._has_turn_ended = False

    def end_turn(self) -> None:
        """Let the next call begin a new turn."""
        self._has_turn_ended = True

    def add(self, step: Step, call_id: str | None) -> None:
        """Wait for the result of a call."""
        if self._has_turn_ended:
            self._of_turn.clear()
            self._has_turn_ended = False
        call = _Call(step, call_id)
        for key in (("id", call_id), ("name", step["name"]), ("name", None)):
            self._of_turn[key].append(call)
        self._newest_by_id[call_id] = call

    def take(self, call_id: str | None, name: object) -> Step | None:
        """The step of the call that a result with this id and this tool's name is for."""
        call = None
        if call_id is not None:
            call = self._first(("id", call_id)) or self._newest_by_id.get(call_id)
        if call is None:
            call = self._first(("name", None if name is None else str(name)))
            if call is not None and call_id is not None and call.id is not None:
                return None
        if call is None or call.is_answered:
            return None
        call.is_answered = True
        return call.step

    def _first(self, key: tuple[str, object]) -> _Call | None:
        calls = self._of_turn[key]
        while calls and calls[0].is_answered:
            calls.popleft()
        return calls[0] if calls else None
