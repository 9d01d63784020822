"""The parts of the Import page that upload files, say how they are read, and store them."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._features.datasets import import_dataset, list_datasets, name_from_source, plan_dataset
from ragjury._features.mappings import delete_mapping, list_mappings, offered_mappings, save_mapping
from ragjury._features.runs import (
    MAX_NOTE_LENGTH,
    ImportPreview,
    RunDetails,
    preview_import,
    store_and_queue,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._paths import bundled
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._records.column_mapping import FileMapping, SavedMapping, best_fit
from ragjury._records.job import ProgressCallback, UploadResult
from ragjury._render.golden.datasets import describe_version_plan
from ragjury._render.preview import describe_destination, describe_mapping
from ragjury._ui.experiments.actions import parameters_box, typed_parameters
from ragjury._ui.run import file_columns
from ragjury._ui.widgets import file_controls, forms, routes
from ragjury._ui.widgets.downloads import download
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.upload_jobs import import_now_or_as_job
from ragjury._ui.widgets.uploads import (
    Upload,
    forget_uploads,
    named_uploads,
    on_disk,
    remembered,
    uploader,
)


@dataclass(frozen=True)
class Form:
    """The files and the choices of the upload form. The file of outputs, if any, is the first."""

    uploads: list[Upload]
    has_outputs: bool
    # The version of a stored dataset to use, if there is no golden file.
    dataset: str | None
    only_answered: bool
    mask_pii: bool


@dataclass(frozen=True)
class Reading:
    """How the form's files are read, and the mapping of each one that was reached."""

    preview: ImportPreview
    files: list[FileMapping]


def upload_form(workspace: Workspace) -> Form | None:
    """Draw the upload form. It returns nothing until it has a file."""
    left, middle, right = st.columns([1.2, 1.2, 0.9])
    with left:
        label = "Answers: CSV, XLSX, JSON, JSON Lines, Parquet or TREC"
        outputs = next(iter(uploader(label, "outputs file")), None)
    with middle:
        label = "The golden set, if it is in a separate file"
        golden_files = uploader(label, "golden files", multiple=True)
    versions = list_datasets(workspace)
    # Only once, so that the user can still choose another.
    if (linked := st.query_params.get("dataset")) != st.session_state.get("import link"):
        st.session_state["import link"] = linked
        if linked in versions:
            st.session_state["import dataset"] = linked
    with right:
        dataset = st.selectbox(
            "Or a stored dataset",
            list(versions),
            index=None,
            placeholder="None",
            disabled=bool(golden_files),
            key="import dataset",
            persist_state="session",
        )
        has_golden = bool(golden_files or dataset)
        only_answered = st.checkbox(
            "Leave out cases with no answer",
            disabled=not has_golden,
            key="import only_answered",
            persist_state="session",
        )
        mask_pii = st.checkbox("Mask personal data", key="import mask_pii", persist_state="session")
    if outputs is None and not golden_files:
        return None
    version = versions[dataset][-1].reference if dataset else None
    uploads = named_uploads(outputs, golden_files)
    return Form(uploads, outputs is not None, version, only_answered, mask_pii)


def read(workspace: Workspace, form: Form) -> Reading:
    """Read the files as the user has chosen so far. Nothing is stored."""

    def compute() -> Reading:
        column_map = ColumnMap()
        with on_disk(form.uploads) as files, st.spinner("Reading…"):
            outputs = files.pop(0) if form.has_outputs else None
            preview = preview_import(
                workspace,
                outputs,
                files or form.dataset,
                column_map,
                only_answered=form.only_answered,
                mask_pii=form.mask_pii,
            )
        return Reading(preview, column_map.files)

    states = [upload.state for upload in form.uploads]
    # What an import does to a dataset depends on the versions that are stored by now.
    key = states, form.dataset, form.only_answered, form.mask_pii, list_datasets(workspace)
    return remembered("reading", key, compute)


def outcome(workspace: Workspace, form: Form, reading: Reading) -> None:
    """Say whether the files can be imported, and offer what would mend or improve the reading."""
    preview = reading.preview
    # One container, so that the controls below keep their place when a warning comes or goes.
    with st.container():
        for mapping in offered_mappings(workspace, reading.files)[:3]:
            _offer(form, reading, mapping)
        error = preview.error
        if error:
            file_controls.refusal(error)
        else:
            show("runs/ready", preview=preview)
        if isinstance(error, MappingError):
            _remedies(form, error.remedies, "error")
        for number, warning in enumerate(preview.warnings):
            notice(warning.text, "warn")
            _remedies(form, warning.remedies, f"warning {number}")


def _offer(form: Form, reading: Reading, mapping: SavedMapping) -> None:
    def use() -> None:
        for upload, file in zip(form.uploads, reading.files, strict=False):
            saved = best_fit(mapping.files, file.columns)
            for column, destination in saved.pairs if saved else ():
                upload.choices.map(column, destination)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Use this mapping", f"use {mapping.name}", type="primary", on_click=use)
        text = f"The saved mapping {short_repr(mapping.name)} fits these columns"
        show("runs/remedy", text=text, detail=describe_mapping(mapping))


def _remedies(form: Form, remedies: Sequence[Remedy], key: str) -> None:
    uploads = {upload.name: upload for upload in form.uploads}
    for number, remedy in enumerate(remedies):
        if upload := uploads.get(remedy.table_name):
            file_controls.remedy_button(upload, remedy, f"{key} {number}", describe_destination)


