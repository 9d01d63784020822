"""Ratings in the shapes that people collect them in, and the remedies for unclear ones."""

import csv
import io
import json
import re
import shlex

import pandas as pd
import pytest
from openpyxl import Workbook

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.review import load_queue_labels

CASES = [
    {"id": "1", "question": "Where is the depot?", "answer": "By the river."},
    {"id": "2", "question": "Who keeps the key?", "answer": "The porter."},
]
DEPOT, KEY = (case["question"] for case in CASES)


def store(name="base", **changes):
    return ragjury.evaluate([case | changes for case in CASES], name=name, metrics="error_rate")


@pytest.fixture
def run():
    return store()


def labels(queue="q"):
    """Each stored label by its case and reviewer."""
    loaded = load_queue_labels(open_workspace(), queue)
    contents = loaded.contents(loaded.by_item)
    return {
        (contents[item_id].case.id, stored.reviewer): stored.label
        for item_id, item in loaded.by_item.items()
        for stored in item.labels + item.skips
    }


def ratings(queue="q"):
    """The stored ratings, each as "case reviewer criterion value"."""
    return sorted(
        f"{case} {reviewer} {name} {value}"
        for (case, reviewer), label in labels(queue).items()
        for name, value in label.answers.items()
    )


ANN_AND_BO = ["1 ann clarity 4", "1 ann tone 5", "1 bo clarity 2", "1 bo tone 3"]
SHAPES = {
    "other names": (
        "item,annotator,criterion_id,annotation\n1,A,clear,1\n1,B,clear,2",
        ["1 A clear 1", "1 B clear 2"],
    ),
    "one criterion": ("Item ID,Rater,Score\n1,A,4\n2,A,3", ["1 A Score 4", "2 A Score 3"]),
    "an id for each rating": (
        "id,question_id,worker_id,label\n1,2,7,good\n2,2,8,bad",
        ["2 7 label good", "2 8 label bad"],
    ),
    "raters": (
        "id,rater1,rater2,mean\n1,4,5,4.5\n2,,N/A,",
        ["1 rater1 rating 4", "1 rater2 rating 5"],
    ),
    "criteria": ("id,reviewer,topic,clarity,tone\n1,ann,x,4,5\n1,bo,x,2,3", ANN_AND_BO),
    "both": ("id,ann_clarity,ann_tone,bo_clarity,bo_tone\n1,4,5,2,3", ANN_AND_BO),
    "both, reversed": (
        "id,clarity (ann),clarity (bo),tone (ann),tone (bo)\n1,4,2,5,3",
        ANN_AND_BO,
    ),
    "a criterion column": ("id,criterion,ann,bo\n1,clarity,4,2\n1,tone,5,3", ANN_AND_BO),
    "two header rows": (",ann,,bo,\nid,clarity,tone,clarity,tone\n1,4,5,2,3", ANN_AND_BO),
    "headers merged downwards": ("id,ann,,bo,\n,clarity,tone,clarity,tone\n1,4,5,2,3", ANN_AND_BO),
    "numbered raters on criteria": (
        "id,Rater 1 Clarity,Rater 2 Clarity,R3_tone\n1,4,2,1",
        ["1 R3 tone 1", "1 Rater 1 Clarity 4", "1 Rater 2 Clarity 2"],
    ),
    "names beside labels": (
        "id,annotator1,label1,annotator2,label2\n1,ann,yes,bo,no\n2,bo,yes,,",
        ["1 ann rating True", "1 bo rating False", "2 bo rating True"],
    ),
    "numbered scores": (
        "id,Human Eval 1,Human Eval 2\n1,4,2",
        ["1 rater 1 rating 4", "1 rater 2 rating 2"],
    ),
    "people's scores": ("id,Ann's score,Bo's score\n1,4,2", ["1 Ann rating 4", "1 Bo rating 2"]),
    "no id": (
        f"Question,Answer,Rater A,Rater B\n{KEY.upper()},the porter,4,5",
        ["2 Rater A rating 4", "2 Rater B rating 5"],
    ),
    "ids of its own": (f"id,question,rater,score\n1,{KEY},A,4", ["2 A score 4"]),
    "one person's": (
        "id,answer_relevance,context_relevance\n1,4,2",
        ["1 r answer_relevance 4", "1 r context_relevance 2"],
    ),
    "a form": (
        f"Timestamp,Your name,Question,Is the answer clear? (1-5)\n2024-05-01 10:00,ann,{DEPOT},4",
        ["1 ann Is the answer clear? 4"],
    ),
    "a model's score beside a person's": ("id,human_score,llm_score\n1,4,2", ["1 r human_score 4"]),
    "objects": (
        '{"id": 1, "user": {"name": "ann"}, "ratings": {"clarity": 4, "tone": 5}}\n'
        '{"id": 1, "user": {"name": "bo"}, "ratings": {"clarity": 2, "tone": 3}}',
        ANN_AND_BO,
    ),
    "a list of ratings": (
        '[{"id": 1, "votes": [{"rater": "ann", "clarity": 4, "tone": 5},'
        ' {"rater": "bo", "clarity": 2, "tone": 3}]}]',
        ANN_AND_BO,
    ),
}


