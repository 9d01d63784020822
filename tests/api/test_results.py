"""Results are typed, tabulate themselves, show in a notebook, and are still plain dicts."""

import copy
import inspect
import json
import pickle
import typing
from importlib import import_module

import pandas as pd
import pytest

import ragjury
from ragjury.types import Record, Result
from tests.compatibility.surface import PUBLIC_MODULES
from tests.support.sweeps import GOLDEN, evaluate, outputs

MARKUP = "<img src=x> $5 and $6 [bold]"


def results():
    """One result of nearly every kind."""
    old, new = evaluate("a", right=10), evaluate(MARKUP, right=30, parameters={"k": MARKUP})
    yield from (ragjury.compare(old, new), ragjury.gate(new, baseline=old), new.failures())
    yield from (new.show(), new.safety(), new.set(note=MARKUP), new.export("out.csv"))
    yield from (ragjury.runs.list(), ragjury.runs.pareto(), ragjury.runs.side_by_side([old, new]))
    yield from (
        ragjury.preview(outputs(1), GOLDEN),
        ragjury.metrics.list(),
        ragjury.mappings.list(),
    )
    yield ragjury.review.create("q", new, rubric="quick_rating", overlap=2)
    items = ragjury.review.items("q")[["run", "id", "answer"]]
    stars = items.pop("answer").map({"Up": 5, "Down": 1})
    ratings = pd.concat(
        items.assign(reviewer=name, criterion="rating", value=stars) for name in "AB"
    )
    yield from (
        ragjury.import_ratings(ratings, queue="q"),
        ragjury.agreement("q"),
        ragjury.align("q"),
    )
    yield from (ragjury.estimate("q", new), ragjury.review.list(), ragjury.calibrate(reset=True))
    yield from (ragjury.review.blend("q"), ragjury.review.blends())
    first = ratings[:1].assign(comment=MARKUP, reviewer="C")
    ragjury.import_ratings(first, queue="commented", rubric="quick_rating")
    yield ragjury.themes.move(ragjury.review.comments().comments[0].number, MARKUP)
    yield from (ragjury.review.comments(), ragjury.themes.list(), new.failures())
    yield ragjury.themes.criterion(MARKUP)
    yield ragjury.datasets.publish(GOLDEN[1:], "golden")
    yield from (ragjury.datasets.diff("golden"), ragjury.datasets.list())
    yield from (ragjury.datasets.set("golden", baseline=old), ragjury.runs.archive([old]))
    yield from (ragjury.people.invite("One"), ragjury.people.list(), ragjury.streams.create("chat"))
    stream = ragjury.Stream("chat")
    stream.feedback(stream.log("Where?", "Up"), report="Wrong.")
    stream.flush()
    yield from (
        ragjury.streams.list(),
        ragjury.streams.show("chat"),
        ragjury.streams.reports("chat"),
        ragjury.streams.retain("chat", 1, dry_run=True),
    )
    yield from (ragjury.drift(old, new, embeddings="words"), ragjury.backup("saved.db"))


def holds(value, kind):
    """Whether a value is what an annotation says, all the way down."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return value in arguments
    if origin is list:
        return isinstance(value, list) and all(holds(item, arguments[0]) for item in value)
    if origin is dict:
        return isinstance(value, dict) and all(holds(item, arguments[1]) for item in value.values())
    if origin:
        return any(holds(value, option) for option in arguments)
    if isinstance(value, Record):
        return isinstance(value, kind) and not untrue_properties(value)
    return kind is typing.Any or isinstance(value, (int, float) if kind is float else kind)


def untrue_properties(record):
    hints = typing.get_type_hints(type(record))
    return [
        name
        for name, kind in hints.items()
        if name[0] != "_" and not holds(getattr(record, name), kind)
    ]


def test_every_result_is_typed_and_still_a_dict():
    for result in results():
        kind = type(result).__name__
        assert isinstance(result, Result), kind
        assert untrue_properties(result) == [], kind
        assert json.loads(json.dumps(result)).keys() == result.keys(), kind
        assert pickle.loads(pickle.dumps(result)) == copy.deepcopy(result) == dict(result), kind
        assert isinstance(result.to_frame(), pd.DataFrame), kind
        assert "<img" not in result._repr_html_(), kind
        assert not repr(result).startswith("{"), kind


def test_a_key_gives_plain_data_and_a_property_gives_records():
    comparison = ragjury.compare(evaluate("a", right=10), evaluate(MARKUP, right=30))
    assert comparison.verdict == comparison.metrics["exact_match"].verdict == "better"
    assert type(comparison["metrics"]["exact_match"]) is dict
    assert comparison.to_frame().loc["exact_match", "difference"] == 0.5
    assert "<table>" in comparison._repr_html_()
    assert f"{MARKUP} is better than a" in repr(comparison)


def test_a_secret_is_not_shown_in_a_notebook():
    token, invitation = ragjury.streams.create("chat"), ragjury.people.invite("One")
    for result, secret in ((token, token.token), (invitation, invitation.invitation)):
        assert secret not in repr(result) + result._repr_html_()


def test_frames_that_come_out_go_in_again():
    run = evaluate("a", right=10)
    golden = ragjury.datasets.load("golden")
    assert ragjury.datasets.publish(golden, "golden").version == 1
    again = ragjury.evaluate(run.cases()[["answer"]], golden, metrics="exact_match")
    assert (again.dataset, again.metrics["exact_match"].value) == ("golden", 0.25)

    ragjury.review.create("q", run, rubric="quick_rating", sample=5)
    assert ragjury.review.ratings("q").empty
    rated = ragjury.review.items("q").assign(reviewer="One", criterion="rating", value=4)
    assert ragjury.import_ratings(rated, queue="q").new == 5
    assert ragjury.import_ratings(ragjury.review.ratings("q"), queue="q").unchanged == 5
    assert ragjury.read_corpus(pd.DataFrame({"id": ["d"], "text": ["Up."]})) == {"d": "Up."}


PUBLIC = {
    f"{module}.{name}": getattr(import_module(module), name)
    for module in PUBLIC_MODULES
    for name in import_module(module).__all__
}


def named_classes(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return
    for part in annotation if isinstance(annotation, list) else typing.get_args(annotation):
        yield from named_classes(part)
    if inspect.isclass(annotation):
        yield annotation


def annotated_parts(value):
    if inspect.isfunction(value):
        yield value
    elif inspect.isclass(value):
        yield value
        for name, member in inspect.getmembers_static(value):
            function = (
                member.fget if isinstance(member, property) else getattr(member, "__func__", member)
            )
            if inspect.isfunction(function) and (
                name[0] != "_" or name in ("__init__", "__call__")
            ):
                yield function


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_no_public_signature_names_a_private_type(module):
    known = vars(typing) | vars(import_module("collections.abc")) | vars(ragjury.types)
    known |= {"DataFrame": pd.DataFrame, "os": import_module("os")}
    public_classes = list(filter(inspect.isclass, PUBLIC.values()))
    private = [
        f"{part.__qualname__}({name}: {named.__name__})"
        for path, value in PUBLIC.items()
        if path.rpartition(".")[0] == module
        for part in annotated_parts(value)
        for name, annotation in typing.get_type_hints(
            part, localns=known | vars(import_module(part.__module__))
        ).items()
        for named in named_classes(annotation)
        if name[0] != "_" and named.__module__.startswith("ragjury") and named not in public_classes
    ]
    assert private == []
