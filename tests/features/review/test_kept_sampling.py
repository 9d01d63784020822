"""An export says how its answers were sampled, and an import restores that."""

import pandas as pd
import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from tests.support.reviewing import Reviewer

pytestmark = pytest.mark.slow

SAMPLING_COLUMNS = ["sampling", "inclusion_probability", "sample_design"]
WORDS = ["one", "two", "three", "four", "five"]
# The rare kind is drawn with a higher probability, and rated lower, so the weights matter.
CASES = [
    {
        "id": f"c{n}",
        "question": f"Question {n}?",
        "reference": " ".join(WORDS),
        "answer": " ".join(WORDS[: 1 if n < 2 else 1 + n % 5]),
        "kind": "rare" if n < 2 else "common" if n % 3 else "other",
    }
    for n in range(121)
]


@pytest.fixture(autouse=True)
def two_stores():
    for database in (None, "other.db"):
        ragjury.evaluate(CASES, metrics="token_f1", name="run", database=database)


def create(queue="q", **options):
    ragjury.review.create(queue, "run", rubric="quick_rating", **options)


def label(queue="q", count=1000, name="Ann", only=lambda number: True):
    reviewer = Reviewer(open_workspace(), name, queue)
    shown = reviewer.send(prefetch=150)["items"]
    numbers = {item: int(view["question"][9:-1]) for item, view in shown.items()}
    items = [item for item in reviewer.leased if only(numbers[item])][:count]
    ratings = {item: max(1, numbers[item] % 5 + numbers[item] % 2) for item in items}
    reviewer.send(*({"item": item, "answers": {"rating": ratings[item]}} for item in items))


def estimate(queue="q", database=None):
    result = ragjury.estimate(queue, "run", metric="token_f1", database=database)
    return pytest.approx([result.value, result.low, result.high, result.labelled])


def move(ratings):
    return ragjury.import_ratings(ratings, "q", scale="1-5", database="other.db")


def moved_estimate():
    return estimate(database="other.db").expected


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "jsonl", "parquet"])
def test_a_partly_labelled_stratified_sample_gives_the_same_estimate(suffix):
    create(sample=30, stratify="kind")
    label(only=lambda number: number < 2 or number % 3 or number % 2)
    ragjury.review.export("q", f"labels.{suffix}")

    imported = move(f"labels.{suffix}")
    assert not imported.warnings
    assert any("of a random 30 of run, stratified by kind" in note for note in imported.notes)
    assert moved_estimate() == estimate()
    again = ragjury.Project("other.db").review.ratings("q")
    assert again[SAMPLING_COLUMNS].equals(ragjury.review.ratings("q")[SAMPLING_COLUMNS])
    assert not any("Kept" in note for note in move(f"labels.{suffix}").notes)


@pytest.mark.parametrize(
    ("options", "way"),
    [({"sample": 12, "lowest": "token_f1"}, "worst first"), ({"where": {"kind": "other"}}, "by a")],
)
def test_picked_cases_are_not_taken_for_a_sample(options, way):
    create(**options)
    label()
    move(ragjury.review.ratings("q"))
    with pytest.raises(ragjury.InputError, match=f"picked {way}"):
        moved_estimate()


def test_picked_cases_that_a_sample_took_in_count_once_it_is_finished():
    create(where={"kind": "other"})
    label()
    create()
    move(ragjury.review.ratings("q"))
    with pytest.raises(ragjury.InputError, match="by a filter"):
        moved_estimate()

    create("mixed", sample=8, lowest="token_f1")
    create("mixed", sample=30)
    label("mixed")
    ragjury.import_ratings(ragjury.review.ratings("mixed"), "copy")
    assert estimate("copy").expected == estimate("mixed")


def test_a_stratum_with_no_label_is_missed_as_before():
    create(sample=30, stratify="kind")
    label(only=lambda number: number >= 2)
    move(ragjury.review.ratings("q"))
    with pytest.raises(ragjury.InputError, match="stands for about 2 cases"):
        moved_estimate()


def test_deleted_rows_are_noticed_and_a_second_file_brings_them_back():
    create(sample=60)
    label()
    ratings = ragjury.review.ratings("q")
    poor = ratings["id"].str[1:].astype(int) % 5 < 2

    (warning,) = move(ratings[poor]).warnings
    assert f"lacks {(~poor).sum()} sampled answers" in warning
    with pytest.raises(ragjury.InputError, match="not a random sample"):
        moved_estimate()
    assert not move(ratings[~poor]).warnings
    assert moved_estimate() == estimate()


def test_a_later_export_of_a_grown_sample_replaces_the_earlier():
    create(sample=20, stratify="kind")
    label()
    move(earlier := ragjury.review.ratings("q"))
    create(sample=30, stratify="kind", seed=1)
    label(count=15)
    move(ragjury.review.ratings("q"))
    assert moved_estimate() == estimate()
    move(earlier)
    assert moved_estimate() == estimate()


