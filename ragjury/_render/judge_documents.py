"""The judge workbench's results as the commands give them: JSON, and tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.judges import (
    Bias,
    Check,
    Disagreement,
    JudgeReport,
    Lesson,
    Outcome,
    PartAgreement,
    Preference,
    VersionComparison,
)
from ragjury._records.case import Case
from ragjury._records.judge import JudgeVersion, NamedJudge
from ragjury._records.llm import Usage
from ragjury._records.rubric import Criterion, in_words
from ragjury._render import judges as wording
from ragjury._render.console import Document, line, table, with_interval
from ragjury._render.experiments import clipped
from ragjury._statistics.intervals import Estimate

_MAX_PRINTED_ROWS = 20
_MAX_TEXT_WIDTH = 240


def _estimate(estimate: Estimate) -> dict[str, float | None]:
    return dict(zip(("value", "low", "high"), estimate, strict=True))


def _version(version: JudgeVersion) -> dict[str, Any]:
    definition = version.definition
    return {
        "version": version.number,
        "question": definition.question,
        "instructions": definition.instructions,
        "model": definition.model,
        "temperature": definition.temperature,
        "examples": [
            {"item": each.item, "case": each.shown, "label": each.label, "reason": each.reason}
            for each in definition.examples
        ],
        "origin": version.origin.value,
        "parent": version.parent,
        "author": version.author,
        "created": version.created_at.isoformat(timespec="seconds"),
    }


def _judge(judge: NamedJudge) -> dict[str, Any]:
    return {
        "judge": judge.name,
        "criterion": judge.criterion.name,
        "mode": judge.mode,
        "queue": judge.queue,
        "in_force": judge.number_in_force,
    }


def _comparison(comparison: VersionComparison | None) -> dict[str, Any] | None:
    if comparison is None:
        return None
    kappas = comparison.kappas
    return {
        "base": comparison.base,
        "candidate": comparison.candidate,
        "labels": comparison.labels,
        "verdict": comparison.verdict,
        "base_kappa": kappas.base,
        "candidate_kappa": kappas.candidate,
        "difference": _estimate((kappas.candidate - kappas.base, kappas.low, kappas.high)),
        "p": kappas.p,
        "base_failures": comparison.base_failures,
        "candidate_failures": comparison.candidate_failures,
    }


def _part(agreement: PartAgreement) -> dict[str, Any]:
    return {
        "labels": agreement.labels,
        "questions": agreement.questions,
        "judged": agreement.judged,
        "errors": agreement.errors,
        "too_few_labels": agreement.has_too_few_labels,
        "kappa": _estimate(agreement.kappa),
        "same": _estimate(agreement.same),
        "true_positive_rate": _estimate(agreement.true_positive_rate),
        "true_negative_rate": _estimate(agreement.true_negative_rate),
        "confusion": agreement.confusion,
        "recalls": list(map(_estimate, agreement.recalls)),
    }


def list_document(judges: Sequence[NamedJudge], *lines: str) -> Document:
    """The result of `ragjury judge list`."""
    rows = [
        [
            j.name,
            j.criterion.name,
            j.mode,
            j.queue or "",
            j.in_force.definition.model,
            f"{j.number_in_force} of {len(j.versions)}",
        ]
        for j in judges
    ]
    listed = table(["Judge", "Criterion", "Judges", "Queue", "Model"], ["In force"], rows)
    parts = [*map(line, lines), listed if judges else "There is no named judge."]
    return Document({"judges": list(map(_judge, judges))}, parts)


def report_document(report: JudgeReport, *notes: str, usage: Usage | None = None) -> Document:
    """The result of the commands that show, change or measure a judge."""
    judge = report.judge
    title, lead = wording.report_heading(report)
    warnings = list(wording.report_warnings(report))
    content = (
        _judge(judge)
        | _version(report.version)
        | {
            "summary": f"{title}. {lead}",
            "versions": list(map(_version, judge.versions)),
            "classes": [answer for answer, _ in judge.criterion.choices],
            **{part.value: _part(agreement) for part, agreement in report.parts.items()},
            "between_reviewers": _estimate(report.between_reviewers) | {"items": report.overlap},
            "model_labelled": bool(report.labels and report.labels.is_model_labelled),
            "looks": report.looks,
            "comparison": _comparison(report.comparison),
            "recommended": report.recommended,
            "usage": asdict(usage or Usage()),
            "warnings": warnings,
        }
    )
    if report.labels is None:
        content |= {"development": None, "test": None}
    return Document(content, [line(title), line(lead), *_report_parts(report)], notes, warnings)


def _report_parts(report: JudgeReport) -> Iterator[RenderableType]:
    judge = report.judge
    if report.labels:
        headers = ["Judged", wording.kappa_name(judge.criterion).capitalize()]
        headers += ["True positive rate", "True negative rate"]
        rows = (
            [
                part,
                f"{agreement.judged:,} of {agreement.labels:,}",
                with_interval(agreement.kappa),
                wording.percent(agreement.true_positive_rate),
                wording.percent(agreement.true_negative_rate),
            ]
            for part, agreement in report.parts.items()
        )
        yield table(["Part"], headers, rows)
        for part, agreement in report.parts.items():
            if agreement.judged:
                yield _confusion_table(f"Label, in the {part} part", judge.criterion, agreement)
        yield line(wording.positive_meaning(judge.criterion))
        yield f"{wording.reviewers_text(report)} {wording.looks_text(report.looks)}"
    if report.comparison:
        recommended = f" Version {report.recommended} is recommended." if report.recommended else ""
        yield f"{wording.comparison_text(report.comparison)}{recommended}"
    versions = (
        [
            f"{v.number}{' (in force)' if v.number == judge.number_in_force else ''}",
            wording.ORIGINS[v.origin],
            v.definition.model,
            clipped(v.definition.instructions, _MAX_TEXT_WIDTH),
            len(v.definition.examples),
        ]
        for v in judge.versions
    )
    yield table(["Version", "Origin", "Model", "Instructions"], ["Examples"], versions)


def _confusion_table(corner: str, criterion: Criterion, agreement: PartAgreement) -> RenderableType:
    names = wording.class_names(criterion)
    rows = (
        [name, *counts, wording.percent(recall)]
        for name, counts, recall in zip(names, agreement.confusion, agreement.recalls, strict=True)
    )
    return table([corner], [*(f"Judge: {name}" for name in names), "The same"], rows)


def diff_document(
    judge: NamedJudge,
    base: JudgeVersion,
    candidate: JudgeVersion,
    comparison: VersionComparison | None,
) -> Document:
    """The result of `ragjury judge diff`."""
    changes = wording.version_changes(judge, base, candidate)
    content: dict[str, Any] = {
        "judge": judge.name,
        "base": _version(base),
        "candidate": _version(candidate),
    }
    content |= {"changes": changes, "comparison": _comparison(comparison)}
    tested = wording.comparison_text(comparison) if comparison else wording.NOT_BOTH_TESTED
    return Document(content, [*map(line, changes), "", tested])


def disagreements_document(
    judge: NamedJudge, version: JudgeVersion, found: Sequence[Disagreement], judged: int
) -> Document:
    """The result of `ragjury judge disagreements`."""
    rows = [_disagreement(judge.criterion, disagreement) for disagreement in found]
    printed = map(_disagreement_cells, rows[:_MAX_PRINTED_ROWS])
    summary = (
        f"Version {version.number} differs on {len(rows):,} of the {judged:,} cases of the "
        "development part that it has judged."
    )
    parts: list[RenderableType] = [summary]
    if rows:
        parts.append(table(["Item", "Question", "Answer", "Label", "Judge"], [], printed))
    notes = (
        [f"The first {_MAX_PRINTED_ROWS} are shown; --json has all."]
        if rows[_MAX_PRINTED_ROWS:]
        else []
    )
    content = {
        "judge": judge.name,
        "version": version.number,
        "judged": judged,
        "disagreements": rows,
    }
    return Document(content, parts, notes)


def _both_answers(row: Mapping[str, Any]) -> str:
    first, second = (
        clipped(row[key] or "", _MAX_TEXT_WIDTH // 2 - 4) for key in ("answer", "rival_answer")
    )
    return f"A: {first} B: {second}"


def _disagreement_cells(row: Mapping[str, Any]) -> list[str]:
    verdict = "failed" if row["verdict"] is None else in_words(row["verdict"])
    texts = [
        str(row["item"]),
        row["question"] or "",
        (row["answer"] or "") if row["rival_answer"] is None else _both_answers(row),
        f"{in_words(row['label'])}. {' '.join(row['comments'])}",
        f"{verdict}. {row['reasoning']}",
    ]
    return [clipped(text, _MAX_TEXT_WIDTH) for text in texts]


def _disagreement(criterion: Criterion, disagreement: Disagreement) -> dict[str, Any]:
    labelled = disagreement.labelled
    content, reviews = labelled.content, labelled.reviews
    return {
        "item": content.id,
        "run": content.runs[0],
        "id": content.case.id,
        "question": content.case.question,
        "answer": content.passage.text if content.passage else content.case.answer,
        "rival_answer": content.cases[1].answer if content.cases[1:] else None,
        "label": labelled.label,
        "labels": reviews.answers(criterion),
        "comments": [
            text
            for stored in reviews.labels + reviews.adjudications
            for text in labelled.comments_of(stored)
        ],
        "verdict": disagreement.verdict.answer,
        "reasoning": disagreement.verdict.reasoning,
        "awaits_adjudication": reviews.has_new_flag,
    }


def lesson_document(lesson: Lesson) -> Document:
    """The result of `ragjury judge learn`."""
    summary, notes = wording.lesson_text(lesson), wording.lesson_notes(lesson)
    is_improved = lesson.outcome is Outcome.IMPROVED
    content = {
        "judge": lesson.judge,
        "summary": summary,
        "improved": is_improved,
        "outcome": lesson.outcome.value,
        "base": lesson.base,
        "proposed": lesson.proposed,
        "comparison": _comparison(lesson.comparison),
        "candidates": lesson.candidates,
        "usage": asdict(lesson.usage),
        "notes": notes,
    }
    advice = [f"`ragjury judge restore {lesson.judge!r} {lesson.proposed}` puts it in force."]
    return Document(
        content,
        map(line, [summary, *(advice if is_improved and lesson.is_base_in_force else [])]),
        notes,
    )


def bias_document(bias: Bias, usage: Usage, note: str) -> Document:
    """The result of `ragjury judge bias`."""
    findings = wording.bias_findings(bias)
    title = wording.bias_title(findings)
    content: dict[str, Any] = {
        "judge": bias.judge.name,
        "version": bias.version.number,
        "summary": title,
    }
    for name in ("length", "changed_by_order", "favours_first", "consistency"):
        probe = getattr(bias, name)
        content[name] = probe and _estimate(probe.estimate) | {"cases": probe.cases}
    rows = ([finding.name, finding.figure, finding.meaning] for finding in findings)
    shown = table(["Check", "Figure and 95% interval", "Meaning"], [], rows)
    return Document(content | {"usage": asdict(usage)}, [f"{title}.", shown], [note])


def _check(check: Check) -> dict[str, Any]:
    """A judged metric's agreement with people, for JSON."""
    is_checked = check.estimate[0] is not None and not check.is_model_labelled
    return {
        "checked": is_checked,
        "summary": wording.check_text(check),
        "statistic": "kappa" if check.judge else "spearman",
        **_estimate(check.estimate),
        "labels": check.labels,
        "failures": check.failures,
        "judge": check.judge,
        "version": check.version,
    }


