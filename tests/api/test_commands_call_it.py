"""Every command is a call of the Python API, except those that start a server.

Import-linter holds the other half: no command imports anything else that could do its work.
"""

import inspect
import shlex
from operator import attrgetter

import pytest

import ragjury
from tests.compatibility.surface import describe_commands
from tests.support.sweeps import evaluate

SERVERS = {"demo", "dashboard", "worker", "stream serve"}
GROUPS = {"", "corpus", "dataset", "judge", "people", "review", "stream", "theme"}
# Each command, with the arguments that it needs, and the function that it is a call of.
CALLS = {
    "preview": ("f", "preview"),
    "evaluate": ("f", "evaluate"),
    "run": ("--golden g --target t", "run"),
    "score": ("a", "Run.score"),
    "show": ("a", "Run.show"),
    "runs": ("", "runs.list"),
    "compare": ("a b", "compare"),
    "side-by-side": ("a b", "runs.side_by_side"),
    "pareto": ("", "runs.pareto"),
    "gate": ("a", "gate"),
    "failures": ("a", "Run.failures"),
    "report": ("a --out o", "report"),
    "tune": ("s", "tune"),
    "safety": ("a", "Run.safety"),
    "drift": ("a b", "drift"),
    "export": ("a f", "Run.export"),
    "set": ("a", "Run.set"),
    "rename": ("a b", "Run.rename"),
    "archive": ("a", "runs.archive"),
    "delete": ("a", "Run.delete"),
    "metrics": ("", "metrics.list"),
    "mappings": ("", "mappings.list"),
    "calibrate": ("", "calibrate"),
    "diagnose": ("", "diagnose"),
    "setup-checks": ("", "setup_checks"),
    "try-fix": ("query_plan", "try_fix"),
    "backup": ("f", "backup"),
    "restore": ("f", "restore"),
    "review create": ("q --run a", "review.create"),
    "review list": ("", "review.list"),
    "review close": ("q", "review.close"),
    "review archive": ("q", "review.archive"),
    "review stuck": ("q", "review.stuck"),
    "review reassign": ("q", "review.reassign"),
    "review import": ("f --queue q", "import_ratings"),
    "review export": ("q f", "review.export"),
    "review agreement": ("q", "agreement"),
    "review blend": ("q", "review.blend"),
    "review blends": ("", "review.blends"),
    "review align": ("q", "align"),
    "review estimate": ("q --run a", "estimate"),
    "review comments": ("q", "review.comments"),
    "theme list": ("", "themes.list"),
    "theme group": ("", "themes.group"),
    "theme rename": ("t u", "themes.rename"),
    "theme merge": ("t u", "themes.merge"),
    "theme move": ("1 --to t", "themes.move"),
    "theme set": ("t --complaint", "themes.set"),
    "theme criterion": ("t", "themes.criterion"),
    "theme judge": ("t", "themes.judge"),
    "review ask": ("q --run a --baseline b", "review.ask"),
    "review reuse": ("q --run a", "review.reuse"),
    "judge create": ("j", "judges.create"),
    "judge list": ("", "judges.list"),
    "judge show": ("j", "judges.show"),
    "judge edit": ("j", "judges.edit"),
    "judge restore": ("j 1", "judges.restore"),
    "judge diff": ("j 1 2", "judges.diff"),
    "judge delete": ("j", "judges.delete"),
    "judge measure": ("j", "judges.measure"),
    "judge disagreements": ("j", "judges.disagreements"),
    "judge add-example": ("j 1", "judges.add_example"),
    "judge dispute": ("j 1", "judges.dispute"),
    "judge learn": ("j", "judges.learn"),
    "judge bias": ("j", "judges.bias"),
    "judge pairwise": ("a b", "judges.pairwise"),
    "corpus import": ("f", "corpus.add"),
    "corpus search": ("c q", "corpus.search"),
    "corpus remove": ("c f", "corpus.remove"),
    "corpus delete": ("c", "corpus.delete"),
    "corpus list": ("", "corpus.list"),
    "dataset import": ("f", "datasets.publish"),
    "dataset create": ("d", "datasets.create"),
    "dataset attention": ("d", "datasets.attention"),
    "dataset publish": ("d", "datasets.publish_draft"),
    "dataset check": ("d", "datasets.check"),
    "dataset export": ("d f", "datasets.export"),
    "dataset diff": ("d", "datasets.diff"),
    "dataset withdraw": ("d", "datasets.withdraw"),
    "dataset set": ("d", "datasets.set"),
    "dataset list": ("", "datasets.list"),
    "dataset generate": ("c", "generate"),
    "stream create": ("s", "streams.create"),
    "stream set": ("s", "streams.set"),
    "stream token": ("s", "streams.token"),
    "stream list": ("", "streams.list"),
    "stream show": ("s", "streams.show"),
    "stream reports": ("s", "streams.reports"),
    "stream resolve": ("s 1", "streams.resolve"),
    "stream erase": ("s --user u --yes", "streams.erase"),
    "stream retain": ("s --days 1 --yes", "streams.retain"),
    "stream sample": ("s --dataset d", "streams.sample"),
    "people invite": ("p", "people.invite"),
    "people revoke": ("p", "people.revoke"),
    "people list": ("", "people.list"),
}
# The flags that make a command a call of another function.
FLAGGED_CALLS = {
    "score": ("a --golden d", "Run.rescore"),
    "safety": ("a --confirm c", "Run.confirm_attacks"),
    "mappings": ("--delete m", "mappings.delete"),
}


class Called(BaseException):
    pass


def test_every_command_is_listed():
    commands = {name.removeprefix("ragjury").strip() for name in describe_commands()}
    assert commands == CALLS.keys() | SERVERS | GROUPS


def test_each_command_calls_its_function(cli, monkeypatch):
    evaluate("a")
    for command, (arguments, path) in [*CALLS.items(), *FLAGGED_CALLS.items()]:
        owner_name, _, name = path.rpartition(".")
        owner = attrgetter(owner_name)(ragjury) if owner_name else ragjury
        signature = inspect.signature(getattr(owner, name))

        def spy(*given, signature=signature, **options):
            signature.bind(*given, **options)
            raise Called

        with monkeypatch.context() as patch:
            if owner is ragjury.Run:
                patch.setattr(owner, name, spy)
            else:
                # Unlike an attribute, this leaves nothing behind on the object.
                patch.setitem(vars(owner), name, spy)
            with pytest.raises(Called):
                cli(*command.split(), *shlex.split(arguments))
