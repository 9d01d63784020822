"""Jobs' typed requests and results, and the JSON that they are stored as."""

import pytest
from sqlalchemy import select

from ragjury import InputError
from ragjury._core import jobs as job_queue
from ragjury._records.job import (
    REQUEST_TYPES,
    DrillRequest,
    GenerateRequest,
    GenerateResult,
    JobEnding,
    JobKind,
    LiveRunRequest,
    LiveRunResult,
    ScoreRequest,
    TuneRequest,
)
from ragjury._store import jobs, pending, schema

LIVE_RUN = LiveRunRequest("echo", "golden@1", None, robustness=False)
GENERATE = GenerateRequest("corpus 1", "golden", {"size": 5}, budget=None)
# Each request, and the JSON that earlier releases stored for it.
STORED_REQUESTS = [
    (ScoreRequest(["faithfulness"], 2), {"metrics": ["faithfulness"], "budget": 2}),
    (LIVE_RUN, {"target": "echo", "golden": "golden@1", "name": None, "robustness": False}),
    (GENERATE, {"corpus": "corpus 1", "dataset": "golden", "recipe": {"size": 5}, "budget": None}),
    (
        DrillRequest("papers", "host/papers", ["backup"], None),
        {"database": "papers", "location": "host/papers", "drills": ["backup"], "ddl": None},
    ),
    (TuneRequest("study"), {"study": "study"}),
]


def insert_row(tx, **values):
    statement = schema.jobs.insert().values(beat_at=schema.now(), **values)
    return tx.scalar(statement.returning(schema.jobs.c.id))


def test_every_kind_has_its_request_type():
    assert [REQUEST_TYPES[kind].kind for kind in JobKind] == list(JobKind)


def test_requests_keep_the_keys_of_earlier_releases(workspace):
    with workspace.write() as tx:
        for request, stored in STORED_REQUESTS:
            old_id = insert_row(tx, kind=request.kind.value, state="queued", request=stored)
            assert jobs.find(tx, old_id).request == request
            new_id = jobs.add(tx, request, author="One")
            written = tx.scalar(select(schema.jobs.c.request).filter_by(id=new_id))
            assert {key: written[key] for key in stored} == stored


def test_a_result_is_stored_beside_its_request(workspace):
    with workspace.write() as tx:
        for request, result in [
            (LIVE_RUN, LiveRunResult("echo-2")),
            (GENERATE, GenerateResult({"added": 5, "dropped": []})),
        ]:
            job_id = jobs.add(tx, request, author="One", holder="token")
            jobs.release_lease(tx, job_id, "token", JobEnding("done", result=result))
            job = jobs.find(tx, job_id)
            assert (job.request, job.result, job.message) == (request, result, "")


def test_an_earlier_release_kept_a_live_runs_name_as_its_message(workspace):
    stored = {"target": "echo", "golden": "golden@1", "name": None, "robustness": False}
    with workspace.write() as tx:
        done = insert_row(tx, kind="run", state="done", request=stored, message="echo-2")
        failed = insert_row(tx, kind="run", state="failed", request=stored, message="It is down.")
        assert jobs.find(tx, done).result == LiveRunResult("echo-2")
        assert jobs.find(tx, failed).result is None


def test_a_process_that_lost_its_lease_changes_nothing(workspace):
    with workspace.write() as tx:
        job_id = jobs.add(tx, TuneRequest("study"), author="One", holder="token")
        assert jobs.renew_lease(tx, job_id, "token")
        jobs.revoke_lease(tx, job_id)
        assert not jobs.renew_lease(tx, job_id, "token")
        jobs.release_lease(tx, job_id, "token", JobEnding("done"))
        assert jobs.find(tx, job_id).state == "interrupted"


def test_an_open_generation_blocks_the_next_until_cancelling_discards_its_corpus(workspace):
    busy = InputError("Busy.")
    with workspace.write() as tx:
        pending.keep_corpus(tx, GENERATE.corpus, {"a.txt": "Some text."})
        job_queue.enqueue(workspace, tx, GENERATE)
        with pytest.raises(InputError, match="Busy"):
            job_queue.make_room(tx, JobKind.GENERATE, if_open=busy)
        assert pending.load_corpus(tx, GENERATE.corpus) == {"a.txt": "Some text."}
    job_queue.cancel(workspace, job_queue.latest(workspace, JobKind.GENERATE))
    with workspace.write() as tx:
        assert pending.load_corpus(tx, GENERATE.corpus) == {}
        job_queue.make_room(tx, JobKind.GENERATE, if_open=busy)
