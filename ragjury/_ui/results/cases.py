"""The parts of the Cases page: the filtered list, and one case with its evidence."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import (
    CaseDetail,
    CaseListing,
    Highlights,
    PrimaryMetrics,
    Series,
    Timeline,
    common_tags,
    highlights_of,
    mark_kind,
    related_rows,
    slice_sizes,
    untold_history,
)
from ragjury._records.case import (
    CONVERSATION,
    Case,
    distinct_slices,
    is_erased_id,
    missed_gold_ids,
    missed_gold_texts,
    passages_of,
    quoted,
)
from ragjury._records.metric import Metric, Score
from ragjury._records.review import StoredLabel
from ragjury._records.run import UNTAGGED, Result, RunInfo, RunMetric
from ragjury._render.html.timeline import is_cut
from ragjury._render.repeats import run_size
from ragjury._ui.frame import shell
from ragjury._ui.results import case_filters, failures
from ragjury._ui.results.case_filters import ONLY, ORDERS, Group
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.downloads import TableRows, download
from ragjury._ui.widgets.markup import heading, show

MetricScore = tuple[Metric, Score]

_CASES_PER_PAGE = 25
_MAX_TAG_VALUES = 500
_MAX_RELATED_SCORES = 3


def linked_listing(
    workspace: Workspace,
    run: RunInfo,
    results: dict[str, Result],
    primary: PrimaryMetrics,
    group: Group | None,
) -> CaseListing:
    """The list of cases that the URL describes."""
    case_filter = case_filters.linked_filter(workspace, run, group)
    if not results or _is_from_failures():
        return CaseListing(workspace, run, None, case_filter)
    name = routes.one_of("Metric", "metric", list(results), primary.first)
    return CaseListing(workspace, run, results[name].source, case_filter)


def _is_from_failures() -> bool:
    """Whether the case was opened from the list on Failures, which has an order of its own."""
    return routes.value_of("list") == "failures" and "case" in st.query_params


def _describe_order(listing: CaseListing) -> str:
    if listing.metric is None:
        return "in the golden set's order"
    end = "best" if listing.case_filter.best_first else "worst"
    return f"{end} {listing.metric.name} first"


def list_heading(listing: CaseListing, matching: int) -> None:
    """Say how many cases match and how they are sorted, and offer to send them to reviewers."""
    run = listing.run
    title_column, share_column, button_column = st.columns(
        [4, 1.1, 1.1], vertical_alignment="center"
    )
    with share_column:
        show("widgets/copy_address")
    may_queue = matching and listing.workspace.actor.may("manage")
    if may_queue and button_column.button("Send to reviewers", width="stretch"):
        routes.go(routes.link("queues", **routes.here(run=run.name, new=1, page=None, order=None)))
    count = run_size(run)
    if matching < run.cases:
        count = f"{matching:,} of {count}"
    lead = "Choose a question to see its passages and the reason for every score."
    if listing.metric:
        lead = f"{listing.metric.metric.description} {lead}"
    with title_column:
        heading(f"{count}, {_describe_order(listing)}", lead)


def filters(
    listing: CaseListing, results: dict[str, Result], primary: PrimaryMetrics, group: Group | None
) -> None:
    """Show the row of controls that filter and sort the list."""
    columns = iter(st.columns([1.2, 1.4, 1.2, 0.95, 1, 1.05, 1.2]))
    with next(columns):
        shell.pick_run(listing.workspace, listing.run)
    with next(columns):
        routes.typed("Search", "search", "Question, answer or id")
    with next(columns):
        if listing.metric:
            resets = ("page", *case_filters.METRIC_PARAMETERS)
            routes.choice(
                "Metric", "metric", primary.lead(results), listing.metric.name, resets=resets
            )
    with next(columns):
        routes.choice("Order", "order", list(ORDERS), describe=ORDERS.__getitem__)
    with next(columns):
        routes.choice("Show", "only", list(ONLY), describe=ONLY.__getitem__)
    with next(columns):
        _tag_picker(listing)
    with next(columns):
        _tag_value_picker(listing)
    _other_conditions(listing, group)


def _other_conditions(listing: CaseListing, group: Group | None) -> None:
    """Say what else a link narrows the list to, and offer to drop that."""
    case_filter = listing.case_filter
    score_range = case_filters.describe_range(case_filter) if listing.metric else ""
    if group or score_range or case_filter.verdicts:
        dropped = ("page", *case_filters.METRIC_PARAMETERS, *case_filters.GROUP_PARAMETERS)
        show(
            "results/narrowed",
            group=group,
            metric=listing.metric,
            score_range=score_range,
            verdicts=case_filter.verdicts,
            show_all=routes.link("cases", **routes.here(**dict.fromkeys(dropped))),
        )


def _tag_picker(listing: CaseListing) -> None:
    value_counts = common_tags(listing.workspace, listing.run)
    tags = [tag for tag, count in value_counts.items() if count <= _MAX_TAG_VALUES]
    if listing.case_filter.tag and listing.case_filter.tag not in tags:
        tags.append(listing.case_filter.tag)
    routes.choice(
        "Tag", "tag", ["", *tags], describe=lambda tag: tag or "None", resets=("page", "value")
    )


def _tag_value_picker(listing: CaseListing) -> None:
    options = {"": "Any"}
    if tag := listing.case_filter.tag:
        sizes = slice_sizes(listing.workspace, listing.run, tag)
        options |= {value: f"{value} ({size:,})" for value, size in sizes.items()}
        if sum(sizes.values()) < listing.run.cases:
            options[UNTAGGED] = UNTAGGED
        if value := listing.case_filter.value:
            # A value that no case has gives an empty list, so the drop-down must not say "Any".
            options.setdefault(value, f"{value} (0)")
    routes.choice("Value", "value", list(options), describe=options.__getitem__)


def _leading_metrics(listing: CaseListing, primary: PrimaryMetrics) -> list[RunMetric]:
    """The metric that the list is sorted by, and then the primary ones."""
    others = [result.source for result in primary.results if result.source != listing.metric]
    return [listing.metric, *others] if listing.metric else others


def case_table(listing: CaseListing, primary: PrimaryMetrics, matching: int) -> None:
    """Show one page of the list, with the sorting metric and the primary ones as columns."""
    positions, page, pages = routes.paged(range(matching), _CASES_PER_PAGE)
    columns = _leading_metrics(listing, primary)

    def all_rows() -> Iterator[dict[str, Any]]:
        for case, scores in listing.page(0, listing.count(), columns):
            row: dict[str, Any] = {"id": case.id}
            if "repeat" in listing.run.columns:
                row["repeat"] = case.repeat
            row |= {"question": case.question, "answer": case.answer}
            values = {name: score.value for name, score in scores.items()}
            yield row | {column.name: values.get(column.name) for column in columns}

    show(
        "results/case_list",
        TableRows("cases", all_rows),
        run=listing.run,
        rows=listing.page(positions[0], _CASES_PER_PAGE, columns),
        metrics=[column.metric for column in columns],
        first_rank=positions[0] + 1,
        page=page,
        pages=pages,
    )


def case_bar(listing: CaseListing, detail: CaseDetail, group: Group | None) -> None:
    """Show where the case is in the list, with links to its neighbours."""
    order = group.order if group and _is_from_failures() else ()
    position, before, after = listing.around(detail.output_id, order)
    place_in_list = []
    if position:
        place_in_list.append(f"{position:,} of {listing.count():,}")
        if group:
            place_in_list.append(group.name)
        if not _is_from_failures():
            place_in_list.append(_describe_order(listing))
    if _is_from_failures():
        list_name, list_link = "Failures", failures.link_to_list(position or 1)
    else:
        page = ((position or 1) - 1) // _CASES_PER_PAGE + 1
        list_name = "These cases" if listing.case_filter.narrows else "All cases"
        list_params = routes.here(
            case=None, repeat=None, verdicts=None, page=page if page > 1 else None
        )
        list_link = routes.link("cases", **list_params)
    show(
        "results/case_bar",
        run=listing.run,
        case=detail.case,
        place_in_list=", ".join(place_in_list),
        list_name=list_name,
        list_link=list_link,
        before=before,
        after=after,
    )


def scores_in_order(
    listing: CaseListing, detail: CaseDetail, primary: PrimaryMetrics
) -> list[MetricScore]:
    """A case's scores: the sorting metric's, the primary ones, people's, those with verdicts."""
    sorting_metric = listing.metric.metric if listing.metric else None

    def importance(pair: MetricScore) -> tuple[bool, ...]:
        metric, score = pair
        return (
            metric == sorting_metric,
            metric.name in primary.names,
            metric.stage == "people",
            _has_verdicts(metric, score),
            metric.headline,
        )

    return sorted(detail.scores, key=importance, reverse=True)


