"""Queues, agreement and promotions, in words and as terminal tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from rich.console import RenderableType

from ragjury._features.review import (
    RELIABLE_ALPHA,
    TENTATIVE_ALPHA,
    AgreementReport,
    CriterionAgreement,
    ItemFilter,
    ItemKind,
    Promotion,
    QueueAddition,
    WinRate,
)
from ragjury._formatting import pluralize, short_repr
from ragjury._records.metric import digits_against
from ragjury._records.review import Draw, Queue, QueueProgress
from ragjury._render.console import number, plain, table
from ragjury._render.labels import controls as control_wording
from ragjury._statistics.agreement import MIN_ITEMS_FOR_INTERVAL

_MEANING_OF_GRADE = {
    "reliable": "They agree well enough to rely on these labels.",
    "tentative": "They agree well enough for tentative conclusions only.",
    "weak": "Beyond chance they agree too little to rely on one label; sharpen the anchors.",
}


def describe_draw(draw: Draw) -> str:
    """How one batch of items came into a queue."""
    if draw.description:
        return draw.description
    if draw.is_reuse:
        return f"The same cases of {draw.runs[0]}, with the labels of its unchanged answers reused."
    if draw.method == "imported":
        return f"Imported from {draw.file}."
    if draw.file is not None:
        return f"Imported from {draw.file}: {describe_imported_sampling(draw)}."

    if draw.lowest:
        amount = f"The worst {draw.size} by {draw.lowest}"
    elif draw.stratify_by:
        amount = f"A random {draw.size} (seed {draw.seed}, stratified by {draw.stratify_by})"
    elif draw.size:
        amount = f"A random {draw.size} (seed {draw.seed})"
    else:
        amount = "All"
    cases = "the filtered cases" if draw.is_filtered else "the cases"
    reviewers = pluralize(draw.overlap, "reviewer")
    if draw.overlap > 1 and draw.overlap_share < 1:
        reviewers += f" on {draw.overlap_share:.0%} of the items"
    return f"{amount} of {cases} of {', '.join(draw.runs)}, for {reviewers}."


def describe_imported_sampling(draw: Draw) -> str:
    """How the answers of an imported file had been sampled, as words that can follow a colon."""
    picking = {"lowest": "worst first", "filter": "by a filter"}
    if draw.method in picking:
        return f"answers that were picked {picking[draw.method]}, not at random"
    size = draw.size or 0
    sample = f"all {pluralize(size, 'answer')}" if draw.method == "all" else f"a random {size:,}"
    if absent := sum(count for _, count in draw.absent):
        sample = f"{size - absent:,.0f} of {sample}"
    strata = f", stratified by {draw.stratify_by}" if draw.stratify_by else ""
    return f"{sample} of {', '.join(draw.runs)}{strata}"


def describe_addition(addition: QueueAddition) -> str:
    """What was added to a queue."""
    text = f"Added {pluralize(addition.new_items, 'item')} to {short_repr(addition.queue.name)}"
    if addition.present_items:
        text += f"; {addition.present_items:,} were in it already"
    text += f". The queue asks for {pluralize(addition.new_slots, 'more label')}."
    if addition.controls:
        text += f" {control_wording.describe_change(addition.queue.name, addition.controls)}"
    return text


def addition_notes(addition: QueueAddition) -> list[str]:
    """What could not be added to a queue, and why it got more items than were asked for."""
    notes = []
    if addition.whole_units:
        notes.append(
            f"The sample of {addition.whole_units:,} has each case with all its repeats, and each "
            "conversation with all its turns."
        )
    if addition.unpaired_cases:
        cases = pluralize(addition.unpaired_cases, "case")
        notes.append(f"Left out {cases} that only one of the runs has.")
    if addition.textless_passages:
        passages = pluralize(addition.textless_passages, "passage")
        notes.append(f"Left out {passages} with an id but no text to read.")
    if addition.controls:
        notes += control_wording.change_notes(addition.controls)
    return notes


def addition_to_dict(addition: QueueAddition) -> dict[str, Any]:
    """The JSON of `review create`."""
    return {
        "queue": addition.queue.name,
        "added": addition.new_items,
        "present": addition.present_items,
        "controls": addition.controls.count if addition.controls else None,
        "notes": addition_notes(addition),
    }


def queues_to_dict(
    queues: Sequence[tuple[Queue, QueueProgress]], stuck_counts: Mapping[str, int]
) -> dict[str, Any]:
    """The JSON of `review list`."""
    rows = [
        {
            "queue": queue.name,
            "mode": queue.mode,
            "rubric": f"{queue.rubric.name}@{queue.rubric_version}",
            "state": queue.state,
            **asdict(progress),
            "stuck": stuck_counts[queue.name],
        }
        for queue, progress in queues
    ]
    return {"queues": rows}


def queues_table(
    queues: Sequence[tuple[Queue, QueueProgress]], stuck_counts: Mapping[str, int]
) -> RenderableType:
    """The queues and their progress."""
    rows = [list(row.values()) for row in queues_to_dict(queues, stuck_counts)["queues"]]
    number_headers = ["Items", "Labels needed", "Given", "Leased", "Stuck"]
    return table(["Queue", "Mode", "Rubric", "State"], number_headers, rows)


def describe_promotion(promotion: Promotion) -> str:
    """Which passage grades went into a dataset's draft, and which did not."""
    text = (
        f"Promoted {pluralize(promotion.promoted_grades, 'grade')}, "
        f"which changed {pluralize(promotion.changed_cases, 'case')}."
    )
    if promotion.unsettled:
        text += f" Left out {promotion.unsettled:,} that need an adjudication or more labels."
    if promotion.unmatched:
        text += (
            f" Left out {promotion.unmatched:,} whose passage has no id, "
            "or whose question is not in this dataset."
        )
    return text


