"""Saving a column mapping, and having it offered for the next file with the same columns."""

import pytest

import ragjury
from ragjury import InputError

MARCH = "Ticket,Kunde,Maschine,Ziel\n7,Wann?,Um sechs.,Um sechs.\n8,Wo?,Hier.,Dort.\n"
APRIL = "April\n\nZiel,Maschine,Kunde,Ticket,Notiz\nJa.,Ja.,Offen?,9,neu\n"
COLUMNS = {"Ticket": "id", "Kunde": "question", "Maschine": "answer", "Ziel": "reference"}
MAP = [f"--map={column}={field}" for column, field in COLUMNS.items()]


def test_a_saved_mapping_is_offered_for_the_next_file_and_reads_it(database, write, cli):
    cli("preview", write("march.csv", MARCH), *MAP, "--save-mapping", "help desk")
    assert cli("runs", "--json")["runs"] == []

    refused = cli("evaluate", write("april.csv", APRIL), status=2).stderr
    assert "--mapping 'help desk'" in refused
    run = cli("evaluate", "april.csv", "--mapping", "help desk", "--json")
    assert (run["cases"], run["metrics"]["exact_match"]["value"]) == (1, 1)


def test_it_is_offered_where_the_file_opens_without_it_but_not_once_it_is_used(write):
    text = "question,answer,Ziel\nWann?,Um sechs.,Um sechs.\n"
    ragjury.preview(write("a.csv", text), columns={"Ziel": "reference"}, save_mapping="desk")
    assert "--mapping desk" in " ".join(ragjury.evaluate("a.csv").notes)
    for how in ({"mapping": "desk"}, {"columns": {"Ziel": "reference"}}):
        assert "--mapping" not in " ".join(ragjury.evaluate("a.csv", **how).notes)
    other = write("b.csv", "id,answer,topic\n1,x,y\n")
    assert "--mapping" not in " ".join(ragjury.evaluate(other).notes)


def test_each_file_of_an_import_keeps_its_own_mapping(write, cli):
    write("out.csv", "Nr,Text\n1,Um sechs.\n")
    write("gold.csv", "Nr,Text,Kunde,Thema\n1,Um sechs.,Wann?,Zeit\n")
    columns = {"Nr": "id", "outputs.Text": "answer", "golden.Text": "reference"}
    ragjury.evaluate("out.csv", "gold.csv", columns=columns, save_mapping="both")
    assert ragjury.evaluate("out.csv", "gold.csv", mapping="both").metrics["exact_match"].value == 1
    cli("dataset", "import", "gold.csv", "--mapping", "both", "--name", "kept")
    assert ragjury.evaluate("out.csv", "kept", mapping="both").metrics["exact_match"].value == 1


def test_a_map_beside_a_saved_mapping_wins(write):
    ragjury.preview(write("a.csv", MARCH), columns=COLUMNS, save_mapping="desk")
    (case, _) = ragjury.preview("a.csv", mapping="desk", columns={"Kunde": "answer"})["first_cases"]
    assert (case["answer"], case["Maschine"]) == ("Wann?", "Um sechs.")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,answer\n1,x\n", "is for a file with the columns 'Ticket', 'Kunde'"),
        ("Ticket,Kunde,Maschine\n1,Wann?,Nie.\n", "has no column 'Ziel', which the saved mapping"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused(write, content, message):
    ragjury.preview(write("a.csv", MARCH), columns=COLUMNS, save_mapping="desk")
    with pytest.raises(InputError, match=message):
        ragjury.evaluate(write("b.csv", content), mapping="desk")


def test_only_a_mapping_that_works_is_saved(write, cli):
    write("a.csv", MARCH)
    assert "no mapping to save" in cli("preview", "a.csv", "--save-mapping=x", status=2).stderr
    cli("preview", "a.csv", "--map=Maschine=answer", "--save-mapping=x", status=2)
    assert "needs 1 to" in cli("preview", "a.csv", *MAP, "--save-mapping= ", status=2).stderr
    assert ragjury.mappings.list() == {"mappings": []}


def test_mappings_are_listed_replaced_and_deleted(write, cli):
    ragjury.preview(write("a.csv", MARCH), columns=COLUMNS, save_mapping="desk")
    ragjury.preview("a.csv", mapping="desk", columns={"Ziel": "tag"}, save_mapping="desk")
    (mapping,) = cli("mappings", "--json")["mappings"]
    assert mapping["files"][0]["map"] == COLUMNS | {"Ziel": "tag"}
    assert "Did you mean 'desk'?" in cli("mappings", "--delete", "deks", status=2).stderr
    assert "No mapping has been saved" in cli("mappings", "--delete", "desk").stdout


def test_a_renamed_column_is_mended_by_a_map_beside_the_saved_mapping(write, cli):
    ragjury.preview(write("a.csv", MARCH), columns=COLUMNS, save_mapping="desk")
    write("b.csv", MARCH.replace("Maschine", "Maschine 2"))
    assert "--mapping" not in cli("evaluate", "b.csv", status=2).stderr
    refused = cli("evaluate", "b.csv", "--mapping=desk", status=2).stderr
    assert "add --map 'Maschine 2=answer'" in refused
    assert (
        cli("evaluate", "b.csv", "--mapping=desk", "--map=Maschine 2=answer", "--json")["cases"]
        == 2
    )