def _has_verdicts(metric: Metric, score: Score) -> bool:
    return bool(score.claims) and not metric.counts_classes


def score_to_explain(scores: list[MetricScore], timeline: Timeline | None) -> MetricScore | None:
    """The one score whose verdicts stand beside the passages. The others are a click away."""
    with_verdicts = [(metric, score) for metric, score in scores if _has_verdicts(metric, score)]
    for metric, score in with_verdicts:
        if metric.name == st.query_params.get("verdicts"):
            return metric, score
    # What the marks or the timeline show needs no pane of its own, unless it is asked for.
    for metric, score in with_verdicts:
        if not (metric.marks or (timeline and metric.signal == "tool_calls")):
            return metric, score
    return None


def related(
    listing: CaseListing, detail: CaseDetail, results: dict[str, Result], primary: PrimaryMetrics
) -> Series | None:
    """Show the attempts at a case and the turns of its conversation. Return those turns."""
    # A score that the user brought, such as a reward, is often their measure of success.
    imported = [result.source for result in results.values() if result.metric.stage == "imported"]
    leading = _leading_metrics(listing, primary)
    by_name = {source.name: source for source in [*leading[:2], *imported[:1], *leading]}
    metrics = list(by_name.values())[:_MAX_RELATED_SCORES]
    repeats, turns = related_rows(listing.workspace, listing.run, detail.output_id, metrics)
    if repeats or turns:
        shown = [source.metric for source in metrics]
        show("results/related", repeats=repeats, turns=turns, metrics=shown)
    return turns


