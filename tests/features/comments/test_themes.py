"""Grouping comments, people's corrections, and what a theme can become."""

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features import comments
from ragjury._features.comments import current_arrangement, undo_correction
from ragjury._features.judges.labels import Part, part_of, question_key
from ragjury._records.case import Case
from ragjury._records.review import CommentScope, Placer
from tests.support.commenting import (
    KOREAN,
    LENGTH,
    ONE_OFF,
    SOURCES,
    TEXTS,
    comment,
    commented_run,
    number_of,
    theme_of,
)
from tests.support.reviewing import Reviewer
from tests.support.samples import numbered

pytestmark = pytest.mark.slow


def groups():
    by_theme = {}
    for each in ragjury.review.comments().comments:
        by_theme.setdefault(each.theme, []).append(each.text)
    return by_theme


def test_no_grouping_undoes_a_correction(database):
    commented_run()
    ragjury.themes.group("q")
    assert list(groups().values()) == [SOURCES, LENGTH, KOREAN, [ONE_OFF]]
    assert theme_of(ONE_OFF) is None

    ragjury.themes.rename(theme_of(SOURCES[0]), "Uncited")
    ragjury.themes.merge(theme_of(KOREAN[0]), "UNCITED")
    ragjury.themes.move(number_of(SOURCES[0]), None)
    ragjury.themes.move(number_of(LENGTH[0]), "Rambling")
    # A new rating under the same words is the same comment.
    item = ragjury.review.comments(search="far").comments[0].item
    revision = {"item": item, "answers": {"rating": 1}, "comment": LENGTH[0], "amends": True}
    assert not Reviewer(open_workspace(), "One").send(revision)["refused"]
    new = ["날짜가 또 틀렸어요", "Penguins are mentioned again"]
    comment(new, first=10, queue="later")

    for anew in (False, True):
        ragjury.themes.group(anew=anew)
        found = groups()
        assert found["Uncited"] == [*SOURCES[1:], *KOREAN, new[0]]
        assert found[None] == [SOURCES[0]]
        assert LENGTH[0] in found["Rambling"]
        assert found[theme_of(ONE_OFF)] == [ONE_OFF, new[1]]


def test_one_shared_word_does_not_part_new_comments_that_are_alike():
    commented_run()
    ragjury.themes.move(number_of(ONE_OFF), "Birds")
    new = ["Nobody asked for the remark on penguins", "Adds a remark that nobody asked for"]
    ragjury.themes.group()
    comment(new, first=10)
    ragjury.themes.group()
    assert groups()[theme_of(new[0])] == new


def test_bad_corrections_are_refused_and_change_nothing(cli):
    commented_run()
    comment(["!!!", "👍"], first=10)
    cli("theme", "group")
    before, first, second = groups(), theme_of(SOURCES[0]), theme_of(LENGTH[0])
    for arguments, cause in (
        (["rename", first, second.upper()], "Merge this one"),
        (["rename", first, " "], "printable"),
        (["merge", first, first], "into itself"),
        (["merge", "none", first], "No theme is named"),
        (["move", number_of(ONE_OFF), "999", "--to", first], "No current comment"),
        (["move", "1"], "either"),
        (["group", "--budget", "1"], "costs nothing"),
        (["criterion", first, "--name", "Rating"], "another criterion"),
        (["judge", first, "--name", "a.b"], "no comma"),
    ):
        assert cause in cli("theme", *arguments, status=2).stderr
    viewer = open_workspace().acting_as("viewer")
    with pytest.raises(ragjury.InputError, match="role"):
        comments.rename_theme(viewer, first, "Mine")
    with pytest.raises(ragjury.InputError, match="role"):
        comments.list_comments(viewer.acting_as("reviewer", "One"), CommentScope())
    assert groups() == before
    assert ragjury.themes.criterion(first).version == 1


def sort_by_meaning(call):
    """A judge that knows one theme, which it finds in every comment that is not about length."""
    if call.kind == "ProposedThemes":
        return {"themes": [{"name": "Untrustworthy\n", "is_complaint": True}]}
    number = next(t["number"] for t in call.given["themes"] if t["name"] == "Untrustworthy")
    return {
        "comments": [
            {"comment": each["number"], "theme": 0 if each["text"] in LENGTH else number}
            for each in call.given["comments"]
        ]
    }


