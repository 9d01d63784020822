"""Completing the rows of an agent: what its messages and its calls give to the other fields.

This comes after parsing, since the whole file and its golden set show what a conversation asks.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ragjury._formatting import short_repr
from ragjury._readers.agent_cells import PREDICTED_CALLS, expect_calls
from ragjury._readers.columns.column import Columns
from ragjury._readers.columns.destination import LAST_TURN, MESSAGES, WHOLE
from ragjury._readers.rows import Row, Rows
from ragjury._records.case import CONVERSATION, GoldenRow, OutputRow, plain_question
from ragjury._records.steps import Step, calls_in

_SOURCE_FIELDS = (MESSAGES, "steps", "tool_calls", "predicted_tools")
_CALL_FIELDS = ("tool_calls", "predicted_tools", "expected_tools", "reference_tool_calls")
# A simulated user ends a conversation with a mark such as ###STOP###, which asks nothing.
_END_MARK = re.compile(r"###[A-Z-]+###")


def complete(
    rows: Rows, columns: Columns, golden: Sequence[GoldenRow] = ()
) -> tuple[Rows, set[str]]:
    """Give each row the fields that follow from its messages, steps and calls.

    `golden` is the golden set that the rows will be joined to. Returns the new rows, and the
    fields that were given.
    """
    given = {"expected_tools"} if columns.holder_of("reference_tool_calls") else set()
    if not any(map(columns.holder_of, _SOURCE_FIELDS)):
        return rows, given
    conversations = _Conversations(rows, columns, golden) if columns.holder_of(MESSAGES) else None
    has_call_column = bool(columns.holder_of("tool_calls")) or any(
        PREDICTED_CALLS in output for output in rows.outputs
    )

    def completed(row: Row) -> Row:
        output = dict(row.output)
        if conversations and MESSAGES in output:
            given.update(conversations.read(row, output))
        _add_calls(output, has_call_column=has_call_column)
        given.update(output.keys() & {"steps", "tool_calls"})
        if "tool_calls" in output:
            given.add("predicted_tools")
        return Row(row.number, row.golden, output, row.tags)

    rows = Rows.of(map(completed, rows))
    if conversations:
        conversations.add_note()
    return rows, given


def _add_calls(output: OutputRow, *, has_call_column: bool) -> None:
    """Make a row's steps, its calls and its predicted tools agree, where any of them is absent."""
    steps: list[Step] | None = output.get("steps")
    names = output.get("predicted", {}).get("tools")
    calls: list[Step] | None = output.pop("tool_calls", output.pop(PREDICTED_CALLS, None))
    if calls is None and steps and (calls_in(steps) or (_has_reply(steps) and not names)):
        calls = steps
    elif calls is None and has_call_column and "error" not in output:
        # As with passages, an empty cell in the column is a result: no tool was called.
        listed = [names] if isinstance(names, str) else names
        calls = [Step(type="tool_call", name=name) for name in listed or ()]
    if calls is None:
        return
    output["tool_calls"] = calls_in(calls)
    if names is None:
        tools = [call["name"] for call in output["tool_calls"]]
        output["predicted"] = output.get("predicted", {}) | {"tools": tools}
    if steps is None:
        output["steps"] = calls
    elif output["tool_calls"] and not calls_in(steps):
        end = len(steps) - 1 if steps[-1].get("role") == "assistant" else len(steps)
        output["steps"] = [*steps[:end], *calls, *steps[end:]]


