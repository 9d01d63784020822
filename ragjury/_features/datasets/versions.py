"""Versions of golden data: finding, importing, exporting and comparing them."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError
from ragjury._formatting import format_list, short_repr
from ragjury._readers.column_mapping import ColumnMap
from ragjury._readers.files import is_file, is_path
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of, read_golden
from ragjury._records.case import Case, CaseRow, file_form
from ragjury._records.dataset import SILVER, Change, Version, with_status
from ragjury._store import datasets, drafts
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._writers import write_rows

_VERSION_ENDING = re.compile(r"@([0-9]+)$")


def name_from_source(source: object, default: str) -> str:
    stem = Path(str(source).removesuffix(".gz")).stem if is_path(source) else ""
    printable = "".join(filter(str.isprintable, tidy_name(stem)))[:90].strip()
    return _VERSION_ENDING.sub(r"-\1", printable) or default


def version_named(tx: Transaction, reference: str, also: str = "") -> Version:
    """`NAME` is a dataset's newest version, and `NAME@2` its second."""
    versions = datasets.list_versions(tx)
    known = {v.reference: v for v in versions} | {v.dataset: v for v in versions}
    if found := known.get(tidy_name(reference)):
        return found
    newest = {version.dataset: version.reference for version in versions}.values()
    stored = f" The newest versions are {format_list(newest)}." if newest else ""
    kind = f"neither {also} nor" if also else "not"
    raise InputError(f"{short_repr(reference, 200)} is {kind} a dataset's version.{stored}")


def list_datasets(workspace: Workspace) -> dict[str, list[Version]]:
    """Each dataset's versions, from the first."""
    by_name = defaultdict(list)
    with workspace.read() as tx:
        for version in datasets.list_versions(tx):
            by_name[version.dataset].append(version)
    return dict(by_name)


def default_dataset(known: Mapping[str, Sequence[Version]]) -> str:
    """The newest, but for the parts that studies have split off."""
    return ([name for name, own in known.items() if not own[-1].is_study_split] or list(known))[-1]


def golden_as_row(golden: CaseRow) -> dict[str, Any]:
    return file_form(Case(**golden))


def import_dataset(
    workspace: Workspace,
    source: GoldenSource,
    name: str | None = None,
    *,
    add: bool = False,
    silver: bool = False,
    note: str = "",
    columns: Sequence[tuple[str, str]] = (),
    mask_pii: bool = False,
) -> tuple[Version, list[str]]:
    """Publish the file as the next version; with `add`, over the cases of the newest one."""
    golden = read_golden(source, chosen := ColumnMap(list(columns)))
    chosen.require_all_used()
    read = [with_status(case, SILVER) if silver else case for case in golden.cases]
    name = checked_dataset_name(
        name_from_source(parts_of(source)[0], "golden") if name is None else name
    )
    notes = golden.notes
    if mask_pii:
        from ragjury._safety.masking import masked, masked_note, masked_row

        read, note = [masked_row(case) for case in read], masked(note)
        notes = [masked_note(text) for text in notes]
    note = note or f"Imported from {Path(golden.sheets[0].name).name}."
    version, more = publish_cases(workspace, name, read, note, add=add)
    return version, notes + more


def checked_dataset_name(name: str) -> str:
    if _VERSION_ENDING.search(name := checked_name("dataset", name)):
        raise InputError(
            f"{short_repr(name)} is written like a version. Give the dataset's name alone."
        )
    return name


def publish_cases(
    workspace: Workspace, name: str, read: Sequence[CaseRow], note: str, *, add: bool
) -> tuple[Version, list[str]]:
    with workspace.write() as tx:
        advisory_lock(tx, LockName.IMPORTS)
        own = [version for version in datasets.list_versions(tx) if version.dataset == name]
        before = datasets.members(tx, own[-1].id) if own else []
        kept = {case["id"]: case for case in before if add}
        cases = list((kept | {c["id"]: _overlaid(kept.get(c["id"], {}), c) for c in read}).values())
        differences = compare_cases(before, cases)
        if not differences:
            return own[-1], ["The cases are those of the newest version; nothing changed."]
        datasets.add_version(
            tx, name, cases, datasets.store_cases(tx, cases), note, workspace.author
        )
        notes = (
            [f"Against version {own[-1].number}: {summarise_differences(differences)}."]
            if own
            else []
        )
        return version_named(tx, name), notes


