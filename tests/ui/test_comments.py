"""The Comments page without a browser: roles, the demo, and links that are out of date."""

import pytest

import ragjury
from tests.support.commenting import LENGTH, ONE_OFF, SOURCES, commented_run, theme_of
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow


def test_a_complaints_link_outlives_a_renaming_and_explains_a_merge():
    commented_run()
    ragjury.themes.group()
    link = dict(Visitor("failures").links)[theme_of(LENGTH[0])]
    ragjury.themes.rename(theme_of(LENGTH[0]), "Wordy")
    visitor = Visitor(link)
    assert LENGTH[1] in visitor.text
    assert ONE_OFF not in visitor.text
    assert "Case n005" in visitor.follow("Question 5?").text

    ragjury.themes.merge("Wordy", theme_of(SOURCES[0]))
    assert "may have been merged" in visitor.open(link).text
    assert ONE_OFF in visitor.text


def test_a_read_only_dashboard_searches_and_offers_no_change(monkeypatch):
    commented_run()
    monkeypatch.setenv("RAGJURY_ACCESS", "read-only")
    visitor = Visitor("comments?search=penguins")
    assert ONE_OFF in visitor.text
    assert SOURCES[0] not in visitor.text
    assert [box.label for box in visitor.app.main.selectbox] == ["Queue", "On the answers of"]
    assert not visitor.app.main.button
    assert not visitor.open("failures").app.main.button


def test_the_demo_shows_its_commonest_complaint_as_model_labelled(filled_demo):
    text = Visitor("failures?demo=1&run=bm25-tools-rerank").text
    assert "commonest complaint is “Answers another question”" in text
    assert "All these comments are model-labelled" in text
