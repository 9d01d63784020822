"""Built-in evaluators and users' share one contract: its names, its context and its roles."""

import ast
import pickle
import shutil
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from typing import ClassVar

import pytest

import ragjury
from ragjury import Claim, Evaluator, InputError, LLMEvaluator, Metric
from ragjury._core.settings import Settings
from ragjury._features.scoring.plugins import load_evaluators
from ragjury._features.scoring.registry import BoundMetric
from ragjury._paths import bundled
from ragjury._records.declarations import (
    claim_from_row,
    claim_to_row,
    metric_from,
    with_implied_role,
)
from tests.compatibility.recordings import RELEASES

EVALUATOR_FILES = sorted(bundled("evaluators").rglob("*.py"))
ROLE_ATTRIBUTES = ("role", "priority", "pass_mark", "signal", "depth", "marks", "monitored")


def private_uses(source):
    """What a file takes from ragjury outside an `__all__`, and others' private attributes."""
    modules = {}
    uses = []
    nodes = list(ast.walk(ast.parse(source)))
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                if alias.name.startswith("ragjury._"):
                    uses.append(alias.name)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("ragjury"):
            for alias in node.names:
                if node.module == "ragjury" and alias.name in ragjury._PUBLIC_MODULES:
                    modules[alias.asname or alias.name] = import_module(f"ragjury.{alias.name}")
                elif "._" in node.module or alias.name not in import_module(node.module).__all__:
                    uses.append(f"{node.module}.{alias.name}")
    # These are a named tuple's documented method, and a method of Ragas's.
    not_ours = ("_replace", "_create_statements")
    for node in nodes:
        if not isinstance(node, ast.Attribute):
            continue
        owner = ast.unparse(node.value)
        if owner in modules:
            is_private = node.attr not in modules[owner].__all__
        else:
            is_underscored = node.attr.startswith("_") and not node.attr.startswith("__")
            is_private = is_underscored and owner != "self" and node.attr not in not_ours
        if is_private:
            uses.append(ast.unparse(node))
    return uses


@pytest.mark.parametrize("path", EVALUATOR_FILES, ids=lambda path: path.name)
def test_a_built_in_evaluator_uses_only_public_names(path):
    assert private_uses(path.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "source",
    [
        "from ragjury import _local",
        "from ragjury._records.metric import Metric",
        "import ragjury._local",
        "import ragjury\nragjury._local.require('x')",
        "from ragjury import safety\nsafety.models.names('x')",
        "judge._transport",
    ],
)
def test_a_private_use_is_noticed(source):
    assert private_uses(source)


def test_a_metric_takes_either_name_of_an_attribute():
    metric = Metric("brief", "Is it brief?", ("answer",))
    assert Metric("brief", meaning="Is it brief?", needs=("answer",)) == metric
    assert Metric("brief", description="Is it brief?", requires=("answer",)) == metric
    assert (metric.description, metric.requires) == (metric.meaning, metric.needs)
    for name in ("meaning", "description"):
        assert replace(metric, **{name: "Short?"}) == Metric("brief", "Short?", ("answer",))
    for name in ("needs", "requires"):
        assert replace(metric, **{name: ()}) == Metric("brief", "Is it brief?")
    assert metric_from(asdict(metric)) == pickle.loads(pickle.dumps(metric)) == metric


def test_the_decorator_takes_a_role_and_the_new_names():
    @ragjury.metric(role="safety", description="Polite?", requires=("question",))
    def polite(answer):
        return True

    assert polite.declared == Metric("polite", "Polite?", ("question",), role="safety")


@pytest.mark.parametrize(
    "attribute",
    [{"role": "style"}, {"signal": "x"}, {"marks": "x"}, {"pass_mark": 2}, {"depth": 0}],
)
def test_a_bad_role_attribute_is_refused(attribute):
    with pytest.raises(ValueError, match=next(iter(attribute))):
        Metric("m", "", **attribute)


def test_the_role_is_not_in_the_fingerprint():
    plain = Metric("m", "")
    with_role = replace(plain, role="correctness", priority=5, pass_mark=0.9)
    fingerprints = {BoundMetric(metric, Evaluator()).fingerprint for metric in (plain, with_role)}
    assert len(fingerprints) == 1


def test_a_declaration_stored_without_a_role_gets_that_of_the_built_in_metric():
    columns = ["expected_X", "reference_contexts", "contexts"]
    built_in = [
        metric for evaluator in load_evaluators(Settings()) for metric in evaluator.metrics(columns)
    ]
    released = [metric for metric in built_in if metric.name in RELEASES[0].surface["metrics"]]
    assert len(released) > 70
    for metric in released:
        stored = {key: value for key, value in asdict(metric).items() if key not in ROLE_ATTRIBUTES}
        loaded = with_implied_role(metric_from(stored))
        if metric.role in ("retrieval", "task", "refusal"):
            # Streams do not track these roles by default, so the flag means nothing.
            loaded = replace(loaded, monitored=metric.monitored)
        assert loaded == metric


