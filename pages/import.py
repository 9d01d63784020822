"""Import: a run from files or from a live system, or ratings that were given elsewhere."""

import streamlit as st

from ragjury._core import jobs
from ragjury._features.datasets import list_datasets
from ragjury._records.job import JobKind
from ragjury._ui.frame import auth, shell
from ragjury._ui.review import import_ratings
from ragjury._ui.run import import_files, live_run
from ragjury._ui.widgets import job_progress, upload_jobs
from ragjury._ui.widgets.markup import heading, notice, show

TABS = {
    "": "From files",
    "live": "From a live system",
    "ratings": "People's ratings",
    "uploads": "Large uploads",
}

with shell.open_page("import") as workspace:
    view = st.query_params.get("view", "")
    if view == "ratings":
        heading("Add ratings", "Those that people gave in a spreadsheet or in another tool.")
    elif view == "uploads":
        heading("Large uploads", "Each is imported in the background, whole or not at all.")
    else:
        lead = "From your own files, another tool's export, or a system that is running."
        heading("Add a run", lead)
    show("widgets/tabs", page="import", tabs=TABS, current=view, params={})

    if view == "live":
        datasets = list(list_datasets(workspace))
        job = jobs.latest(workspace, JobKind.RUN)
        if not workspace.settings.targets:
            show("runs/connect_target")
        elif not datasets:
            notice("There is no golden set to ask yet. Upload one on the tab From files.")
        elif job and job.is_open:
            job_progress.job(workspace, job, "runs/live_progress")
        else:
            if job:
                show("runs/live_progress", job=job)
            live_run.start_form(workspace, datasets)

    elif view == "uploads":
        upload_jobs.listing(workspace)

    elif view == "ratings":
        import_ratings.page(workspace)

    else:
        form = import_files.upload_form(workspace)
        if form is None:
            show("runs/sources")
            import_files.sample_button()
            import_files.saved_mappings(workspace)
            st.stop()
        reading = import_files.read(workspace, form)
        import_files.outcome(workspace, form, reading)
        import_files.columns(form, reading)
        if reading.preview.error is None:
            show("runs/preview", preview=reading.preview)
            if form.has_outputs or auth.has_name(workspace, "the dataset"):
                import_files.import_form(workspace, form, reading)
            import_files.save_form(workspace, reading)
