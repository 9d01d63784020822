"""Two weeks of simulated users. In the second, some ask about a topic that the papers lack."""

import random
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features.monitoring import (
    add_feedback,
    add_records,
    configure_stream,
    open_stream,
    score_new_records,
    stream_named,
)
from ragjury._store import people

Assistant = Callable[[str], dict[str, Any]]

STREAM = "simulated traffic"
_DAYS, _A_DAY = 14, 20
_REPORTS = ("This does not answer my question.", "The source is about something else.")


def add(
    workspace: Workspace,
    start_assistant: Callable[[], Assistant],
    golden: Sequence[dict[str, Any]],
    new_topic: Sequence[dict[str, Any]],
) -> None:
    if STREAM in (run.name for run in workspace.runs()):
        return
    with workspace.write() as tx:
        open_stream(tx, STREAM, workspace.actor.name)
        # So that simulated thumbs never pass for people's.
        people.find_or_add(tx, f"users of {STREAM}", is_model=True)
    tracked = ["chunk_relevance>=0.45", "chunk_attribution>=0.2"]
    configure_stream(workspace, STREAM, track=tracked)
    chance, start = random.Random(0), datetime.now(UTC) - timedelta(days=_DAYS - 1)
    usual = [case for case in golden if case["expected_tool"] == "paper_search"]
    assistant, records, said = start_assistant(), [], []
    for number in range(_DAYS * _A_DAY):
        time = start + timedelta(days=chance.uniform(0, _DAYS - 1))
        is_new = chance.random() < 0.3 and time - start > timedelta(days=_DAYS / 2)
        case = chance.choice(new_topic if is_new else usual)
        answer = assistant(case["question"])
        own: dict[str, Any] = {"id": f"r{number}", "time": time.isoformat()}
        records.append(own | answer | {"question": case["question"], "user": chance.randrange(90)})
        is_right = bool(set(answer["context_ids"][:1]) & set(case.get("relevant_ids", ())))
        if chance.random() < 0.35:
            said.append(own | {"thumbs_up": chance.random() < (0.9 if is_right else 0.2)})
        if answer["context_ids"] and chance.random() < (0.4 if is_right else 0.1):
            said.append(own | {"clicked": answer["context_ids"][0]})
        if not is_right and chance.random() < 0.08:
            said.append(own | {"report": chance.choice(_REPORTS)})
    with workspace.read() as tx:
        stream = stream_named(tx, STREAM)
    add_feedback(workspace, stream, said)
    add_records(workspace, stream, records)
    with workspace.read() as tx:
        stream = stream_named(tx, STREAM)
    score_new_records(workspace, stream)
