"""The sentences, terminal tables and JSON of streams, problem reports, drift and samples."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.monitoring import (
    CLICK_THROUGH,
    THUMBS_UP,
    Drift,
    Period,
    ProblemReport,
    StreamHealth,
    TimeSeries,
    TrackedMetric,
    TrafficSample,
)
from ragjury._formatting import pluralize
from ragjury._records.metric import Aggregate, format_against, format_interval, format_value
from ragjury._records.run import RunInfo
from ragjury._records.stream import QUICK, StreamInfo
from ragjury._render.console import Document, note_lines, number, plain, table
from ragjury._render.scoring import unscored

_MAX_EXAMPLE_LENGTH = 200


def streams_document(streams: Sequence[tuple[StreamInfo, int]]) -> Document:
    """Build the result of `ragjury stream list`, from each stream and its number of records."""
    entries = [
        {"stream": stream.name, "records": records, **asdict(stream.settings)}
        for stream, records in streams
    ]
    rows = [
        [
            stream.name,
            ", ".join(stream.settings.metrics) or QUICK,
            ", ".join(stream.settings.tracked),
            "yes" if stream.settings.mask_pii else "no",
            pluralize(days, "day") if (days := stream.settings.retention_days) else "",
            f"{records:,}",
        ]
        for stream, records in streams
    ]
    shown: RenderableType = plain("No streams yet. Make one with: ragjury stream create NAME")
    if rows:
        shown = table(["Stream", "Metrics", "Tracked", "Masked", "Retention"], ["Records"], rows)
    return Document({"streams": entries}, [shown])


def timeseries_title(series: TimeSeries) -> str:
    """Say how a stream stands against its thresholds."""
    name = series.stream.name
    when = f"in its latest {series.step}"
    match series.health:
        case StreamHealth.SILENT:
            return f"Nothing has been logged to {name} for {pluralize(series.silent_days, 'day')}"
        case StreamHealth.CLEARLY_MISSES:
            metrics = " and ".join(series.missed(clearly=True))
            return f"{name} misses its threshold for {metrics} {when}"
        case StreamHealth.FAILING:
            return f"{name} failed on {series.recent.failed:,} of its {_recent_records(series)}"
        case StreamHealth.NARROWLY_MISSES:
            metrics = " and ".join(series.missed())
            return f"{name} may be missing its threshold for {metrics} {when}"
        case StreamHealth.TOO_FEW_SCORES:
            return f"{name} has too few recent scores to check {' and '.join(series.unverified)}"
        case StreamHealth.MEETS:
            met = sum(tracked.threshold is not None for tracked in series.tracked)
            thresholds = "threshold" if met == 1 else f"{met} thresholds"
            return f"{name} meets its {thresholds} on its {_recent_records(series)}"
        case StreamHealth.UNCHECKED:
            records = pluralize(series.whole.records, "record")
            return f"{name} has {records}, and no threshold to check them against"


def timeseries_notes(series: TimeSeries) -> list[str]:
    """Say what the title leaves out: the failures, and the scores that are missing."""
    recent, whole = series.recent, series.whole
    records = _recent_records(series)
    notes = []
    if recent.failed and series.health != StreamHealth.FAILING:
        notes.append(f"The system failed on {recent.failed:,} of the {records}.")
    elif whole.failed > max(recent.failed, series.max_error_rate * whole.records):
        notes.append(f"In all, the system failed on {whole.failed:,} of {whole.records:,} records.")
    for tracked in series.tracked:
        name = tracked.metric.name
        aggregate = recent.metrics[name]
        is_unverified = name in series.unverified
        if is_unverified and tracked.is_missed(aggregate):
            value = tracked_value(tracked, aggregate)
            notes.append(f"Over the {records}, {name} is {value}, which misses its threshold.")
        elif is_unverified or aggregate.errors or aggregate.pending:
            gaps = unscored(aggregate) or "it has no value"
            notes.append(f"{name} scored {aggregate.scored:,} of the {records}: {gaps}.")
    notes += [f"{name} is tracked, but has scored no record." for name in series.never_scored]
    return notes


def _recent_records(series: TimeSeries) -> str:
    return f"latest {pluralize(series.recent.records, 'record')}"


def tracked_value(tracked: TrackedMetric, aggregate: Aggregate) -> str:
    """Write a value with enough digits to show how it stands against its threshold."""
    if tracked.threshold is None:
        return format_value(aggregate.value, tracked.metric)
    return format_against(aggregate.value, tracked.threshold.limit, tracked.metric)


def traffic_summary(series: TimeSeries) -> str:
    """Say how many answers were logged, for how many users, and since when."""
    whole = series.whole
    traffic = pluralize(whole.records, "answer")
    if whole.users:
        traffic += f" from {pluralize(whole.users, 'user')}"
    return f"{traffic} since {whole.start:%d %B %Y}. Times are in UTC."


def scoring_problem(stream: StreamInfo) -> str:
    """Say why the worker does not score a stream that has a problem."""
    return f"The worker is held up. {stream.problem}"


def timeseries_document(series: TimeSeries) -> Document:
    """Build the result of `ragjury stream show`."""
    thresholds = {
        tracked.metric.name: tracked.threshold
        and tracked.threshold.model_dump(include={"at_least", "at_most"})
        for tracked in series.tracked
    }
    content = {
        "stream": series.run.name,
        "summary": timeseries_title(series),
        "health": series.health.value,
        "step": series.step,
        "thresholds": thresholds,
        "missed": series.missed(),
        "unverified": series.unverified,
        "whole": _period_json(series.whole),
        "periods": [_period_json(period) for period in series.periods],
        "problem": series.stream.problem or None,
        "notes": timeseries_notes(series),
    }
    return Document(content, _timeseries_tables(series))


def _period_json(period: Period) -> dict[str, Any]:
    return asdict(period) | {"start": period.start.isoformat()}


def _timeseries_tables(series: TimeSeries) -> Iterator[RenderableType]:
    yield plain(timeseries_title(series), "bold")
    if series.stream.problem:
        yield plain(scoring_problem(series.stream), "yellow")
    elif series.stream.is_behind:
        yield plain("The newest records wait to be scored. `ragjury worker` does that.", "yellow")
    yield from note_lines(timeseries_notes(series))

    time_format = "%Y-%m-%d %H:%M" if series.step in ("minute", "hour") else "%Y-%m-%d"
    rows = [
        [period.start.strftime(time_format), *_period_cells(series, period)]
        for period in series.periods
        if period.records
    ]
    rows.append(["All", *_period_cells(series, series.whole)])
    metric_headers = [
        f"{tracked.metric.name}\n{tracked.threshold or ''}".strip() for tracked in series.tracked
    ]
    headers = ["Records", "Failed", "Users", *metric_headers, "Clicked", "Thumbs up", "Reports"]
    yield table([f"{series.step.title()} (UTC)"], headers, rows)


def _period_cells(series: TimeSeries, period: Period) -> list[str]:
    cells = [f"{period.records:,}", f"{period.failed:,}", number(period.users, ",")]
    for tracked in series.tracked:
        aggregate = period.metrics[tracked.metric.name]
        cell = tracked_value(tracked, aggregate)
        if aggregate.low is not None:
            cell += f" ({format_interval(aggregate, tracked.metric)})"
        if aggregate.scored < period.records:
            cell += f" on {aggregate.scored:,}"
        cells.append(f"✕ {cell}" if tracked.is_missed(aggregate) else cell)
    thumbs = period.thumbs_up
    cells.append(format_value(period.click_through.value, CLICK_THROUGH))
    cells.append(f"{format_value(thumbs.value, THUMBS_UP)} of {thumbs.scored:,}")
    cells.append(str(period.reports))
    return cells


def no_problem_reports(run: RunInfo) -> str:
    """Say on how many answers nobody has reported a problem."""
    return f"Nobody has reported a problem with the {pluralize(run.cases, 'answer')} of {run.name}."


def problem_reports_document(run: RunInfo, reports: Sequence[ProblemReport]) -> Document:
    """Build the result of `ragjury stream reports`."""
    entries = [_problem_report_json(report) for report in reports]
    rows = [
        [*(entry[key] for key in ("report", "state", "time", "id")), entry["text"] or "(erased)"]
        for entry in entries
    ]
    shown: RenderableType = plain(no_problem_reports(run))
    if rows:
        shown = table(["Report", "State", "Time", "Record", "Text"], [], rows)
    return Document({"reports": entries}, [shown])


def _problem_report_json(report: ProblemReport) -> dict[str, Any]:
    resolution = report.resolution
    unresolved = "open" if report.is_open else "erased"
    return {
        "report": report.number,
        "id": report.record_id,
        "text": report.text,
        "time": report.created_at.isoformat(timespec="seconds"),
        "state": "resolved" if resolution else unresolved,
        "upheld": report.upheld,
        "resolved_by": resolution.reviewer if resolution else None,
        "comment": resolution.label.comment if resolution else None,
    }


def drift_title(drift: Drift) -> str:
    """Say whether the questions have drifted."""
    if not drift.drifted:
        sizes = f"{len(drift.current_questions):,} questions against {len(drift.base_questions):,}"
        return f"No drift shows in {sizes}"
    if drift.new_topics:
        return f"The questions have drifted, with {pluralize(len(drift.new_topics), 'new topic')}"
    return "The questions have drifted"


def drift_summary(drift: Drift) -> str:
    """Say what was compared, how far apart it is, and what the test could have missed."""
    measure = "their words" if drift.embeddings == "words" else f"embeddings of {drift.embeddings}"
    chance = "which chance would rarely give" if drift.drifted else "which could be chance"
    summary = (
        f"{len(drift.base_questions):,} questions of {drift.base.name} and "
        f"{len(drift.current_questions):,} of {drift.current.name} lie "
        f"{drift.shift.distance:.3f} apart by {measure}, {chance} (p = {drift.shift.p:.3f})."
    )
    if drift.topics:
        return summary
    if drift.drifted:
        return f"{summary} No single topic accounts for it."
    if min_size := drift.shift.min_spot_size:
        return (
            f"{summary} A new topic of under {min_size} questions, or a scattered one, "
            "may go undetected."
        )
    return f"{summary} With so few questions, a single new topic may go undetected."


def drift_notes(drift: Drift) -> list[str]:
    """List the warnings about a drift test."""
    if not drift.shared_records:
        return []
    shared = pluralize(drift.shared_records, "record")
    return [f"The two sides share {shared}, which hides some drift."]


def drift_document(drift: Drift) -> Document:
    """Build the result of `ragjury drift`."""
    topics = [
        {
            "name": topic.name,
            "change": topic.change.value,
            "base_share": topic.base_share,
            "current_share": topic.current_share,
            "low": topic.low,
            "high": topic.high,
            "adjusted_p": topic.adjusted_p,
            "examples": [
                {"id": question.case_id, "question": question.text} for question in topic.examples
            ],
        }
        for topic in drift.topics
    ]
    content = {
        "base": drift.base.name,
        "current": drift.current.name,
        "drifted": drift.drifted,
        "p": drift.shift.p,
        "distance": drift.shift.distance,
        "embeddings": drift.embeddings,
        "questions": {"base": len(drift.base_questions), "current": len(drift.current_questions)},
        "topics": topics,
        "summary": f"{drift_title(drift)}. {drift_summary(drift)}",
        "notes": drift_notes(drift),
    }
    return Document(content, _drift_tables(drift))


def _drift_tables(drift: Drift) -> Iterator[RenderableType]:
    yield plain(drift_title(drift), "bold")
    yield plain(drift_summary(drift))
    yield from note_lines(drift_notes(drift))
    if drift.topics:
        rows = [
            [
                topic.name,
                topic.change,
                topic.examples[0].text[:_MAX_EXAMPLE_LENGTH],
                f"{topic.base_share:.1%}",
                f"{topic.current_share:.1%}",
            ]
            for topic in drift.topics
        ]
        yield table(["Topic", "Change", "For example"], ["Before", "Now"], rows)


def sample_summary(sample: TrafficSample) -> str:
    """Say what a sample of the traffic added to a dataset."""
    return (
        f"Added {pluralize(sample.cases, 'silver case')} to {sample.version.reference}, from "
        f"{pluralize(sample.topics, 'topic')} and {pluralize(sample.documents, 'document')}. "
        "Their references are the system's own answers: check them on the Datasets page."
    )


def sample_json(sample: TrafficSample) -> dict[str, Any]:
    """Build what `ragjury stream sample --json` prints."""
    return {
        "version": sample.version.number,
        "cases": sample.cases,
        "topics": sample.topics,
        "documents": sample.documents,
        "dataset": sample.version.dataset,
    }
