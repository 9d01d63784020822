"""A small agent's run with repeats, and a run of conversations."""

PAY = {"name": "pay", "arguments": {"card": "visa", "items": [{"amount": 250}]}}


def booking(case_id, repeat, amount=250, **fields):
    """An attempt of five steps. The fourth pays, and is as expected with the default amount."""
    paid = {"card": "visa", "items": [{"amount": amount}]}
    return {
        "id": case_id,
        "repeat": repeat,
        "question": f"Book {case_id}, take {repeat}.",
        "answer": f"I paid {amount}.",
        "steps": [
            {"type": "message", "role": "system", "content": "Follow the policy. " * 50},
            {"type": "message", "role": "user", "content": f"Book {case_id}, take {repeat}."},
            {"type": "tool_call", "name": "find", "arguments": {}, "result": '{"fare": 250.10}'},
            {"type": "tool_call", "name": "pay", "arguments": paid, "model": "m-1"},
            {"type": "message", "role": "assistant", "content": f"I paid {amount}."},
        ],
        "expected_tools": [PAY],
        "scores": {"reward": float(amount == 250)},
        **fields,
    }


def bookings():
    """Three cases, three times each. Only the last attempt at "oslo" pays the wrong amount."""
    return [
        booking(case_id, repeat, 305 if (case_id, repeat) == ("oslo", 2) else 250)
        for case_id in ("lima", "oslo", "rome")
        for repeat in range(3)
    ]


def chats(count, turns=3):
    """Conversations whose turns are interleaved, as in a log. A turn's id is as "c0t1"."""
    return [
        {
            "id": f"c{chat}t{turn}",
            "conversation_id": f"c{chat}",
            "question": f"Question c{chat}t{turn}?",
            "answer": f"Answer c{chat}t{turn}.",
            "reference": f"Answer c{chat}t0.",
        }
        for turn in range(turns)
        for chat in range(count)
    ]
