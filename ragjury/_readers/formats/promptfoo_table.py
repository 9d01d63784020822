"""promptfoo's table, as CSV or as a sheet: a row for each test, and a column for each prompt.

It follows `outputToSimpleString` and `buildCsvHeaders` in promptfoo's source. Older versions write
the verdict, the scores and the reason into the output's cell. Newer ones give each a column.
"""

import re
from collections.abc import Sequence
from typing import Any

from ragjury._readers.cells import Cells
from ragjury._readers.formats import adapter, promptfoo
from ragjury._readers.formats.adapter import Adapter, Record
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table, is_blank

_HEADER = re.compile(r"\[[^\n]+?\] .+", re.DOTALL)  # [PROVIDER] PROMPT
_CELL = re.compile(
    r"\[(?P<status>PASS|FAIL|ERROR)\]( \((?P<score>-?\d+\.\d\d)(?P<named>, [^\n]*)?\))?"
    r"(?P<text>.*?)((\r?\n){2} *(Pass|Fail) Reason: (?P<reason>.*))?",
    re.DOTALL,
)
# Older versions write why a test failed above this rule, and its output below.
_RULE = re.compile(r"\r?\n---(?:\r?\n|$)")
_NAMED_SCORE = re.compile(r", (.+?): (-?\d+\.\d\d)")
# The columns that may follow a prompt's. The table's reader numbers those that repeat.
_DETAIL = re.compile(r"(Status|Score|Named Scores|Grader Reason|Comment)( \(\d+\))?")


def _prompt_columns(headers: Sequence[str]) -> dict[str, dict[str, str]]:
    """The header of each prompt's outputs, with those of its details by their plain names."""
    prompts: dict[str, dict[str, str]] = {}
    for header in headers:
        if _HEADER.fullmatch(header):
            prompts[header] = {}
        elif prompts and (detail := _DETAIL.fullmatch(header)):
            prompts[next(reversed(prompts))][detail[1]] = header
    return prompts


def _recognises(record: Record) -> bool:
    return any(
        "Grader Reason" in details or _CELL.fullmatch(str(record[header]))
        for header, details in _prompt_columns(list(record)).items()
    )


def _read(table: Table) -> Table:
    headers = adapter.headers_of(table)
    prompts = _prompt_columns(headers)
    variables = headers[: headers.index(next(iter(prompts)))]
    results = []
    for column, (header, details) in enumerate(prompts.items()):
        provider, prompt = header[1:].split("] ", 1)
        for number, record in table.rows:
            cells = {name: record.get(detail) for name, detail in details.items()}
            # A test need not be put to every prompt.
            if is_blank(record.get(header)) and is_blank(cells.get("Status")):
                continue
            with adapter.explaining_faults(table, number):
                outcome = _outcome_of(table, record.get(header), cells)
            given = {name: record[name] for name in variables if not is_blank(record.get(name))}
            test = {"description": given.pop("Description", None), "vars": given}
            place = {"provider": provider, "prompt": {"label": prompt}, "promptIdx": column}
            results.append(place | outcome | {"testCase": test})
    return promptfoo.cases_of(table, results)


def _outcome_of(table: Table, cell: Any, details: Record) -> dict[str, Any]:
    """The output and the grading of one cell, under the keys of promptfoo's JSON."""
    text, reason = "" if cell is None else str(cell), details.get("Grader Reason")
    if "Status" in details:
        status, score = details["Status"], Cells(table).number(details.get("Score"))
        named_scores = adapter.decoded_json(details.get("Named Scores")) or {}
    elif match := _CELL.fullmatch(text):
        status, text, reason = match["status"], match["text"].strip(), match["reason"] or reason
        score = float(match["score"] or status == "PASS")
        named = _NAMED_SCORE.findall(match["named"] or "")
        named_scores = {name: float(value) for name, value in named}
        # Versions with no [ERROR] write a failed call as a failure that nothing graded.
        if status == "FAIL" and match["score"] and not reason:
            status = "ERROR"
    else:
        raise ValueError("an output does not begin with [PASS], [FAIL] or [ERROR]")

    outcome = {"score": score, "namedScores": named_scores}
    cause, *output = _RULE.split(text, maxsplit=1)
    if status == "ERROR":
        return outcome | {"response": {"error": cause or True}}
    if status == "FAIL":
        is_prefixed = output and (not reason or cause.split() == reason.split())
        outcome["error"] = cause if is_prefixed else reason
        text = output[0] if is_prefixed else text
    return outcome | {"response": {"output": text}}


ADAPTERS = (Adapter(SourceFormat.PROMPTFOO, _recognises, _read),)
