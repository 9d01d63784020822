"""Versions of a golden set: finding, publishing, exporting and comparing them."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError
from ragjury._features.datasets.differences import (
    CaseDifference,
    DifferenceCounts,
    compare_cases,
    golden_as_row,
)
from ragjury._features.datasets.planning import plan_version
from ragjury._features.datasets.staging import staging_version
from ragjury._formatting import format_list, short_repr
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.files import is_file, is_path
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of, read_golden
from ragjury._records.case import GoldenRow, is_erased_id
from ragjury._records.dataset import UNKNOWN_AUTHOR, Change, Version
from ragjury._spool import Spool
from ragjury._store import datasets, drafts
from ragjury._store.database import Transaction
from ragjury._writers import write_rows

_VERSION_SUFFIX = re.compile(r"@([0-9]+)$")
# This leaves room in a name for a number that tells it from others.
_MAX_DERIVED_NAME_LENGTH = 90


@dataclass(frozen=True)
class Publication:
    """What publishing cases as a dataset's next version did."""

    # The dataset's newest version afterwards.
    version: Version
    # Its newest version before, if the dataset existed.
    previous: Version | None
    counts: DifferenceCounts
    # What the file's reader left out or mended.
    reader_notes: Sequence[str] = ()
    # The signs that it misread the file.
    warnings: Sequence[str] = ()
    # The number of a withdrawn version that has the same cases as the new one.
    withdrawn_twin: int | None = None

    @property
    def is_unchanged(self) -> bool:
        """Whether the cases were those of the newest version, so that none was added."""
        return self.version == self.previous


def name_from_source(source: object, default: str) -> str:
    """A name for a run or a dataset, made from a file's name; `default` if there is no file."""
    if not is_path(source):
        return default
    return usable_name(Path(str(source).removesuffix(".gz")).stem) or default


def usable_name(text: str) -> str:
    """A text as a name that a run or a dataset can have. It may be empty."""
    printable = "".join(filter(str.isprintable, tidy_name(text)))
    return _VERSION_SUFFIX.sub(r"-\1", printable[:_MAX_DERIVED_NAME_LENGTH].strip())


def checked_dataset_name(name: str) -> str:
    """The tidied name. Raises an `InputError` if a dataset cannot have it."""
    name = checked_name("dataset", name)
    if _VERSION_SUFFIX.search(name):
        raise InputError(
            f"{short_repr(name)} is written like a version. Give the dataset's name alone."
        )
    return name


def version_named(tx: Transaction, reference: str, *, may_be_file: bool = False) -> Version:
    """The version that a reference names: `NAME` is a dataset's newest, and `NAME@2` its second.

    A withdrawn version is found only by its number. `may_be_file` tells the user, if there is none,
    that no such file was found either.
    """
    name = tidy_name(reference)
    versions = datasets.list_versions(tx, with_withdrawn=True)
    numbered_versions = {version.reference: version for version in versions}
    newest_versions = {version.dataset: version for version in versions if not version.is_withdrawn}
    if version := (numbered_versions | newest_versions).get(name):
        return version
    if withdrawn := [version for version in versions if version.dataset == name]:
        raise InputError(
            f"Every version of {short_repr(name)} is withdrawn. To bring the last one back: "
            f"ragjury dataset withdraw {shlex.quote(withdrawn[-1].reference)} --undo"
        )

    if name in (beginning.dataset for beginning in datasets.empty_beginnings(tx)):
        raise InputError(f"The dataset {short_repr(name)} has no version yet. Publish its draft.")

    negation = "neither a file nor" if may_be_file else "not"
    message = f"{short_repr(reference, 200)} is {negation} a dataset's version."
    if newest_versions:
        references = format_list(version.reference for version in newest_versions.values())
        message += f" The newest versions are {references}."
    raise InputError(message)


def draft_base(tx: Transaction, dataset: str) -> Version:
    """The version that a dataset's draft builds on: its newest, or else its empty beginning."""
    beginnings = {version.dataset: version for version in datasets.empty_beginnings(tx)}
    return beginnings.get(tidy_name(dataset)) or version_named(tx, dataset)


def unpublished_datasets(workspace: Workspace) -> dict[str, Version]:
    """The empty beginning of each dataset that has only a draft, by the dataset's name."""
    with workspace.read() as tx:
        return {version.dataset: version for version in datasets.empty_beginnings(tx)}


def list_datasets(
    workspace: Workspace, *, with_withdrawn: bool = False
) -> dict[str, list[Version]]:
    """Each dataset's versions by its name, from the first."""
    by_name = defaultdict(list)
    with workspace.read() as tx:
        for version in datasets.list_versions(tx, with_withdrawn=with_withdrawn):
            by_name[version.dataset].append(version)
    return dict(by_name)


def versions_of(tx: Transaction, dataset: str, *, with_withdrawn: bool = False) -> list[Version]:
    """One dataset's versions, from the first."""
    versions = datasets.list_versions(tx, with_withdrawn=with_withdrawn)
    return [version for version in versions if version.dataset == dataset]


def default_dataset(versions_by_dataset: Mapping[str, Sequence[Version]]) -> str:
    """The name of the dataset to show first: the newest that is not a tuning study's split."""
    names = [
        name for name, versions in versions_by_dataset.items() if not versions[-1].is_study_split
    ]
    return (names or list(versions_by_dataset))[-1]