def columns(form: Form, reading: Reading) -> None:
    """Draw each file's controls, with what becomes of each of its columns."""
    accounts = {account.name: account for account in reading.preview.files}
    for upload in form.uploads:
        with st.container():
            file_columns.controls(upload, accounts.get(upload.name))


def import_form(workspace: Workspace, form: Form, reading: Reading) -> None:
    """Draw the button that stores a run and opens the Scoring page, or publishes a dataset."""
    drafts = reading.preview.drafts
    default_name = (
        drafts[0].default_name if drafts else name_from_source(form.uploads[0].name, "golden")
    )
    effect = st.container()
    typed = note = ""
    replaces = False
    if drafts:
        with st.expander("Its parameters and a note"):
            parameters_column, note_column = st.columns(2)
            with parameters_column:
                typed = parameters_box("Parameters", "import parameters")
            note = note_column.text_area("Note", max_chars=MAX_NOTE_LENGTH)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "The run's name" if drafts else "The dataset's name"
        # What a name does to a dataset must show while it is typed, and not only after the click.
        name = st.text_input(
            label, placeholder=default_name, max_chars=100, width=320, live=not drafts
        ).strip()
        if drafts:
            replaces = st.checkbox("Replace the run of this name")
        is_clicked = st.button(
            "Import and score" if drafts else "Import as a dataset", type="primary"
        )
    with effect, forms.attempt():
        _dataset_effect(workspace, form, reading.preview, name or default_name)
    if not is_clicked:
        return
    with forms.attempt():
        if drafts:
            details = RunDetails.checked(typed_parameters(typed), note)
            details = details.masked() if form.mask_pii else details
            _store_runs(workspace, form, reading.preview, name or None, details, replaces=replaces)
        else:
            _publish_dataset(workspace, form, name or default_name)


def _dataset_effect(workspace: Workspace, form: Form, preview: ImportPreview, name: str) -> None:
    """Say what the import would do to a dataset. `name` counts only for a golden set alone."""
    plan = preview.version
    if preview.golden_set and not (plan and plan.dataset == name):
        plan = plan_dataset(workspace, preview.golden_set, name, mask_pii=form.mask_pii)
    if plan:
        text = describe_version_plan(plan, comes_with_run=form.has_outputs)
        notice(text, "warn" if plan.previous and not plan.is_unchanged else "plain")


def _clear_form() -> None:
    forget_uploads("outputs file", "golden files")
    for key in ("import dataset", "import only_answered", "import mask_pii"):
        st.session_state.pop(key, None)


def _store_runs(
    workspace: Workspace,
    form: Form,
    preview: ImportPreview,
    name: str | None,
    details: RunDetails,
    *,
    replaces: bool,
) -> None:
    drafts = []
    for draft in preview.drafts:
        # The run's pages show its notes, where the options of a command would be no help.
        warnings = [replace(warning, remedies=()) for warning in draft.pairing.warnings]
        drafts.append(replace(draft, pairing=replace(draft.pairing, warnings=warnings)))
    drafts = list(map(details.added_to, drafts))
    in_demo = routes.in_demo()

    def work(progress: ProgressCallback) -> UploadResult:
        run = store_and_queue(workspace.reporting_to(progress), drafts, name, replaces=replaces)
        # Nobody may be there to open the page that would start it.
        jobs.ensure_worker(workspace, demo=in_demo)
        return UploadResult(run.name, f"Stored the run {run.name}.")

    files = [upload.file for upload in form.uploads]
    import_now_or_as_job(workspace, "run", files, work, ExitStack(), _clear_form)


def _publish_dataset(workspace: Workspace, form: Form, name: str) -> None:
    def work(progress: ProgressCallback) -> UploadResult:
        reporting = workspace.reporting_to(progress)
        version = import_dataset(reporting, sources, name, mask_pii=form.mask_pii).version
        outcome = f"{version.reference} has {pluralize(version.cases, 'case')}."
        return UploadResult(version.dataset, outcome)

    with ExitStack() as stack:
        sources = stack.enter_context(on_disk(form.uploads))
        files = [upload.file for upload in form.uploads]
        import_now_or_as_job(workspace, "dataset", files, work, stack, _clear_form)


def save_form(workspace: Workspace, reading: Reading) -> None:
    """Draw the button that saves the user's changes to the columns, if there are any."""
    if not any(file.pairs for file in reading.files):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "Save this mapping for the next such file, as"
        name = st.text_input(label, max_chars=100, width=320)
        is_clicked = st.button("Save the mapping")
    if is_clicked:
        with forms.attempt():
            notice(f"✓ Saved the mapping {save_mapping(workspace, name, reading.files)}.", "good")


def sample_button() -> None:
    """Offer a small spreadsheet with its own headers, on which to try the page."""
    sample = bundled("data", "demo", "spreadsheet.csv")
    download("Download a sample to try", sample.name, partial(shutil.copyfile, sample))


def saved_mappings(workspace: Workspace) -> None:
    """List the saved mappings, each with a button that deletes it."""
    mappings = list_mappings(workspace)
    if mappings:
        heading("Saved mappings", "Each is offered for a file that has its columns.", 2)
    for mapping in mappings:
        with st.container(horizontal=True, vertical_alignment="center"):
            with st.popover("Delete…"):
                is_clicked = st.button("Delete this mapping", f"delete {mapping.name}")
            show("runs/remedy", text=mapping.name, detail=describe_mapping(mapping))
        if is_clicked:
            with forms.attempt():
                delete_mapping(workspace, mapping.name)
                forms.succeed(f"Deleted the mapping {mapping.name}.")
