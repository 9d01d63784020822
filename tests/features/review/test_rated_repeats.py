"""Ratings of a run whose cases have repeats."""

import pytest

import ragjury
from ragjury import InputError
from tests.support.agents import agent_rows

RATING = {"run": "agent", "id": "book", "reviewer": "r1", "criterion": "solved", "value": 1}


@pytest.fixture(autouse=True)
def run():
    return ragjury.evaluate(agent_rows(), name="agent", metrics=["error_rate"])


def rated(queue="q"):
    return ragjury.review.ratings(queue)[["id", "repeat", "value"]].values.tolist()


def test_ratings_go_in_and_out_by_repeat():
    ratings = [RATING | {"repeat": 0, "value": 5}, RATING | {"repeat": 1}]
    ragjury.import_ratings(ratings, queue="q", scale="1-5")
    ragjury.review.export("q", "ratings.csv")
    ragjury.import_ratings("ratings.csv", queue="again", scale="1-5")

    assert rated() == rated("again") == [["book", 0, 5], ["book", 1, 1]]
    assert ragjury.review.items("q")["answer"].tolist() == ["book 0 is done.", "book 1 is done."]


@pytest.mark.parametrize("run_column", [{"run": "agent"}, {"run": None}])
def test_a_rating_that_names_no_repeat_is_ambiguous(run_column):
    with pytest.raises(InputError, match=r"'book' has the repeats 0, 1. Say which"):
        ragjury.import_ratings([RATING | run_column], queue="q")


def test_the_answers_text_can_say_which_repeat():
    ragjury.import_ratings([RATING | {"answer": "book 1 is done."}], queue="q", scale="1-5")
    assert rated() == [["book", 1, 1]]


def test_a_repeat_that_the_run_lacks_is_named():
    with pytest.raises(InputError, match=r"column 'repeat'.*no repeat 2 of 'book', only 0, 1"):
        ragjury.import_ratings([RATING | {"repeat": 2}], queue="q")


def test_a_sheet_with_a_column_for_each_criterion(write):
    write("sheet.csv", "id,repeat,reviewer,steps\nbook,1,r1,2\nbook,0,r1,4\n")
    ragjury.import_ratings("sheet.csv", queue="q", scale="1-5")
    assert rated() == [["book", 1, 2], ["book", 0, 4]]


def test_a_run_without_repeats_has_no_such_column():
    ragjury.evaluate([{"id": "book", "answer": "A"}], name="plain")
    ragjury.import_ratings([RATING | {"run": "plain"}], queue="q", scale="1-5")
    assert "repeat" not in ragjury.review.ratings("q")
