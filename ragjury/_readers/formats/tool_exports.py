"""Format adapters for the exports of DeepEval, promptfoo, Langfuse and OpenInference."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from statistics import fmean
from typing import Any

from ragjury._readers.table import RUN

Rows = Iterator[dict[str, Any]]
Record = Mapping[str, Any]


# The keys under which a payload may hold its question or its answer, the likeliest first.
_QUESTION_KEYS = (
    "question",
    "query",
    "input",
    "user_input",
    "prompt",
    "messages",
    "args",
    "content",
)
_ANSWER_KEYS = (
    "answer",
    "output",
    "response",
    "result",
    "content",
    "text",
    "choices",
    "message",
    "messages",
)
# Langfuse's own columns. Any other column of numbers is a score.
_LANGFUSE_METADATA = re.compile(
    r"(user|session|project|external)_?id|name|release|version|environment|bookmarked|public|tags"
    r"|metadata|latency|.*tokens|.*cost|.*count|usage|level|comments|(created|updated)_?at",
    re.IGNORECASE,
)
_DOCUMENT_ATTRIBUTE = re.compile(
    r"(?:retrieval\.|reranker\.output_)documents\.(?P<rank>\d+)\.document\.(?P<part>\w+)"
)
_DEEPEVAL_LIST_FIELDS = {
    "retrievalContext": "contexts",
    "context": "reference_contexts",
    "toolsCalled": "predicted_tools",
    "expectedTools": "expected_tools",
}
# promptfoo's `failureReason` for an error, as opposed to a failed assertion.
_PROMPTFOO_ERROR = 2


def _text_in(value: Any, keys: tuple[str, ...]) -> Any:
    """The text of a payload that may be a message list or an object. Failing that, its JSON."""
    if isinstance(value, list) and value:
        if all(isinstance(item, Mapping) and {"role", "type"} & set(item) for item in value):
            roles = ("user", "human") if keys is _QUESTION_KEYS else ("assistant", "ai")
            messages = [item for item in value if item.get("role", item.get("type")) in roles]
            if messages:
                return _text_in(messages[-1], keys)
        if len(value) == 1:
            return _text_in(value[0], keys)
    if isinstance(value, Mapping):
        for key in keys:
            if value.get(key):
                return _text_in(value[key], keys)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _decoded_json(cell: Any) -> Any:
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, parse_constant=str)
    return cell


def _score_name(name: str) -> str:
    return "_".join(name.lower().split())


def tool_names(tools: Any) -> Any:
    """The names in a list of tool calls. Items that are not objects stay as they are."""
    if not isinstance(tools, list):
        return tools
    return [tool.get("name") if isinstance(tool, Mapping) else tool for tool in tools]


def deepeval_run(document: Record) -> Rows:
    """The test cases of a DeepEval test run, with its metrics as imported scores."""
    for case in document.get("testRunData", document)["testCases"]:
        metrics = case.get("metricsData") or []
        row = {
            "question": case["input"],
            "answer": case.get("actualOutput"),
            "reference": case.get("expectedOutput"),
        }
        for key, name in _DEEPEVAL_LIST_FIELDS.items():
            if case.get(key) is not None:
                row[name] = tool_names(case[key])
        row["scores"] = {_score_name(metric["name"]): metric.get("score") for metric in metrics}
        row["reason"] = {
            _score_name(metric["name"]): metric.get("reason") or metric.get("error")
            for metric in metrics
        }
        row["test_name"] = case.get("name")
        yield row


def promptfoo(document: Record) -> Rows:
    """The results of a promptfoo evaluation. Each pair of provider and prompt is a run."""
    results = document["results"]
    if isinstance(results, Mapping):
        results = results["results"]
    prompt_numbers: dict[Any, int] = {}
    for result in results:
        provider = result.get("provider") or {}
        if isinstance(provider, Mapping):
            provider = provider.get("label") or provider.get("id") or "provider"
        prompt = result.get("prompt") or {}
        # `raw` cannot identify a prompt: it has the variables filled in, so it differs per case.
        prompt_key = prompt.get("label") or result.get("promptId") or result.get("promptIdx")
        prompt_number = prompt_numbers.setdefault(prompt_key, len(prompt_numbers) + 1)

        variables = dict(result.get("vars") or (result.get("testCase") or {}).get("vars") or {})
        question_key = next((key for key in _QUESTION_KEYS if key in variables), None)
        if question_key is None and len(variables) == 1:
            (question_key,) = variables
        question = variables.pop(question_key) if question_key else variables or prompt.get("raw")

        response = result.get("response") or {}
        has_failed = result.get("failureReason") == _PROMPTFOO_ERROR or response.get("error")
        tokens = response.get("tokenUsage") or {}
        row = {
            RUN: f"{provider} prompt {prompt_number}",
            "question": _text_in(question, _QUESTION_KEYS),
            "answer": _text_in(response.get("output"), ()),
            "model": provider,
            "latency_ms": result.get("latencyMs"),
            "cost": result.get("cost"),
            "input_tokens": tokens.get("prompt"),
            "output_tokens": tokens.get("completion"),
            "error": (response.get("error") or result.get("error") or True) if has_failed else None,
            "failed_assertion": None if has_failed else result.get("error"),
            "scores": {"score": result.get("score"), **(result.get("namedScores") or {})},
        }
        if "context" in variables:
            row["contexts"] = variables.pop("context")
        if "reference" in variables:
            row["reference"] = variables.pop("reference")
        yield row | {"vars": variables}


def langfuse(record: Record, *, typed: bool) -> Rows:
    """The case of one Langfuse trace. In a CSV export (not `typed`), each cell holds JSON."""
    cells = {name: cell if typed else _decoded_json(cell) for name, cell in record.items()}
    output = cells["output"]
    # In these columns a bare 1.50 or null is text, and must not be decoded.
    for name in ("id", "input", "output"):
        if not isinstance(cells[name], str | list | dict):
            cells[name] = record[name]
    row = {
        "id": cells.pop("id"),
        "question": _text_in(cells.pop("input"), _QUESTION_KEYS),
        "answer": _text_in(cells.pop("output"), _ANSWER_KEYS),
    }
    if isinstance(output, Mapping):
        row |= {name: output[name] for name in ("contexts", "context_ids") if name in output}
    if "totalCost" in cells:
        row["cost"] = cells.pop("totalCost")
    for name, cell in cells.items():
        # A score that was given several times is a list.
        values = cell if isinstance(cell, list) else [cell]
        is_score = values and all(type(value) in (int, float) for value in values)
        if is_score and name != "timestamp" and not _LANGFUSE_METADATA.fullmatch(name):
            row[f"scores.{name}"] = fmean(values)
        else:
            row[name if name in ("metadata", "tags") else f"langfuse.{name}"] = cell
    yield row


def _attributes(span: Record) -> dict[str, Any]:
    return {
        attribute["key"]: next(iter((attribute.get("value") or {}).values()), None)
        for attribute in span.get("attributes", ())
    }


def openinference(documents: Iterable[Record]) -> Rows:
    """One case for each trace in OTLP documents whose spans follow OpenInference."""
    traces = defaultdict(list)
    for document in documents:
        for resource in document["resourceSpans"]:
            for scope in resource.get("scopeSpans", ()):
                for span in scope.get("spans", ()):
                    traces[span["traceId"]].append({**span, "attributes": _attributes(span)})
    for trace_id, spans in traces.items():
        spans.sort(key=lambda span: int(span.get("startTimeUnixNano", 0)))
        # The root is the outermost span that has an input. A web server's span may be around it.
        candidates = [span for span in spans if "input.value" in span["attributes"]] or spans
        ids = {span.get("spanId") for span in candidates}
        root = next(
            (span for span in candidates if span.get("parentSpanId", "") not in ids), candidates[0]
        )
        steps = [span["attributes"] for span in spans]
        yield {"id": trace_id, **_fields_of_root(root), **_fields_of_steps(steps)}


def _fields_of_root(root: Record) -> dict[str, Any]:
    """The question, answer, latency and error that a trace's root span records."""

    def payload(name: str, keys: tuple[str, ...]) -> Any:
        value = root["attributes"].get(f"{name}.value")
        return _text_in(_decoded_json(value), keys) if str(value).startswith(("{", "[")) else value

    status = root.get("status") or {}
    began = int(root.get("startTimeUnixNano", 0))
    ended = int(root.get("endTimeUnixNano", 0))
    has_failed = status.get("code") in (2, "STATUS_CODE_ERROR")
    return {
        "question": payload("input", _QUESTION_KEYS),
        "answer": payload("output", _ANSWER_KEYS),
        "latency_ms": (ended - began) / 1e6 if ended else None,
        "error": (status.get("message") or True) if has_failed else None,
    }