def erasure_link(workspace: Workspace, run: RunInfo, case: Case) -> None:
    """Lead an admin from a stream's record to the form that erases it."""
    if run.is_stream and workspace.actor.may("manage") and not is_erased_id(case.id):
        form = {"view": "data", "erase": "record", "record": case.id}
        link = routes.link("monitoring", stream=run.whole_name, **form)
        show("widgets/onward", links={"Erase this record…": link})


def marked_texts(
    detail: CaseDetail,
    explained: MetricScore | None,
    turns: Series | None,
    own_marks: Sequence[int] | None,
) -> None:
    """Show a case's texts with their highlights, and the verdicts behind one score."""
    judge = detail.judges.get(explained[0].name) if explained else None
    by_gold_ids = [metric for metric, _ in detail.scores if "relevant_ids" in metric.requires]
    by_overlap = bool(by_gold_ids) and all("contexts" in metric.requires for metric in by_gold_ids)
    texts(
        detail.case,
        detail.timeline,
        detail.labels,
        explained,
        judge,
        highlights_of(detail.case, detail.scores),
        by_overlap=by_overlap,
        turns=turns,
        own_marks=own_marks,
    )


def texts(
    case: Case,
    timeline: Timeline | None,
    labels: Sequence[StoredLabel],
    explained: MetricScore | None = None,
    judge: str | None = None,
    highlights: Highlights | None = None,
    *,
    by_overlap: bool = False,
    turns: Series | None = None,
    own_marks: Sequence[int] | None = None,
) -> None:
    """Show a case's question, answer, references, steps and passages, marked as they were scored.

    `turns` are on the page already. `own_marks` are the viewer's, if they may mark steps.
    """
    earlier_turns = [row.case for row in turns.earlier] if turns else []
    marks: dict[int, dict[str, None]] = {}
    for stored in labels:
        for number in stored.label.wrong_steps:
            marks.setdefault(number, {})[stored.signature] = None
    show(
        "results/case",
        case=case,
        history=untold_history(case, earlier_turns),
        timeline=timeline,
        marks=marks,
        own_marks=own_marks,
        passages=passages_of(case, by_overlap=by_overlap),
        missed=[] if by_overlap else missed_gold_ids(case),
        missed_texts=missed_gold_texts(case, by_overlap=by_overlap),
        by_overlap=by_overlap,
        tags=_tags(case, timeline, has_turns=bool(turns)),
        explained=explained,
        judge=judge,
        highlights=highlights,
    )
    if timeline and is_cut(timeline):
        steps = json.dumps(timeline.steps, ensure_ascii=False, indent=1)
        download(
            "Download the steps in full", "steps.json", lambda path: path.write_text(steps, "utf-8")
        )


def _tags(case: Case, timeline: Timeline | None, *, has_turns: bool) -> list[tuple[str, Any]]:
    """A case's tags and predictions, without those that the page shows in another place."""
    shown = set()
    if case.repeat is not None:
        shown.add("repeat")
    if has_turns:
        shown.add(CONVERSATION)
    if timeline and timeline.has_calls:
        shown |= {"tool_calls", "predicted_tools"}
    if timeline and timeline.is_compared:
        shown |= {"expected_tools", "predicted_tools"}
    predicted = [(f"predicted_{name}", value) for name, value in case.predicted.items()]
    return [(tag, value) for tag, value in distinct_slices(case) + predicted if tag not in shown]


def score_list(
    run: RunInfo, detail: CaseDetail, scores: list[MetricScore], explained: MetricScore | None
) -> None:
    """Show every score of a case with its reason, and the reviewers' labels."""
    show(
        "results/case_scores",
        run=run,
        case=detail.case,
        scores=scores,
        labels=detail.labels,
        quoted=quoted,
        mark_kind=mark_kind,
        explained_metric=explained[0] if explained else None,
    )
