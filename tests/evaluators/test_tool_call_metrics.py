"""The metrics of an agent's tool calls and steps."""

import json
from statistics import fmean

import pytest

import ragjury
from ragjury import InputError
from tests.support.agent_rows import agent_row, call

NAMES = ("tool_call.precision", "tool_call.recall", "tool_call.f1")
A, B, C, OTHER = (call(name, x=1) for name in ("a", "b", "c", "other"))


def values(run, names=NAMES):
    return tuple(run.metrics[name].value for name in names)


@pytest.mark.parametrize(
    ("made", "expected", "right"),
    [
        ([B, call("a", x=1.0)], [A, B], (1, 1, 1)),
        ([A, A, OTHER], [A, B], (1 / 3, 1 / 2, 0.4)),
        ([A], [A, A], (1, 1 / 2, 2 / 3)),
        ([call("a", x=2)], [A], (0, 0, 0)),
        ([], [A], (0, 0, 0)),
        ([A], [], (0, None, 0)),
        ([], [], (1, None, 1)),
    ],
)
def test_worked_values(made, expected, right):
    assert values(ragjury.evaluate([agent_row(1, made, expected)])) == pytest.approx(right)


@pytest.mark.parametrize(("expected", "right"), [([A], (0, 0, 0)), ([], (0, None, 0))])
def test_a_failure_of_the_system_gets_the_worst_value(expected, right):
    row = agent_row(1, expected, expected, error="Time-out")
    assert values(ragjury.evaluate([row])) == right


@pytest.mark.parametrize(
    ("setting", "recall"),
    [
        ("", 1),
        ('order = "in_order"', 2 / 3),
        ('order = "exact"', 1 / 3),
        ('order = "exact"\nignore = ["Other", "b"]', 1),
    ],
)
def test_the_order_is_a_setting(write, setting, recall):
    write("ragjury.toml", f"[evaluators.tool_calls]\n{setting}")
    run = ragjury.evaluate([agent_row(1, [OTHER, A, C, B], [A, B, C])])
    assert run.metrics["tool_call.recall"].value == pytest.approx(recall)


def test_an_unknown_order_is_refused(write):
    write("ragjury.toml", '[evaluators.tool_calls]\norder = "any"')
    with pytest.raises(InputError, match="in_order"):
        ragjury.evaluate([agent_row(1, [A], [A])])


def test_the_reason_and_the_claim_name_the_argument():
    made, expected = (call("pay", cards=[{"sum": 1}, {"sum": n}]) for n in (55, 5))
    run = ragjury.evaluate([agent_row(1, [made], [expected])], metrics="tool_call.f1")
    (claim,) = run.claims().to_dict("records")
    assert (claim["verdict"], claim["reason"]) == (
        "wrong arguments",
        "cards[1].sum is 55 instead of 5.",
    )
    assert "pay: cards[1].sum is 55 instead of 5." in run.scores()["reason"].item()


def test_names_alone_are_scored_and_leave_the_primary_metric_as_it_was():
    run = ragjury.evaluate([{"id": 1, "expected_tools": "a;B", "predicted_tools": ["b", "c"]}])
    assert values(run) == (0.5, 0.5, 0.5)
    assert run.to_dict()["primary"] == ["tool.sequence_match"]

    row = {"id": 1, "expected_tools": [{"name": "a", "arguments": {"x": 1}}]}
    run = ragjury.evaluate([row | {"predicted_tools": ["a"]}], metrics="tool_call.f1")
    assert "only names are compared" in run.scores()["reason"].item()


def test_a_label_called_tool_call_keeps_its_metrics():
    row = {"id": 1, "expected_tool_call": "yes", "predicted_tool_call": "no"}
    run = ragjury.evaluate([row | agent_row(1, [A], [A])])
    assert run.metrics["tool_call.recall"].value == 0


def test_a_reward_leads_only_an_agents_run():
    scores = {"scores": {"reward": 1, "tone": 3}}
    agent = ragjury.evaluate([agent_row(1, [A], [A]) | scores])
    assert agent.to_dict()["primary"] == ["imported.reward", "tool_call.f1"]
    plain = ragjury.evaluate([{"id": 1, "answer": "x", "reference": "x"} | scores])
    assert "imported.reward" not in plain.to_dict()["primary"]


def test_steps_repeats_and_errors_are_counted():
    polling = [call("status", result=f"{percent}%") for percent in (10, 60, 100)]
    made = [*[call("find", result=[], q="x")] * 3, *polling, call("pay", error="Declined")]
    run = ragjury.evaluate([agent_row(1, made)])
    names = ("steps_mean", "tool_calls_mean", "repeated_calls_mean", "tool_errors_mean")
    assert values(run, names) == (8, 7, 2, 1)
    assert "tool_call.f1" not in run.metrics


def test_what_was_not_recorded_is_not_counted_as_none():
    run = ragjury.evaluate([{"id": 1, "answer": "x", "tool_calls": ["find", "find"]}])
    counts = {name: metric.value for name, metric in run.metrics.items()}
    assert counts["tool_calls_mean"] == 2
    assert counts.get("repeated_calls_mean") is counts.get("tool_errors_mean") is None


@pytest.mark.slow
def test_the_airline_values_equal_a_plain_computation(public_data):
    path = public_data / "agents" / "airline-gpt-4o.jsonl"
    precisions, recalls, f1s, errors = [], [], [], []
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        made = [
            {"name": c["function"]["name"], "arguments": json.loads(c["function"]["arguments"])}
            for message in row["messages"]
            for c in message.get("tool_calls") or ()
        ]
        expected, left = row["expected_tools"], list(made)
        for wanted in expected:
            if wanted in left:
                left.remove(wanted)
        matched = len(made) - len(left)
        precisions.append(matched / len(made) if made else float(not expected))
        recalls += [matched / len(expected)] if expected else []
        f1s.append(2 * matched / (len(made) + len(expected)) if made or expected else 1)
        results = [m["content"] for m in row["messages"] if m["role"] == "tool"]
        errors.append(sum(text.startswith("Error") for text in results))
    run = ragjury.evaluate(path)
    plain = tuple(map(fmean, (precisions, recalls, f1s, errors)))
    assert values(run, (*NAMES, "tool_errors_mean")) == pytest.approx(plain)
    assert run.to_dict()["primary"] == ["imported.reward", "groundedness", "tool_call.f1"]
    failures = run.failures()
    assert (failures.checked, failures.failing) == (200, 116)
    assert not any("get_" in tool for tool in failures.causes["extra_call"].tools)
