"""Fields for two facts that were stored as sentences: a queue's draws, and a study's splits.

The sentences stay, so that they can still be shown.
"""

import json
import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

TIME = sa.DateTime(timezone=True)
SPLIT_NOTE = "A study's part."
# A split's dataset is named after its study, and numbered if that name was taken.
SPLIT_NAME = re.compile(r"(?P<study>.*) (tuning|validation|final)(-\d+)?", re.DOTALL)

queues = sa.table("queues", sa.column("id"), sa.column("settings"))
datasets = sa.table("datasets", sa.column("id"), sa.column("name"))
versions = sa.table(
    "dataset_versions",
    sa.column("id"),
    sa.column("dataset_id"),
    sa.column("number"),
    sa.column("note"),
    sa.column("created_at", TIME),
    sa.column("is_study_split", sa.Boolean()),
)
jobs = sa.table("jobs", sa.column("kind"), sa.column("request"), sa.column("created_at", TIME))
studies = sa.table("studies", sa.column("name"), sa.column("setup"))


def upgrade() -> None:
    op.add_column(
        "dataset_versions",
        sa.Column("is_study_split", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    connection = op.get_bind()
    convert_draws(connection)
    for version_id in find_splits(connection):
        connection.execute(
            versions.update().where(versions.c.id == version_id).values(is_study_split=True)
        )


def convert_draws(connection: sa.Connection) -> None:
    """Replace each sentence in a queue's `draws` by its sampling method and that sentence."""
    for queue_id, stored_settings in connection.execute(sa.select(queues)).all():
        settings = json.loads(stored_settings)
        if not settings.get("draws"):
            continue
        sampled_tags = [tag for _, tag in settings.get("designs", []) if tag]
        settings["draws"] = [typed_draw(draw, sampled_tags) for draw in settings["draws"]]
        converted = json.dumps(settings, ensure_ascii=False, separators=(",", ":"))
        connection.execute(
            queues.update().where(queues.c.id == queue_id).values(settings=converted)
        )


def typed_draw(draw: Any, sampled_tags: list[str]) -> Any:
    """A draw as it is stored from now on."""
    if not isinstance(draw, str):
        return draw
    return {"method": sampling_method(draw, sampled_tags), "description": draw}


def sampling_method(sentence: str, sampled_tags: list[str]) -> str:
    """The method that a sentence describes.

    It is read from its start, because the names of runs, tags and files that follow may hold any
    words. `sampled_tags` are the tags by which the queue's unfiltered samples were stratified.
    """
    if sentence.startswith("Imported from "):
        return "imported"
    if sentence.startswith("The worst "):
        return "lowest"
    if sentence.startswith("All of the cases of "):
        return "all"
    if re.match(r"A random \d+ \(seed -?\d+\) of the cases of ", sentence):
        return "random"
    if opening := re.match(r"A random \d+ \(seed -?\d+, stratified by ", sentence):
        # The tag comes next, and the sentence alone does not say where a tag ends.
        rest = sentence[opening.end() :]
        if ") of the filtered cases of " not in rest:
            return "stratified"
        if any(rest.startswith(f"{tag}) of the cases of ") for tag in sampled_tags):
            return "stratified"
    # This is also the safe reading of an unknown sentence: it never passes for a random sample.
    return "filter"


def find_splits(connection: sa.Connection) -> list[int]:
    """The ids of the versions that a study made. A user may have written the same note."""
    noted = connection.execute(
        sa.select(versions.c.id, versions.c.number, versions.c.created_at, datasets.c.name)
        .join_from(versions, datasets, versions.c.dataset_id == datasets.c.id)
        .where(versions.c.note == SPLIT_NOTE)
    ).all()

    split_ids = set()
    last_split_of_study = {}
    for study, setup in connection.execute(sa.select(studies)).all():
        references = set(json.loads(setup)["parts"].values())
        listed_ids = {row.id for row in noted if f"{row.name}@{row.number}" in references}
        split_ids |= listed_ids
        last_split_of_study[study] = max(listed_ids, default=0)

    # A study that was begun anew no longer lists its earlier splits, but its jobs remain.
    tuning_jobs = sa.select(jobs.c.request, jobs.c.created_at).where(jobs.c.kind == "tune")
    study_begun_at: dict[str, Any] = {}
    for request, created_at in connection.execute(tuning_jobs.order_by(jobs.c.created_at)).all():
        study_begun_at.setdefault(json.loads(request).get("study"), created_at)

    for row in noted:
        name = SPLIT_NAME.fullmatch(row.name)
        if not name or name["study"] not in study_begun_at:
            continue
        is_after_start = row.created_at >= study_begun_at[name["study"]]
        is_before_last_split = row.id <= last_split_of_study.get(name["study"], row.id)
        if is_after_start and is_before_last_split:
            split_ids.add(row.id)
    return sorted(split_ids)