@pytest.mark.parametrize(("content", "expected"), SHAPES.values(), ids=SHAPES)
def test_a_shape_is_read_with_no_options(run, cli, write, content, expected):
    command = ("review", "import", write("r.txt", content), "--queue", "q", "--json")
    result = cli(*command)
    assert ratings() == expected
    assert result["ratings"] == len(expected)
    again = cli(*command)
    assert (again["new"], again["changed"]) == (0, 0)


def test_every_column_and_row_is_accounted_for(run, cli, write):
    path = write(
        "r.csv",
        "id,topic,rater1,rater1 comment,rater2,Notes,final\n1,x,4,Too terse,5,Rushed,5\n2,y,,,,,",
    )
    assert cli("review", "import", path, "--queue=q", "--dry-run", "--json")["error"] is None
    assert "ratings by rater1" in cli("review", "import", path, "--queue=q", "--dry-run").stdout
    assert cli("review", "list", "--json") == {"queues": []}

    result = cli("review", "import", path, "--queue=q", "--criterion=depth", "--json")
    assert result["columns"] == {
        "id": "id",
        "topic": "ignore",
        "rater1": "reviewers.rater1",
        "rater1 comment": "reviewers.rater1.comment",
        "rater2": "reviewers.rater2",
        "Notes": "comment",
        "final": "ignore",
    }
    assert "Left out 2 columns: 'topic', 'final'." in result["notes"]
    assert "Skipped 1 row with no rating: 3." in result["notes"]
    assert "Did not read 'final' as ratings" in result["warnings"][0]
    assert ratings() == ["1 rater1 depth 4", "1 rater2 depth 5"]
    assert "Too terse" in labels()["1", "rater1"].comment
    assert labels()["1", "rater2"].comment == "Rushed"


def test_one_mapped_column_decides_for_those_like_it(run):
    frame = pd.DataFrame({"id": [1], "Ann": [4], "Bo": [2]})
    with pytest.raises(ragjury.InputError, match="whether those columns are reviewers or criteria"):
        ragjury.import_ratings(frame, queue="q")
    ragjury.import_ratings(frame, queue="q", columns={"Ann": "reviewers.Ann.criteria.tone"})
    assert ratings() == ["1 Ann tone 4", "1 Bo tone 2"]
    ragjury.import_ratings(frame, "p", run=run, columns={"Ann": "criteria.a"}, reviewer="Cy")
    assert ratings("p") == ["1 Cy Bo 2", "1 Cy a 4"]


def test_a_sheet_a_header_row_and_a_path_can_be_named(run, cli, write):
    book = Workbook()
    for name, value in (("Ann", 4), ("Bo", 2)):
        sheet = book.create_sheet(name)
        for row in (["Round", "one"], ["Nr", "Klar"], [1, value]):
            sheet.append(row)
    book.save("r.xlsx")
    cli("review", "import", "r.xlsx", "--queue=q", "--sheet=Bo", "--header-row=2", "--reviewer=Bo")
    path = write("r.jsonl", [{"on": {"key": 2}, "by": ["Cy"], "out": '{"Klar": 1}'}])
    mapping = "on.key=id,by.0=reviewer,out.Klar=criteria.Klar"
    cli("review", "import", path, "--queue=q", "--map", mapping)
    assert ratings() == ["1 Bo Klar 2", "2 Cy Klar 1"]


def test_the_answers_show_which_run_each_row_rates(cli, write):
    first, second = store("first"), store("second", answer="No idea.")
    path = write("r.csv", f"question,answer,rater,score\n{KEY},No idea.,A,1\n{KEY},The porter.,A,5")
    cli("review", "import", path, "--queue=q")
    assert (first.metrics["human.score"].value, second.metrics["human.score"].value) == (5, 1)


def test_runs_may_stand_side_by_side(cli, write):
    first, second = store("first"), store("second")
    path = write("r.csv", "id,rater,first_clarity,second_clarity\n1,A,5,1")
    cli("review", "import", path, "--queue=q")
    assert (first.metrics["human.clarity"].value, second.metrics["human.clarity"].value) == (5, 1)


