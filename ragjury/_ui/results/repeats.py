"""How reliable a run is over the repeats of its cases: a tab of Runs, and a part of other pages."""

from collections.abc import Mapping

from streamlit.delta_generator import DeltaGenerator

from ragjury._core.workspace import Workspace
from ragjury._features.results import (
    PrimaryMetrics,
    flaky_cases,
    load_reliability,
    load_results,
    primary_metrics,
)
from ragjury._records.run import Result, RunInfo
from ragjury._render import repeats
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

_CASES_PER_PAGE = 25


def tab(
    workspace: Workspace,
    run: RunInfo,
    results: Mapping[str, Result],
    primary: PrimaryMetrics,
    columns: tuple[DeltaGenerator, DeltaGenerator],
) -> None:
    """Show pass^k and pass@k of one yes/no metric, and the cases that pass only sometimes."""
    words, pickers = columns
    by_metric = load_reliability(workspace, run, results, primary)
    if not by_metric:
        with words:
            heading(*repeats.why_no_reliability(run))
        return
    with pickers:
        name = routes.choice("Passes on", "outcome", list(by_metric), resets=("page",))
    reliability = by_metric[name]
    with words:
        heading(repeats.title(reliability), repeats.summary(reliability))
    show("results/pass_rates", measured=[(run, reliability)])
    if len(reliability.flaky):
        heading("Cases that pass only sometimes", "Choose an attempt to see its steps.", level=2)
        places, page, pages = routes.paged(reliability.flaky.tolist(), _CASES_PER_PAGE)
        cases = flaky_cases(workspace, reliability, places)
        show(
            "results/flaky_cases",
            run=run,
            metric=reliability.metric,
            cases=cases,
            page=page,
            pages=pages,
        )


def of_run(
    workspace: Workspace, run: RunInfo, results: Mapping[str, Result], primary: PrimaryMetrics
) -> None:
    """Show the pass rates of a run's leading yes/no metric, if its cases were repeated."""
    reliability = next(iter(load_reliability(workspace, run, results, primary).values()), None)
    if reliability is None:
        return
    heading(repeats.title(reliability), repeats.summary(reliability), level=2)
    show("results/pass_rates", measured=[(run, reliability)])
    if len(reliability.flaky):
        link = routes.link("runs", view="repeats", run=run.name)
        show("widgets/onward", links={"See the cases that pass only sometimes": link})


def of_two_runs(workspace: Workspace, base: RunInfo, candidate: RunInfo) -> None:
    """Show two runs' pass rates on the leading yes/no metric that both have repeats of."""
    if not (base.later_repeats and candidate.later_repeats):
        return
    by_run = []
    for run in (base, candidate):
        results = load_results(workspace, run)
        primary = primary_metrics(workspace, run, results)
        by_run.append(load_reliability(workspace, run, results, primary))
    before, after = by_run
    if name := next((name for name in after if name in before), None):
        lead = f"On {name}, over each run's own cases. The verdict does not rest on these."
        heading("How reliable each run is", lead, level=2)
        show("results/pass_rates", measured=[(base, before[name]), (candidate, after[name])])