def _overlaid(old: CaseRow, new: CaseRow) -> CaseRow:
    """What the new row leaves out stays as it was."""
    groups = {
        name: old[name] | new[name] for name in ("tags", "expected") if name in old and name in new
    }
    return old | new | groups


def export_dataset(workspace: Workspace, reference: str, path: str | os.PathLike[str]) -> Version:
    with workspace.read() as tx:
        version = version_named(tx, reference)
        write_rows(map(golden_as_row, datasets.members(tx, version.id)), Path(path).expanduser())
    return version


@dataclass(frozen=True)
class CaseDifference:
    """One case in two versions. `fields` maps a column to its value before and after."""

    id: str
    kind: str
    question: str | None
    fields: dict[str, tuple[Any, Any]]
    changes: list[Change]


def compare_cases(
    before: Sequence[CaseRow], after: Sequence[CaseRow], changes: Sequence[Change] = ()
) -> list[CaseDifference]:
    old, new = ({case["id"]: case for case in cases} for cases in (before, after))
    by_key = defaultdict(list)
    for change in changes:
        by_key[change.key].append(change)
    differences = []
    for key, case in (old | new).items():
        if old.get(key) != new.get(key):
            was, now = (golden_as_row(side[key]) if key in side else {} for side in (old, new))
            fields = {
                n: (was.get(n), now.get(n))
                for n in was | now
                if n != "id" and was.get(n) != now.get(n)
            }
            kind = "added" if key not in old else "removed" if key not in new else "changed"
            differences.append(CaseDifference(key, kind, case.get("question"), fields, by_key[key]))
    return differences


def summarise_differences(differences: Sequence[CaseDifference]) -> str:
    kinds = [difference.kind for difference in differences]
    return ", ".join(f"{kinds.count(kind):,} {kind}" for kind in ("added", "changed", "removed"))


def diff_versions(
    workspace: Workspace, old: str, new: str | None = None
) -> tuple[Version, Version, list[CaseDifference]]:
    """Between two versions; given one, between the version before it and it."""
    with workspace.read() as tx:
        second = version_named(tx, new or old)
        if new is None and second.number == 1:
            raise InputError(f"{second.reference} is the first version; there is none before it.")
        first = version_named(tx, old if new else f"{second.dataset}@{second.number - 1}")
        return first, second, _between(tx, first, second)


def _between(tx: Transaction, first: Version, second: Version) -> list[CaseDifference]:
    before, after = datasets.members(tx, first.id), datasets.members(tx, second.id)
    if first.dataset_id != second.dataset_id:
        return compare_cases(before, after)
    earlier, later = sorted((first.number, second.number))
    versions = [v for v in datasets.list_versions(tx) if v.dataset_id == first.dataset_id]
    changes = []
    for previous, version in zip(
        versions[earlier - 1 : later - 1], versions[earlier:later], strict=True
    ):
        # A version from a file has no edits of its own: whoever brought it changed it all.
        changes += drafts.published_changes(tx, version) or [
            Change(d.id, "imported", version.author or "unknown", version.created_at)
            for d in compare_cases(
                datasets.members(tx, previous.id), datasets.members(tx, version.id)
            )
        ]
    return compare_cases(before, after, changes)


def load_golden(
    workspace: Workspace, golden: GoldenSource, chosen: ColumnMap | None = None
) -> tuple[GoldenSet, int | None]:
    """Files, or a stored dataset; and then its version's id."""
    first, *others = parts_of(golden)
    if isinstance(first, str) and not others and not is_golden_file(first):
        with workspace.read() as tx:
            # A dataset may be named after the folder that it was generated from.
            is_stored = any(version.dataset == first for version in datasets.list_versions(tx))
            if is_stored or not os.path.isdir(first):  # noqa: PTH112
                version_id = version_named(tx, first, also="a file").id
                return GoldenSet(first, datasets.members(tx, version_id)), version_id
    return read_golden(golden, chosen), None


def is_golden_file(name: str) -> bool:
    """Or a BEIR folder."""
    return is_file(name) or is_file(f"{name}/queries.jsonl") or is_file(f"{name}/queries.jsonl.gz")