def test_with_no_run_the_message_says_what_to_do(cli, write):
    path = write("r.csv", f"id,question,answer,rater1,rater2\n1,{DEPOT},Near.,4,5")
    message = cli("review", "import", path, "--queue=q", status=2).stderr
    assert "no run is stored yet" in message
    assert "ragjury evaluate FILE" in message
    cli("evaluate", path)
    assert cli("review", "import", path, "--queue=q", "--json")["ratings"] == 2


# Each is refused, or read with a warning, and its message suggests at least one remedy.
DOUBTFUL = {
    "people or criteria": "id,Ann,Bo\n1,4,5",
    "which half": "id,ann_x,ann_y,bo_x,bo_y\n1,4,5,3,2",
    "one criterion twice": "id,ann_clarity,bo_clarity\n1,4,5",
    "a header with signs": 'id,"Ann (1=bad, 5=good)",Bo\n1,4,5',
    "numbered answers": "id,answer_1,answer_2,score_1,score_2\n1,It is here.,It is there.,4,5",
    "an unknown word for the reviewer": "id,Bewerter,Punkte\n1,Ann,4\n2,Bo,3",
    "no key": "Zeile,rater1,rater2\n1,4,5\n2,4,3",
    "no ratings": "id,rater,answer,llm_score\n1,A,4,3",
    "two ids": "id,case_id,score\n1,2,4",
    "another id": "id,source_id,rater,score\n71,1,A,4",
    "a stray column": "id,rater1,rater2,Cy\n1,4,5,3",
    "a computed column": "id,rater1,rater2,consensus,avg_score\n1,4,5,4,4.5",
    "an unknown column": "id,rater,clarity,zest\n1,A,4,5",
    "an unknown case": "id,rater,score\n1,A,4\n9,A,3",
    "merged cells": "id,rater,score\n1,A,4\n,B,3",
    "a merged reviewer": "id,rater,score\n1,A,4\n2,,3",
    "another question": "id,question,rater,score\n1,What time is it?,A,4\n2,Who keeps the key?,A,1",
    "another answer": "id,answer,rater,score\n1,Up the hill.,A,4",
    "rated twice": "id,rater,score\n1,A,4\n1,A,3",
    "an unknown run": "id,system,rater,score\n1,x,A,4\n2,y,A,3",
    "too wide a scale": "id,rater,clarity,tone\n1,A,4,1\n2,A,3,2\n1,B,3,99",
    "too wide for two raters": (
        "id,rater1_tone,rater2_tone,rater1_clarity,rater2_clarity\n1,45,50,1,2\n2,90,80,3,4"
    ),
    "half points under an unknown name": "id,rater,clarity,zest\n1,A,4,4.5\n2,A,3,3.5",
    "notes in the own table": "id,reviewer,criterion,value,notes\n1,A,tone,4,Too terse",
    "a bad value": "id,rater,clarity,tone\n1,A,4,1\n2,A,3,2\n1,B,3,2.5",
}


def suggested(message):
    options = [shlex.split(found) for found in re.findall(r", add (--.*)", message)]
    assert options, message
    return options


@pytest.mark.parametrize("content", DOUBTFUL.values(), ids=DOUBTFUL)
def test_every_suggested_remedy_works(run, cli, write, content):
    command = ["review", "import", write("r.csv", content), "--dry-run", "--json", "--queue=q"]
    before = ragjury.import_ratings("r.csv", "q", dry_run=True)
    messages = [before["error"]] if before["error"] else before["warnings"]
    for options in suggested("\n".join(messages)):
        after = cli(*command, *options)
        assert after["ratings"] > 0
        assert before["error"] or after["columns"] != before["columns"]


def test_the_remedies_for_two_runs_and_for_another_rubric_work(run, cli, write):
    store("twin")
    command = ["review", "import", write("r.csv", "id,rater,score\n1,A,2"), "--queue=q"]
    runs = suggested(cli(*command, status=2).stderr)
    assert [cli(*command, *options, "--json")["runs"] for options in runs] == [["twin"], ["base"]]

    write("r.csv", "id,rater,score\n1,A,5")
    (options,) = suggested(cli(*command, "--run=base", status=2).stderr)
    assert ratings(cli(*command, "--run=base", *options, "--json")["queue"]) == ["1 A score 5"]


