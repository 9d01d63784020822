"""Is this run better than that one?"""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.compare import Comparison, MetricDifference, changed_cases, compare_runs
from ragjury._features.results import results_revision, tag_value_counts
from ragjury._records.run import RunInfo
from ragjury._ui.frame import shell
from ragjury._ui.results import overview
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show

_MOST_SLICES, _MOST_COLUMNS = 30, 7
_CASES_A_PAGE = 5
_SIDES = {"losses": "Got worse", "gains": "Got better"}


def page(workspace: Workspace, candidate: RunInfo) -> None:
    runs = workspace.runs()
    others = [run for run in reversed(runs) if run.id != candidate.id]
    # A stale link is an error, not another run.
    if "base" in st.query_params and (linked := workspace.run(st.query_params["base"])).window:
        others.insert(0, linked)
    if not others:
        heading("There is only one run", "Evaluate another on the same cases to compare the two.")
        return
    usual = min(others, key=lambda run: (run.dataset != candidate.dataset, run.id > candidate.id))
    words, first, second = st.columns([3.4, 1, 1])
    cleared = ("page", "tag", "metric")
    with first:
        name = routes.choice(
            "Base", "base", [run.name for run in others], usual.name, resets=cleared
        )
    with second:
        names = shell.run_names(workspace, candidate)
        routes.choice("Candidate", "run", names, candidate.name, resets=cleared)
    base = workspace.run(name)
    try:
        revisions = [results_revision(workspace, run) for run in (base, candidate)]
        found = _compare(revisions, workspace, base, candidate)
    except InputError as error:
        with words:
            heading("These runs cannot be compared", str(error))
        return
    with words:
        heading(found.title, str(found))
    with second:
        overview.report_button(workspace, candidate, base)
    for warning in found.warnings:
        notice(warning, "warn")
    show("compare/forest", compared=found)
    if found.main:
        _slices(workspace, found, revisions)
    if found.main and found.pairs:
        _moved(workspace, found, found.main.metric.name)


@st.cache_data(max_entries=10, show_spinner=False)
def _compare(
    revisions: list[str], _workspace: Workspace, _base: RunInfo, _run: RunInfo
) -> Comparison:
    return compare_runs(_workspace, _base, _run)


@st.cache_data(max_entries=30, show_spinner=False)
def _by_slice(
    revisions: list[str], tag: str, _workspace: Workspace, _found: Comparison
) -> dict[str, dict[str, MetricDifference]]:
    shown = [difference.metric.name for difference in _found.leading[:_MOST_COLUMNS]]
    both = _found.base, _found.candidate
    return compare_runs(_workspace, *both, by=[tag], metrics=shown, pairing=_found.pairing).slices[
        tag
    ]


def _slices(workspace: Workspace, found: Comparison, revisions: list[str]) -> None:
    sizes = tag_value_counts(workspace, found.candidate)
    if not (tags := [tag for tag, values in sizes.items() if 1 < values <= _MOST_SLICES]):
        return
    words, picker = st.columns([4.4, 1], vertical_alignment="bottom")
    with words:
        heading("Where it changed", "The difference in each slice, with its 95% interval.", 2)
    with picker:
        tag = routes.choice("Slice by", "tag", tags)
    parts = _by_slice(revisions, tag, workspace, found)
    show(
        "compare/slice_differences",
        compared=found,
        tag=tag,
        parts=parts,
        shown=found.leading[:_MOST_COLUMNS],
    )


def _moved(workspace: Workspace, found: Comparison, usual: str) -> None:
    words, picker, sides = st.columns([3.4, 1, 1], vertical_alignment="bottom")
    with picker:
        tested = [name for name, difference in found.metrics.items() if difference.gap]
        difference = found.metrics[routes.choice("Metric", "metric", tested, usual)]
    with sides:
        default = "losses" if difference.losses else "gains"
        side = routes.choice(
            "Cases that", "side", list(_SIDES), default, describe=_SIDES.__getitem__
        )
    with words:
        heading("The cases that moved most", str(difference), 2)
    size = difference.wins if side == "gains" else difference.losses
    places, number, pages = routes.paged(range(size), _CASES_A_PAGE)
    cases = changed_cases(
        workspace,
        found,
        difference.metric.name,
        gains=side == "gains",
        start=places[0] if places else 0,
        most=_CASES_A_PAGE,
    )
    show(
        "compare/changed_cases",
        compared=found,
        metric=difference.metric,
        cases=cases,
        page=number,
        pages=pages,
    )