@pytest.mark.parametrize("name", ["quick", "default"])
def test_a_subclass_may_use_either_name_to_stay_out_of_default_runs(name):
    subclass = type("Slow", (Evaluator,), {name: False})
    assert (subclass.quick, subclass.default, subclass().default) == (False, False, False)
    for other in ("quick", "default"):
        again = type("Fast", (subclass,), {other: True})
        assert (again.quick, again.default) == (True, True)


@pytest.mark.parametrize(
    "names", [("including", "with_metric"), ("basis", "fingerprint_inputs")], ids="/".join
)
@pytest.mark.parametrize("overridden", [0, 1])
def test_a_subclass_may_override_either_name_of_a_method(names, overridden):
    def method(self, name):
        getattr(super(subclass, self), names[overridden])(name)
        return "overridden"

    subclass = type("Mine", (LLMEvaluator,), {names[overridden]: method})
    assert [getattr(subclass(), name)("x") for name in names] == ["overridden"] * 2


def test_a_subclass_keeps_its_own_members_called_default_bind_or_role():
    @dataclass(frozen=True)
    class WithSettings(Evaluator):
        role: str
        default: bool
        bind: int

        def metrics(self, columns):
            return [Metric("fallback", "")]

        def score(self, case):
            return {"fallback": self.default}

    @dataclass(frozen=True)
    class WithMethods(Evaluator):
        quick: ClassVar[bool] = False

        def default(self):
            return "mine"

        def bind(self, first, second):
            raise AssertionError("RagJury must not call this")

    evaluator = WithSettings("nurse", False, 3)
    assert (evaluator.role, evaluator.default, evaluator.bind) == ("nurse", False, 3)
    assert evaluator.quick
    assert replace(evaluator, default=True).default
    assert (
        ragjury.evaluate([{"id": 1, "answer": "x"}], metrics=[evaluator]).metrics["fallback"].value
        == 0
    )
    assert (WithMethods().default(), WithMethods.quick) == ("mine", False)


def test_a_subclass_may_have_a_setting_called_with_context():
    @dataclass(frozen=True)
    class Prompted(Evaluator):
        with_context: bool
        weight: float

        def metrics(self, columns):
            return [Metric("prompted", "")]

        def score(self, case):
            return {"prompted": self.weight if self.with_context else 0}

    run = ragjury.evaluate([{"id": 1, "answer": "x"}], metrics=[Prompted(True, 0.5)])
    assert run.metrics["prompted"].value == 0.5


def test_quick_may_be_a_setting():
    @dataclass(frozen=True)
    class Optional(Evaluator):
        quick: bool = field(default=True, compare=False)

    assert (Optional().default, Optional(quick=False).default) == (True, False)


@pytest.mark.parametrize(
    ("family", "name", "alias"),
    [
        ("safety", "length_from", "length_threshold"),
        ("safety", "edge_from", "edge_threshold"),
        ("safety", "moderation_above", "moderation_threshold"),
        ("retrieval", "fuzzy_above", "fuzzy_threshold"),
    ],
)
def test_a_threshold_may_be_set_by_either_name(family, name, alias):
    def load(**options):
        return load_evaluators(Settings(evaluators={family: options}))

    assert load(**{alias: 0.25}) == load(**{name: 0.25}) != load()
    with pytest.raises(InputError, match="one setting"):
        load(**{alias: 0.25, name: 0.25})


def test_a_users_copy_of_an_evaluator_finds_the_prices(tmp_path, write):
    folder = tmp_path / "mine"
    folder.mkdir()
    shutil.copy(bundled("evaluators", "operations.py"), folder / "spending.py")
    write("ragjury.toml", 'evaluator_folders = ["mine"]\nprices.small = {input = 1, output = 10}')
    row = {"id": 1, "model": "small", "input_tokens": 10**6, "output_tokens": 10**6}
    assert ragjury.evaluate([row], metrics="spending").metrics["cost_mean"].value == 11


def test_a_claim_keeps_its_passage_outside_its_tuple():
    claim = Claim("It is tall.", "supported", True, passage=2)
    assert tuple(claim) == ("It is tall.", "supported", True, "")
    assert claim._replace(reason="Stated.").passage == 2
    assert pickle.loads(pickle.dumps(claim)).passage == 2
    assert claim_from_row(claim_to_row(claim)).passage == 2
    assert claim_from_row(["It is tall.", "passage 3", True, ""]).passage == 3
    assert claim_from_row(["It is tall.", "no source", True, ""]).passage is None


def test_yes_or_no_reads_each_spelling():
    assert [ragjury.text.yes_or_no(word) for word in (" Y", "0", "maybe")] == [True, False, None]
