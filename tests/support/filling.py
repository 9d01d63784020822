"""A small store with a row in every table."""

import ragjury
from ragjury._core import access
from ragjury._core.workspace import open_workspace
from ragjury._features import judges
from ragjury._features.datasets.draft import DatasetDraft
from ragjury._features.db_health.diagnose import OWN_STORE, diagnose_database, find_database
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.streams import create_stream
from ragjury._features.review import (
    ControlRequest,
    rate_answer,
    reassign_items,
    request_adjudication,
)
from ragjury._records.job import JobEnding, TuneRequest
from ragjury._records.judge import JudgeVerdict
from ragjury._records.llm import Subject
from ragjury._records.study import Round, Setup
from ragjury._store import (
    calibrations,
    diagnoses,
    jobs,
    judge_cache,
    pending,
    schema,
    streams,
    studies,
)
from ragjury._store.blocks import parts, storage
from tests.support import blending
from tests.support.reviewing import Reviewer, make_queue
from tests.support.samples import GOLDEN, OUTPUTS
from tests.support.streams import record, stream_of


def fill_every_table():
    workspace = open_workspace("full.db")
    run = workspace.run(ragjury.evaluate(OUTPUTS, GOLDEN, database="full.db").name)
    ragjury.preview(OUTPUTS, columns={"latency_ms": "tag"}, save_mapping="m", database="full.db")
    project = ragjury.Project("full.db")
    project.load_run("run").rename("former")
    project.load_run("former").rename("run")
    project.datasets.set(run.dataset, baseline="run")
    make_queue(workspace)
    project.evaluate([{"question": "Twice?", "answer": answer} for answer in "AB"], name="twice")
    project.evaluate(OUTPUTS, GOLDEN, name="again")
    project.review.reuse("q", "again")
    reviewer = Reviewer(workspace, "Two")
    reviewer.send({"item": reviewer.leased[0], "state": "skipped"})
    reassign_items(workspace, "q", None)
    rate_answer(workspace, run, "a", 4, "좋아요")
    project.themes.move(project.review.comments().comments[0].number, "칭찬")
    DatasetDraft(workspace, run.dataset).remove("a")
    project.corpus.add({"p1": "A passage."}, "corpus")
    access.invite(workspace, "One", "reviewer")
    create_stream(workspace, "chat")
    add_records(workspace, stream := stream_of(workspace), [record(1)])
    add_feedback(workspace, stream, [{"id": "r1", "thumbs_up": True, "report": "No"}])
    add_records(workspace, stream, [record(2)])
    project.streams.erase("chat", record="r2")
    diagnose_database(workspace, find_database(workspace, OWN_STORE))
    _add_judge(workspace)
    _add_control(workspace)
    _add_blend(project)
    with workspace.write() as tx:
        diagnoses.save_setup(tx, "db:5432/papers", {"golden_set": "golden"})
        pending.keep(tx, "interrupted", {"a": {"answer": "Eight."}})
        diagnoses.add_trial(tx, "host:5432/papers", "key", schema.now(), {})
        calibrations.add(tx, {}, {}, "One")
        judge_cache.keep(tx, [{"key": "k", "model": "m", "text": "{}", "finish": "stop"}])
        storage.save(tx, stream.run_id, parts.TIMES, 0)
        judge_cache.add_subjects(tx, [("k", Subject(["Which?"]))])
        streams.keep_spans(tx, stream.run_id, [{"traceId": "a", "spanId": "b"}])
        job = jobs.add(tx, TuneRequest("s"), author=None, holder="token")
        jobs.release_lease(tx, job, "token", JobEnding("done"))
        setup = Setup("f", "app:answer", "p.json", 1, ["mrr"], {}, {})
        studies.add(tx, "s", setup, job, Round(0, "start", {"k": 5}))
    return workspace


def _add_judge(workspace):
    judge = judges.create_judge(workspace, "j", queue="Quick ratings", model="m")
    labels = judges.load_labels(workspace, judge)
    (labelled,) = (each for part in labels.parts.values() for each in part)
    judges.keep_verdicts(workspace, judge.in_force, {labelled.item: JudgeVerdict(2, "So.")})
    judges.record_look(workspace, judge, labels)
    request_adjudication(workspace, labelled.content.id, "Why?")


def _add_control(workspace):
    rating = {"run": "once", "question": "Once?", "reviewer": "Two", "kind": "ruling"}
    rating |= {"criterion": "rating", "value": 3}
    ragjury.evaluate([{"question": "Once?", "answer": "C"}], name="once", database="full.db")
    ragjury.import_ratings([rating], "settled", rubric="quick_rating", database="full.db")
    make_queue(workspace, "checked", control_request=ControlRequest(1))
    reviewer = Reviewer(workspace, "Three", "checked")
    reviewer.send(
        *({"item": item, "state": "skipped"} for item in reviewer.send(prefetch=9)["leased"])
    )


def _add_blend(project):
    project.evaluate(blending.rows(), name="scored", metrics="imported")
    labels = [
        {"id": n, "reviewer": "One", "criterion": "overall", "value": blending.RATINGS[n]}
        for n in range(blending.LABELLED)
    ]
    project.import_ratings(labels, queue="overall", run="scored", scale="1-5")
    project.review.blend("overall")