def agreement_headline(report: AgreementReport) -> str:
    """The agreement on all criteria, in one line."""
    grades = list(report.grades.values())
    if not grades:
        return "It is too early to tell how well reviewers agree"
    if len(report.criteria) == 1:
        return f"Agreement is {grades[0]}"
    worst = next(grade for grade in ("weak", "tentative", "reliable") if grade in grades)
    headline = f"Agreement is {worst} on {grades.count(worst)} of {len(report.criteria)} criteria"
    if ungraded := len(report.criteria) - len(grades):
        headline += f"; {ungraded} cannot be measured yet"
    return headline


def alpha_text(agreement: CriterionAgreement, form: str) -> str:
    """Write alpha with enough digits to show why it has its grade."""
    if agreement.alpha is None:
        return "–"
    text = format(agreement.alpha, f"z{form}")
    for limit in (TENTATIVE_ALPHA, RELIABLE_ALPHA):
        text = digits_against(agreement.alpha, limit, text)
    return text


def disputes_lead(report: AgreementReport) -> str:
    """Say on how many items reviewers could have differed."""
    compared = max((agreement.items for agreement in report.criteria.values()), default=0)
    if not compared:
        return "No item has two labels, so only flags can show here."
    return (
        f"Differences on the {pluralize(compared, 'item')} with two or more labels, and flags, "
        "widest first."
    )


def describe_agreement(agreement: CriterionAgreement) -> str:
    """What the agreement on one criterion means."""
    if agreement.raw is None:
        return "No item has two labels yet, so agreement cannot be measured."
    if agreement.grade == "undefined":
        return "Every label is the same, so agreement cannot be distinguished from chance."
    if agreement.grade == "too early":
        return f"With under {MIN_ITEMS_FOR_INTERVAL} items labelled twice, it is too early to tell."

    sentences = [
        f"Two reviewers give the same answer {agreement.raw:.0%} of the time.",
        _MEANING_OF_GRADE[agreement.grade],
    ]
    if agreement.low is None or agreement.high is None:
        sentences.append("With no disagreement to resample, there is no interval.")
    elif agreement.is_grade_uncertain:
        sentences.append("More overlap could change that.")
    return " ".join(sentences)


def describe_reviewer(report: AgreementReport, reviewer: str) -> str:
    """A reviewer's number of labels, their pace, and their largest clear leniency."""
    stats = report.reviewers[reviewer]
    work = f"Gave {pluralize(stats.labels, 'label')}"
    if stats.median_seconds is not None:
        work += f", typically in {stats.median_seconds:.1f} s"

    leniencies = report.leniency_of(reviewer)
    if not leniencies:
        return f"{work}."
    clear = {
        name: leniency.value or 0 for name, leniency in leniencies.items() if leniency.is_clear
    }
    if not clear:
        shared = max(leniency.items for leniency in leniencies.values())
        items = pluralize(shared, "shared item")
        if shared < MIN_ITEMS_FOR_INTERVAL:
            return f"{work}. With {items}, it is too early to tell their leniency."
        return f"{work}. On {items}, not clearly stricter or more lenient than the others."
    criterion = max(clear, key=lambda name: abs(clear[name]))
    tendency = "More lenient" if clear[criterion] > 0 else "Stricter"
    return (
        f"{work}. {tendency} than the others on {criterion}, "
        f"by {abs(clear[criterion]):.2f} on average."
    )


