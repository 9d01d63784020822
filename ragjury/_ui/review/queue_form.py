"""The form that creates a queue, or adds cases to one."""

from dataclasses import dataclass

import streamlit as st

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._features.results import common_tags, load_results, primary_metrics
from ragjury._features.review import (
    DEFAULT_POOL_DEPTH,
    MAX_OVERLAP,
    Selection,
    add_to_queue,
    list_queues,
    rubric_fits,
    rubric_versions,
)
from ragjury._records.review import Queue
from ragjury._records.rubric import Rubric
from ragjury._records.run import CaseFilter, RunInfo
from ragjury._render.review import addition_notes, describe_addition
from ragjury._ui.results import case_filters
from ragjury._ui.review import controls
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice

_MODE_NAMES = {
    "answers": "Label each answer",
    "pairs": "Compare two runs, blind",
    "passages": "Grade the retrieved passages",
}
_SAMPLING_NAMES = {
    "all": "All cases",
    "random": "A random sample",
    "stratified": "A stratified sample",
    "lowest": "The lowest scores",
}


@dataclass
class _SampleFields:
    """What the form's middle column holds. A `Selection` would refuse it while it is incomplete."""

    runs: list[str]
    # The metric that the Cases page sorts the first run by, unless its link names another.
    default_metric: str | None
    size: int | None = None
    stratify_by: str | None = None
    lowest: str | None = None
    seed: int = 0
    depth: int = DEFAULT_POOL_DEPTH

    def to_selection(self, case_filter: CaseFilter) -> Selection:
        linked_metric = st.query_params.get("metric") or self.default_metric
        return Selection(
            self.runs,
            size=self.size,
            stratify_by=self.stratify_by,
            lowest=self.lowest,
            filter=case_filter,
            filter_metric=linked_metric if case_filter.reads_scores else None,
            seed=self.seed,
            depth=self.depth,
        )


def form(workspace: Workspace, linked_run: RunInfo) -> None:
    """Draw the form. A filter in the link, as the Cases page sends it, narrows the cases."""
    group = case_filters.linked_group(workspace, linked_run)
    case_filter = case_filters.linked_filter(workspace, linked_run, group)
    if case_filter.narrows:
        conditions = _describe_filter(case_filter, group)
        notice(f"Only cases that pass the Cases page's filter: {conditions}.")
    task_column, sample_column, reviewers_column = st.columns(3, border=True)

    with task_column:
        name = st.text_input("Queue", placeholder="Reviewers see this name", max_chars=100)
        queues_by_name = {
            queue.name: queue for queue, _ in list_queues(workspace, with_archived=True)
        }
        existing = queues_by_name.get(tidy_name(name))
        if existing and existing.is_closed:
            notice(f"This queue is {existing.state}, so it takes no more cases.", "warn")
        mode, rubric = _task_fields(workspace, existing)
    with sample_column:
        sample = _sample_fields(workspace, linked_run, mode)
    with reviewers_column:
        overlap = st.number_input(
            "Reviewers for each item",
            min_value=1,
            max_value=MAX_OVERLAP,
            help="Two or more let you measure agreement.",
        )
        overlap_percent = st.number_input(
            "On this share of the items, in %",
            min_value=0,
            max_value=100,
            value=100,
            step=10,
            disabled=overlap == 1,
        )
        show_scores = st.checkbox(
            "Show reviewers the scores and the run's name", disabled=bool(existing)
        )
        # An existing queue's controls are changed on its own page.
        request = None if existing else controls.fields(workspace, mode, rubric)

    if st.button("Add to this queue" if existing else "Create the queue", type="primary"):
        with forms.attempt():
            addition = add_to_queue(
                workspace,
                name,
                sample.to_selection(case_filter),
                mode=mode,
                rubric=rubric,
                overlap=overlap,
                overlap_share=overlap_percent / 100 if overlap > 1 else 1,
                show_scores=show_scores and not existing,
                control_request=request if request and request.count else None,
            )
            outcome = " ".join([describe_addition(addition), *addition_notes(addition)])
            forms.succeed(outcome, routes.link("queues"))


def _describe_filter(case_filter: CaseFilter, group: case_filters.Group | None) -> str:
    parts = [group.name] if group else []
    if case_filter.has_range:
        parts.append(f"a score of {case_filters.describe_range(case_filter)}")
    if case_filter.search:
        parts.append(f"“{case_filter.search}”")
    if case_filter.value:
        parts.append(f"{case_filter.tag} = {case_filter.value}")
    if case_filter.only:
        parts.append(case_filter.only)
    parts += [f"{name or 'nothing'} {verdict}" for name, verdict in case_filter.verdicts]
    return ", ".join(parts)


def _task_fields(workspace: Workspace, existing: Queue | None) -> tuple[str, Rubric | None]:
    """Ask for the mode and the rubric. An existing queue offers only its own."""
    modes = [existing.mode] if existing else list(_MODE_NAMES)
    mode = st.selectbox("Task", modes, format_func=lambda mode: _MODE_NAMES[mode])
    if existing:
        rubrics = {existing.rubric.name: existing.rubric}
    else:
        rubrics = {
            name: versions[-1]
            for name, versions in rubric_versions(workspace).items()
            if rubric_fits(versions[-1], mode)
        }
    return mode, rubrics.get(st.selectbox("Rubric", list(rubrics)))


def _sample_fields(workspace: Workspace, linked_run: RunInfo, mode: str) -> _SampleFields:
    """Ask for the runs, the way of sampling them, and whatever that way needs."""
    all_runs = [run.name for run in reversed(workspace.runs())]
    runs = st.multiselect("Runs", all_runs, default=[linked_run.name])
    first_run = workspace.run(runs[0]) if runs else linked_run
    results = load_results(workspace, first_run)
    # Cases that people have yet to label can be picked only by a computed metric.
    computed = {name: result for name, result in results.items() if not result.source.from_labels}
    fields = _SampleFields(runs, primary_metrics(workspace, first_run, computed).first)

    sampling = st.selectbox(
        "Cases", list(_SAMPLING_NAMES), format_func=lambda method: _SAMPLING_NAMES[method]
    )
    if sampling != "all":
        fields.size = st.number_input("How many", min_value=1, value=30)
    if sampling == "stratified":
        fields.stratify_by = st.selectbox("Spread over", common_tags(workspace, first_run))
    if sampling == "lowest":
        default_first = sorted(results, key=lambda metric: metric != fields.default_metric)
        fields.lowest = st.selectbox("By metric", default_first)
    if sampling in ("random", "stratified"):
        fields.seed = st.number_input("Seed", min_value=0)
    if mode == "passages":
        fields.depth = st.number_input(
            "Passages from each run", min_value=1, value=DEFAULT_POOL_DEPTH
        )
    return fields
