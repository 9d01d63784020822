"""Which cases went wrong, and what happened in one of them?"""

from dataclasses import replace

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import not_found_error
from ragjury._features.results import (
    SHOWN,
    CaseListing,
    Highlights,
    case_detail,
    default_sort_metric,
    highlights_of,
    leading_results,
    slice_sizes,
    tag_named,
    tag_value_counts,
)
from ragjury._formatting import pluralize
from ragjury._records.case import Case, missed_gold_ids, passages_of, quoted, slices_of
from ragjury._records.metric import FAILED, FALSE_ALARM, FOUND, MISSED, Metric, Score
from ragjury._records.run import UNTAGGED, CaseFilter, Result, RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.results import rate_case
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show

PAGE_SIZE = 25
_ONLY = {
    "": "All cases",
    "failed": "System failed",
    "skipped": "Metric skipped",
    "error": "Metric errored",
    "rated": "Rated",
    "unrated": "Not rated",
}
_ORDERS = {"": "Worst first", "best": "Best first"}
_MOST_TAG_VALUES = 500
# The parameters with which a confusion matrix links to its cases.
_VERDICTS = {"found": FOUND, "missed": MISSED, "false_alarm": FALSE_ALARM, "failed": FAILED}


def linked_filter() -> CaseFilter:
    params = st.query_params
    return CaseFilter(
        search=params.get("search", ""),
        tag=params.get("tag"),
        value=params.get("value"),
        only=params.get("only") if params.get("only") in _ONLY else None,
        best_first=params.get("order") == "best",
        verdicts=tuple(
            ("" if params[name] == UNTAGGED else params[name], verdict)
            for name, verdict in _VERDICTS.items()
            if name in params
        ),
    )


def linked_listing(workspace: Workspace, run: RunInfo, found: dict[str, Result]) -> CaseListing:
    """The list that the URL describes."""
    params = st.query_params
    metric = params.get("metric", "")
    wanted = linked_filter()
    if wanted.tag:
        wanted = replace(wanted, tag=tag_named(wanted.tag, list(tag_value_counts(workspace, run))))
    if metric and metric not in found and "case" not in params:
        notice(f"{not_found_error('metric of this run', metric, found)}", "warn")
    by = found.get(metric) or found.get(default_sort_metric(found) or "")
    return CaseListing(workspace, run, by.source if by else None, wanted)


def _order(listing: CaseListing) -> str:
    if listing.metric is None:
        return "in the golden set's order"
    return f"{'best' if listing.wanted.best_first else 'worst'} {listing.metric.name} first"


def case_list(listing: CaseListing, found: dict[str, Result]) -> None:
    run, matching = listing.run, listing.count()
    how_many = pluralize(run.cases, "case")
    words, button = st.columns([5, 1.1], vertical_alignment="center")
    may_queue = matching and listing.workspace.actor.may("manage")
    if may_queue and button.button("Send to reviewers", width="stretch"):
        routes.go(routes.link("queues", **routes.here(run=run.name, new=1, page=None, order=None)))
    with words:
        heading(
            f"{matching:,} of " * (matching < run.cases) + f"{how_many}, {_order(listing)}",
            (f"{listing.metric.metric.meaning} " if listing.metric else "")
            + "Choose a question to see its passages and the reason for every score.",
        )
    _filters(listing, found)
    if verdicts := listing.wanted.verdicts:
        everything = routes.link("cases", **routes.here(page=None, **dict.fromkeys(_VERDICTS)))
        show("results/narrowed", verdicts=verdicts, everything=everything)
    if not matching:
        notice("No case matches. Clear the search or a filter.")
        return
    places, page, pages = routes.paged(range(matching), PAGE_SIZE)
    leading = [result.source for result in leading_results(found.values())]
    first = [listing.metric] if listing.metric else []
    shown = (first + [metric for metric in leading if metric not in first])[:4]
    rows = listing.page(places[0], PAGE_SIZE, shown)
    metrics = [metric.metric for metric in shown]
    show("results/case_list", run=run, rows=rows, metrics=metrics, page=page, pages=pages)


def _filters(listing: CaseListing, found: dict[str, Result]) -> None:
    workspace, run, tag = listing.workspace, listing.run, listing.wanted.tag
    columns = iter(st.columns([1.2, 1.4, 1.2, 0.95, 1, 1.05, 1.2]))
    with next(columns):
        shell.pick_run(workspace, run)
    with next(columns):
        routes.typed("Search", "search", "Question, answer or id")
    with next(columns):
        if listing.metric:
            cleared = ("page", *_VERDICTS)
            routes.choice("Metric", "metric", list(found), listing.metric.name, resets=cleared)
    with next(columns):
        routes.choice("Order", "order", list(_ORDERS), describe=_ORDERS.__getitem__)
    with next(columns):
        routes.choice("Show", "only", list(_ONLY), describe=_ONLY.__getitem__)
    with next(columns):
        tags = [
            t for t, size in tag_value_counts(workspace, run).items() if size <= _MOST_TAG_VALUES
        ]
        options, resets = ["", *tags], ("page", "value")
        routes.choice("Tag", "tag", options, tag, describe=lambda t: t or "None", resets=resets)
    with next(columns):
        sizes = slice_sizes(workspace, run, tag) if tag else {}
        labels = {"": "Any"} | {value: f"{value} ({size:,})" for value, size in sizes.items()}
        if tag and sum(sizes.values()) < run.cases:
            labels[UNTAGGED] = UNTAGGED
        routes.choice("Value", "value", list(labels), describe=labels.__getitem__)


def one_case(listing: CaseListing, case_id: str) -> None:
    workspace, run = listing.workspace, listing.run
    detail = case_detail(workspace, run, case_id)
    place, before, after = listing.around(detail.output_id)
    where = place and f"{place:,} of {listing.count():,}, {_order(listing)}"
    show(
        "results/case_bar",
        run=run,
        case=detail.case,
        place_in_list=where,
        before=before,
        after=after,
    )
    content, side = st.columns([2.6, 1])
    chosen = listing.metric.metric if listing.metric else None
    scores = sorted(
        detail.scores,
        key=lambda pair: (
            pair[0].stage != "people",
            pair[0] != chosen,
            not pair[1].claims or pair[0].counts_classes,
            not pair[0].headline,
        ),
    )
    # The verdicts behind one judged score stand beside the passages; the others are a click away.
    judged = [
        (metric, score) for metric, score in scores if score.claims and not metric.counts_classes
    ]
    asked = [pair for pair in judged if pair[0].name == st.query_params.get("verdicts")]
    # What the texts show by their marks needs no pane of its own, unless it is asked for.
    opened = next(iter(asked + [pair for pair in judged if pair[0].name not in SHOWN]), None)
    marks = highlights_of(detail.case, {metric.name: score for metric, score in scores})
    with content:
        texts(detail.case, opened, detail.judges.get(opened[0].name) if opened else None, marks)
    with side:
        rate_case.form(workspace, run, detail)
        show(
            "results/case_scores",
            case=detail.case,
            scores=scores,
            judgments=detail.judgments,
            quoted=quoted,
            in_the_text=SHOWN,
            opened=opened and opened[0],
        )


def texts(
    case: Case,
    judged: tuple[Metric, Score] | None = None,
    judge: str | None = None,
    marks: Highlights | None = None,
) -> None:
    predicted = [(f"predicted_{name}", value) for name, value in case.predicted.items()]
    tags = slices_of(case) + predicted
    show(
        "results/case",
        case=case,
        passages=passages_of(case),
        missed=missed_gold_ids(case),
        tags=tags,
        judged=judged,
        judge=judge,
        marks=marks,
    )
