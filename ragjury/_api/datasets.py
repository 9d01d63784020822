"""`ragjury.datasets`: golden sets and their versions."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from ragjury._api.arguments import Golden, metric_names, read_options
from ragjury._api.project import Group
from ragjury._api.results.datasets import (
    DatasetAttention,
    DatasetDiff,
    DatasetList,
    DatasetSettings,
    DatasetVersion,
)
from ragjury._api.results.replacing import Overwriting
from ragjury._api.results.review import QueueAddition
from ragjury._api.results.runs import Export
from ragjury._api.run import Run, look_up, workspace_of
from ragjury._errors import InputError
from ragjury._features.authoring import queue_cases
from ragjury._features.datasets import (
    DatasetDraft,
    corpus_of,
    diff_versions,
    export_dataset,
    find_attention,
    import_dataset,
    list_datasets,
    set_corpus,
    start_dataset,
    unpublished_datasets,
    version_rows,
    withdraw_version,
)
from ragjury._features.experiments import baseline_of, check_baseline, pin_baseline
from ragjury._features.mappings import reading_with
from ragjury._features.runs import named_primary_metrics, set_primary_metrics
from ragjury._render.console import Document, line
from ragjury._render.experiments import describe_baseline
from ragjury._render.golden import datasets as wording
from ragjury._render.golden.attention import attention_document
from ragjury._render.golden.authoring import describe_queued
from ragjury._render.review import addition_to_dict
from ragjury._render.runs import primary_choice_summary

if TYPE_CHECKING:
    from pandas import DataFrame


class Datasets(Group):
    """The functions on golden sets. A version is `NAME@NUMBER`, and `NAME` alone is the newest."""

    def publish(
        self,
        golden: Golden,
        name: str | None = None,
        *,
        add: bool = False,
        silver: bool = False,
        note: str = "",
        mask_pii: bool = False,
        columns: Mapping[str, str] | None = None,
        mapping: str | None = None,
        save_mapping: str | None = None,
        sheet: str | int | None = None,
        header_row: int | None = None,
    ) -> DatasetVersion:
        """Publish golden cases as a dataset's next version, as `ragjury dataset import` does.

        Args:
            golden: A file, several files to join, a DataFrame or a list of dicts.
            name: The dataset's name. The default is the first file's.
            add: Keep the newest version's cases and fields that `golden` lacks.
            silver: Mark the cases as unverified, to be approved.
            note: What changed, for the dataset's history.
            mask_pii: This and the arguments after it are as in `evaluate`.
        """
        workspace = self._workspace
        options = read_options(
            columns, mapping, save_mapping, golden_sheet=sheet, golden_header_row=header_row
        )
        with reading_with(workspace, options) as reading:
            publication = import_dataset(
                workspace,
                options.located_golden(golden),
                name,
                add=add,
                silver=silver,
                note=note,
                column_map=reading.column_map,
                mask_pii=mask_pii,
            )
        return DatasetVersion(wording.publication_document(publication, reading.notes))

    def create(self, name: str, *, corpus: str | None = None) -> DatasetSettings:
        """Start a dataset with no cases, to be written in the dashboard from a stored `corpus`."""
        name = start_dataset(self._workspace, name, corpus)
        return DatasetSettings(wording.start_document(name, corpus_of(self._workspace, name)))

    def attention(self, name: str) -> DatasetAttention:
        """List what needs attention in a dataset, with the changes that are not yet published."""
        return DatasetAttention(attention_document(find_attention(self._workspace, name)))

    def check(self, name: str, *, queue: str | None = None) -> QueueAddition:
        """Queue a dataset's unapproved cases, for a second person to approve, correct or reject.

        The `queue` is created if it is new. The default is "Check NAME".
        """
        addition = queue_cases(self._workspace, name, queue)
        return QueueAddition(
            Document(addition_to_dict(addition), [line(describe_queued(addition))])
        )

    def publish_draft(self, name: str, *, note: str = "") -> DatasetVersion:
        """Publish the changes that were made in the dashboard as a dataset's next version."""
        draft = DatasetDraft(self._workspace, name)
        version = draft.publish(note or wording.summarise_differences(draft.differences()))
        return DatasetVersion(wording.draft_publication_document(version))

    def load(self, version: str) -> "DataFrame":
        """Tabulate a version's cases by id. `publish` and `evaluate` take the frame as it is."""
        from pandas import DataFrame

        return DataFrame(version_rows(self._workspace, version)).set_index("id")

    def export(self, version: str, file: str | os.PathLike[str]) -> Export:
        """Write a version to a .jsonl, .json, .csv, .xlsx or .parquet file."""
        overwriting = Overwriting(file)
        exported = export_dataset(self._workspace, version, file)
        overwriting.of_data_from([exported.dataset], exported.created_at)
        document = wording.export_document(exported, os.fspath(file))
        return Export(overwriting.told_in(document, "dataset"))

    def diff(self, old: str, new: str | None = None) -> DatasetDiff:
        """Find what changed between two versions. One alone is compared with the one before it."""
        return DatasetDiff(wording.diff_document(*diff_versions(self._workspace, old, new)))

    def withdraw(self, version: str, *, undo: bool = False) -> DatasetVersion:
        """Withdraw the version `NAME@NUMBER`, so that `NAME` no longer means it.

        Nothing is deleted, and `undo` brings the version back.
        """
        withdrawal = withdraw_version(self._workspace, version, undo=undo)
        return DatasetVersion(wording.withdrawal_document(withdrawal))

    def set(
        self,
        name: str,
        *,
        primary: str | Iterable[str] | None = None,
        baseline: Run | str | Literal[False] | None = None,
        corpus: str | Literal[False] | None = None,
    ) -> DatasetSettings:
        """Choose a dataset's primary metrics, baseline or corpus, for all of its versions.

        Args:
            primary: Up to five metrics that decide comparisons. With none, they go by role again.
            baseline: The run that `compare`, `gate`, `report` and the pages hold the others
                against, unless they are told otherwise. `False` unpins it.
            corpus: The stored corpus that its cases are written from. `False` means none.
        """
        if primary is None and baseline is None and corpus is None:
            raise InputError("Give the primary metrics, a baseline or a corpus.")
        workspace = workspace_of(self._database, baseline or None)
        pinned = None if baseline is None or baseline is False else look_up(workspace, baseline)
        if baseline is not None:
            check_baseline(workspace, name, pinned)
        parts = []
        unscored = []
        if corpus is not None:
            name = set_corpus(workspace, name, corpus or None)
            parts.append(line(wording.describe_corpus(name, corpus_of(workspace, name))))
        if primary is not None:
            choice = set_primary_metrics(workspace, name, metric_names(primary))
            name, unscored = choice.dataset, choice.unscored
            parts.append(line(primary_choice_summary(choice)))
        if baseline is not None:
            name = pin_baseline(workspace, name, pinned)
            parts.append(line(describe_baseline(name, pinned)))
        is_published = name not in unpublished_datasets(workspace)
        current = baseline_of(workspace, name) if is_published else None
        content = {
            "dataset": name,
            "primary": named_primary_metrics(workspace, name),
            "unscored": unscored,
            "baseline": current.name if current else None,
            "corpus": corpus_of(workspace, name),
        }
        return DatasetSettings(Document(content, parts))

    def list(self) -> DatasetList:
        """List every version of every dataset."""
        by_dataset = list_datasets(self._workspace, with_withdrawn=True)
        versions = [version for history in by_dataset.values() for version in history]
        unpublished = [*unpublished_datasets(self._workspace)]
        return DatasetList(wording.versions_document(versions, unpublished))


datasets = Datasets()