@pytest.mark.parametrize(
    "content",
    [
        "id,rater,score\n1,A,{}\n2,A,{}",
        "id,reviewer,criterion,value\n1,A,score,{}\n2,A,score,{}",
        "id,rater1,rater2\n1,{},\n2,,{}",
    ],
)
@pytest.mark.parametrize(("given", "regrouped"), [((4.5, 3.5), (9, 7)), ((90, 72), (9, 7))])
def test_ratings_that_fit_no_scale_say_how_to_regroup(run, write, content, given, regrouped):
    with pytest.raises(ragjury.InputError, match="double half points, or divide 0 to 100 by 10"):
        ragjury.import_ratings(write("r.csv", content.format(*given)), "q")
    assert ragjury.import_ratings(write("r.csv", content.format(*regrouped)), "q")["new"] == 2


@pytest.mark.parametrize("form", ["{} - good", "{}/5", "{} stars"])
def test_points_with_their_words_are_a_scale_once_it_is_stated(run, form):
    rows = [{"id": n, "rater": "A", "score": form.format(n + 2)} for n in (1, 2)]
    assert "--scale" in " ".join(ragjury.import_ratings(rows, "words")["notes"])
    ragjury.import_ratings(rows, "q", scale="1-5")
    assert ragjury.load_run("base").metrics["human.score"].value == 3.5


def test_a_new_queue_is_no_remedy_for_a_fraction(run):
    ragjury.import_ratings([{"id": 1, "rater": "A", "score": 4}], "q")
    rows = [
        {"id": 1, "rater": name, "score": n} for name, n in zip("ABC", (1, 2, 2.5), strict=True)
    ]
    error = ragjury.import_ratings(rows, "q", dry_run=True)["error"]
    assert "score cannot take 2.5" in error
    assert "--queue" not in error


def test_a_value_beyond_the_scale_in_its_header_is_refused(run, write):
    path = write("r.csv", "id,rater,Clarity (1-5)\n1,A,4\n2,A,9")
    with pytest.raises(ragjury.InputError, match=r"row 3.*one of 1, 2, 3, 4, 5, not '9'"):
        ragjury.import_ratings(path, "q")
    assert ragjury.import_ratings(path, "q", scale="1-9")["new"] == 2


LATE = {
    "a longer list": ({"ratings": [1, 2]}, {"ratings": [1, 2, 3]}),
    "after placeholders": (
        {"rater1": 1, "rater2": 2, "rater3": "N/A"},
        {"rater1": 1, "rater2": 2, "rater3": 3},
    ),
    "another key": (
        {"by": {"rater1": 1, "rater2": 2}},
        {"by": {"rater1": 1, "rater2": 2, "rater3": 3}},
    ),
    "another object": (
        {"by": {"rater1": {"tone": 1}, "rater2": {"tone": 2}}},
        {"by": {"rater1": {"tone": 1}, "rater2": {"tone": 2}, "rater3": {"tone": 3}}},
    ),
}


@pytest.mark.parametrize(("early", "late"), LATE.values(), ids=LATE)
def test_a_reviewer_who_rated_only_the_last_rows_is_read(run, early, late):
    rows = [{"id": 1} | early] * 120 + [{"id": 2} | late]
    ragjury.import_ratings(rows, "q")
    assert [rating[-1] for rating in ratings()] == ["1", "2", "1", "2", "3"]


def test_an_object_whose_keys_are_data_is_one_column(run):
    rows = [
        {"id": 1, "rater": f"r{n}", "score": 3, "meta": {"tone": 2, "hits": {f"d{n}": 0.5}}}
        for n in range(250)
    ]
    result = ragjury.import_ratings(rows, "q", columns={"meta.tone": "criteria.tone"}, dry_run=True)
    assert list(result["columns"]) == ["id", "rater", "score", "meta", "meta.tone"]
    assert "251 different keys" in result["warnings"][0]
    assert result["ratings"] == 500


def test_a_question_that_another_case_asks_is_no_rewording():
    asked = [f"How much did the depot in {place} cost to build?" for place in ("Iran", "Iraq")]
    cases = [{"id": str(n), "question": text, "answer": "A lot."} for n, text in enumerate(asked)]
    ragjury.evaluate(cases, name="base", metrics="error_rate")
    ragjury.import_ratings([{"id": 0, "question": asked[1], "rater": "A", "score": 4}], "q")
    assert ratings() == ["1 A score 4"]


def test_other_columns_do_not_change_what_the_own_table_stores(run):
    row = {"run": "base", "reviewer": "A", "criterion": "tone", "value": 4, "comment": "None"}
    rows = [
        row | {"id": 1, "notes": "Second round", "history": [{"rater": "B", "score": 1}]},
        row | {"id": 2, "notes": "First round", "history": []},
    ]
    ragjury.import_ratings(rows, "q")
    assert ratings() == ["1 A tone 4", "2 A tone 4"]
    assert [label.comment for label in labels().values()] == ["None", "None"]


