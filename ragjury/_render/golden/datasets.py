"""Dataset versions and their differences, in words and as terminal tables."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from textwrap import shorten
from typing import Any

from rich.console import RenderableType

from ragjury._features.datasets import (
    CaseDifference,
    Publication,
    VersionPlan,
    Withdrawal,
    count_differences,
)
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._records.dataset import Version
from ragjury._records.run import RunInfo
from ragjury._render.console import Document, line, plain, table
from ragjury.tool_calls import match_calls

_MAX_VALUE_WIDTH = 70


def version_to_dict(version: Version) -> dict[str, Any]:
    """The keys by which a command's JSON names a version."""
    return {"dataset": version.dataset, "version": version.number, "cases": version.cases}


def marked(reference: str, is_withdrawn: bool) -> str:
    """A version's reference for a table, which says so if the version is withdrawn."""
    return f"{reference} (withdrawn)" if is_withdrawn else reference


def versions_document(versions: Sequence[Version], unpublished: Sequence[str]) -> Document:
    """The result of `ragjury dataset list`. The `unpublished` datasets have only a draft."""
    entries = [
        version_to_dict(version)
        | {"author": version.author, "note": version.note, "withdrawn": version.is_withdrawn}
        for version in versions
    ]
    rows = [
        [marked(v.reference, v.is_withdrawn), v.author or "", v.note, v.cases] for v in versions
    ]
    rows += [[name, "", "It has no version yet.", ""] for name in unpublished]
    content = {"versions": entries, "unpublished": list(unpublished)}
    return Document(content, [table(["Version", "By", "Note"], ["Cases"], rows)])


def start_document(dataset: str, corpus: str | None) -> Document:
    """The result of `ragjury dataset create`."""
    text = f"Started the dataset {dataset}. Write its cases on the dashboard's Datasets page."
    return Document({"dataset": dataset, "corpus": corpus}, [line(text)])


def draft_publication_document(version: Version) -> Document:
    """The result of `ragjury dataset publish`."""
    text = f"{version.reference} has {pluralize(version.cases, 'case')}."
    return Document(version_to_dict(version), [line(text)])


def describe_corpus(dataset: str, corpus: str | None) -> str:
    """Which corpus a dataset is written from."""
    return (
        f"{dataset} is written from the corpus {corpus}." if corpus else f"{dataset} has no corpus."
    )


def publication_document(publication: Publication, reading_notes: Sequence[str]) -> Document:
    """The result of `ragjury dataset import`."""
    version = publication.version
    notes = [*publication_notes(publication), *reading_notes]
    text = line(f"{version.reference} has {pluralize(version.cases, 'case')}.")
    return Document(
        version_to_dict(version) | {"notes": notes}, [text], notes, publication.warnings
    )


def export_document(version: Version, file: str) -> Document:
    """The result of `ragjury dataset export`."""
    text = f"Wrote the {pluralize(version.cases, 'case')} of {version.reference} to {file}."
    return Document(version_to_dict(version) | {"file": file}, [line(text)])


def diff_document(old: Version, new: Version, differences: Sequence[CaseDifference]) -> Document:
    """The result of `ragjury dataset diff`."""
    cases = [asdict(difference) for difference in differences]
    for change in (change for case in cases for change in case["changes"]):
        change["created_at"] = change["created_at"].isoformat()
    title = f"{old.reference} to {new.reference}: {summarise_differences(differences)}"
    content = {"old": old.reference, "new": new.reference, "cases": cases}
    return Document(content, [plain(title, "bold"), difference_table(differences)])


def publication_notes(publication: Publication) -> list[str]:
    """What reading a golden file turned up, and how its cases differ from the version before."""
    notes = [*publication.reader_notes, *publication.warnings]
    if publication.is_unchanged:
        notes.append("The cases are those of the newest version; nothing changed.")
    elif previous := publication.previous:
        notes.append(f"Against version {previous.number}: {publication.counts}.")
    if twin := publication.withdrawn_twin:
        notes.append(f"These are the cases of version {twin}, which stays withdrawn.")
    return notes


