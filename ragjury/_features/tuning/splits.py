"""Splitting the golden set into the tuning, validation and final parts."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from ragjury._errors import InputError
from ragjury._features.tuning.config import StudyConfig
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import Case, CaseRow, plain_question
from ragjury._records.study import PARTS
from ragjury._store.bulk import digest

# Fewer could not show even a gain on every case.
_FEWEST = 6


def split(cases: Sequence[CaseRow], plan: StudyConfig) -> dict[str, list[CaseRow]]:
    """By a hash, so that another study of these cases leaves the same ones untouched.

    Cases that ask the same, or share the value of `group_by`, stay together.
    """
    from scipy.cluster.hierarchy import DisjointSet

    groups, owners = defaultdict(list), defaultdict(set)
    for case in cases:
        key = Case(**case).get(plan.group_by) if plan.group_by else _asked(case)
        if key is None:
            raise InputError(
                f"The case {short_repr(case['id'])} has no {short_repr(plan.group_by)} to group by."
            )
        owners[_asked(case)].add(digest(str(key)))
    # Groups that share a question become one.
    joined = DisjointSet(key for keys in owners.values() for key in keys)
    for first, *others in owners.values():
        for other in others:
            joined.merge(first, other)
    names = {key: min(keys) for keys in joined.subsets() for key in keys}
    for case in cases:
        groups[names[min(owners[_asked(case)])]].append(case)
    ends = [share * len(cases) / sum(plan.split) for share in accumulate(plan.split)]
    parts: dict[str, list[CaseRow]] = {part: [] for part in PARTS}
    placed = 0
    for key in sorted(groups):
        middle = placed + len(groups[key]) / 2
        parts[PARTS[sum(middle > end for end in ends[:-1])]] += groups[key]
        placed += len(groups[key])
    for part, own in parts.items():
        if len(own) < _FEWEST:
            raise InputError(
                f"The {part} part would have {pluralize(len(own), 'case')}, "
                "too few to show a gain. "
                f"Each part needs {_FEWEST}, and hundreds to show a small one."
            )
    return parts


def _asked(case: CaseRow) -> str:
    return plain_question(case.get("question", ""))
