"""Compare: whether one run is better than another, and on which cases."""

import streamlit as st

from ragjury._errors import InputError
from ragjury._render.compare import banners, comparison_summary, comparison_title
from ragjury._ui.frame import shell
from ragjury._ui.results import ask_people, compare, overview, repeats
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.wordings import explain_wordings_of_runs

# The parameters of the view that choosing another run clears.
DEPENDENT_PARAMETERS = ("page", "tag", "metric", "side", "queue", "criterion")

with shell.open_page("compare") as workspace:
    candidate = shell.linked_run(workspace)
    possible_bases = compare.possible_bases(workspace, candidate)
    if not possible_bases:
        heading("There is only one run", "Evaluate another on the same cases to compare the two.")
        st.stop()

    heading_column, base_column, candidate_column = st.columns([3.4, 1, 1])
    with base_column:
        base_names = [run.name for run in possible_bases]
        default_base = compare.default_base(possible_bases, candidate).name
        base_name = routes.choice(
            "Base", "base", base_names, default_base, resets=DEPENDENT_PARAMETERS
        )
    with candidate_column:
        run_names = shell.run_names(workspace, candidate)
        routes.choice("Candidate", "run", run_names, candidate.name, resets=DEPENDENT_PARAMETERS)
    base = workspace.run(base_name)

    try:
        comparison = compare.cached_comparison(workspace, base, candidate)
    except InputError as error:
        with heading_column:
            heading("These runs cannot be compared", str(error))
        st.stop()

    with heading_column:
        show("compare/differences", comparison=comparison)
        heading(comparison_title(comparison), comparison_summary(comparison))
    with candidate_column:
        overview.report_button(workspace, candidate, base)
    for warning in banners(comparison):
        notice(warning, "warn")
    explain_wordings_of_runs(workspace, base, candidate)

    if st.query_params.get("view") == "ask" and workspace.actor.may("manage"):
        ask_people.form(workspace, comparison)
        st.stop()

    main_difference = comparison.main_difference
    has_moved_cases = main_difference and comparison.pairs
    # A number in the tables links to this view, which puts its cases at the top.
    if has_moved_cases and st.query_params.get("view") == "cases":
        whole = routes.link("compare", base=base.name, run=candidate.name)
        show("widgets/onward", links={"← The whole comparison": whole})
    else:
        above_the_metrics = st.container()
        show("compare/forest", comparison=comparison)
        ask_people.section(workspace, comparison, above_the_metrics, st.container())
        repeats.of_two_runs(workspace, base, candidate)
        compare.slices_section(workspace, comparison)
        compare.pairwise_link(workspace, comparison)
    if main_difference and has_moved_cases:
        compare.changed_cases_section(workspace, comparison, main_difference.metric.name)
