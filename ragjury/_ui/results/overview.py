"""Where does the system stand?"""

from pathlib import Path

import streamlit as st

from ragjury._api import report
from ragjury._core.workspace import Workspace
from ragjury._features.compare import Leaderboard
from ragjury._features.gate import GateCriteria, GateOutcome
from ragjury._features.results import headline_metrics, load_results
from ragjury._formatting import pluralize
from ragjury._records.run import RunInfo
from ragjury._ui.widgets import charts, forms
from ragjury._ui.widgets.markup import heading, notice, show


def verdict(run: RunInfo, assessment: GateOutcome) -> None:
    measured = len(assessment.findings)
    if not measured:
        title = f"No target could be checked for {run.name}"
    elif assessment.met == measured and not assessment.passed:
        title = f"{run.name} meets what was measured, but does not pass yet"
    elif assessment.met < measured:
        title = f"{run.name} meets {assessment.met} of the {pluralize(measured, 'target')} measured"
    else:
        title = f"{run.name} meets {'the only' if measured == 1 else 'every'} target measured"
    sentences = [f"{pluralize(run.cases, 'case')} of {run.dataset}."]
    sentences += ["The targets are the defaults, until you set your own."] * (
        not assessment.are_own
    )
    missed = [finding for finding in assessment.findings if finding.status == "missed"]
    sentences += [f"It misses “{finding.title}”: {finding}" for finding in missed[:3]]
    decided = {finding.title for finding in assessment.findings}
    sentences += [
        f"It fails the gate on “{line.title}”: {line.detail}"
        for line in assessment.lines
        if line.fails and line.title not in decided
    ][:3]
    heading(title, " ".join(sentences))
    for note in run.notes:
        notice(note, "warn")


def ratings(workspace: Workspace, run: RunInfo) -> None:
    found = load_results(workspace, run).values()
    if rated := [r for r in found if r.metric.stage == "people" and r.metric.headline]:
        heading("What people say", "Of the answers that they rated.", 2)
        show("widgets/figures", run=run, results=rated)


def report_button(workspace: Workspace, run: RunInfo, baseline: RunInfo | None = None) -> None:
    def write(path: Path) -> None:
        report.write_report(workspace, run, path.parent, baseline=baseline)

    forms.download("Report", report.PAGE, write)


def trend(board: Leaderboard, criteria: GateCriteria) -> None:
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
    targets = {t.metric: t.limit for c in criteria.criteria if not c.slice for t in c.any_of}
    shown = headline_metrics(metrics, 4)
    for column, metric in zip(st.columns(len(shown)), shown, strict=True):
        with column:
            charts.trend(metric, board.measured(metric.name), targets.get(metric.name))
