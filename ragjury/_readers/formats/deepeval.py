"""DeepEval: a saved test run, its cache, and the test results that `evaluate` returns.

It follows `test_run/api.py`, `evaluate/types.py` and `metrics/utils/metrics.py` of DeepEval 4.3.
Datasets are told by their columns' names, and need no adapter.
"""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize
from ragjury._readers.columns.names import words_of
from ragjury._readers.formats import adapter, conversations
from ragjury._readers.formats.adapter import Adapter, Record
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table

_OPTIONAL_FIELDS = {
    "history": "history",
    "messages": "messages",
    "expected_output": "reference",
    "retrieval_context": "contexts",
    "context": "reference_contexts",
    "tools_called": "predicted_tools",
    "expected_tools": "expected_tools",
    "token_cost": "cost",
    "input_token_count": "input_tokens",
    "output_token_count": "output_tokens",
}
# These count violations in older versions of DeepEval, and passes in newer ones.
_REVERSED_METRICS = {"hallucination", "bias", "toxicity", "misuse"}
_CACHE = "test_cases_lookup_map"
_METRICS_KEYS = ("metrics_data", "metrics_metadata")


def _snake_case(record: Record) -> dict[str, Any]:
    """A saved run has its keys in camelCase, and a dump of the same objects in snake_case."""
    return {words_of(key): value for key, value in record.items()}


def _is_test_case(record: Record) -> bool:
    metrics = record.get("metricsData") or record.get("metrics_data")
    return "input" in record and adapter.first_item_has(metrics, "name", "score")


def _recognises(record: Record) -> bool:
    return (
        not record.keys().isdisjoint({"testCases", "testRunData", _CACHE})
        or _is_test_case(record)
        or any(
            adapter.first_item_has(record.get(key), "metrics_data")
            for key in ("test_results", "test_cases")
        )
    )


def _read(table: Table) -> Table:
    test_cases = [
        _snake_case(case) for record in adapter.records_of(table) for case in _test_cases_in(record)
    ]
    # The result of a conversation may have only its scores.
    readable = [case for case in test_cases if case.get("turns") or not case.get("conversational")]
    if left_out := len(test_cases) - len(readable):
        table.notes.append(f"Left out {pluralize(left_out, 'conversational test case')}.")
    if any(case.get("turns") for case in readable):
        table.notes.append(conversations.NOTE)

    cases = adapter.with_rows(table, map(_case_of, readable))
    adapter.declare_all(cases, ["reason", "test_name"], "tag")
    _declare_directions(cases, [metric for case in readable for metric in _metrics_of(case)])
    return cases


def _test_cases_in(record: Record) -> list[Record]:
    if "input" in record:
        return [record]
    if _CACHE in record:
        # Each key is the JSON of a test case.
        return [
            json.loads(key)
            | {"metrics_data": [item["metric_data"] for item in entry["cached_metrics_data"]]}
            for key, entry in record[_CACHE].items()
        ]
    run = _snake_case(record.get("testRunData", record))
    single_turns = run["test_results"] if "test_results" in run else run["test_cases"]
    multi_turns = run.get("conversational_test_cases") or ()
    return [*single_turns, *(case | {"conversational": True} for case in multi_turns)]


def _last_turn_of(case: Record) -> dict[str, Any]:
    """A conversation's last turn as a test case, with the earlier ones as its history."""
    turns = [_snake_case(turn) for turn in case["turns"]]
    if "input" in turns[-1]:
        # Before version 3, each turn was a test case.
        history = [[turn["input"], turn.get("actual_output") or ""] for turn in turns[:-1]]
        return turns[-1] | {"history": history}
    turn = conversations.last_turn(turns)
    texts = {"input": turn.fields["question"], "actual_output": turn.fields["answer"]}
    fields = {**turn.reply, **texts, "history": turn.history}
    if any(each.get("tools_called") for each in turns):
        # Like its scores, the calls are those of the whole conversation.
        fields |= {"messages": turns, "tools_called": None}
    return fields


def _refuse_link(table: Table) -> Table:
    raise InputError(
        f"{table.name} holds only the link to a DeepEval run that was sent to Confident AI. "
        "Set DEEPEVAL_RESULTS_FOLDER and run it again, which saves the run in that folder."
    )


def _metrics_of(case: Record) -> list[Record]:
    return next((case[key] for key in _METRICS_KEYS if case.get(key)), [])


def _name_of(metric: Record) -> str:
    return "_".join((metric.get("metric") or metric["name"]).lower().split())


def _case_of(case: Record) -> dict[str, Any]:
    if case.get("turns"):
        # The name and the scores are those of the whole conversation.
        case = _last_turn_of(case) | {key: case.get(key) for key in ("name", *_METRICS_KEYS)}
    row = {"question": case["input"], "answer": case.get("actual_output")}
    for key, name in _OPTIONAL_FIELDS.items():
        if case.get(key) is not None:
            row[name] = case[key]
    # `run_duration` is the time that the metrics took, and not the system.
    if case.get("completion_time") is not None:
        row["latency_ms"] = case["completion_time"] * 1000
    metrics = {_name_of(metric): metric for metric in _metrics_of(case)}
    row |= {f"scores.{name}": metric.get("score") for name, metric in metrics.items()}
    row["reason"] = {
        name: metric.get("reason") or metric.get("error") for name, metric in metrics.items()
    }
    return row | {"test_name": case.get("name")}


def _declare_directions(table: Table, metrics: Iterable[Record]) -> None:
    """Declare the scores in which less is better, by which side of its threshold passed.

    A name cannot tell, because the file does not say which version of DeepEval wrote it.
    """
    # By name, how many more of the results speak for lower than for higher.
    votes: Counter[str] = Counter()
    for metric in metrics:
        votes[_name_of(metric)] += _vote_for_lower(metric)
    guessed = [name for name, count in votes.items() if count == 0 and name in _REVERSED_METRICS]
    for name, count in votes.items():
        if count > 0 or name in guessed:
            table.format_fields[f"scores.{name}"] = f"scores.{name}:lower"

    if guessed:
        as_higher = {f"scores.{name}": f"scores.{name}" for name in guessed}
        table.warn(
            f"No result shows which way {format_list(guessed)} counts, which depends on "
            "DeepEval's version. Unless it is mapped, lower is taken as better.",
            table.remedy("If 1 is a pass", as_higher),
        )
    if higher := [name for name in votes if votes[name] < 0 and name in _REVERSED_METRICS]:
        table.notes.append(
            f"Higher is better in {format_list(higher)}, as the passes and failures show. "
            "Older versions of DeepEval count the other way, so do not compare with their scores."
        )


def _vote_for_lower(metric: Record) -> int:
    """1 if a result shows that lower is better, -1 if it shows that higher is, and else 0."""
    score, threshold, success = (metric.get(key) for key in ("score", "threshold", "success"))
    if score is None or threshold is None or success is None or metric.get("error"):
        return 0
    if score != threshold:
        return 1 if success == (score < threshold) else -1
    # Strict mode puts the threshold at the best end of the scale.
    is_strict = metric.get("strictMode") or metric.get("strict_mode")
    return {0: 1, 1: -1}.get(threshold, 0) if success and is_strict else 0


ADAPTERS = (
    Adapter(SourceFormat.DEEPEVAL_RUN, _recognises, _read),
    Adapter(SourceFormat.DEEPEVAL_RUN, lambda record: set(record) == {"testRunLink"}, _refuse_link),
)
