"""What only the dashboard can do, done through private code.

Nothing else in this folder imports a private name but `ragjury._cli.main`. These calls are needed
only to record a release, so they follow the code when it moves.
"""

from uuid import uuid4

from pydantic import TypeAdapter

from ragjury._core import jobs
from ragjury._core.settings import Settings
from ragjury._core.workspace import open_workspace
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._features import db_health, generation, monitoring, review, runs, scoring
from ragjury._features.datasets import DatasetDraft
from ragjury._features.gate import GateCriteria
from ragjury._features.scoring import plugins
from ragjury._features.tuning.config import StudyConfig
from ragjury._records.job import JobKind
from ragjury._records.rubric import Rubric


def _as_admin():
    return open_workspace().acting_as("admin", "admin-a")


def send_labels(queue, reviewer, labels=()):
    """Send labels as the labelling page does. Returns the next items, by id, as it shows them."""
    workspace = open_workspace().acting_as("reviewer", reviewer)
    request = {"labels": [{"token": uuid4().hex} | label for label in labels]}
    reply = review.sync_annotations(workspace, queue, request)
    assert not reply["refused"], reply["refused"]
    return {item: reply["items"][item] for item in reply["leased"]}


def leave_queue(queue, reviewer):
    review.leave_queue(open_workspace().acting_as("reviewer", reviewer), queue)


def adjudicate(queue, item, answers, comment):
    review.adjudicate_item(_as_admin(), queue, item, answers, comment)


def rate_case(run, case, rating, comment):
    workspace = _as_admin()
    review.rate_answer(workspace, workspace.run(run), case, rating, comment)


def edit_draft(dataset, added, edited, removed):
    draft = DatasetDraft(_as_admin(), dataset)
    draft.add(added)
    draft.edit(draft.case(edited["id"]), edited)
    draft.remove(removed)


def publish_draft(dataset, note):
    DatasetDraft(_as_admin(), dataset).publish(note)


def score_streams():
    workspace = open_workspace()
    for stream in monitoring.list_streams(workspace):
        monitoring.score_new_records(workspace, stream)


def queue_scoring(run, metrics):
    workspace = _as_admin()
    scoring.submit_scoring(workspace, workspace.run(run), metrics)


def queue_run(target, dataset, name):
    runs.submit_live_run(_as_admin(), target, dataset, name, robustness=False)


def queue_generation(corpus, dataset, size):
    """As if its estimate had been accepted, so that a worker carries it to its end."""
    workspace = _as_admin()
    config = generation.GenerationConfig(size, 0, 0, personas={"age": ["child", "adult"]})
    generation.submit_generation(workspace, corpus, dataset, config, budget=1)
    with workspace.write() as transaction:
        transaction.exec_driver_sql("UPDATE jobs SET state = 'ready' WHERE kind = 'generate'")
    jobs.accept(workspace, jobs.latest(workspace, JobKind("generate")))


def queue_drill(database, drills):
    workspace = _as_admin()
    db_health.submit_drill(workspace, db_health.find_database(workspace, database), drills, None)


def file_schemas():
    """The JSON Schema of each kind of file that users write, by its example in `project/`."""
    models = {
        "every_key/ragjury.toml": Settings,
        "every_key/study.toml": StudyConfig,
        "criteria.toml": GateCriteria,
        "rubric.toml": Rubric,
        "checks.toml": ChecksFile,
    }
    return {name: TypeAdapter(model).json_schema() for name, model in models.items()}


def built_in_evaluators():
    """Each with its family's name and its default settings."""
    return [(plugins.family_of(one), one) for one in plugins.load_evaluators(Settings())]
