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

    Cases that ask the same question, are turns of one conversation, or share the value of
    `group_by`, stay together. The order is that of a hash, so that another study of these cases
    holds out the same ones.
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
        size = len({Case(**case).conversation_id or case["id"] for case in members})
        if size < _MIN_CASES:
            unit = "case" if size == len(members) else "conversation"
            raise InputError(
                f"The {split} split would have {pluralize(size, unit)}, too few to show "
                f"a gain. Each split needs {_MIN_CASES}, and hundreds to show a small gain."
            )
    return splits


def _groups_by_hash(cases: Sequence[GoldenRow], group_by: str | None) -> dict[str, list[GoldenRow]]:
    """Return the cases that must stay together, each group under its smallest hash."""
    from scipy.cluster.hierarchy import DisjointSet

    # A conversation goes by its first question. A later "Why?" would tie it to others.
    openings: dict[str, str] = {}
    questions = []
    for case in cases:
        question = plain_question(case.get("question", ""))
        conversation = Case(**case).conversation_id
        questions.append(openings.setdefault(conversation, question) if conversation else question)
    hashes = [
        digest(_value_of(case, group_by) if group_by else question)
        for case, question in zip(cases, questions, strict=True)
    ]
    hashes_by_question = defaultdict(set)
    for question, group_hash in zip(questions, hashes, strict=True):
        hashes_by_question[question].add(group_hash)

    # Groups that share a question are merged, by union-find.
    merged = DisjointSet(key for hashes in hashes_by_question.values() for key in hashes)
    for first, *others in hashes_by_question.values():
        for other in others:
            merged.merge(first, other)
    smallest_hash = {key: min(subset) for subset in merged.subsets() for key in subset}

    groups = defaultdict(list)
    for case, group_hash in zip(cases, hashes, strict=True):
        groups[smallest_hash[group_hash]].append(case)
    return groups


def _value_of(case: GoldenRow, group_by: str) -> str:
    value = Case(**case).get(group_by)
    if value is None:
        raise InputError(
            f"The case {short_repr(case['id'])} has no {short_repr(group_by)} to group by."
        )
    return str(value)
