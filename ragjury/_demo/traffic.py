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
from ragjury._store.review import people

Assistant = Callable[[str], dict[str, Any]]

STREAM = "simulated traffic"
_DAYS = 14
_RECORDS_PER_DAY = 20
_REPORTS = ("This does not answer my question.", "The source is about something else.")


def add(
    workspace: Workspace,
    start_assistant: Callable[[], Assistant],
    golden: Sequence[dict[str, Any]],
    new_topic: Sequence[dict[str, Any]],
) -> None:
    """Log and score the simulated stream, unless the store has it already."""
    if STREAM in (run.name for run in workspace.runs(with_archived=True)):
        return
    with workspace.write() as tx:
        open_stream(tx, STREAM, workspace.actor.name)
        # So that simulated thumbs never pass for people's.
        people.find_or_add(tx, f"users of {STREAM}", is_model=True)
    tracked = ["chunk_relevance>=0.45", "chunk_attribution>=0.2"]
    configure_stream(workspace, STREAM, track=tracked)
    rng = random.Random(0)
    start = datetime.now(UTC) - timedelta(days=_DAYS - 1)
    known_topics = [case for case in golden if case["expected_tool"] == "paper_search"]
    assistant = start_assistant()
    records = []
    feedback = []
    for number in range(_DAYS * _RECORDS_PER_DAY):
        time = start + timedelta(days=rng.uniform(0, _DAYS - 1))
        is_new = rng.random() < 0.3 and time - start > timedelta(days=_DAYS / 2)
        case = rng.choice(new_topic if is_new else known_topics)
        answer = assistant(case["question"])
        event: dict[str, Any] = {"id": f"r{number}", "time": time.isoformat()}
        records.append(event | answer | {"question": case["question"], "user": rng.randrange(90)})
        is_right = bool(set(answer["context_ids"][:1]) & set(case.get("relevant_ids", ())))
        if rng.random() < 0.35:
            feedback.append(event | {"thumbs_up": rng.random() < (0.9 if is_right else 0.2)})
        if answer["context_ids"] and rng.random() < (0.4 if is_right else 0.1):
            feedback.append(event | {"clicked": answer["context_ids"][0]})
        if not is_right and rng.random() < 0.08:
            feedback.append(event | {"report": rng.choice(_REPORTS)})
    with workspace.read() as tx:
        stream = stream_named(tx, STREAM)
    add_feedback(workspace, stream, feedback)
    add_records(workspace, stream, records)
    with workspace.read() as tx:
        stream = stream_named(tx, STREAM)
    score_new_records(workspace, stream)