def describe_version_plan(plan: VersionPlan, *, comes_with_run: bool = False) -> str:
    """What an import would do to a dataset."""
    subject = "Its golden set" if comes_with_run else "This"
    if plan.previous is None:
        return f"{subject} becomes {plan.reference}, with {pluralize(plan.counts.added, 'case')}."
    if plan.is_unchanged and not comes_with_run:
        return f"These are the cases of {plan.previous.reference}, so nothing would change."
    aside = ", a new version of that dataset" if comes_with_run else ""
    return " ".join([f"{subject} becomes {plan.reference}{aside}: {plan.counts}.", *plan.warnings])


def version_plan_to_dict(plan: VersionPlan) -> dict[str, Any]:
    """The value of "version" in `ragjury preview --json`."""
    return {
        "dataset": plan.dataset,
        "previous": plan.previous.number if plan.previous else None,
        **asdict(plan.counts),
        "other_questions": plan.other_question_ids,
    }


def describe_withdrawal(withdrawal: Withdrawal) -> str:
    """What became of the version, what the dataset's name now means, and what is affected."""
    version, newest = withdrawal.version, withdrawal.newest
    if withdrawal.is_unchanged:
        state = "withdrawn already" if version.is_withdrawn else "not withdrawn"
        sentences = [f"{version.reference} is {state}."]
    else:
        sentences = [
            f"{'Withdrew' if version.is_withdrawn else 'Brought back'} {version.reference}."
        ]
    if newest:
        sentences.append(f"The name {version.dataset} means version {newest.number}.")
    else:
        sentences.append("The dataset has no other version, so it is no longer offered.")
    if version.is_withdrawn and withdrawal.runs:
        runs = pluralize(len(withdrawal.runs), "run")
        sentences.append(f"Kept the {runs} scored on it: {format_list(withdrawal.runs)}.")
    if version.is_withdrawn and withdrawal.drafted_cases:
        sentences.append(
            f"The draft keeps its changes to {format_list(withdrawal.drafted_cases)}. They were "
            "made on the withdrawn version, so check them before you publish."
        )
    return " ".join(sentences)


def withdrawal_document(withdrawal: Withdrawal) -> Document:
    """The result of `ragjury dataset withdraw`."""
    content = version_to_dict(withdrawal.version) | {
        "withdrawn": withdrawal.version.is_withdrawn,
        "newest": withdrawal.newest.number if withdrawal.newest else None,
        "runs": withdrawal.runs,
    }
    return Document(content, [plain(describe_withdrawal(withdrawal))])


def withdrawn_notes(run: RunInfo) -> list[str]:
    """The note that a run's dataset version was withdrawn, if it was."""
    if not run.is_version_withdrawn:
        return []
    reference = f"{run.dataset}@{run.dataset_version}"
    return [f"The run {run.name} was scored on {reference}, a version that was withdrawn."]


def summarise_differences(differences: Sequence[CaseDifference]) -> str:
    """How many cases were added, changed and removed."""
    return str(count_differences(differences))


def difference_table(differences: Sequence[CaseDifference]) -> RenderableType:
    """Each case that differs, with what changed in it and who changed it."""
    rows = [
        [
            difference.id,
            difference.kind,
            _what_differs(difference),
            "\n".join(map(str, difference.changes)),
        ]
        for difference in differences
    ]
    return table(["Case", "Change", "What", "Who"], [], rows)


def _what_differs(difference: CaseDifference) -> str:
    if difference.kind != "changed":
        return short_repr(difference.question or "")
    return "\n".join(
        f"{place}: {_short_value(before)} -> {_short_value(after)}"
        for column, values in difference.fields.items()
        for place, before, after in _changed_values(column, *values)
    )


def _changed_values(column: str, before: Any, after: Any) -> list[tuple[str, Any, Any]]:
    """A column's change. Calls are long, so of those only the changed arguments are named."""
    are_calls = column == "expected_tools" and all(
        isinstance(calls, list) and all(isinstance(call, dict) for call in calls)
        for calls in (before, after)
    )
    pairs = match_calls(before, after, "exact") if are_calls else []
    arguments = [
        (f"{after[pair.actual or 0]['name']}.{each.path}", each.expected, each.actual)
        for pair in pairs
        for each in pair.differences
    ]
    has_same_calls = all(pair.outcome in ("matched", "wrong_arguments") for pair in pairs)
    return arguments if arguments and has_same_calls else [(column, before, after)]


def _short_value(value: object) -> str:
    if value is None:
        return "nothing"
    return shorten(json.dumps(value, ensure_ascii=False), _MAX_VALUE_WIDTH, placeholder=" …")