def with_runs_checks(document: Document, by_run: Mapping[str, Mapping[str, Check]]) -> Document:
    """Add to a result about several runs how well any judged metrics agree with people."""
    if judged := {run: _checks(checks) for run, checks in by_run.items() if checks}:
        document["agreement_with_people"] = judged
    notes = (note for checks in by_run.values() for note in wording.check_notes(checks))
    document.parts += map(line, dict.fromkeys(notes))
    return document


def with_checks(document: Document, checks: Mapping[str, Check]) -> Document:
    """Add to a result how well each of its judged metrics agrees with people, if it has any."""
    if checks:
        document["agreement_with_people"] = _checks(checks)
    document.parts += map(line, wording.check_notes(checks))
    return document


def _checks(checks: Mapping[str, Check]) -> dict[str, Any]:
    return {name: _check(check) for name, check in checks.items()}


def preference_document(
    preference: Preference, cases: Mapping[int, Case], check: Check, usage: Usage, note: str
) -> Document:
    """The result of `ragjury judge pairwise`."""
    title, lead = wording.preference_heading(preference)
    win_rate = preference.win_rate
    winners = {"A": win_rate.first, "B": win_rate.second}
    content = {
        "judge": preference.judge.name,
        "version": preference.version.number,
        "summary": f"{title}. {lead}",
        "base": win_rate.second,
        "candidate": win_rate.first,
        "preferred": win_rate.preferred_run,
        "win_rate": asdict(win_rate.rate),
        "wins": win_rate.wins,
        "ties": win_rate.ties,
        "losses": win_rate.losses,
        "flips": preference.flips,
        "agreement_with_people": _check(check),
        "cases": [
            {
                "id": cases[item.output_ids[0]].id,
                "winner": winners.get(str(verdict.answer)),
                "flipped": verdict.has_flipped,
                "failed": verdict.answer is None,
                "reasoning": verdict.reasoning,
            }
            for item, verdict in sorted(
                preference.verdicts.items(), key=lambda pair: pair[0].output_ids[0]
            )
        ],
        "usage": asdict(usage),
    }
    notes = [*wording.check_notes({preference.judge.name: check}), note]
    return Document(content, [line(title), line(lead)], notes)
