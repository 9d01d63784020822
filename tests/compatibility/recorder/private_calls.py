"""What only the dashboard can do, done through private code.

Nothing else in this folder imports a private name but `ragjury._cli.main`. These calls are needed
only to record a release, so they follow the code when it moves.
"""

from uuid import uuid4

from pydantic import TypeAdapter
from ragjury._core.criteria import Criteria
from ragjury._core.editing import Draft
from ragjury._core.generation.recipe import Recipe
from ragjury._core.tuning.plan import Plan

from ragjury._core import diagnosing, jobs, judging, plugins, stream_scoring, streaming, verdicts
from ragjury._core.settings import Settings
from ragjury._core.workspace import open_workspace
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._records.rubric import Rubric


def _as_admin():
    return open_workspace().acting_as("admin", "admin-a")


def send_labels(queue, reviewer, labels=()):
    """Send labels as the labelling page does. Returns the next items, by id, as it shows them."""
    workspace = open_workspace().acting_as("reviewer", reviewer)
    request = {"verdicts": [{"token": uuid4().hex} | label for label in labels]}
    reply = judging.exchange(workspace, queue, request)
    assert not reply["refused"], reply["refused"]
    return {item: reply["items"][item] for item in reply["hand"]}


def leave_queue(queue, reviewer):
    judging.leave(open_workspace().acting_as("reviewer", reviewer), queue)


def adjudicate(queue, item, answers, comment):
    verdicts.rule(_as_admin(), queue, item, answers, comment)


def rate_case(run, case, rating, comment):
    workspace = _as_admin()
    verdicts.rate(workspace, workspace.run(run), case, rating, comment)


def edit_draft(dataset, added, edited, removed):
    draft = Draft(_as_admin(), dataset)
    draft.add(added)
    draft.edit(draft.case(edited["id"]), edited)
    draft.remove(removed)


def publish_draft(dataset, note):
    Draft(_as_admin(), dataset).publish(note)


def score_streams():
    workspace = open_workspace()
    for stream in streaming.list_streams(workspace):
        stream_scoring.catch_up(workspace, stream)


def queue_scoring(run, metrics):
    workspace = _as_admin()
    jobs.submit(workspace, workspace.run(run), metrics)


def queue_run(target, dataset, name):
    jobs.submit_run(_as_admin(), target, dataset, name, robustness=False)


def queue_generation(corpus, dataset, size):
    """As if its estimate had been accepted, so that a worker carries it to its end."""
    workspace = _as_admin()
    recipe = Recipe(size, 0, 0, personas={"age": ["child", "adult"]})
    jobs.submit_generation(workspace, corpus, dataset, recipe, budget=1)
    with workspace.write() as transaction:
        transaction.exec_driver_sql("UPDATE jobs SET state = 'ready' WHERE kind = 'generate'")
    jobs.accept(workspace, jobs.latest(workspace, "generate"))


def queue_drill(database, drills):
    workspace = _as_admin()
    jobs.submit_drill(workspace, diagnosing.find(workspace, database), drills, None)


def file_schemas():
    """The JSON Schema of each kind of file that users write, by its example in `project/`."""
    models = {
        "every_key/ragjury.toml": Settings,
        "every_key/study.toml": Plan,
        "criteria.toml": Criteria,
        "rubric.toml": Rubric,
        "checks.toml": ChecksFile,
    }
    return {name: TypeAdapter(model).json_schema() for name, model in models.items()}


def built_in_evaluators():
    """Each with its family's name and its default settings."""
    return [(plugins.family_of(one), one) for one in plugins.load_evaluators(Settings())]