def publish_cases(
    workspace: Workspace, name: str, cases: Sequence[GoldenRow], note: str, *, add: bool
) -> Publication:
    """Publish cases as a dataset's next version, unless they are those of its newest.

    With `add`, they are laid over the newest version, whose other cases and fields stay.
    """
    with staging_version(workspace) as (writes, stage):
        while True:
            with workspace.read("manage") as tx:
                state = datasets.state(tx)
                history = versions_of(tx, name) if add else []
                old_cases = datasets.each_member(tx, history[-1].id) if history else ()
                merged = Spool(_merge_cases(_intact(old_cases), cases))
                plan = plan_version(tx, name, merged)
            if not plan.is_unchanged:
                stage.add(merged, datasets.questions_fingerprint(merged))
            if datasets.state(writes.tx) == state:
                break
            stage.discard(writes)
            writes.commit()
        if not plan.is_unchanged:
            stage.publish(name, note, workspace.author)
        version = version_named(writes.tx, name)
        twin = None if plan.is_unchanged else datasets.withdrawn_twin(writes.tx, version)
    return Publication(
        version, plan.previous, plan.counts, warnings=plan.warnings, withdrawn_twin=twin
    )


def _merge_cases(
    old_cases: Iterable[GoldenRow], new_cases: Sequence[GoldenRow]
) -> Iterator[GoldenRow]:
    """Lay the new cases over the old. Whatever a new case leaves out stays as it was."""
    positions = {case["id"]: position for position, case in enumerate(new_cases)}
    for old in old_cases:
        position = positions.pop(old["id"], None)
        yield old if position is None else _laid_over(old, new_cases[position])
    yield from (new_cases[position] for position in positions.values())


def _laid_over(old: GoldenRow, new: GoldenRow) -> GoldenRow:
    case = old | new
    for group in ("tags", "expected"):
        if group in old and group in new:
            case[group] = old[group] | new[group]
    has_other_tools = case.get("expected", {}).get("tools") != old.get("expected", {}).get("tools")
    if has_other_tools and "reference_tool_calls" not in new:
        case.pop("reference_tool_calls", None)
    return case


def version_rows(workspace: Workspace, reference: str) -> list[dict[str, Any]]:
    """A version's cases as the rows of a table."""
    with workspace.read() as tx:
        return list(map(golden_as_row, datasets.members(tx, version_named(tx, reference).id)))


def export_dataset(workspace: Workspace, reference: str, path: str | os.PathLike[str]) -> Version:
    """Write a version's cases to a file, and return the version."""
    with workspace.read() as tx:
        version = version_named(tx, reference)
        rows = map(golden_as_row, datasets.each_member(tx, version.id))
        write_rows(rows, Path(path).expanduser())
    return version


def diff_versions(
    workspace: Workspace, old: str, new: str | None = None
) -> tuple[Version, Version, list[CaseDifference]]:
    """Compare two versions, and return both with their differences.

    A version that is named alone is compared with the last before it that is not withdrawn.
    """
    with workspace.read() as tx:
        if new:
            second = version_named(tx, new)
            first = version_named(tx, old)
        else:
            second = version_named(tx, old)
            first = _version_before(tx, second)
        differences = compare_cases(
            datasets.members(tx, first.id),
            datasets.members(tx, second.id),
            _changes_between(tx, first, second),
        )
    return first, second, differences


def _version_before(tx: Transaction, version: Version) -> Version:
    if version.number == 1:
        raise InputError(f"{version.reference} is the first version; there is none before it.")
    earlier = [other for other in versions_of(tx, version.dataset) if other.number < version.number]
    if not earlier:
        raise InputError(
            f"Every version before {version.reference} is withdrawn. Name the two to compare."
        )
    return earlier[-1]


def _changes_between(tx: Transaction, first: Version, second: Version) -> list[Change]:
    """Who changed what from the earlier to the later of two versions of one dataset."""
    if first.dataset_id != second.dataset_id:
        return []
    earlier, later = sorted((first, second), key=lambda version: version.number)
    history = versions_of(tx, first.dataset)
    between = [version for version in history if earlier.number < version.number < later.number]
    changes = []
    for previous, version in pairwise([earlier, *between, later]):
        changes += drafts.published_changes(tx, version) or _imported_changes(tx, previous, version)
    return changes


def _imported_changes(tx: Transaction, previous: Version, version: Version) -> list[Change]:
    """A version from a file has no edits of its own, so whoever imported it made every change."""
    differences = compare_cases(datasets.members(tx, previous.id), datasets.members(tx, version.id))
    author = version.author or UNKNOWN_AUTHOR
    return [Change(case.id, "imported", author, version.created_at) for case in differences]


def load_golden(
    workspace: Workspace, golden: GoldenSource, column_map: ColumnMap | None = None
) -> tuple[GoldenSet, int | None]:
    """Load a golden set from files or from a stored dataset.

    Also returns the id of the stored version, or None for files.
    """
    first, *others = parts_of(golden)
    if isinstance(first, str) and not others and not is_golden_file(first):
        with workspace.read() as tx:
            # A dataset may be named after the folder that it was generated from. Unlike
            # `Path.is_dir`, `os.path.isdir` never raises for a name that is too long.
            if datasets.exists(tx, first) or not os.path.isdir(first):  # noqa: PTH112
                version_id = version_named(tx, first, may_be_file=True).id
                cases = Spool(_intact(datasets.each_member(tx, version_id)))
                if not cases:
                    raise InputError(f"Every case of {short_repr(first)} has been erased.")
                return GoldenSet(first, cases), version_id
    return read_golden(golden, column_map, scope="golden."), None


def _intact(cases: Iterable[GoldenRow]) -> Iterator[GoldenRow]:
    return (case for case in cases if not is_erased_id(case["id"]))


def is_golden_file(name: str) -> bool:
    """Whether this is the path of a file, or of a folder in the BEIR format."""
    return is_file(name) or is_file(f"{name}/queries.jsonl") or is_file(f"{name}/queries.jsonl.gz")
