"""The causes for which an agent's cases fail."""

import pytest

import ragjury
from tests.support.agent_rows import agent_row, call
from tests.support.page_text import page_text

FIND, BOOK = call("find", "ok", to="SEA"), call("book", "ok", seats=2)
LOOK = call("look", "ok")
BOOK_FAILS = call("book", error="Time-out", seats=2)
MADE = {
    "loop": [FIND, FIND, FIND, BOOK],
    "wrong_argument": [FIND, call("book", error="Too many", seats=20)],
    "wrong_tool": [FIND, call("cancel", "ok")],
    "tool_error": [FIND, BOOK_FAILS],
    "missing_call": [FIND],
    "extra_call": [FIND, BOOK, call("cancel", "ok")],
    "passes": [FIND, BOOK],
    "passes in another order": [BOOK, FIND],
    "passes on its second try": [FIND, BOOK_FAILS, BOOK],
}
ROWS = [agent_row(name, made, [FIND, BOOK]) for name, made in MADE.items()]


def causes_of(rows, **options):
    causes = ragjury.evaluate(rows, **options).failures()["causes"]
    return {case_id: name for name, cause in causes.items() for case_id in cause["ids"]}


def test_each_case_gets_its_cause(database):
    assert causes_of(ROWS) == {name: name for name in MADE if not name.startswith("passes")}


def test_in_order_allows_extra_calls_but_no_other_order(write):
    write("ragjury.toml", '[evaluators.tool_calls]\norder = "in_order"')
    causes = causes_of(ROWS)
    assert causes["passes in another order"] == "wrong_order"
    assert "extra_call" not in causes


def test_loops_and_errors_need_no_expected_calls_and_spare_a_correct_answer():
    rows = [agent_row(name, made) for name, made in MADE.items()]
    rows.append(agent_row("correct", MADE["loop"], reference="Thank you."))
    assert causes_of(rows) == {
        "loop": "loop",
        "tool_error": "tool_error",
        "wrong_argument": "tool_error",
    }


def test_a_correct_answer_does_not_excuse_a_wrong_call():
    row = agent_row("a", MADE["wrong_argument"], [FIND, BOOK], reference="Thank you.")
    assert causes_of([row]) == {"a": "wrong_argument"}


def test_the_outcome_decides_and_shows_which_faults_are_harmless():
    def row(case_id, reward, made, **fields):
        return agent_row(case_id, made, [BOOK], scores={"reward": reward}, **fields)

    rows = [
        row("reached", 1, [LOOK, BOOK]),
        row("reached, in other words", 1, [LOOK, BOOK], answer="Zebras graze in Peru since 1412."),
        row("only looked", 0, [LOOK]),
        row("right calls", 0, [LOOK, BOOK]),
        row("also cancelled", 0, [LOOK, BOOK, call("cancel", "ok")]),
    ]
    assert causes_of(rows) == {
        "only looked": "missing_call",
        "right calls": "wrong_outcome",
        "also cancelled": "extra_call",
    }


def test_a_users_metric_gives_causes_by_its_signal():
    @ragjury.metric(role="task", signal="tool_calls")
    def mine(answer):
        return ragjury.Score(0, claims=[ragjury.Claim("pay", "missing", False)])

    assert causes_of([{"id": "a", "answer": "Paid."}], metrics=[mine]) == {"a": "missing_call"}


@pytest.mark.slow
def test_the_command_the_page_and_the_report_name_the_tool_and_the_argument(cli, tmp_path):
    wrong = call("book", "ok", seats="<b>20</b>")
    ragjury.evaluate([agent_row(n, [wrong], [BOOK]) for n in range(3)], name="r")
    assert cli("failures", "r", "--json")["causes"]["wrong_argument"]["tools"] == {"book": 3}
    assert "The tool most often at fault is book." in " ".join(cli("failures", "r").stdout.split())
    assert 'seats is "<b>20</b>" instead of 2.' in page_text("failures", run="r")
    ragjury.report("r", tmp_path / "report")
    (report,) = (tmp_path / "report").glob("*.html")
    assert "&lt;b&gt;20&lt;/b&gt;" in report.read_text(encoding="utf-8")


def test_the_default_gate_holds_whole_calls_to_a_threshold_but_not_names_alone():
    whole = ragjury.evaluate([agent_row("a", [FIND], [BOOK])], name="whole")
    names = {"question": "Q?", "expected_tools": ["book"], "predicted_tools": ["find"]}
    named = ragjury.evaluate([names], name="names")

    assert "tool_call.f1" in [check["metric"] for check in ragjury.gate(whole)["checks"]]
    assert "tool_call.f1" not in [check["metric"] for check in ragjury.gate(named)["checks"]]


@pytest.mark.parametrize(("reward", "calls"), [(0, [BOOK]), (1, [FIND, BOOK])])
def test_the_default_gate_goes_by_the_outcome_where_there_is_one(reward, calls):
    row = {"expected_tools": [BOOK], "tool_calls": calls, "scores": {"reward": reward}}
    run = ragjury.evaluate([row | {"id": n} for n in range(30)])

    assert ragjury.gate(run)["passed"] == bool(reward)