def _fields_of_steps(steps: list[dict[str, Any]]) -> dict[str, Any]:
    """The tools, model, tokens and passages that the attributes of a trace's spans record."""
    row: dict[str, Any] = {}
    documents: list[dict[str, Any]] = []
    for step in steps:
        # The last retrieval, or its reranking, is what the answer was made from.
        documents = _ranked_documents(step) or documents
        kind = step.get("openinference.span.kind")
        if kind == "TOOL" and step.get("tool.name"):
            row.setdefault("predicted_tool", step["tool.name"])
            row.setdefault("predicted_tools", []).append(step["tool.name"])
        # Only LLM spans are counted, because a chain may repeat its model's counts.
        if kind == "LLM":
            row["model"] = step.get("llm.model_name")
            for key, name in (("prompt", "input_tokens"), ("completion", "output_tokens")):
                if (tokens := step.get(f"llm.token_count.{key}")) is not None:
                    row[name] = row.get(name, 0) + int(tokens)

    # A document without a text or an id keeps its place, or those after it would move up.
    if any(document.get("content") is not None for document in documents):
        row["contexts"] = [document.get("content", "") for document in documents]
    if any(document.get("id") is not None for document in documents):
        row["context_ids"] = [
            document.get("id", f"(no id {rank})") for rank, document in enumerate(documents, 1)
        ]
    return row


def _ranked_documents(step: dict[str, Any]) -> list[dict[str, Any]]:
    """The documents that one span retrieved or reranked, in their order."""
    documents: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, value in step.items():
        if match := _DOCUMENT_ATTRIBUTE.fullmatch(key):
            documents[int(match["rank"])][match["part"]] = value
    return [documents[rank] for rank in sorted(documents)]
