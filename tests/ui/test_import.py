"""What the Import page says before anything is stored, and what it keeps."""

import json
from pathlib import Path

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import list_datasets
from tests.support.page_text import click, markup_of, open_page, page_text, rerun

GOLD = "id,question,reference\n" + "".join(f"{n},Where is gate {n}?,Up\n" for n in range(6))
ANSWERS = [{"id": n, "question": f"Where is gate {n}?", "answer": "Up"} for n in range(3)]


def upload(app, index, name, text):
    app.file_uploader[index].upload(name, text.encode())
    return markup_of(rerun(app))


def test_a_run_that_changes_a_dataset_says_so(cli, write):
    cli("dataset", "import", write("gold.csv", GOLD))
    changed = GOLD.replace("reference", "reference,answer").replace(",Up", ",Down,Up")
    text = upload(open_page("import"), 0, "may.csv", changed)
    assert "becomes gold@2, a new version of that dataset: 0 added, 6 changed, 0 removed" in text
    assert len(list_datasets(open_workspace())["gold"]) == 1


def test_ratings_are_counted_against_the_queue_of_the_file_s_name(cli, write):
    ragjury.evaluate(ANSWERS, metrics="error_rate")
    header = "id,reviewer,criterion,value\n"
    cli("review", "import", write("may.csv", f"{header}0,Ann,tone,1\n1,Ann,tone,5"), "--queue=may")
    again = write("may.csv", f"{header}0,ann,tone,1\n1,ann,tone,4\n2,ann,tone,3\n0,Bo,tone,2")

    app = open_page("import", view="ratings")
    assert "Add a run" not in markup_of(app)
    assert "2 new, 1 changed, 1 unchanged" in upload(app, 0, "may.csv", Path(again).read_text())
    other = upload(app, 0, "june.csv", f"{header}0,Ann,speed,1\n1,Ann,speed,5")
    assert "2 new, 0 changed, 0 unchanged" in other

    for flags in (["--dry-run"], []):
        result = cli("review", "import", again, "--queue=may", "--json", *flags)
        assert (result["new"], result["changed"], result["unchanged"]) == (2, 1, 1)


def test_the_golden_columns_show_beside_an_error_in_the_outputs():
    app = open_page("import")
    upload(app, 0, "out.csv", "id,Maschine\n1,Up\n")
    assert "Nothing was stored" in upload(app, 1, "gold.csv", GOLD)
    assert "Column 3 of the golden set" in [box.label for box in app.selectbox]


def test_a_library_s_message_ends_in_a_full_stop():
    text = upload(open_page("import"), 0, "empty.xlsx", "PK\x03\x04 and no more")
    assert ". Nothing was stored." in text


def test_a_kept_file_can_be_removed():
    app = open_page("import")
    upload(app, 0, "out.json", json.dumps(ANSWERS))
    for view in ("ratings", ""):
        app.query_params["view"] = view
        rerun(app)
    assert "3 cases are ready" in markup_of(app)
    click(app, "Remove")
    assert "cases are ready" not in markup_of(app)


def test_a_mapping_of_two_files_has_a_line_for_each(write):
    outputs, golden = write("o.csv", "No.,answer\n1,Up"), write("g.csv", "No.,question\n1,Where?")
    ragjury.preview(outputs, golden, columns={"No.": "id"}, save_mapping="desk")
    assert "File 1: No.=id\nFile 2: No.=id" in markup_of(open_page("import"))


def test_a_version_with_no_author_is_not_by_unknown(cli, write):
    cli("dataset", "import", write("gold.csv", GOLD))
    changed = GOLD.replace("reference", "reference,answer").replace(",Up", ",Down,Up")
    app = open_page("import")
    upload(app, 0, "may.csv", changed)
    click(app, "Import and score")
    assert "imported (no name was given)" in cli("dataset", "diff", "gold").output


def test_scoring_leads_to_the_scores_before_the_judge():
    ragjury.evaluate(ANSWERS, name="may", metrics="error_rate")
    text = page_text("scoring")
    assert text.index("See the scores of may") < text.index("Connect a judge")


def test_a_trace_s_payloads_are_not_said_to_be_left_out():
    trace = {"id": "t", "timestamp": "2024-05-01T10:00:00Z", "input": "Where?", "output": "Up"}
    text = upload(open_page("import"), 0, "traces.json", json.dumps([trace]))
    assert "Looked for the question" in text
    assert "Left out" not in text