def describe_win_rate(win_rate: WinRate) -> str:
    """Which of two runs reviewers prefer, and how clearly."""
    rate = win_rate.rate
    if rate.value is None or rate.low is None or rate.high is None:
        return "No pair has been labelled yet."
    return (
        f"{win_rate.preferred_run or 'Neither run'} is clearly preferred: "
        f"{win_rate.first} wins {rate.value:.0%} against {win_rate.second} "
        f"(95% interval {rate.low:.0%} to {rate.high:.0%}; "
        f"won {win_rate.wins}, tied {win_rate.ties}, lost {win_rate.losses})."
    )


def agreement_to_dict(report: AgreementReport) -> dict[str, Any]:
    """The JSON of `review agreement`."""
    return {
        "queue": report.queue,
        "summary": agreement_headline(report),
        "criteria": {
            name: asdict(agreement) | {"summary": describe_agreement(agreement)}
            for name, agreement in report.criteria.items()
        },
        "reviewers": {
            name: asdict(stats) | {"summary": describe_reviewer(report, name)}
            for name, stats in report.reviewers.items()
        },
        "win_rates": {name: asdict(win_rate) for name, win_rate in report.win_rates.items()},
        "open_disputes": report.open_disputes,
        "controls": control_wording.accuracy_to_dict(report.controls),
    }


def agreement_tables(report: AgreementReport) -> Iterator[RenderableType]:
    """What `review agreement` prints."""
    yield plain(f"Queue {report.queue}. {agreement_headline(report)}.", "bold")
    for name, win_rate in report.win_rates.items():
        yield plain(f"{name}: {describe_win_rate(win_rate)}")
    yield _alpha_table(report)
    for name, agreement in report.criteria.items():
        yield plain(f"{name}: {describe_agreement(agreement)}")
    if report.kappas:
        yield _kappa_table(report)
    for reviewer in report.reviewers:
        yield plain(f"{reviewer}: {describe_reviewer(report, reviewer)}")
    yield from control_wording.accuracy_tables(report.controls)


def _alpha_table(report: AgreementReport) -> RenderableType:
    rows = [
        [
            name,
            agreement.level,
            alpha_text(agreement, ".3f"),
            _alpha_interval(agreement),
            number(agreement.raw, ".0%"),
            agreement.items,
            agreement.reviewers,
        ]
        for name, agreement in report.criteria.items()
    ]
    number_headers = ["Alpha", "95% interval", "Same answer", "Items", "Reviewers"]
    return table(["Criterion", "Level"], number_headers, rows)


def _alpha_interval(agreement: CriterionAgreement) -> str:
    if agreement.low is None:
        return "–"
    return f"{number(agreement.low)} to {number(agreement.high)}"


def _kappa_table(report: AgreementReport) -> RenderableType:
    rows = []
    for names, by_criterion in report.kappas.items():
        row = [", ".join(names)]
        for criterion in report.criteria:
            pair = by_criterion.get(criterion)
            row.append(f"{number(pair.kappa)} ({pair.items})" if pair else "–")
        rows.append(row)
    return table(["Cohen's kappa (items)"], list(report.criteria), rows)


def describe_items(item_filter: ItemFilter, count: int) -> str:
    """Say which of a queue's items a list holds."""
    items = pluralize(count, "item")
    if item_filter.kind == ItemKind.ALL:
        return f"{items} in this queue"
    who = " and ".join(item_filter.reviewers)
    if item_filter.kind == ItemKind.SKIPPED:
        return f"{items} that {who or 'a reviewer'} skipped"
    if item_filter.kind == ItemKind.SHARED and len(item_filter.reviewers) < 2:
        who = f"{who} and another reviewer" if who else "two or more reviewers"
    criterion = f", on {item_filter.criterion.name}" if item_filter.criterion else ""
    return f"{items} that {who or 'a reviewer'} labelled{criterion}"
