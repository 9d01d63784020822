"""Packed blocks give what the rows give, whatever happens to the rows."""

import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import delete, event, func, select

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features import erasure
from ragjury._features.compare import paired_cases
from ragjury._features.monitoring import (
    add_feedback,
    add_records,
    configure_stream,
    create_stream,
    pack_next_block,
    stream_timeseries,
)
from ragjury._features.monitoring.drift import sample_questions
from ragjury._paths import bundled
from ragjury._store import runs, schema, scores
from ragjury._store.blocks import parts, storage
from tests.support.streams import catch_up, record, stream_of

pytestmark = pytest.mark.slow

WINDOWS = ("chat", "chat@2026-03-02T05:00..2026-03-04", "chat@2026-03-03T01:00..2026-03-03T04:00")


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(storage, "BLOCK_SIZE", 16)


def log(workspace, numbers, day):
    """Log records, of which some fail, some have no user, and some repeat a user's question."""
    records = [record(n, day) | {"question": f"Where is town{n % 10}?"} for n in numbers]
    for each in records[::9]:
        each.update(error="Timed out.", user=None)
    assert not add_records(workspace, stream_of(workspace), records).rejected


def packed_stream():
    create_stream(workspace := open_workspace(), "chat")
    tracked = ["latency_p95_ms<=500", "latency_mean_ms"]
    configure_stream(workspace, "chat", metrics=["error_rate"], track=tracked)
    for day in (3, 1, 4, 2):
        log(workspace, range(day * 100, day * 100 + 20), day)
    events = [{"id": f"r{300 + n}", "clicked": "a", "thumbs_up": n > 0} for n in range(4)]
    add_feedback(workspace, stream_of(workspace), [*events, {"id": "r101", "report": "No."}])
    catch_up(workspace)
    pack(workspace)
    return workspace


def pack(workspace):
    while pack_next_block(workspace, stream_of(workspace)):
        pass


def shown(workspace):
    """What Monitoring shows of some windows."""
    views = []
    for run in map(workspace.run, WINDOWS):
        series = stream_timeseries(workspace, run)
        questions = sample_questions(workspace, run, 1_000)
        views.append((series.whole, series.recent, series.periods, questions))
    return views


def from_rows(workspace):
    """The same, with blocks so large that none of the packed ones counts."""
    with workspace.write() as tx:
        blocks = tx.execute(delete(schema.packed_blocks).returning(schema.packed_blocks))
        blocks = [dict(block) for block in blocks.mappings()]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(storage, "BLOCK_SIZE", 10_000)
        views = shown(workspace)
    with workspace.write() as tx:
        tx.execute(schema.packed_blocks.insert(), blocks)
    return views


def test_a_packed_stream_stays_right_as_it_changes(database):
    workspace = packed_stream()
    before = shown(workspace)
    assert before == from_rows(workspace)
    whole, _, _, questions = before[0]
    assert (whole.records, whole.users, whole.failed, whole.reports) == (80, 7, 12, 1)
    assert (whole.thumbs_up.value, whole.click_through.value) == (3 / 4, 4 / 80)
    named = [n for day in range(1, 5) for n in range(day * 100, day * 100 + 20) if n % 100 % 9]
    assert len(questions) == 12 + len({(n % 7, n % 10) for n in named})

    # A thumb changes, one comes before its record, and the new records have no scores yet.
    events = [{"id": "r301", "thumbs_up": False}, {"id": "r500", "thumbs_up": False}]
    add_feedback(workspace, stream_of(workspace), events)
    log(workspace, range(500, 540), 3)
    assert shown(workspace)[0][0].thumbs_up.value == 2 / 5
    pack(workspace)
    assert shown(workspace)[0][0].metrics["latency_mean_ms"].pending == 40
    catch_up(workspace)
    assert shown(workspace)[0][0].metrics["latency_mean_ms"].pending == 0
    pack(workspace)
    assert shown(workspace) == from_rows(workspace)

    erasure.erase(workspace, erasure.find_user(workspace, "chat", "user0"))
    assert (erased := shown(workspace)) == from_rows(workspace)
    assert erased[0][0].users == 6
    # Two workers pack at once, while feedback on the same blocks arrives.
    with ThreadPoolExecutor(2) as pool:
        packers = [pool.submit(pack, workspace) for _ in range(2)]
        for n in (302, 103, 403, 202):
            add_feedback(workspace, stream_of(workspace), [{"id": f"r{n}", "thumbs_up": False}])
    assert [packer.exception() for packer in packers] == [None, None]
    assert shown(workspace) == from_rows(workspace)


def test_scores_that_are_tried_again_leave_no_block_behind():
    workspace = packed_stream()
    with workspace.write() as tx:
        metrics = {each.name: each.id for each in scores.list_metrics(tx, workspace.run("chat").id)}
        key = {"run_metric_id": metrics["latency_mean_ms"], "output_id": 2}
        tx.execute(schema.scores.update().filter_by(**key).values(status="error", value=None))
        scores.forget_errors(tx, metrics["latency_mean_ms"])
    assert shown(workspace)[0][0].metrics["latency_mean_ms"].pending == 1


def test_only_the_last_block_is_read_from_the_rows():
    workspace = packed_stream()
    run = workspace.run("chat")
    spans = set()

    @event.listens_for(workspace.db.engine, "before_cursor_execute")
    def note(connection, cursor, statement, parameters, *_):
        if "scores" in statement or "stream_records" in statement:
            spans.add(parameters[-2:])

    stream_timeseries(workspace, run)
    assert spans == {(80, 95)}


def test_large_runs_are_paired_from_their_blocks(database):
    golden = [{"id": n, "question": f"Q{n}?", "reference": "a"} for n in range(120)]
    outputs = [{"id": n, "answer": "a"} for n in range(120)]
    ragjury.evaluate(outputs, golden, name="all", metrics="exact_match")
    ragjury.evaluate(outputs[:9:-1], golden[:9:-1], name="most", metrics="exact_match")
    workspace = open_workspace()
    base, run = workspace.run("all"), workspace.run("most")
    with workspace.read() as tx:
        assert tx.scalar(select(func.sum(schema.packed_blocks.c.size))) == 230
        pairing = paired_cases(tx, base, run)
        for side in (pairing.base_outputs.tolist(), pairing.candidate_outputs.tolist()):
            cases = runs.load_cases(tx, side)
            assert [cases[output].id for output in side] == [str(n) for n in range(10, 120)]

    # The migration packs the runs of an earlier release in a form that loads the same.
    upgrade = runpy.run_path(bundled("db", "migrations", "versions", "0027_blocks.py"))["upgrade"]
    upgrade.__globals__["BLOCK_SIZE"] = storage.BLOCK_SIZE
    with workspace.write() as tx:
        schema.packed_blocks.drop(tx)
        with Operations.context(MigrationContext.configure(tx)):
            upgrade()
        assert tx.scalar(select(func.sum(schema.packed_blocks.c.size))) == 230
        for each in (base, run):
            unpacked = parts.CASES.read(tx, each.id, 0, 1_000)
            assert [*map(list, parts.load_cases(tx, each))] == [*map(list, unpacked)]
