"""Withdrawing a dataset's version, and bringing it back."""

import shlex

import pytest

import ragjury
from ragjury import InputError
from ragjury._features.datasets import DatasetDraft, import_dataset, list_datasets, withdraw_version
from ragjury._features.review import load_queue_labels
from tests.support.reviewing import Reviewer, make_queue
from tests.support.samples import GOLDEN, OUTPUTS

MISTAKE = [case | {"reference": "wrong"} for case in GOLDEN[:3]]


@pytest.fixture
def draft(workspace):
    """The dataset `gold`, whose second version is a mistake."""
    import_dataset(workspace, GOLDEN, "gold")
    import_dataset(workspace, MISTAKE, "gold")
    return DatasetDraft(workspace, "gold")


def dataset_of_a_run(golden, **options):
    return ragjury.evaluate(OUTPUTS, golden, metrics="token_f1", **options).provenance["dataset"]


def test_the_name_means_the_newest_version_that_stands(draft, cli):
    assert cli("dataset", "withdraw", "gold@2", "--json") == {
        "dataset": "gold",
        "version": 2,
        "cases": 3,
        "withdrawn": True,
        "newest": 1,
        "runs": [],
    }
    assert (dataset_of_a_run("gold"), draft.count()) == ("gold@1", 4)
    assert cli("dataset", "export", "gold", "a.csv", "--json")["version"] == 1
    assert cli("dataset", "export", "gold@2", "a.csv", "--json")["cases"] == 3
    listed = cli("dataset", "list", "--json")["versions"]
    assert [version["withdrawn"] for version in listed] == [False, True]
    assert "gold@2 (withdrawn)" in cli("dataset", "list").stdout
    assert "withdrawn already" in cli("dataset", "withdraw", "gold@2").stdout

    assert ragjury.datasets.withdraw("gold@2", undo=True)["newest"] == 2
    assert (dataset_of_a_run("gold"), draft.count()) == ("gold@2", 3)


def test_the_next_version_skips_the_number_and_the_mistake(draft, workspace, cli):
    ragjury.datasets.withdraw("gold@2")
    assert draft.next_number() == 3
    added = import_dataset(workspace, [{"id": "e", "question": "New?"}], "gold", add=True).version
    assert (added.number, added.cases, draft.case("a")["reference"]) == (3, 5, ["Paris"])
    difference = cli("dataset", "diff", "gold", "--json")
    assert (difference["old"], [case["id"] for case in difference["cases"]]) == ("gold@1", ["e"])
    assert len(cli("dataset", "diff", "gold@2", "gold@3", "--json")["cases"]) == 5


def test_the_same_cases_again_make_a_new_version(draft, cli, write):
    mistake = write("gold.jsonl", MISTAKE)
    ragjury.datasets.withdraw("gold@2")
    imported = cli("dataset", "import", mistake, "--json")
    assert imported["version"] == 3
    assert "These are the cases of version 2, which stays withdrawn." in imported["notes"]
    ragjury.datasets.withdraw("gold@3")
    assert dataset_of_a_run(GOLDEN) == "gold@1"
    assert dataset_of_a_run(mistake) == "gold@4"


def test_its_runs_keep_their_scores_and_labels_and_say_so(draft, workspace, cli):
    dataset_of_a_run("gold")
    make_queue(workspace)
    Reviewer(workspace, "One").finish(lambda _: {"rating": 3})
    scores = ragjury.load_run("run").scores()
    labels = load_queue_labels(workspace, "q").by_item

    assert ragjury.datasets.withdraw("gold@2")["runs"] == ["run"]
    run = ragjury.load_run("run")
    note = "The run run was scored on gold@2, a version that was withdrawn."
    assert run.scores().equals(scores)
    assert load_queue_labels(workspace, "q").by_item == labels
    assert note in run.notes
    assert note in ragjury.gate(run, [{"metric": "token_f1", "at_least": 0}])["warnings"]
    assert "gold (version 2, withdrawn)" in cli("show", "run").stdout
    assert cli("runs", "--json")["runs"][0]["dataset_withdrawn"]
    assert run.rescore("gold").provenance["dataset"] == "gold@1"

    ragjury.datasets.withdraw("gold@2", undo=True)
    assert note not in ragjury.load_run("run").notes


def test_the_draft_stays_whole_and_can_be_published(draft, cli):
    draft.edit(draft.case("a"), {"reference": "Paris, France"})
    draft.add({"id": "e", "question": "New?"})
    assert "The draft keeps its changes to 'a'" in cli("dataset", "withdraw", "gold@2").stdout
    assert [difference.id for difference in draft.differences()] == ["a", "e"]
    version = draft.publish()
    assert (version.number, version.cases) == (3, 5)
    assert draft.case("a")["reference"] == ["Paris, France"]
    assert draft.case("c")["reference"] == ["Jupiter"]


def test_a_draft_does_not_overwrite_a_version_that_is_brought_back(draft):
    ragjury.datasets.withdraw("gold@2")
    draft.edit(draft.case("a"), {"level": "hard"})
    ragjury.datasets.withdraw("gold@2", undo=True)
    with pytest.raises(InputError, match="A newer version changed 'a'"):
        draft.publish()
    ragjury.datasets.withdraw("gold@2")
    assert draft.publish().number == 3


def test_a_dataset_with_no_version_left_is_not_offered_until_one_is_back(draft, workspace, cli):
    draft.remove("a")
    ragjury.datasets.withdraw("gold@1")
    assert ragjury.datasets.withdraw("gold@2")["newest"] is None
    assert list_datasets(workspace) == {}
    with pytest.raises(InputError, match="Every version of 'gold' is withdrawn") as raised:
        dataset_of_a_run("gold")
    cli(*shlex.split(str(raised.value).partition("back: ragjury ")[2]))
    assert list(list_datasets(workspace)) == ["gold"]
    assert [difference.kind for difference in draft.differences()] == ["removed"]


def test_only_an_admin_withdraws_and_only_by_number(draft, workspace, cli):
    assert "'gold@2', 'gold@1'" in cli("dataset", "withdraw", "gold", status=2).stderr
    assert "not a dataset's version" in cli("dataset", "withdraw", "gold@3", status=2).stderr
    with pytest.raises(InputError, match="This needs the role"):
        withdraw_version(workspace.acting_as("reviewer", "Someone"), "gold@2")
    assert len(list_datasets(workspace)["gold"]) == 2