def test_systems_in_the_own_table_are_pointed_out(run, cli, write):
    other = store("other")
    path = write("r.csv", "id,reviewer,criterion,value,system\n1,A,tone,4,base\n2,A,tone,2,other")
    command = ["review", "import", path, "--queue=q"]
    (options,) = suggested(cli(*command, "--run=base", "--dry-run").stderr)
    cli(*command, *options)
    assert (run.metrics["human.tone"].value, other.metrics["human.tone"].value) == (4, 2)


def result(name, kind, value):
    return {"from_name": name, "to_name": "answer", "type": kind, "value": value}


def annotation(user, verdict, faults, stars):
    results = [
        result("verdict", "choices", {"choices": [verdict]}),
        result("faults", "choices", {"choices": faults}),
        result("stars", "rating", {"rating": stars}),
        result("claims", "number", {"number": stars - 1}),
        result("area", "taxonomy", {"taxonomy": [["Site", verdict]]}),
        result("notes", "textarea", {"text": ["Checked it", "twice"]}),
    ]
    return {"completed_by": user, "result": results, "lead_time": 2.5, "was_cancelled": False}


def flat(user, verdict, faults, stars):
    """The same annotation as JSON-MIN has it."""
    return {"question": DEPOT, "answer": "Near.", "turn": 3, "id": 1} | {
        "verdict": verdict,
        "faults": {"choices": faults} if faults[1:] else faults[0],
        "stars": [{"rating": stars}],
        "claims": [{"number": stars - 1}],
        "area": [{"taxonomy": [["Site", verdict]]}],
        "notes": {"text": ["Checked it", "twice"]},
        "annotator": user,
        "annotation_id": stars,
        "created_at": "2024-05-01T10:00:00Z",
        "lead_time": 2.5,
    }


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(rows[0]))
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
        )
    return text.getvalue()


@pytest.mark.parametrize("form", ["json", "min.json", "csv"])
def test_label_studios_exports_give_the_same_labels(cli, write, form):
    given = [(7, "good", ["long"], 4), ("bo@example.org", "bad", ["long", "vague"], 2)]
    user = {"id": 8, "email": given[1][0]}
    tasks = [
        {
            "id": 1,
            "data": {"question": DEPOT, "answer": "Near.", "turn": 3},
            "annotations": [annotation(*given[0]), annotation(user, *given[1][1:])],
            "predictions": [annotation(None, "bad", ["long"], 1)],
        },
        {"id": 2, "data": {"question": KEY}, "annotations": []},
    ]
    rows = [flat(*one) for one in given] + [{"question": KEY, "id": 2, "annotation_id": None}]
    content = {"json": json.dumps(tasks), "min.json": json.dumps(rows), "csv": as_csv(rows)}[form]
    cli("evaluate", write(f"r.{form}", content))
    notes = cli("review", "import", f"r.{form}", "--queue=q", "--json")["notes"]

    assert labels().keys() == {("1", "7"), ("1", "bo@example.org")}
    label = labels()["1", "7"]
    expected = {"verdict": "good", "faults": ["long"], "stars": 4, "claims": 3}
    assert label.answers == expected | {"area": "Site > good"}
    assert (label.comment, label.duration_ms) == ("Checked it\ntwice", 2500)
    assert labels()["1", "bo@example.org"].answers["faults"] == ["long", "vague"]
    assert "1 unannotated task" in notes[1]


def test_label_studios_skips_regions_and_second_thoughts(cli, write):
    def choice(verdict, time):
        results = [result("verdict", "choices", {"choices": [verdict]})]
        return {"completed_by": 1, "result": results, "updated_at": time}

    region = result("wrong", "labels", {"start": 0, "end": 3, "text": "The", "labels": ["Made up"]})
    annotations = [
        [choice("good", "2024-05-02"), choice("bad", "2024-05-01")],
        [{"completed_by": 1, "was_cancelled": True}, {"completed_by": 2, "result": [region]}],
    ]
    tasks = [
        {"id": 40 + number, "data": case | {"id": None}, "annotations": annotations[number]}
        for number, case in enumerate(CASES)
    ]
    path = write("r.json", json.dumps(tasks))
    store()
    (options,) = suggested(cli("review", "import", path, "--queue=q", status=2).stderr)
    cli("review", "import", path, "--queue=q", *options)
    assert ratings() == ["1 1 verdict good", "2 2 wrong Made up: “The” (0 to 3)"]
    assert labels()["2", "1"].state == "skipped"
