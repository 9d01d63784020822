"""The larger parts of the Compare page."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.compare import (
    Comparison,
    Family,
    MetricDifference,
    changed_cases,
    compare_runs,
)
from ragjury._features.experiments import pinned_baseline
from ragjury._features.judges import list_judges
from ragjury._features.results import common_tags, results_revision, subgroup_tags
from ragjury._records.run import RunInfo
from ragjury._render.compare import changed_cases_title, difference_summary
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

_MAX_SLICES = 30
_CASES_PER_PAGE = 5
_SIDES = {"losses": "Got worse", "gains": "Got better"}


def possible_bases(workspace: Workspace, candidate: RunInfo) -> list[RunInfo]:
    """List the other runs, newest first.

    Before them come those that lists leave out: a window or an archived run that the URL names,
    and an archived baseline.
    """
    others = [run for run in reversed(workspace.runs()) if run.id != candidate.id]
    unlisted = [pinned_baseline(workspace, candidate)]
    if routes.value_of("base") not in ("", routes.NO_BASELINE):
        # This raises if the run is gone: a stale link must not quietly show another run.
        unlisted.append(workspace.run(routes.value_of("base")))
    for run in filter(None, unlisted):
        if (run.window or run.is_archived) and run not in (candidate, *others):
            others.insert(0, run)
    return others


def default_base(runs: list[RunInfo], candidate: RunInfo) -> RunInfo:
    """Choose the first of the runs, preferring the candidate's dataset.

    On that, its baseline comes first, and then an older run.
    """

    def distance(run: RunInfo) -> tuple[bool, ...]:
        is_elsewhere = run.dataset != candidate.dataset
        return is_elsewhere, is_elsewhere or not run.is_baseline, run.id > candidate.id

    return min(runs, key=distance)


def cached_comparison(workspace: Workspace, base: RunInfo, candidate: RunInfo) -> Comparison:
    """Compare two runs, or reuse their comparison if neither has changed since."""
    return _compare(_revisions(workspace, base, candidate), workspace, base, candidate)


def cached_verdict(workspace: Workspace, base: RunInfo, candidate: RunInfo) -> Comparison | None:
    """Compare two runs if they can be compared. The verdict's caveats need every metric."""
    try:
        return cached_comparison(workspace, base, candidate)
    except InputError:
        return None


def _revisions(workspace: Workspace, *runs: RunInfo) -> list[str]:
    return [results_revision(workspace, run) for run in runs]


# Streamlit leaves arguments whose names start with an underscore out of the cache key.
@st.cache_data(max_entries=20, show_spinner=False)
def _compare(
    revisions: list[str], _workspace: Workspace, _base: RunInfo, _candidate: RunInfo
) -> Comparison:
    return compare_runs(_workspace, _base, _candidate)


@st.cache_data(max_entries=30, show_spinner=False)
def _compare_slices(
    revisions: list[str], tag: str, _workspace: Workspace, _comparison: Comparison
) -> dict[str, dict[str, MetricDifference]]:
    by_slice = compare_runs(
        _workspace,
        _comparison.base,
        _comparison.candidate,
        by=[tag],
        only_primary=True,
        pairing=_comparison.pairing,
    )
    return by_slice.slices[tag]


def slices_section(workspace: Workspace, comparison: Comparison) -> None:
    """Show the primary metrics' differences in each slice of a tag, if the runs have a fit tag."""
    value_counts = common_tags(workspace, comparison.candidate)
    tags = [tag for tag, count in value_counts.items() if 1 < count <= _MAX_SLICES]
    # A tag such as `repeat` can be chosen, but says too little to be the default.
    telling = subgroup_tags(workspace, comparison.candidate)
    tags.sort(key=lambda tag: tag not in telling)
    if not tags or not comparison.primary:
        return
    heading_column, tag_column = st.columns([4.4, 1], vertical_alignment="bottom")
    with heading_column:
        heading("Where it changed", "The difference in each slice, with its 95% interval.", level=2)
    with tag_column:
        tag = routes.choice("Slice by", "tag", tags)
    revisions = _revisions(workspace, comparison.base, comparison.candidate)
    show(
        "compare/slice_differences",
        candidate=comparison.candidate,
        tag=tag,
        slices=_compare_slices(revisions, tag, workspace, comparison),
        metric_names=comparison.primary,
    )


def changed_cases_section(
    workspace: Workspace, comparison: Comparison, default_metric: str
) -> None:
    """Show the cases that gained or lost most on a metric, with their two answers side by side."""
    heading_column, metric_column, side_column = st.columns(
        [3.4, 1, 1], vertical_alignment="bottom"
    )
    with metric_column:
        names = [d.metric.name for family in Family for d in comparison.family(family)]
        metric_name = routes.choice(
            "Metric", "metric", names, default_metric, resets=("page", "side")
        )
    difference = comparison.metrics[metric_name]
    with side_column:
        default_side = "losses" if difference.losses else "gains"
        side = routes.choice(
            "Cases that", "side", list(_SIDES), default_side, describe=_SIDES.__getitem__
        )
    with heading_column:
        title = changed_cases_title(difference, gains=side == "gains")
        lead = f"Those that moved most come first. {difference_summary(difference)}"
        heading(title, lead, level=2)

    total = difference.wins if side == "gains" else difference.losses
    _, page, pages = routes.paged(range(total), _CASES_PER_PAGE)
    diffs = changed_cases(
        workspace,
        comparison,
        metric_name,
        gains=side == "gains",
        start=(page - 1) * _CASES_PER_PAGE,
        limit=_CASES_PER_PAGE,
    )
    show(
        "compare/changed_cases",
        comparison=comparison,
        metric=difference.metric,
        diffs=diffs,
        page=page,
        pages=pages,
    )


def pairwise_link(workspace: Workspace, comparison: Comparison) -> None:
    """Lead to a judge of pairs, with these two runs chosen, if there is such a judge."""
    judge = next((judge for judge in list_judges(workspace) if judge.mode == "pairs"), None)
    if judge and comparison.pairs:
        runs = {"base": comparison.base.name, "run": comparison.candidate.name}
        href = routes.link("judges", judge=judge.name, view="runs", **runs)
        show("widgets/onward", links={f"Which answers does {judge.name} prefer?": href})
