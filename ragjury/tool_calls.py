"""Pairing the tool calls that were expected with those that an agent made. Nothing is stored."""

import unicodedata
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, NamedTuple, get_args

from ragjury._errors import InputError
from ragjury._formatting import short_repr

__all__ = ["CallPair", "Difference", "match_calls"]

Order = Literal["free", "in_order", "exact"]
Outcome = Literal["matched", "wrong_arguments", "wrong_tool", "missing", "extra", "out_of_order"]
_Keys = tuple[str | int, ...]
# The index of the actual call that each expected call is paired with.
_Partners = dict[int, int]

# Past this many comparisons for one tool, its calls with wrong arguments are paired in order.
_MAX_COMPARISONS = 250_000
_ABSENT = object()


@dataclass(frozen=True)
class Difference:
    """An argument that is not as expected.

    Attributes:
        keys: The keys and list indices that lead to it. There are none if the whole differs.
        kind: "changed"; "missing" if the call lacks it; "extra" if only the call has it.
        expected: The expected value, or `None` if it is extra.
        actual: The call's value, or `None` if it is missing.
    """

    keys: tuple[str | int, ...]
    kind: Literal["changed", "missing", "extra"]
    expected: Any
    actual: Any

    @property
    def path(self) -> str:
        """The keys as one text, such as `payment_methods[1].amount`."""
        parts = (f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return "".join(parts).removeprefix(".")


@dataclass(frozen=True)
class CallPair:
    """What became of an expected call, of an actual call, or of one of each.

    Attributes:
        outcome: "matched", "wrong_arguments", "wrong_tool", "missing", "extra" or "out_of_order".
        expected: The index of the expected call, or `None` if the actual one is extra.
        actual: The index of the actual call, or `None` if the expected one is missing.
        differences: The arguments that differ, if the outcome is "wrong_arguments".
    """

    outcome: Outcome
    expected: int | None
    actual: int | None
    differences: tuple[Difference, ...] = ()


def match_calls(
    expected: Sequence[Mapping[str, Any]],
    actual: Sequence[Mapping[str, Any]],
    order: Order = "free",
) -> list[CallPair]:
    """Pair expected calls with actual ones, each at most once, so that as many as possible match.

    Calls match if they have the same name, in any letter case, and the same arguments. The order of
    keys does not matter, and 2 equals 2.0. An expected call without `arguments` matches by name.
    One that has no match is paired with the nearest call of its tool, or else with a call of an
    unexpected tool that stands in its place. The pairs are in the order of the actual calls, with
    the missing ones where they belong.

    Args:
        expected: The calls that were expected, each with a `name` and perhaps `arguments`.
        actual: The calls that were made.
        order: "free" for any order; "in_order" for the expected order, with other calls allowed in
            between; or "exact", where a call matches only the one at the same position.

    >>> [pair] = match_calls(
    ...     [{"name": "pay", "arguments": {"sum": 5}}], [{"name": "pay", "arguments": {"sum": 50}}]
    ... )
    >>> pair.outcome, pair.differences[0].path
    ('wrong_arguments', 'sum')
    """
    if order not in get_args(Order):
        choices = ", ".join(get_args(Order))
        raise InputError(f"order must be one of {choices}, not {short_repr(order)}.")
    wanted = [_comparable(call) for call in expected]
    made = [_comparable(call) for call in actual]

    in_place = _match_in_place(wanted, made, order)
    partners = in_place | _match_arguments(wanted, made, in_place)
    partners |= _pair_by_name(wanted, made, partners)
    partners |= _pair_by_place(wanted, made, partners)

    pairs = []
    for index, call in enumerate(wanted):
        partner = partners.get(index)
        if partner is None:
            pairs.append(CallPair("missing", index, None))
        elif call.name != made[partner].name:
            pairs.append(CallPair("wrong_tool", index, partner))
        elif not call.accepts(made[partner]):
            differences = _differences(_arguments(expected[index]), _arguments(actual[partner]))
            pairs.append(CallPair("wrong_arguments", index, partner, tuple(differences)))
        elif order == "free" or index in in_place:
            pairs.append(CallPair("matched", index, partner))
        else:
            pairs.append(CallPair("out_of_order", index, partner))
    pairs += [CallPair("extra", None, index) for index in _unpaired(made, partners.values())]
    return _in_reading_order(pairs, len(made))


class _Call(NamedTuple):
    """A call as it is compared: each plain value with the keys that lead to it."""

    name: str
    values: frozenset[tuple[_Keys, Hashable]]
    has_arguments: bool

    def accepts(self, actual: "_Call") -> bool:
        return self.name == actual.name and (not self.has_arguments or self.values == actual.values)


def _comparable(call: Mapping[str, Any]) -> _Call:
    if not isinstance(call, Mapping) or not isinstance(call.get("name"), str):
        raise InputError(f"A tool call is a mapping with a name, not {short_repr(call)}.")
    values = set()
    pending: list[tuple[_Keys, Any]] = [((), _arguments(call))]
    while pending:
        keys, value = pending.pop()
        if children := _children(value):
            pending += [((*keys, key), child) for key, child in children.items()]
        else:
            values.add((keys, _plain(value)))
    name = unicodedata.normalize("NFC", call["name"]).strip().casefold()
    return _Call(name, frozenset(values), call.get("arguments") is not None)


def _arguments(call: Mapping[str, Any]) -> Any:
    return {} if call.get("arguments") is None else call["arguments"]


def _children(value: Any) -> dict[str | int, Any] | None:
    """The items of an object by key, or of a list by index. Any other value has none."""
    if isinstance(value, Mapping):
        return {str(key): child for key, child in value.items()}
    return dict(enumerate(value)) if isinstance(value, list | tuple) else None


def _plain(value: Any) -> Hashable:
    """A value without children, in a form that is equal where JSON's values are."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, Mapping):
        return dict
    if isinstance(value, list | tuple):
        return list
    # In Python True equals 1, and NaN does not equal itself.
    if isinstance(value, int | float) and not isinstance(value, bool) and value == value:
        return value
    return (repr(value),)


def _differences(expected: Any, actual: Any) -> Iterator[Difference]:
    pending: list[tuple[_Keys, Any, Any]] = [((), expected, actual)]
    while pending:
        keys, wanted, given = pending.pop()
        if given is _ABSENT:
            yield Difference(keys, "missing", wanted, None)
        elif wanted is _ABSENT:
            yield Difference(keys, "extra", None, given)
        elif _plain(wanted) != _plain(given):
            yield Difference(keys, "changed", wanted, given)
        else:
            left, right = _children(wanted) or {}, _children(given) or {}
            pending += [
                ((*keys, key), left.get(key, _ABSENT), right.get(key, _ABSENT))
                for key in reversed(left | right)
            ]


def _unpaired(calls: list[_Call], paired: Iterable[int]) -> list[int]:
    return sorted(set(range(len(calls))).difference(paired))


def _match_in_place(wanted: list[_Call], made: list[_Call], order: Order) -> _Partners:
    """The matches that keep to the order, if one is asked for."""
    if order == "in_order":
        return _longest_common_subsequence(wanted, made)
    if order == "exact":
        facing = enumerate(zip(wanted, made, strict=False))
        return {index: index for index, (call, other) in facing if call.accepts(other)}
    return {}


def _longest_common_subsequence(wanted: list[_Call], made: list[_Call]) -> _Partners:
    """Hunt and Szymanski's algorithm."""
    # For each length, the common subsequence that ends earliest: its end, and it as a linked list.
    ends: list[int] = []
    chains: list[Any] = [None]
    positions: dict[Hashable, list[int]] = defaultdict(list)
    for position, call in enumerate(made):
        positions[call.name].append(position)
        positions[call.name, call.values].append(position)
    for index, call in enumerate(wanted):
        accepted = positions[(call.name, call.values) if call.has_arguments else call.name]
        for position in reversed(accepted):
            length = bisect_left(ends, position)
            if length == len(ends) or position < ends[length]:
                ends[length : length + 1] = [position]
                chains[length + 1 : length + 2] = [(index, position, chains[length])]
    partners = {}
    chain = chains[-1]
    while chain:
        index, position, chain = chain
        partners[index] = position
    return partners


def _match_arguments(wanted: list[_Call], made: list[_Call], taken: _Partners) -> _Partners:
    """Match the expected calls that have arguments, before one without any can take their call."""
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for position in _unpaired(made, taken.values()):
        waiting[made[position].name, made[position].values].append(position)
    partners = {}
    for index in _unpaired(wanted, taken):
        call = wanted[index]
        if call.has_arguments and (positions := waiting[call.name, call.values]):
            partners[index] = positions.popleft()
    return partners


def _pair_by_name(wanted: list[_Call], made: list[_Call], taken: _Partners) -> _Partners:
    """Share each tool's remaining calls among its remaining expected calls."""
    expected_of: dict[str, list[int]] = defaultdict(list)
    for index in _unpaired(wanted, taken):
        expected_of[wanted[index].name].append(index)
    calls_of: dict[str, list[int]] = defaultdict(list)
    for position in _unpaired(made, taken.values()):
        calls_of[made[position].name].append(position)

    partners: _Partners = {}
    for name, indices in expected_of.items():
        by_name = [index for index in indices if not wanted[index].has_arguments]
        with_arguments = [index for index in indices if wanted[index].has_arguments]
        # An expected call without arguments matches any of the calls, so enough are kept for those.
        spare = max(len(calls_of[name]) - len(by_name), 0)
        nearest = dict(_nearest_first(wanted, made, with_arguments, calls_of[name])[:spare])
        rest = sorted(set(calls_of[name]).difference(nearest.values()))
        partners |= nearest | dict(zip(by_name, rest, strict=False))
    return partners


def _nearest_first(
    wanted: list[_Call], made: list[_Call], indices: list[int], positions: list[int]
) -> list[tuple[int, int]]:
    """Pair off expected and actual calls, beginning with those whose arguments differ least."""
    if len(indices) * len(positions) > _MAX_COMPARISONS:
        return list(zip(indices, positions, strict=False))

    def distance(pair: tuple[int, int]) -> int:
        return len(wanted[pair[0]].values ^ made[pair[1]].values)

    partners: _Partners = {}
    used = set()
    for index, position in sorted(product(indices, positions), key=distance):
        if index not in partners and position not in used:
            partners[index] = position
            used.add(position)
    return list(partners.items())


def _pair_by_place(wanted: list[_Call], made: list[_Call], taken: _Partners) -> _Partners:
    """Pair missing calls with unexpected tools, where as many of each follow the same call."""
    missing_after = _gaps(len(wanted), taken)
    extra_after = _gaps(len(made), {position: position for position in taken.values()})
    expected_names = {call.name for call in wanted}
    partners: _Partners = {}
    for previous, indices in missing_after.items():
        others = [at for at in extra_after.get(previous, ()) if made[at].name not in expected_names]
        if len(others) == len(indices):
            partners.update(zip(indices, others, strict=True))
    return partners


def _gaps(count: int, positions: Mapping[int, int]) -> dict[int, list[int]]:
    """The indices that have no position, under the position of the last one before them, or -1."""
    gaps = defaultdict(list)
    previous = -1
    for index in range(count):
        if index in positions:
            previous = positions[index]
        else:
            gaps[previous].append(index)
    return gaps


def _in_reading_order(pairs: list[CallPair], call_count: int) -> list[CallPair]:
    """Order the pairs by their actual calls. A missing call precedes the next expected one."""
    places = {}
    following = call_count
    for pair in reversed(pairs):
        if pair.expected is not None and pair.actual is not None:
            following = pair.actual
        places[id(pair)] = following if pair.actual is None else pair.actual
    return sorted(pairs, key=lambda pair: (places[id(pair)], pair.actual is not None))