def test_other_files_do_not_disturb_a_queues_sample():
    create(sample=30, stratify="kind")
    label()
    before = estimate()
    ragjury.import_ratings(ragjury.review.ratings("q"), "q")
    create("worst", sample=10, lowest="token_f1")
    label("worst")
    ragjury.import_ratings(ragjury.review.ratings("worst"), "q")
    create("plain", sample=20, seed=5)
    label("plain")
    (warning,) = ragjury.import_ratings(ragjury.review.ratings("plain"), "q").warnings
    assert "does not add up" in warning
    assert estimate().expected == before


def test_cases_added_to_an_imported_sample_must_have_its_strata():
    create(sample=30, stratify="kind")
    label(only=lambda number: number < 2 or number % 2)
    move(ragjury.review.ratings("q"))
    other = ragjury.Project("other.db").review
    with pytest.raises(ragjury.InputError, match="other runs or strata"):
        other.create("q", "run", sample=10)


def test_an_export_of_an_earlier_release():
    create(where={"kind": "other"})
    label()
    ratings = ragjury.review.ratings("q")
    old = ratings.drop(columns=SAMPLING_COLUMNS)

    at_home = ragjury.import_ratings(old, "copy")
    assert any("from the queue 'q'" in note for note in at_home.notes)
    with pytest.raises(ragjury.InputError, match="by a filter"):
        estimate("copy")

    (warning,) = move(old).warnings
    assert "does not say how its answers were sampled" in warning
    assert moved_estimate()
    move(old.assign(sampling="filter"))
    with pytest.raises(ragjury.InputError, match="by a filter"):
        moved_estimate()


@pytest.mark.parametrize(
    ("column", "cell"),
    [("sampling", "lowst"), ("inclusion_probability", 0), ("sample_design", '{"drawn": 3}')],
)
def test_a_damaged_cell_is_named(column, cell):
    create(sample=5)
    label()
    with pytest.raises(ragjury.InputError, match=column):
        move(ragjury.review.ratings("q").assign(**{column: cell}))


def test_a_column_about_a_models_decoding_is_not_the_sampling():
    rows = {"id": ["c1", "c2"], "reviewer": "Ann", "criterion": "rating", "value": [1, 5]}
    imported = move(pd.DataFrame(rows | {"sampling": ["random", "greedy"]}))
    assert imported.columns["sampling"] == "ignore"


def add_second_run(is_changed):
    cases = [
        case | {"answer": "one two six"} if is_changed(n) else case for n, case in enumerate(CASES)
    ]
    for database in (None, "other.db"):
        ragjury.evaluate(cases, metrics="token_f1", name="next", database=database)


def test_the_changed_answers_of_a_run_that_reused_labels_are_no_sample_of_it():
    add_second_run(lambda number: number % 2)
    create(sample=30)
    label()
    ragjury.review.reuse("q", "next")
    label()
    move(ragjury.review.ratings("q"))
    assert moved_estimate() == estimate()
    with pytest.raises(ragjury.InputError, match="by a filter"):
        ragjury.estimate("q", "next", database="other.db")


def test_a_partly_labelled_paired_sample_gives_the_same_difference():
    add_second_run(lambda number: True)
    create(sample=30, stratify="kind")
    ragjury.review.reuse("q", "next")
    ratings = [
        {"run": item.run, "id": item.id, "reviewer": "Ann", "criterion": "rating"}
        | {"value": 1 + number % 3 if item.run == "run" else 1 + number % 5}
        for item in ragjury.review.items("q").itertuples()
        if (number := int(item.id[1:])) < 2 or number % 3 or number % 2
    ]
    ragjury.import_ratings(ratings, "q")
    move(ragjury.review.ratings("q"))
    here, there = (
        ragjury.estimate("q", "next", baseline="run", database=database)
        for database in (None, "other.db")
    )
    assert (there.value, there.low, there.high) == pytest.approx((here.value, here.low, here.high))


def test_a_part_of_a_file_can_say_later_that_its_answers_were_picked():
    create(sample=40)
    label()
    old = ragjury.review.ratings("q").drop(columns=SAMPLING_COLUMNS)
    move(old)
    move(old.head(10).assign(sampling="lowest"))
    stored = ragjury.Project("other.db").review.ratings("q")
    assert (stored["sampling"] == "lowest").sum() == 10


def test_an_export_that_pandas_saved_gives_the_same_estimate():
    create(sample=30, stratify="kind")
    label()
    ragjury.review.ratings("q").to_csv("saved.csv", index=False)
    move("saved.csv")
    assert moved_estimate() == estimate()


def test_a_studys_own_column_about_its_design_is_not_the_sampling():
    rows = {"id": ["c1", "c2"], "reviewer": "Ann", "criterion": "rating", "value": [1, 5]}
    imported = move(pd.DataFrame(rows | {"sample_design": "by region"}))
    assert imported.columns["sample_design"] == "ignore"
