"""A small run of a booking agent: two tasks, each played twice by a simulated user."""

import json


def conversation(request, tool, arguments, result="Done", reply="It is booked."):
    call = {"id": "1", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": request},
        {"role": "assistant", "content": "Shall I?"},
        {"role": "user", "content": "Yes."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        {"role": "assistant", "content": reply},
        {"role": "user", "content": "Thanks! ###STOP###"},
    ]


BOOK = {"name": "book", "arguments": {"city": "Oslo", "seats": [1, 2], "note": None}}
CANCEL = {"name": "cancel", "arguments": {"booking": "007"}}


def agent_rows(greeting="Hi."):
    """The second repeat of the task "book" has a wrong argument."""
    attempts = [
        ("book", 0, "Book Oslo.", BOOK, BOOK["arguments"]),
        ("cancel", 0, "Cancel 007.", CANCEL, CANCEL["arguments"]),
        ("book", 1, "Oslo, please.", BOOK, BOOK["arguments"] | {"city": "Bergen"}),
        ("cancel", 1, "Drop my booking.", CANCEL, CANCEL["arguments"]),
    ]
    return [
        {
            "id": case_id,
            "repeat": repeat,
            "messages": conversation(
                f"{greeting} {request}", case_id, arguments, reply=f"{case_id} {repeat} is done."
            ),
            "expected_tools": [expected],
            "scores": {"reward": float(arguments == expected["arguments"])},
        }
        for case_id, repeat, request, expected, arguments in attempts
    ]
