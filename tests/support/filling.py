"""A small store with a row in every table."""

import ragjury
from ragjury._core import access
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets.draft import Draft
from ragjury._features.db_health import diagnose as diagnosing
from ragjury._features.monitoring import ingest as ingesting
from ragjury._features.monitoring import streams as streaming
from ragjury._features.review import labels as verdicts
from ragjury._records.study import Round, Setup
from ragjury._store import calibrations, jobs, pending, streams, studies
from ragjury._store import judge_cache as replies
from tests.support.reviewing import make_queue
from tests.support.samples import GOLDEN, OUTPUTS
from tests.support.streams import record, stream_of


def fill_every_table():
    workspace = open_workspace("full.db")
    run = workspace.run(ragjury.evaluate(OUTPUTS, GOLDEN, database="full.db").name)
    make_queue(workspace)
    verdicts.rate(workspace, run, "a", 4, "좋아요")
    Draft(workspace, run.dataset).remove("a")
    access.invite(workspace, "One", "reviewer")
    streaming.create(workspace, "chat")
    ingesting.add_records(workspace, stream := stream_of(workspace), [record(1)])
    ingesting.add_feedback(workspace, stream, [{"id": "r1", "thumbs_up": True, "report": "No"}])
    diagnosing.diagnose(workspace, diagnosing.find(workspace, diagnosing.STORE))
    with workspace.write() as tx:
        pending.keep(tx, "interrupted", {"a": {"answer": "Eight."}})
        calibrations.add(tx, {}, {}, "One")
        replies.keep(tx, [{"key": "k", "model": "m", "text": "{}", "finish": "stop"}])
        streams.keep_spans(tx, stream.run_id, [{"traceId": "a", "spanId": "b"}])
        job = jobs.insert_job(tx, kind="tune", state="done", request={})
        setup = Setup("f", "app:answer", "p.json", 1, ["mrr"], {}, {}, [], False)
        studies.add(tx, "s", setup, job, Round(0, "start", {"k": 5}))
    return workspace
