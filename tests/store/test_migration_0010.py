"""Migration 0010 turns two stored sentences into fields, whatever words users' own names hold."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert

from ragjury._core.workspace import open_workspace
from ragjury._features.review import has_non_random_items, rubric_templates
from ragjury._render.review import describe_draw
from ragjury._store import datasets, schema
from ragjury._store.database import Database, _parse
from ragjury._store.migrate import upgrade
from ragjury._store.review import queues

SPLIT_NOTE = "A study's part."
TRICKY_TAG = "a) of the filtered cases of b"
STRATIFIED_BY_TRICKY_TAG = f"A random 9 (seed 0, stratified by {TRICKY_TAG}) of the cases of r"
# Each sentence, the tag of the queue's recorded sample if it has one, and the true method.
OLD_DRAWS = [
    ("All of the cases of 기준, for 1 reviewer.", None, "all"),
    ("All of the filtered cases of r, for 2 reviewers on 20% of the items.", None, "filter"),
    ("A random 9 (seed -1) of the cases of r, s, for 1 reviewer.", None, "random"),
    ("A random 9 (seed 0) of the filtered cases of r, for 1 reviewer.", None, "filter"),
    ("A random 9 (seed 0, stratified by t) of the cases of r, for 1 reviewer.", "t", "stratified"),
    ("A random 9 (seed 0, stratified by t) of the filtered cases of r.", "t", "filter"),
    ("The worst 6 by mrr of the cases of r, for 1 reviewer.", None, "lowest"),
    ("The worst 6 by mrr of the filtered cases of r, for 1 reviewer.", None, "lowest"),
    ("Imported from ratings.csv.", None, "imported"),
    ("Imported from the filtered cases.csv.", None, "imported"),
    ("All of the cases of the filtered cases, for 1 reviewer.", None, "all"),
    ("A random 9 (seed 0) of the cases of the filtered cases, for 1 reviewer.", None, "random"),
    ("A random 9 (seed 0, stratified by the filtered cases) of the cases of r", None, "stratified"),
    (STRATIFIED_BY_TRICKY_TAG, TRICKY_TAG, "stratified"),
    # The same sentence describes a filtered sample by the tag "a" of an oddly named run.
    (STRATIFIED_BY_TRICKY_TAG, None, "filter"),
]


# The tests build the tables of the revision before.
pytestmark = pytest.mark.unmigrated


@pytest.fixture
def old_database(database):
    """An empty database as migration 0009 left it."""
    old = Database(_parse(database))
    with old.write() as tx:
        upgrade(tx, "the test's database", "0009")
    yield old
    old.engine.dispose()


def add_row(tx, table, **values):
    return tx.scalar(insert(table).values(values).returning(table.c.id))


def test_old_draws_get_their_method_and_keep_their_sentence(old_database):
    with old_database.write() as tx:
        definition = rubric_templates()["quick_rating"].model_dump(mode="json")
        rubric_id = add_row(tx, schema.rubrics, name="r", version=1, definition=definition)
        common = {"rubric_id": rubric_id, "mode": "answers"}
        add_row(tx, schema.queues, name="no draws", settings={}, **common)
        for number, (sentence, tag, _) in enumerate(OLD_DRAWS):
            settings = {"show_scores": True, "designs": [[["r"], tag]], "draws": [sentence]}
            add_row(tx, schema.queues, name=str(number), settings=settings, **common)

    with open_workspace().read() as tx:
        assert not queues.find_queue(tx, "no draws").draws
        for number, (sentence, tag, method) in enumerate(OLD_DRAWS):
            queue = queues.find_queue(tx, str(number))
            (draw,) = queue.draws
            assert draw.method == method, sentence
            assert describe_draw(draw) == sentence
            assert has_non_random_items(queue) == (method in ("lowest", "filter"))
            assert queue.show_scores
            assert queue.designs == [[["r"], tag]]


def test_only_the_versions_that_a_study_made_are_marked_as_splits(old_database):
    begun_at = datetime(2026, 1, 1, tzinfo=UTC)
    # Each version, the minutes from the studies' start to it, its note, and whether it is a split.
    old_versions = [
        ("s tuning@1", -5, SPLIT_NOTE, False),  # A user's, from before the study.
        ("s tuning@2", 1, SPLIT_NOTE, True),  # From before the study was begun anew.
        ("mine@1", 2, SPLIT_NOTE, False),
        ("other final@1", 2, SPLIT_NOTE, False),
        ("s tuning@3", 3, "Edited.", False),
        ("s tuning-2@1", 4, SPLIT_NOTE, True),
        ("s final@1", 4, SPLIT_NOTE, True),
        ("s final@2", 5, SPLIT_NOTE, False),  # A user's, published over the split.
        ("discarded validation@1", 1, SPLIT_NOTE, True),
    ]
    with old_database.write() as tx:
        job = {"kind": "tune", "state": "done", "beat_at": begun_at, "created_at": begun_at}
        add_row(tx, schema.jobs, request={"study": "discarded"}, **job)
        job_id = add_row(tx, schema.jobs, request={"study": "s"}, **job)
        setup = {"parts": {"tuning": "s tuning-2@1", "final": "s final@1"}}
        add_row(tx, schema.studies, name="s", setup=setup, job_id=job_id)
        case_id = add_row(tx, schema.cases, hash="h", key="a", fields={})
        dataset_ids = {}
        for reference, minutes, note, _ in old_versions:
            name, number = reference.split("@")
            if name not in dataset_ids:
                dataset_ids[name] = add_row(tx, schema.datasets, name=name)
            version_id = add_row(
                tx,
                schema.dataset_versions,
                dataset_id=dataset_ids[name],
                number=int(number),
                fingerprint="f",
                questions_fingerprint="q",
                note=note,
                created_at=begun_at + timedelta(minutes=minutes),
            )
            member = {"version_id": version_id, "position": 0, "case_id": case_id}
            tx.execute(insert(schema.dataset_members).values(member))

    with open_workspace().read() as tx:
        versions = datasets.list_versions(tx)
    assert [(v.reference, v.note, v.is_study_split) for v in versions] == [
        (reference, note, is_split) for reference, _, note, is_split in old_versions
    ]
