"""The Import page's tab for ratings that were given elsewhere."""

from collections.abc import Sequence
from contextlib import ExitStack

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import name_from_source
from ragjury._features.review import (
    RatingsOptions,
    RatingsPlan,
    plan_ratings,
    preview_ratings,
    rubric_versions,
    store_ratings,
)
from ragjury._formatting import pluralize
from ragjury._readers.ratings import FIELDS, IGNORED, RatingSheet, Use, is_header_name, tidy
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._records.job import ProgressCallback, UploadResult
from ragjury._render.ratings import (
    describe_effect,
    describe_import,
    describe_plan,
    describe_sheet,
    describe_use,
    example_of,
    first_labels,
    plan_notes,
)
from ragjury._ui.widgets import file_controls, forms, routes
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.upload_jobs import import_now_or_as_job
from ragjury._ui.widgets.uploads import Upload, forget_uploads, on_disk, remembered, uploader

_COLUMNS_PER_ROW = 4
_MAX_COLUMNS = 100
# The keys of the options, which are kept for as long as the file is.
_OPTIONS = ("queue", "run", "scale", "rubric", "reviewer", "criterion", "keep_last", "only_matched")


def page(workspace: Workspace) -> None:
    """Draw the upload, how its file will be read, and the button that stores the ratings."""
    file_column, options_column = st.columns([1, 1.3])
    with file_column:
        label = "Ratings: CSV, XLSX, JSON, JSON Lines or Parquet"
        file = next(iter(uploader(label, "ratings file")), None)
    with options_column:
        queue_name, options = _options(
            workspace, name_from_source(file.name, "ratings") if file else ""
        )
    if file is None:
        notice(
            "A row for each rating, a column for each reviewer or criterion, or an export of "
            "Label Studio. Import the rated answers first, on the tab From files."
        )
        return

    upload = Upload(file, file.name[-100:], "the ratings")

    def read() -> RatingsPlan | InputError:
        with on_disk([upload]) as (source,), st.spinner("Reading…"):
            try:
                return plan_ratings(workspace, source, queue_name, options)
            except InputError as error:
                return error

    # A run that is stored meanwhile, in another tab, may be the one that was missing.
    state = upload.state, queue_name, options, len(workspace.runs()), routes.in_demo()
    reading = remembered("ratings", state, read)
    plan = reading if isinstance(reading, RatingsPlan) else None
    _outcome(upload, reading)
    with st.container():
        _columns(upload, plan.sheet if plan else None)
    if plan is None or plan.error:
        return
    show("review/first_labels", labels=first_labels(plan), notes=plan_notes(plan, for_page=True))
    preview = preview_ratings(workspace, plan)
    notice(describe_effect(preview), "warn" if preview.changed else "plain")
    if st.button("Import the ratings", type="primary"):
        with forms.attempt():
            _import(workspace, upload, queue_name, options)


def _import(workspace: Workspace, upload: Upload, queue_name: str, options: RatingsOptions) -> None:
    def work(progress: ProgressCallback) -> UploadResult:
        # The queue may have changed since the file was read.
        plan = plan_ratings(workspace, source, queue_name, options)
        imported = store_ratings(workspace.reporting_to(progress), plan)
        return UploadResult(plan.queue, describe_import(imported))

    with ExitStack() as stack:
        (source,) = stack.enter_context(on_disk([upload]))
        import_now_or_as_job(workspace, "ratings", [upload.file], work, stack, _clear_form)


def _clear_form() -> None:
    forget_uploads("ratings file")
    for key in _OPTIONS:
        st.session_state.pop(key, None)


