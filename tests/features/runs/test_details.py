"""A run records its parameters, a note and the git commit, and they can be changed afterwards."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ragjury
from ragjury import InputError
from tests.support.sweeps import GOLDEN, evaluate, outputs


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def test_parameters_and_a_note_are_given_and_changed_by_command(database, cli, write):
    path = write("a.jsonl", outputs(5))
    shown = cli("evaluate", path, "--param=top_k=5", "--param=id=007", "--note=First try", "--json")
    assert (shown["parameters"], shown["note"]) == ({"top_k": 5, "id": "007"}, "First try")

    cli("set", "a", "--param", "prompt=Be brief, a=b", "--unset", "id")
    (listed,) = cli("runs", "--json")["runs"]
    assert listed["parameters"] == {"top_k": 5, "prompt": "Be brief, a=b"}
    assert listed["note"] == "First try"
    assert cli("set", "a", "--note", "", "--json")["note"] == ""
    assert "top_k = 5" in cli("show", "a").stdout
    assert "Did you mean 'top_k'" in cli("set", "a", "--unset", "topk", status=2).stderr


def test_a_nested_parameter_is_changed_by_either_of_its_names():
    run = evaluate("a", parameters={"retriever": {"k": 5, "kind": "bm25"}})
    run.set({"retriever": {"k": 7}})
    assert run.parameters == {"retriever": {"kind": "bm25", "k": 7}}
    run.set({"retriever.k": 9}, unset="retriever.kind")
    assert ragjury.list_runs().filter(like="retriever").to_dict("records") == [{"retriever.k": 9}]


def test_numpys_numbers_are_kept_and_secrets_are_not():
    given = {"k": np.int64(3), "on": np.True_, "api_key": "sk-123456", "url": "https://u:pw@h/v1"}
    run = evaluate("a", parameters=given)
    assert run.parameters == {"k": 3, "on": True, "api_key": "[secret]", "url": "https://h/v1"}
    live = ragjury.run(
        GOLDEN[:2], lambda question, k: "Up", parameters={"k": np.int64(3)}, note="N"
    )
    assert (json.dumps(live.parameters), live.note) == ('{"k": 3}', "N")


def test_masking_covers_the_parameters_and_the_note():
    run = evaluate("a", parameters={"by": "kim@example.com"}, note="kim@example.com", mask_pii=True)
    assert (run.parameters, run.note) == ({"by": "[EMAIL]"}, "[EMAIL]")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"parameters": ["top_k=5"]}, "parameters is a dict"),
        ({"parameters": {"": 1}}, "A parameter's name"),
        ({"parameters": dict.fromkeys(map(str, range(501)))}, "at most 500 parameters"),
        ({"parameters": {"prompt": "x" * 100_001}}, "at most 100,000 characters"),
        ({"note": "x" * 10_001}, "at most 10,000 characters"),
        ({"note": 5}, "A note is a text"),
    ],
)
def test_unusable_details_are_refused_and_nothing_is_stored(options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate("a", **options)
    assert ragjury.list_runs().empty


def test_the_commit_is_recorded_and_a_comparison_begins_with_what_differs(cli):
    assert "commit" not in evaluate("outside").provenance
    git("init", "--quiet")
    Path("prompt.txt").write_text("one")
    git("add", "prompt.txt")
    git("commit", "--quiet", "--message=One")
    clean = evaluate("clean", parameters={"top_k": 3, "seed": 0}).provenance
    assert (clean["commit"], clean["uncommitted_changes"]) == (git("rev-parse", "HEAD"), False)
    Path("prompt.txt").write_text("two")
    assert evaluate("edited", parameters={"top_k": 5, "seed": 0}).provenance["uncommitted_changes"]

    changes = ragjury.compare("clean", "edited").changes
    assert [change.setting for change in changes] == ["parameters.top_k", "uncommitted_changes"]
    printed = " ".join(cli("compare", "clean", "edited").stdout.replace("─", "").split())
    assert printed.startswith("What differs clean edited top_k 3 5")


def test_rescoring_keeps_the_details():
    run = evaluate("a", parameters={"top_k": 3}, note="Mine")
    ragjury.datasets.publish([case | {"reference": "Down"} for case in GOLDEN], "golden")
    rescored = run.rescore("golden")
    assert (rescored.parameters, rescored.note) == ({"top_k": 3}, "Mine")
