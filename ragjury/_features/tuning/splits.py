"""Splitting the golden set into the tuning, validation and final splits."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from ragjury._errors import InputError
from ragjury._features.tuning.config import StudyConfig
from ragjury._formatting import pluralize, short_repr
from ragjury._records.case import Case, GoldenRow, plain_question
from ragjury._records.study import SPLITS
from ragjury._store.bulk import digest

# With fewer cases, not even a gain on every one of them would be significant.
_MIN_CASES = 6


def split_cases(cases: Sequence[GoldenRow], config: StudyConfig) -> dict[str, list[GoldenRow]]:
    """Deal the cases into the three splits, in the study's proportions.

    Cases that ask the same question, or share the value of `group_by`, stay together. The order
    is that of a hash, so that another study of these cases holds out the same ones.
    """
    groups = _groups_by_hash(cases, config.group_by)
    *boundaries, _ = (
        weight * len(cases) / sum(config.split) for weight in accumulate(config.split)
    )
    splits: dict[str, list[GoldenRow]] = {split: [] for split in SPLITS}
    placed = 0
    for _, group in sorted(groups.items()):
        # A group goes to the split that its middle falls in.
        middle = placed + len(group) / 2
        boundaries_passed = sum(middle > boundary for boundary in boundaries)
        splits[SPLITS[boundaries_passed]] += group
        placed += len(group)

    for split, members in splits.items():
        if len(members) < _MIN_CASES:
            raise InputError(
                f"The {split} split would have {pluralize(len(members), 'case')}, too few to show "
                f"a gain. Each split needs {_MIN_CASES}, and hundreds to show a small gain."
            )
    return splits


def _groups_by_hash(cases: Sequence[GoldenRow], group_by: str | None) -> dict[str, list[GoldenRow]]:
    """Return the cases that must stay together, each group under its smallest hash."""
    from scipy.cluster.hierarchy import DisjointSet

    hashes_by_question = defaultdict(set)
    for case in cases:
        hashes_by_question[_question(case)].add(_group_hash(case, group_by))

    # Groups that share a question are merged, by union-find.
    merged = DisjointSet(key for hashes in hashes_by_question.values() for key in hashes)
    for first, *others in hashes_by_question.values():
        for other in others:
            merged.merge(first, other)
    smallest_hash = {key: min(subset) for subset in merged.subsets() for key in subset}

    groups = defaultdict(list)
    for case in cases:
        groups[smallest_hash[_group_hash(case, group_by)]].append(case)
    return groups


def _group_hash(case: GoldenRow, group_by: str | None) -> str:
    value = Case(**case).get(group_by) if group_by else _question(case)
    if value is None:
        raise InputError(
            f"The case {short_repr(case['id'])} has no {short_repr(group_by)} to group by."
        )
    return digest(str(value))


def _question(case: GoldenRow) -> str:
    return plain_question(case.get("question", ""))
