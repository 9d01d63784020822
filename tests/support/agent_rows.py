"""Rows of an agent's run, written as briefly as a test can read them."""

import json


def call(name, result=None, error=None, **arguments):
    """A tool call. As a step it has its result or its error."""
    outcome = {"result": result if isinstance(result, str) else json.dumps(result)}
    if error or result is None:
        outcome = {"error": error} if error else {}
    return {"type": "tool_call", "name": name, "arguments": arguments, **outcome}


def said(role, content):
    return {"type": "message", "role": role, "content": content}


def agent_row(case_id, made, expected=None, answer="Thank you.", **fields):
    row = {"id": case_id, "question": f"Task {case_id}", "answer": answer, **fields}
    row["steps"] = [said("user", row["question"]), *made, said("assistant", answer)]
    if expected is not None:
        row["expected_tools"] = [{"name": c["name"], "arguments": c["arguments"]} for c in expected]
    return row
