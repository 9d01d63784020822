"""One handle holds the database, the settings and the judge."""

import inspect
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError
from ragjury._api.project import Group
from tests.support.judged import towns
from tests.support.sweeps import GOLDEN, outputs


def test_it_has_every_function_that_takes_a_database_and_every_group():
    project = ragjury.Project()
    for name in ragjury.__all__:
        value = getattr(ragjury, name)
        if isinstance(value, Group):
            assert type(getattr(project, name)) is type(value)
        elif inspect.isfunction(value) and "database" in inspect.signature(value).parameters:
            assert "database" not in inspect.signature(getattr(project, name)).parameters
            assert getattr(project, name).__doc__ == value.__doc__


def test_two_projects_keep_their_own_runs_and_settings(monkeypatch):
    Path("elsewhere").mkdir()
    Path("elsewhere/gate.toml").write_text(
        'criteria = [{ metric = "exact_match", at_least = 0.1 }]'
    )
    Path("elsewhere/settings.toml").write_text('criteria = "gate.toml"')
    first = ragjury.Project("first.db", settings="elsewhere/settings.toml")
    second = ragjury.Project("second.db", settings={"primary": ["token_f1"]})
    assert ragjury.list_runs().empty
    monkeypatch.chdir("elsewhere")

    run = first.evaluate(outputs(10), GOLDEN, name="a", metrics="exact_match,token_f1")
    other = second.evaluate(outputs(10), GOLDEN, name="b", metrics="exact_match,token_f1")
    assert (list(first.list_runs().index), list(second.list_runs().index)) == (["a"], ["b"])
    assert second.datasets.list().versions[0]["cases"] == 40
    assert other.primary == ["token_f1"]
    assert first.gate("a").checks[0].at_least == ragjury.gate(run).checks[0].at_least == 0.1
    with pytest.raises(InputError, match="one database"):
        second.compare(run, other)
    with pytest.raises(InputError, match="primry: there is no such key"):
        ragjury.Project(settings={"primry": []})


@pytest.mark.slow
def test_the_judge_is_an_argument(judge, monkeypatch, cli):
    def asked_models():
        models = {call.body["model"] for call in judge.calls}
        judge.calls.clear()
        return models

    monkeypatch.delenv("RAGJURY_JUDGE_MODEL")
    project = ragjury.Project(judge="of-the-project")
    run = project.evaluate(towns(2), name="a", metrics="faithfulness")
    assert asked_models() == {"of-the-project"}
    project.evaluate(towns(2), metrics="faithfulness", judge="of-the-call")
    assert asked_models() == {"of-the-call"}
    run.score("context_recall")
    assert asked_models() == {"of-the-project"}
    cli("score", "a", "--metrics=faithfulness", "--judge=of-the-command")
    assert asked_models() == {"of-the-command"}


def test_the_judges_cost_is_estimated_or_confirmed_before_anything_is_stored(judge):
    usage = ragjury.judges.estimate(ragjury.evaluate, towns(20), metrics="faithfulness")
    assert usage.calls > 30
    assert ragjury.judges.estimate(ragjury.evaluate, towns(2), metrics="exact_match").calls == 0
    with pytest.raises(InputError, match="not confirmed"):
        ragjury.evaluate(
            towns(20), metrics="faithfulness", confirm=lambda usage, _: usage.calls < 9
        )
    assert ragjury.list_runs().empty
    assert len(judge.calls) <= 2