def _options(workspace: Workspace, default_queue: str) -> tuple[str, RatingsOptions]:
    """Draw the options. Each has the key by which a remedy sets it."""
    left, middle, right = st.columns([1.2, 1.2, 0.7])
    queue_name = left.text_input(
        "The queue to put them in",
        max_chars=100,
        placeholder=default_queue or "The file's name",
        key="queue",
        persist_state="session",
    )
    run_names = [run.name for run in reversed(workspace.runs())]
    run = middle.selectbox(
        "The run that was rated",
        run_names,
        index=None,
        placeholder="Found from the file",
        key="run",
        persist_state="session",
    )
    scale = right.text_input(
        "Their scale", placeholder="Such as 1-4", key="scale", persist_state="session"
    )
    with st.expander("More options"):
        left, middle, right = st.columns(3)
        rubrics = rubric_versions(workspace)
        rubric = left.selectbox(
            "Rubric",
            list(rubrics),
            index=None,
            placeholder="From the file",
            key="rubric",
            persist_state="session",
        )
        reviewer = middle.text_input(
            "Reviewer, if the file has none", max_chars=100, key="reviewer", persist_state="session"
        )
        criterion = right.text_input(
            "Criterion, if the file has none",
            max_chars=100,
            key="criterion",
            persist_state="session",
        )
        keep_last = st.checkbox(
            "Of a reviewer's two ratings, keep the later", key="keep_last", persist_state="session"
        )
        only_matched = st.checkbox(
            "Leave out ratings with no stored answer", key="only_matched", persist_state="session"
        )
    return queue_name.strip() or default_queue, RatingsOptions(
        scale=scale.strip() or None,
        rubric=rubrics[rubric][-1] if rubric else None,
        run=run,
        reviewer=reviewer.strip() or None,
        criterion=criterion.strip() or None,
        keep_last=keep_last,
        only_matched=only_matched,
    )


def _outcome(upload: Upload, reading: RatingsPlan | InputError) -> None:
    """Say whether the file can be imported, and offer what would mend or improve the reading."""

    def offer(remedies: Sequence[Remedy], key: str) -> None:
        for number, remedy in enumerate(remedies):
            file_controls.remedy_button(upload, remedy, f"{key} {number}", describe_use)

    error = reading.error if isinstance(reading, RatingsPlan) else reading
    # One container, so that the controls below keep their place when a warning comes or goes.
    with st.container():
        if error:
            file_controls.refusal(error)
        if isinstance(error, MappingError):
            offer(error.remedies, "error")
        if not isinstance(reading, RatingsPlan):
            return
        if error is None:
            verb = "is" if reading.ratings == 1 else "are"
            lead = f"{describe_plan(reading)} Nothing is stored until you import them."
            heading(f"{pluralize(reading.ratings, 'rating')} {verb} ready", lead, 2)
        for number, warning in enumerate(reading.sheet.table.warnings):
            notice(warning.text, "warn")
            offer(warning.remedies, f"warning {number}")


def _columns(upload: Upload, sheet: RatingSheet | None) -> None:
    heading(upload.name, describe_sheet(sheet) if sheet else "", 2)
    paths = [path for path in sheet.survey.paths if path not in sheet.uses] if sheet else []
    file_controls.layout(upload, is_header_name, paths, str(IGNORED))
    if sheet is None:
        return
    # The columns that are read come first, if there are too many to show.
    names = list(sheet.uses)
    if len(names) > _MAX_COLUMNS:
        names = sorted(names, key=lambda name: sheet.uses[name] == IGNORED)[:_MAX_COLUMNS]
    for index, name in enumerate(names):
        if index % _COLUMNS_PER_ROW == 0:
            cells = st.columns(_COLUMNS_PER_ROW)
        with cells[index % _COLUMNS_PER_ROW]:
            _column_picker(upload, sheet, name, index + 1)
    if hidden := [name for name in sheet.uses if name not in names]:
        notice("; ".join(f"{name}: {describe_use(str(sheet.uses[name]))}" for name in hidden))


def _column_picker(upload: Upload, sheet: RatingSheet, name: str, number: int) -> None:
    key = f"column {upload.file.file_id} {name}"

    def choose() -> None:
        upload.choices.map(name, st.session_state[key])

    show("runs/column", column={"name": name, "example": example_of(sheet, name)})
    st.session_state[key] = str(sheet.uses[name])
    st.selectbox(
        f"Column {number} of {upload.title}",
        _uses(sheet, name),
        format_func=describe_use,
        key=key,
        on_change=choose,
        label_visibility="collapsed",
    )


def _uses(sheet: RatingSheet, name: str) -> list[str]:
    """Everything that a column could be read as, beginning with its present use."""
    own_name = tidy(name) or name
    present = sheet.uses[name]
    reviewers = list(dict.fromkeys(use.reviewer for use in sheet.uses.values() if use.reviewer))
    criteria = list(dict.fromkeys(use.criterion for use in sheet.uses.values() if use.criterion))
    uses = [present, Use("value", reviewer=own_name), Use("value", criterion=own_name), IGNORED]
    uses += map(Use, FIELDS)
    uses += [Use("comment", reviewer=reviewer) for reviewer in reviewers]
    uses += [Use("value", None, who, what) for who in reviewers for what in criteria]
    return list(dict.fromkeys(map(str, uses)))
