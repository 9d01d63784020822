"""The part of the Compare page that asks people about a change, and shows their verdict."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.compare import Comparison
from ragjury._features.meta_eval import (
    DifferenceEstimator,
    ask_people,
    default_criterion,
    plan_question,
    queues_comparing,
    queues_to_reuse,
)
from ragjury._features.review import (
    DEFAULT_RUBRICS,
    find_rubric,
    list_queues,
    load_queue_labels,
    queue_with_progress,
    rubric_fits,
    rubric_templates,
    rubric_versions,
)
from ragjury._formatting import pluralize
from ragjury._records.names import numbered
from ragjury._records.review import Queue
from ragjury._render.labels import verdict as words
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_REFRESH_S = 10


def section(
    workspace: Workspace, comparison: Comparison, above: DeltaGenerator, below: DeltaGenerator
) -> None:
    """Show people's verdict if a queue has both runs, and the ways to get one.

    It goes `above` the metrics while a question to people is open, and otherwise `below` them.
    """
    if not comparison.pairs:
        return
    base, run = comparison.base, comparison.candidate
    queues = {
        queue.name: queue
        for queue in queues_comparing(workspace, base, run)
        if queue.state != "archived" or queue.name == routes.value_of("queue")
    }
    is_open = any(queue.planned_looks and not queue.is_closed for queue in queues.values())
    with above if is_open else below:
        _verdict_and_links(workspace, comparison, queues)


def _verdict_and_links(
    workspace: Workspace, comparison: Comparison, queues: dict[str, Queue]
) -> None:
    base, run = comparison.base, comparison.candidate
    may_ask = workspace.actor.may("manage")
    links = {}
    if queues:
        queue = queues[routes.one_of("Queue", "queue", list(queues))]
        _, progress = queue_with_progress(workspace, queue.name)
        is_under_way = progress.done < progress.slots and not queue.is_closed
        refreshing = st.fragment(_verdict, run_every=_REFRESH_S if is_under_way else None)
        refreshing(workspace, comparison, queue, list(queues))
    elif may_ask:
        heading("What do people say?", "Nobody has labelled the same cases in both runs.", level=2)
    if may_ask:
        asking = routes.link("compare", base=base.name, run=run.name, view="ask")
        links["Ask people again" if queues else "Ask people"] = asking
        for queue in queues_to_reuse(workspace, run, [base])[:3]:
            reusing = routes.link("queues", queue=queue.name, reuse=run.name)
            links[f"Reuse the labels of {queue.name}"] = reusing
        show("widgets/onward", links=links)


def _verdict(workspace: Workspace, comparison: Comparison, queue: Queue, names: list[str]) -> None:
    heading_column, queue_column, criterion_column = st.columns([3.4, 1, 1])
    with queue_column:
        routes.choice("Labels from", "queue", names, resets=("criterion",))
    _, progress = queue_with_progress(workspace, queue.name)
    left = 0 if queue.is_closed else progress.slots - progress.done
    try:
        queue_labels = load_queue_labels(workspace, queue.name)
        estimator = DifferenceEstimator(queue_labels, comparison.base, comparison.candidate)
        with criterion_column:
            criteria = list(estimator.criteria)
            criterion = routes.choice(
                "Criterion", "criterion", criteria, estimator.default_criterion
            )
        verdict = estimator.estimate(criterion)
    except InputError as error:
        with heading_column:
            heading("No verdict from people yet", str(error), level=2)
    else:
        with heading_column:
            heading(words.title(verdict), words.summary(verdict), level=2)
        show("labels/verdict", verdict=verdict, words=words)
        # The labels that are left may all be on a third run.
        left = left if verdict.waiting else 0
    if left and workspace.actor.may("annotate"):
        labelling = routes.link("review", queue=queue.name)
        show("widgets/onward", links={f"Give the {pluralize(left, 'label')} left": labelling})


def form(workspace: Workspace, comparison: Comparison) -> None:
    """Say how many labels the question is likely to need, and make its queue."""
    base, run = comparison.base, comparison.candidate
    whole = routes.link("compare", base=base.name, run=run.name)
    show("widgets/onward", links={"← The whole comparison": whole})
    heading(
        "Ask people whether the change helped",
        "Reviewers get the same random cases from both runs, and are not told which is which.",
        level=2,
    )
    # A second question gets other cases than the first.
    seed = len(queues_comparing(workspace, base, run))
    try:
        proposed = plan_question(workspace, comparison, seed=seed)
    except InputError as error:
        notice(str(error))
        return

    rubrics = {each.name: each for each in rubric_templates().values()}
    rubrics |= {name: versions[-1] for name, versions in rubric_versions(workspace).items()}
    fitting = [
        name
        for name, rubric in rubrics.items()
        if rubric_fits(rubric, "answers") and default_criterion(rubric)
    ]
    name_column, rubric_column, criterion_column, size_column = st.columns(4)
    taken = {
        queue.name for queue, _ in list_queues(workspace, with_archived=True, with_golden=True)
    }
    free_name = next(n for n in numbered(f"{run.name} or {base.name}"[:90]) if n not in taken)
    name = name_column.text_input("Name of the queue", free_name)
    with rubric_column:
        usual = find_rubric(workspace, DEFAULT_RUBRICS["answers"]).name
        rubric = rubrics[routes.choice("Rubric", "rubric", fitting, usual, resets=("criterion",))]
    with criterion_column:
        criteria = [each.metric.name for part in rubric.criteria for each in part.measures]
        criterion = routes.choice("Decide by", "criterion", criteria, default_criterion(rubric))
    size = size_column.number_input("Cases", 1, proposed.shared, proposed.size)
    with forms.attempt():
        question = (
            proposed if size == proposed.size else plan_question(workspace, comparison, size, seed)
        )
        notice(words.question_summary(question))
        if st.button("Make the queue", type="primary"):
            asked = ask_people(workspace, question, name, rubric, criterion, seed)
            assert asked.queue
            then = routes.link("compare", base=base.name, run=run.name, queue=asked.queue.name)
            forms.succeed(f"{asked.queue.name} asks for {pluralize(asked.labels, 'label')}.", then)