def test_the_judge_is_estimated_first_leaves_corrections_and_is_paid_once(judge, cli):
    judge.script = sort_by_meaning
    commented_run()
    ragjury.themes.group()
    ragjury.themes.move(number_of(ONE_OFF), "Mine")
    estimate = cli("theme", "group", "--judge", "--estimate", "--json")
    assert (estimate["estimate"]["calls"], judge.calls) == (2, [])

    stopped = ragjury.themes.group(judge=True, budget=0)
    assert "stopped at the budget" in stopped.summary
    assert len(groups()) == 4

    assert ragjury.themes.group("q", judge=True).usage["calls"] == 2
    assert groups() == {"Untrustworthy": [*SOURCES, *KOREAN], None: LENGTH, "Mine": [ONE_OFF]}
    assert ragjury.themes.group(judge=True, anew=True).usage["cached"] == 2
    ragjury.themes.group()
    assert (len(judge.calls), groups()[None]) == (2, LENGTH)


def test_a_reply_that_skips_comments_changes_none_of_them(judge, cli):
    def skipping(call):
        is_last = call.kind == "SortedComments" and len(call.given["comments"]) < 20
        return {"comments": []} if is_last else sort_by_meaning(call)

    judge.script = skipping
    commented_run(30)
    comment([f"Remark {n}" for n in range(15)], first=len(TEXTS))
    assert "failed on 5 comments" in cli("theme", "group", "--judge", status=2).stderr
    assert ragjury.themes.list().ungrouped == 5


def test_a_theme_becomes_a_criterion_and_a_judge_that_scores(judge):
    run = commented_run()
    ragjury.themes.group()
    ragjury.themes.rename(theme_of(SOURCES[0]), "Cites no source")
    made = ragjury.themes.criterion("Cites no source")
    assert (made.rubric, made.version, made.criterion) == (
        "Quick rating, extended",
        1,
        "cites_no_source",
    )
    assert ragjury.themes.judge("Cites no source").version == 1

    run.score("judge.cites_no_source")
    cases = [Case(id=row["id"], question=row["question"]) for row in numbered(len(SOURCES))]
    parts = [part_of(question_key(case)) for case in cases]
    assert set(parts) == set(Part)
    for text, part in zip(SOURCES, parts, strict=True):
        assert (f'"{text}' in str(judge.calls[0].body)) == (part is Part.DEVELOPMENT)
    assert open_workspace().run("run").cases == len(judge.calls)
    rows = [{"id": "n000", "rating": 2, "cites_no_source": "yes"}]
    ragjury.import_ratings(rows, "next", run="run", rubric=made.rubric, reviewer="One")
    ragjury.judges.edit("cites_no_source", queue="next")


@pytest.mark.parametrize(
    "correct",
    [
        lambda: ragjury.themes.rename(theme_of(LENGTH[0]), "Wordy"),
        lambda: ragjury.themes.merge(theme_of(LENGTH[0]), theme_of(SOURCES[0])),
        lambda: ragjury.themes.move([number_of(ONE_OFF)], "Penguins"),
        lambda: ragjury.themes.move([number_of(LENGTH[0])], theme_of(SOURCES[0])),
    ],
)
def test_an_undo_leaves_nothing_marked_as_a_persons_choice(correct):
    commented_run()
    ragjury.themes.group()
    workspace = open_workspace()
    names = [theme_of(text) for text in TEXTS]
    before = current_arrangement(workspace)
    correct()
    after = current_arrangement(workspace)

    undo_correction(workspace, before, after)
    restored = current_arrangement(workspace)
    assert [theme_of(text) for text in TEXTS] == names
    assert not any(theme.is_kept for theme in restored.themes.values())
    assert {placement.by for placement in restored.placements.values()} == {Placer.WORDING}
    with pytest.raises(ragjury.InputError, match="changed since"):
        undo_correction(workspace, before, after)


def test_a_queue_without_comments_does_not_dilute_the_complaints():
    run = commented_run()
    comment([""] * 20, queue="silent")
    assert run.failures().comments.reviewed == len(TEXTS)


@pytest.mark.parametrize(
    ("theme", "name"),
    [
        ("Cites no sources at all", "cites_no_sources_at_all"),
        ("Gives the price of last year's subscription", "gives_the_price_of_last_years"),
    ],
)
def test_a_criterion_is_named_by_whole_words_of_its_theme(theme, name):
    commented_run()
    ragjury.themes.move([number_of(ONE_OFF)], theme)
    assert ragjury.themes.criterion(theme).criterion == name
