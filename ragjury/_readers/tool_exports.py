"""What other evaluation and tracing tools write, as rows with our own names."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from statistics import fmean
from typing import Any

Rows = Iterator[dict[str, Any]]
Record = Mapping[str, Any]

# The column that says which run a row belongs to, where a file holds several.
RUN = "_run"
_QUESTIONS = ("question", "query", "input", "user_input", "prompt", "messages", "args", "content")
_ANSWERS = (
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
_LANGFUSE_OWN = re.compile(
    r"(user|session|project|external)_?id|name|release|version|environment|bookmarked|public|tags"
    r"|metadata|latency|.*tokens|.*cost|.*count|usage|level|comments|(created|updated)_?at",
    re.IGNORECASE,
)


def text_in(value: Any, keys: tuple[str, ...]) -> Any:
    """The text of a payload that may be a message list or an object. Failing that, its JSON."""
    if isinstance(value, list) and value:
        if all(isinstance(item, Mapping) and {"role", "type"} & set(item) for item in value):
            roles = ("user", "human") if keys is _QUESTIONS else ("assistant", "ai")
            value = [item for item in value if item.get("role", item.get("type")) in roles][
                -1:
            ] or value
        if len(value) == 1:
            return text_in(value[0], keys)
    if isinstance(value, Mapping) and (key := next((k for k in keys if value.get(k)), None)):
        return text_in(value[key], keys)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _decoded(cell: Any) -> Any:
    if isinstance(cell, str):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, parse_constant=str)
    return cell


def _score_name(name: str) -> str:
    return "_".join(name.lower().split())


def tool_names(tools: Any) -> Any:
    if not isinstance(tools, list):
        return tools
    return [tool.get("name") if isinstance(tool, Mapping) else tool for tool in tools]


def deepeval_run(document: Record) -> Rows:
    for case in document.get("testRunData", document)["testCases"]:
        metrics = case.get("metricsData") or []
        yield {
            "question": case["input"],
            "answer": case.get("actualOutput"),
            "reference": case.get("expectedOutput"),
            **{
                ours: tool_names(case[theirs])
                for theirs, ours in {
                    "retrievalContext": "contexts",
                    "context": "reference_contexts",
                    "toolsCalled": "predicted_tools",
                    "expectedTools": "expected_tools",
                }.items()
                if case.get(theirs) is not None
            },
            "scores": {_score_name(metric["name"]): metric.get("score") for metric in metrics},
            "reason": {
                _score_name(metric["name"]): metric.get("reason") or metric.get("error")
                for metric in metrics
            },
            "test_name": case.get("name"),
        }


def promptfoo(document: Record) -> Rows:
    results = document["results"]
    results = results["results"] if isinstance(results, Mapping) else results
    prompts: dict[Any, int] = {}
    for result in results:
        provider, prompt = result.get("provider") or {}, result.get("prompt") or {}
        if isinstance(provider, Mapping):
            provider = provider.get("label") or provider.get("id") or "provider"
        # `raw` has the variables filled in, so it differs from case to case.
        which = prompt.get("label") or result.get("promptId") or result.get("promptIdx")
        number = prompts.setdefault(which, len(prompts) + 1)
        given = dict(result.get("vars") or (result.get("testCase") or {}).get("vars") or {})
        response = result.get("response") or {}
        asked = next((key for key in _QUESTIONS if key in given), None)
        asked = asked or (next(iter(given)) if len(given) == 1 else None)
        has_failed = result.get("failureReason") == 2 or response.get("error")
        tokens = response.get("tokenUsage") or {}
        row = {
            RUN: f"{provider} prompt {number}",
            "question": text_in(
                given.pop(asked) if asked else given or prompt.get("raw"), _QUESTIONS
            ),
            "answer": text_in(response.get("output"), ()),
            "model": provider,
            "latency_ms": result.get("latencyMs"),
            "cost": result.get("cost"),
            "input_tokens": tokens.get("prompt"),
            "output_tokens": tokens.get("completion"),
            "error": (response.get("error") or result.get("error") or True) if has_failed else None,
            "failed_assertion": None if has_failed else result.get("error"),
            "scores": {"score": result.get("score"), **(result.get("namedScores") or {})},
        }
        for theirs, ours in {"context": "contexts", "reference": "reference"}.items():
            if theirs in given:
                row[ours] = given.pop(theirs)
        yield row | {"vars": given}


def langfuse(record: Record, *, typed: bool) -> Rows:
    cells = {name: cell if typed else _decoded(cell) for name, cell in record.items()}
    output = cells["output"]
    # A bare 1.50 or null is the text that it reads as.
    cells |= {
        n: record[n]
        for n in ("id", "input", "output")
        if not isinstance(cells[n], str | list | dict)
    }
    row = {
        "id": cells.pop("id"),
        "question": text_in(cells.pop("input"), _QUESTIONS),
        "answer": text_in(cells.pop("output"), _ANSWERS),
    }
    if isinstance(output, Mapping):
        row |= {name: output[name] for name in ("contexts", "context_ids") if name in output}
    if "totalCost" in cells:
        row["cost"] = cells.pop("totalCost")
    for name, cell in cells.items():
        # A score that was given several times is a list.
        values = cell if isinstance(cell, list) else [cell]
        is_score = values and all(type(value) in (int, float) for value in values)
        if is_score and name != "timestamp" and not _LANGFUSE_OWN.fullmatch(name):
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
    traces = defaultdict(list)
    for document in documents:
        for resource in document["resourceSpans"]:
            for scope in resource.get("scopeSpans", ()):
                for span in scope.get("spans", ()):
                    traces[span["traceId"]].append({**span, "attributes": _attributes(span)})
    for trace_id, spans in traces.items():
        spans.sort(key=lambda span: int(span.get("startTimeUnixNano", 0)))
        # The outermost span that has an input: a web server's may be around it.
        inner = [span for span in spans if "input.value" in span["attributes"]] or spans
        ids = {span.get("spanId") for span in inner}
        root = next((span for span in inner if span.get("parentSpanId", "") not in ids), inner[0])
        yield {"id": trace_id, **_from_root(root), **_from_steps([s["attributes"] for s in spans])}


def _from_root(root: Record) -> dict[str, Any]:
    def payload(name: str, keys: tuple[str, ...]) -> Any:
        value = root["attributes"].get(f"{name}.value")
        return text_in(_decoded(value), keys) if str(value).startswith(("{", "[")) else value

    status = root.get("status") or {}
    began, ended = (int(root.get(f"{end}TimeUnixNano", 0)) for end in ("start", "end"))
    has_failed = status.get("code") in (2, "STATUS_CODE_ERROR")
    return {
        "question": payload("input", _QUESTIONS),
        "answer": payload("output", _ANSWERS),
        "latency_ms": (ended - began) / 1e6 if ended else None,
        "error": (status.get("message") or True) if has_failed else None,
    }


def _from_steps(steps: list[dict[str, Any]]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    documents: dict[int, dict[str, Any]] = {}
    for step in steps:
        found: dict[int, dict[str, Any]] = defaultdict(dict)
        for key, value in step.items():
            if at := re.fullmatch(
                r"(?:retrieval\.|reranker\.output_)documents\.(\d+)\.document\.(\w+)", key
            ):
                found[int(at[1])][at[2]] = value
        # The last retrieval, or its reranking, is what the answer was made from.
        documents = found or documents
        kind = step.get("openinference.span.kind")
        if kind == "TOOL" and step.get("tool.name"):
            row.setdefault("predicted_tool", step["tool.name"])
            row.setdefault("predicted_tools", []).append(step["tool.name"])
        if kind == "LLM":  # a chain may repeat its model's counts
            row["model"] = step.get("llm.model_name")
            for theirs, ours in (("prompt", "input_tokens"), ("completion", "output_tokens")):
                if (tokens := step.get(f"llm.token_count.{theirs}")) is not None:
                    row[ours] = row.get(ours, 0) + int(tokens)
    ranked = [documents[place] for place in sorted(documents)]
    for part, ours in (("content", "contexts"), ("id", "context_ids")):
        if any(document.get(part) is not None for document in ranked):
            # One that lacks the part keeps its place, or those after it would move up.
            row[ours] = [
                d.get(part, f"(no id {n})" * (part == "id")) for n, d in enumerate(ranked, 1)
            ]
    return row
