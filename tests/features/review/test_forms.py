"""The forms that adjudicate, create a queue and promote grades, without a browser."""

import re
from html import unescape
from urllib.parse import parse_qsl

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import DatasetDraft
from ragjury._features.judges import create_judge
from ragjury._features.review import list_queues, load_queue_labels, rubric_versions
from ragjury._paths import bundled
from tests.support.reviewing import MIXED, Reviewer, make_queue
from tests.support.samples import numbered

pytestmark = pytest.mark.slow


@pytest.fixture
def workspace(monkeypatch):
    """Two runs, and a dashboard whose one user has given their name."""
    get_option = st.get_option
    monkeypatch.setattr(
        st, "get_option", lambda name: "localhost" if name == "server.address" else get_option(name)
    )
    monkeypatch.setattr(type(st.context), "cookies", {"ragjury_reviewer": "Lead"})
    for name in ("run", "rival"):
        ragjury.evaluate(numbered(2, name), name=name, metrics="token_f1")
    return open_workspace()


def open_page(page, **parameters):
    app = AppTest.from_file(str(bundled("app.py")), default_timeout=60)
    if page:
        app.switch_page(f"pages/{page}.py")
    app.query_params = parameters
    app.run()
    assert not app.exception
    return app


def text_of(app):
    return "".join(element.proto.body for element in app.main.get("html"))