class _Conversations:
    """Reads each conversation of a file, either whole or as its last turn."""

    def __init__(self, rows: Sequence[Row], columns: Columns, golden: Sequence[GoldenRow]) -> None:
        column = columns.holder_of(MESSAGES)
        assert column is not None
        self._column = column
        self._table = columns.survey.table
        self._golden_questions = {plain_question(case.get("question", "")) for case in golden}
        self._readings: set[str] = set()

        fields = {column.field for column in columns}
        has_results = any(name == "repeat" or name.startswith("scores") for name in fields)
        self._is_golden = columns.role == "golden" and not has_results
        self._gives_expected = self._is_golden and fields.isdisjoint(("reference", *_CALL_FIELDS))

        has_calls = not fields.isdisjoint(_CALL_FIELDS) or any(
            "tools" in case.get("expected", ()) for case in golden
        )
        endings: Counter[str] = Counter()
        for row in rows:
            if steps := row.output.get(MESSAGES):
                has_calls = has_calls or bool(calls_in(steps))
                endings[_ending_of(steps, row.output.get("answer"))] += 1
        # The messages are what was sent to a model, and its reply is in a column of its own.
        self._are_requests = endings.keys() == {"question"} and "answer" in fields
        self._has_answers = "answer" in fields
        # One that ends otherwise has gone unanswered, and must not change how the others are read.
        end_in_replies = 2 * endings["reply"] > endings.total() or not endings
        self._is_chat = end_in_replies and not has_calls and "question" not in fields
        self._are_turns = self._is_chat or _are_turns(rows)

    def read(self, row: Row, output: OutputRow) -> set[str]:
        """Replace a row's messages by the fields that they give, and return those fields."""
        steps: list[Step] = output.pop(MESSAGES)
        golden: GoldenRow = {}
        asked_at = [place for place, step in enumerate(steps) if step.get("role") == "user"]
        place, is_turn = self._question_among(steps, asked_at) if asked_at else (0, False)
        if asked_at and "question" not in row.golden:
            golden["question"] = _text_of(steps[place])
            if is_turn and (history := _history_in(steps[:place])):
                golden["history"] = history
            if asked_at[1:]:
                self._readings.add(LAST_TURN if is_turn else WHOLE)
        if is_turn and place > asked_at[0] and (golden or self._are_turns):
            steps = [step for step in steps[:place] if step.get("role") == "system"] + steps[place:]
            place = next(at for at, step in enumerate(steps) if step.get("role") == "user")

        fields = {"steps": steps, **_totals_of(steps)}
        reply = None if self._is_only_history(row, steps) else _last_reply(steps[place:])
        if reply is not None:
            fields["answer"] = reply
        if self._gives_expected and reply is not None:
            golden["reference"] = [reply]
        if self._gives_expected and calls_in(steps[place:]):
            expect_calls(row.golden, steps[place:])
        row.golden = golden | row.golden
        output |= fields | output
        return {*golden, *fields}

    def _is_only_history(self, row: Row, steps: list[Step]) -> bool:
        """Whether a chat came before the row's own question, so that it does not answer that."""
        if "question" not in row.golden or not (self._is_golden or self._has_answers):
            return False
        asked = [plain_question(step["content"]) for step in steps if step.get("role") == "user"]
        question = plain_question(row.golden["question"])
        return bool(asked) and not calls_in(steps) and not any(question in text for text in asked)

    def _question_among(self, steps: list[Step], asked_at: list[int]) -> tuple[int, bool]:
        """The place of the question, and whether what comes before it is its history."""
        first = asked_at[0]
        may_be_open = self._is_golden or self._are_requests or self._is_chat
        is_open = may_be_open and _ending_of(steps) == "question"
        done_at = [place for place, step in enumerate(steps) if _has_reply([step])]
        answered = [place for place in asked_at if done_at and place < done_at[-1]]
        last = asked_at[-1] if is_open else max(answered, default=first)

        options = self._column.destination.options
        is_first_golden, is_last_golden = (
            plain_question(steps[place]["content"]) in self._golden_questions
            for place in (first, last)
        )
        if WHOLE in options or LAST_TURN in options:
            is_turn = LAST_TURN in options
        elif first != last and (is_first_golden or is_last_golden):
            is_turn = is_last_golden
        else:
            is_turn = is_open or self._are_turns
        return (last if is_turn else first), is_turn

    def add_note(self) -> None:
        """Say how the conversations of several turns were read, and how to read them otherwise."""
        name = self._column.name
        notes = {
            WHOLE: f"A conversation in {short_repr(name)} is one case, and its first request is "
            f"the question. To take its last turn instead, map {name}={MESSAGES}:{LAST_TURN}.",
            LAST_TURN: f"The last turn of a conversation in {short_repr(name)} is the case, and "
            f"the earlier ones are its history. To take it whole, map {name}={MESSAGES}:{WHOLE}.",
        }
        is_chosen = not notes.keys().isdisjoint(self._column.destination.options)
        for reading in () if is_chosen else sorted(self._readings):
            if notes[reading] not in self._table.notes:
                self._table.notes.append(notes[reading])


def _are_turns(rows: Sequence[Row]) -> bool:
    """Whether rows share conversations, so that each is one turn. So is a single record of one."""
    turns = [
        (str(row.tags[CONVERSATION]), row.golden.get("id", row.number))
        for row in rows
        if CONVERSATION in row.tags
    ]
    is_shared = len({conversation for conversation, _ in turns}) < len(set(turns))
    return is_shared or len(turns) == len(rows) == 1


def _ending_of(steps: list[Step], answer: str | None = None) -> str:
    """Whether a conversation ends with a "question" that is open, a "reply" or anything "else"."""
    role = steps[-1].get("role")
    if role == "assistant":
        return "reply"
    is_over = answer is not None and answer == _last_reply(steps)
    is_open = role == "user" and not is_over and not _END_MARK.search(steps[-1]["content"])
    return "question" if is_open else "else"


def _has_reply(steps: list[Step]) -> bool:
    return any(step.get("role") not in ("system", "user") for step in steps)


def _last_reply(steps: list[Step]) -> str | None:
    replies = (_text_of(step) for step in reversed(steps) if step.get("role") == "assistant")
    return next(replies, None)


def _history_in(steps: list[Step]) -> list[dict[str, str]]:
    return [
        {"role": step["role"], "content": _text_of(step)}
        for step in steps
        if step.get("role") in ("user", "assistant")
    ]


def _text_of(message: Step) -> str:
    return message["content"].strip().replace("\r\n", "\n")


def _totals_of(steps: list[Step]) -> dict[str, Any]:
    """The tokens of all a conversation's messages, and the model that wrote the last."""
    totals: dict[str, Any] = {}
    for step in steps:
        for name in ("input_tokens", "output_tokens"):
            if name in step:
                totals[name] = totals.get(name, 0.0) + step.get(name)
        if "model" in step:
            totals["model"] = step["model"]
    return totals
