"""Where does the system stand?"""

import streamlit as st

from ragjury._core.acceptance import Assessment, Criterion
from ragjury._core.catalog import catalogue
from ragjury._core.leaderboard import Board
from ragjury._core.results import headlines
from ragjury._core.workspace import Workspace
from ragjury._errors import count
from ragjury._records.metric import format_value
from ragjury._records.run import RunInfo
from ragjury._ui import charts
from ragjury._ui.markup import heading, notice, show


def verdict(run: RunInfo, assessment: Assessment) -> None:
    measured = len(assessment.findings)
    if not measured:
        title = f"No target could be checked for {run.name}"
    elif assessment.met < measured:
        title = f"{run.name} meets {assessment.met} of the {count(measured, 'target')} measured"
    else:
        title = f"{run.name} meets {'the only' if measured == 1 else 'every'} target measured"
    sentences = [f"{count(run.cases, 'case')} of {run.dataset}."]
    for finding in assessment.findings:
        metric, threshold = finding.result.metric, finding.threshold
        if finding.status == "missed":
            sentences.append(
                f"It misses “{finding.title}”: {metric.name} is "
                f"{format_value(finding.result.aggregate.value, metric)}, and should be at "
                f"{'most' if threshold.at_least is None else 'least'} {threshold.limit:,g}."
            )
        elif finding.status == "incomplete":
            sentences.append(f"Too many {metric.name} scores are pending or ended in an error.")
    heading(title, " ".join(sentences))
    for note in run.notes:
        notice(note, "warn")


def criteria(workspace: Workspace, run: RunInfo, assessment: Assessment) -> None:
    offers = catalogue(workspace.settings)
    needs = {offer.metric.name: offer.metric.needs for offer in offers}
    judged = {offer.metric.name for offer in offers if offer.is_judged}

    def lacks(criterion: Criterion) -> str:
        name = criterion.any_of[0].metric
        if missing := [column for column in needs.get(name, ()) if column not in run.columns]:
            return f"the data has no {' or '.join(missing)}"
        if name in judged:
            return f"{name} needs a judge; see the Scoring page"
        return "nobody has rated it yet" if name.startswith("human.") else f"it has no {name} score"

    show("criteria", run=run, assessment=assessment, lacks=lacks)


def trend(board: Board, criteria: tuple[Criterion, ...]) -> None:
    metrics = [metric for metric in board.metrics.values() if len(board.measured(metric.name)) > 1]
    if not metrics:
        heading("Across runs", "Evaluate another run on the same questions to see a trend.", 2)
        return
    lead = (
        "Oldest to newest, on the same dataset. Bars are 95% intervals; a dotted line is a target."
    )
    heading("Across runs", lead, 2)
    for caution in board.cautions():
        notice(caution, "warn")
    targets = {t.metric: t.limit for criterion in criteria for t in criterion.any_of}
    shown = headlines(metrics, 4)
    for column, metric in zip(st.columns(len(shown)), shown, strict=True):
        with column:
            charts.trend(metric, board.measured(metric.name), targets.get(metric.name))
