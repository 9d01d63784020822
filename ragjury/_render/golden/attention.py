"""What needs attention in a dataset, in words and as a terminal table."""

from textwrap import shorten

from rich.console import RenderableType

from ragjury._features.datasets import Attention, Check, Concern, Finding
from ragjury._formatting import format_list, pluralize
from ragjury._render.console import Document, line, table

TITLES = {
    Concern.DUPLICATE: "Duplicate questions",
    Concern.NO_REFERENCE: "Cases with no reference",
    Concern.NO_PASSAGE: "Cases with no passage",
    Concern.PASSAGE_GONE: "Passages that are gone",
    Concern.UNSUPPORTED: "References that their passages may not support",
    Concern.UNCOVERED: "Documents that no case covers",
}
# What each check looks at.
_CHECKED = {
    Concern.DUPLICATE: "question",
    Concern.NO_REFERENCE: "answerable case",
    Concern.NO_PASSAGE: "answerable case",
    Concern.PASSAGE_GONE: "citing case",
    Concern.UNSUPPORTED: "case",
    Concern.UNCOVERED: "document",
}
DETECTOR_CAVEAT = (
    "The grounding detector compares words, so it may doubt a reference in other words or in "
    "another language, and may miss a wrong one that uses the passage's."
)


def attention_title(attention: Attention) -> str:
    """How much needs attention."""
    if attention.count:
        verb = "needs" if attention.count == 1 else "need"
        return f"{pluralize(attention.count, 'thing')} {verb} attention"
    if not attention.cases:
        return "There is no case to check yet"
    made = sum(1 for check in attention.checks.values() if check.checked)
    return f"Nothing was found by the {made} of {len(attention.checks)} checks that could be made"


def describe_check(attention: Attention, concern: Concern, check: Check) -> str:
    """How many a check found, among how many; or why it could not be made."""
    if check.checked:
        return f"{len(check.findings) or 'None'} of {pluralize(check.checked, _CHECKED[concern])}"
    needs_corpus = concern in (Concern.NO_PASSAGE, Concern.PASSAGE_GONE, Concern.UNCOVERED)
    if needs_corpus and not attention.corpus:
        return "Not checked: the dataset has no corpus"
    if concern is Concern.UNSUPPORTED:
        return "Not checked: no case has both a reference and a passage's text"
    return f"Not checked: there is no {_CHECKED[concern]}"


def describe_finding(concern: Concern, finding: Finding) -> str:
    """The evidence for one finding, where it needs any."""
    if concern is Concern.DUPLICATE:
        return f"The case {finding.evidence[0]} asks the same."
    if concern is Concern.PASSAGE_GONE:
        return f"The corpus has lost or changed {format_list(finding.evidence, 3)}."
    if concern is Concern.UNSUPPORTED:
        return f"The reference: {shorten(finding.evidence[0], 300, placeholder=' …')}"
    return ""


def attention_document(attention: Attention) -> Document:
    """The result of `ragjury dataset attention`."""
    checks = attention.checks.items()
    findings = [(concern, finding) for concern, check in checks for finding in check.findings]
    content = {
        "dataset": attention.dataset,
        "corpus": attention.corpus,
        "cases": attention.cases,
        "checked": {concern.value: check.checked for concern, check in checks},
        "findings": [
            {"concern": concern.value, **finding._asdict(), "evidence": list(finding.evidence)}
            for concern, finding in findings
        ],
    }
    summary = [[TITLES[concern], describe_check(attention, concern, c)] for concern, c in checks]
    parts: list[RenderableType] = [
        line(f"{attention.dataset}: {attention_title(attention)}."),
        table(["Check", "Found"], [], summary),
    ]
    if findings:
        rows = [
            [concern.value, found.subject, found.question or "", describe_finding(concern, found)]
            for concern, found in findings
        ]
        parts.append(table(["Concern", "Case or document", "Question", "Evidence"], [], rows))
    notes = [DETECTOR_CAVEAT] if attention.checks[Concern.UNSUPPORTED].findings else []
    return Document(content, parts, notes)
