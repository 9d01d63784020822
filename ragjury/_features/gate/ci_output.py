"""A gate's outcome for CI systems: JUnit XML and Markdown."""

import re
from xml.etree import ElementTree

from ragjury._features.gate.result import GateOutcome

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def gate_junit(assessment: GateOutcome) -> str:
    """A test a check. A default criterion that was not measured is a skipped one."""
    lines = assessment.lines
    skipped = [line for line in lines if not line.fails and line.status != "met"]
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name=f"RagJury: {assessment.run.name}")
    for element in (suites, suite):
        element.attrib |= {"tests": str(len(lines)), "skipped": str(len(skipped)), "errors": "0"}
        element.set("failures", str(sum(line.fails for line in lines)))
    for line in lines:
        case = ElementTree.SubElement(suite, "testcase", name=line.title, classname="ragjury.gate")
        if line.fails or line in skipped:
            kind = "failure" if line.fails else "skipped"
            ElementTree.SubElement(case, kind, message=line.detail).text = line.detail
        else:
            ElementTree.SubElement(case, "system-out").text = line.detail
    ElementTree.SubElement(suite, "system-out").text = "\n".join(assessment.warnings)
    ElementTree.indent(suites)
    text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(suites, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def gate_markdown(assessment: GateOutcome) -> str:
    rows = [
        f"| {'❌' if line.fails else '✅' if line.status == 'met' else '➖'} {line.status} "
        f"| {_text(line.title)} | {_text(line.detail)} |"
        for line in assessment.lines
    ]
    table = "\n".join(["| Outcome | Check | Detail |", "|---|---|---|", *rows])
    parts = [
        f"## {_text(assessment.title)}",
        table,
        *(f"> {_text(text)}" for text in assessment.warnings),
    ]
    return "\n\n".join(parts) + "\n"


def _text(text: str) -> str:
    """As text: no markup, and none of the links and mentions that hosts make by themselves."""
    escaped = re.sub(r"[\\`*\[\]<>|~$&#]|(?<!\w)_+|_+(?!\w)", _escape, " ".join(text.split()))
    return re.sub(r"(?<=@)(?=[A-Za-z])|(?<=:)(?=//)|(?<=www)(?=\.)", "\u200b", escaped)


def _escape(marks: re.Match[str]) -> str:
    return "".join(f"\\{mark}" for mark in marks[0])