def widget(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def click(app, label):
    widget(app.button, label).click().run()
    assert not app.exception


def test_every_type_of_criterion_is_adjudicated(workspace):
    make_queue(workspace, rubric=MIXED, overlap=2, selection={"size": 1})
    agreed = {"score": 2, "safe": False, "tone": "warm"}
    Reviewer(workspace, "One").finish(
        lambda _: agreed | {"faults": ["long"], "why": "Reads <well>"}
    )
    Reviewer(workspace, "Two").finish(lambda _: agreed | {"faults": []})
    (item_id,) = load_queue_labels(workspace, "q").by_item

    app = open_page("agreement", queue="q", item=str(item_id))
    click(app, "Adjudicate, and go to the next")
    assert "the reviewers differ on faults" in text_of(app)
    widget(app.multiselect, "Criterion 4").select("")
    widget(app.text_area, "Reason").set_value("Short enough")
    click(app, "Adjudicate, and go to the next")
    (adjudication,) = load_queue_labels(workspace, "q").by_item[item_id].adjudications
    assert adjudication.label.answers == agreed | {"faults": []}
    assert "✓ adjudicated" in text_of(open_page("agreement", queue="q"))

    app = open_page("agreement", queue="q", item=str(item_id))
    stale = open_page("agreement", queue="q", item=str(item_id))
    widget(app.selectbox, "Criterion 1").select(3)
    click(app, "Adjudicate, and go to the next")
    click(stale, "Adjudicate, and go to the next")
    assert "has adjudicated this item meanwhile" in text_of(stale)
    (adjudication,) = load_queue_labels(workspace, "q").by_item[item_id].adjudications
    assert (adjudication.label.answers["score"], adjudication.label.comment) == (3, "Short enough")
    promoting = text_of(open_page("datasets", view="promote"))
    assert "Short enough" in promoting
    assert "Reads &lt;well&gt;" in promoting


def test_the_figures_of_a_queue_lead_to_their_items(workspace):
    make_queue(workspace, runs=["run", "rival"], overlap=2)
    one = Reviewer(workspace, "One")
    first, second, *_ = one.leased
    one.send(*({"item": item, "answers": {"rating": 5}} for item in (first, second)))
    Reviewer(workspace, "Two").send({"item": first, "answers": {"rating": 1}})

    figures = text_of(open_page("queues")) + text_of(open_page("agreement"))
    queries = dict.fromkeys(re.findall(r'agreement\?(queue=q&amp;items=[^"]*)', figures))
    lists = [text_of(open_page("agreement", **dict(parse_qsl(unescape(q))))) for q in queries]
    assert [re.search("<h1>(.*)</h1>", listed)[1] for listed in lists] == [
        "4 items in this queue",
        "2 items that a reviewer labelled",
        "1 item that two or more reviewers labelled, on rating",
        "2 items that One labelled",
        "1 item that One and another reviewer labelled, on rating",
        "1 item that Two labelled",
        "1 item that Two and another reviewer labelled, on rating",
        "1 item that One and Two labelled, on rating",
    ]
    assert lists[0].count("awaits labels") == 3


def test_a_queue_of_pairs_shows_its_win_rate_and_both_answers(workspace):
    make_queue(workspace, runs=["run", "rival"], rubric=None, mode="pairs")
    Reviewer(workspace, "One").finish(lambda _: {"preference": "Tie"})
    assert "Neither run is clearly preferred" in text_of(open_page("agreement", queue="q"))
    item_id = min(load_queue_labels(workspace, "q").by_item)
    assert "Passages of B" in text_of(open_page("agreement", queue="q", item=str(item_id)))


@pytest.mark.parametrize("method", ["all", "stratified", "lowest"])
def test_the_form_creates_a_queue(workspace, method):
    app = open_page("queues", new="1")
    widget(app.text_input, "Queue").set_value("q")
    widget(app.selectbox, "Cases").select(method).run()
    click(app, "Create the queue")
    ((queue, progress),) = list_queues(workspace)
    assert [draw.method for draw in queue.draws] == [method]
    assert progress.items == 2


def test_pages_that_need_a_queue_link_to_queues(workspace):
    create_judge(workspace, "j", rubric="quick_rating", model="m")
    views = [(page, {}) for page in ("review", "agreement", "alignment", "scoring")]
    views += [("judges", {"view": view}) for view in ("", "disagreements", "versions", "bias")]
    views += [("judges", {"new": "1"}), ("datasets", {"view": "promote"})]
    for page, parameters in views:
        assert 'href="./queues"' in text_of(open_page(page, **parameters)), (page, parameters)


def test_an_archived_queue_leaves_the_pickers_but_its_links_work(workspace):
    for name in ("q", "old"):
        make_queue(workspace, name)
        Reviewer(workspace, "One", name).finish(
            lambda item: {"rating": len(item["question"]) % 5 + 1}
        )
    app = open_page("queues", queue="old")
    click(app, "Archive it")
    assert "queue=old" not in text_of(open_page("queues"))
    assert "queue=old" in text_of(open_page("queues", view="archived"))
    for page in ("agreement", "alignment"):
        assert widget(open_page(page).selectbox, "Queue").options == ["q"]
        assert widget(open_page(page, queue="old").selectbox, "Queue").value == "old"


def test_passage_grades_are_written_into_the_draft(workspace):
    make_queue(workspace, rubric=None, mode="passages")
    one = Reviewer(workspace, "One")
    one.send({"item": one.leased[0], "answers": {"passage_relevance": 2}, "comment": "Spot on"})
    one.finish(lambda _: {"passage_relevance": 2})
    app = open_page("datasets", view="promote")
    assert "Spot on" in text_of(app)
    assert text_of(app).count("to be written") == 4
    click(app, "Write these grades into the draft")
    assert "Promoted 4 grades, which changed 2 cases." in text_of(app)
    assert len(DatasetDraft(workspace, workspace.run("run").dataset).differences()) == 2


def test_the_rubric_editor_names_each_fault_and_keeps_what_was_typed(workspace):
    stored = rubric_versions(workspace)
    app = open_page("rubrics", rubric="Quick rating", edit="1")
    click(app, "Add a criterion")
    name, _, _, _, added_question = app.main.text_input
    added_question.set_value("Is it polite?")
    for taken in ("answer  QUALITY", "thumbs"):
        name.set_value(taken).run()
        click(app, "Save as a separate rubric")
        assert "This name belongs to the rubric" in text_of(app)
        name = app.main.text_input[0]
    assert "Give this criterion a name" in text_of(app)

    app.main.text_input[0].set_value("Mine")
    app.main.text_input[3].set_value("Rating")
    app.main.text_area[1].set_value("1: No\n3: Yes")
    click(app, "Save as a separate rubric")
    assert "Another criterion has this name" in text_of(app)
    assert "A scale needs an anchor" in text_of(app)
    assert rubric_versions(workspace) == stored

    app.main.text_input[3].set_value("polite")
    widget(app.checkbox, "Remove this criterion").check()
    click(app, "Save as a separate rubric")
    ((criterion,),) = (rubric.criteria for rubric in rubric_versions(workspace)["Mine"])
    assert (criterion.name, criterion.question) == ("polite", "Is it polite?")


def test_a_rewording_is_confirmed_first_and_pages_tell_the_wordings_apart(workspace):
    make_queue(workspace, runs=["run", "rival"])
    Reviewer(workspace, "One").finish(lambda _: {"rating": 5})
    app = open_page("rubrics", rubric="Quick rating", edit="1")
    assert "human.rating_2" not in text_of(app)
    widget(app.text_input, "Question").set_value("Would you send it?")
    click(app, "Save as a new version")
    assert "they become human.rating_2" in text_of(app)
    assert len(rubric_versions(workspace)["Quick rating"]) == 1
    widget(app.checkbox, "Keep the labels of the new wording apart").check()
    click(app, "Save as a new version")

    stale = open_page("rubrics", rubric="Quick rating", version="1", edit="1")
    click(stale, "Save as a new version")
    assert "there is a version 2" in text_of(stale)
    assert len(rubric_versions(workspace)["Quick rating"]) == 2

    make_queue(workspace, "new")
    Reviewer(workspace, "One", "new").finish(lambda _: {"rating": 1})
    for page in ("", "metrics", "runs", "compare", "cases", "agreement", "alignment"):
        shown = text_of(open_page(page, run="run", queue="new"))
        assert "<b>human.rating_2</b>: <bdi>“Would you send it?”" in shown, page


def test_a_version_is_withdrawn_and_brought_back(workspace):
    name = workspace.run("run").dataset
    app = open_page("datasets", dataset=name, view="versions")
    widget(app.selectbox, "Withdraw a version made by mistake").select("Version 1").run()
    click(app, "Withdraw")
    assert f"Every version of {name} is withdrawn" in text_of(app)
    assert f">{name}</a>" in text_of(open_page("datasets"))

    widget(app.selectbox, "Undo a withdrawal").select("Version 1").run()
    click(app, "Bring back")
    assert "Version 1 has 2 cases" in text_of(app)
