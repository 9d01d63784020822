"""Label Studio's tasks as cases."""

import pandas as pd
import pytest

from tests.support.reading import has, read, scores_of, write_json


def task(number, **data):
    result = {"type": "choices", "value": {"choices": ["good"]}, "from_name": "quality"}
    annotation = {"id": 9, "completed_by": 1, "result": [result], "lead_time": 4.5}
    return {"id": number, "annotations": [annotation], "data": data, "total_annotations": 1}


def test_a_tasks_data_is_the_case():
    tasks = [task(1, question="When?", answer="Noon."), task(2, question="Where?", answer="Two.")]
    path = write_json("t.json", tasks)
    for columns in ({}, {"data.question": "question", "data.answer": "answer"}):
        (_, case), notes = read(path, **columns)
        assert has(case, id="2", question="Where?", answer="Two.", annotations=None)
        assert "review import" in notes


def test_data_under_the_projects_own_names_can_be_mapped():
    path = write_json("t.json", [task(1, ask="When?", said="Noon.")])
    (case,), _ = read(path, **{"data.ask": "question", "data.said": "answer"})
    assert has(case, question="When?", answer="Noon.")


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_a_task_with_two_annotations_is_one_case(suffix):
    asked = {"id": 1, "question": "When?", "answer": "Noon.", "lead_time": 0.5}
    rows = [asked | {"annotation_id": n, "annotator": n, "accuracy": 0.25 * n} for n in (1, 2)]
    write_json("t.json", rows)
    pd.DataFrame(rows).to_csv("t.csv", index=False)
    (case,), notes = read(f"t.{suffix}")
    assert has(case, id="1", question="When?", answer="Noon.", latency_ms=None)
    assert scores_of(case) == {}
    assert "Left out 'accuracy'" in notes


def test_what_an_annotator_wrote_can_be_the_reference(cli):
    def written(text, **more):
        return {"result": [{"from_name": "ideal", "value": {"text": [text]}}]} | more

    annotations = [written("Noon."), written("At 12."), written("Nine.", was_cancelled=True)]
    path = write_json("t.json", [task(1, question="When?") | {"annotations": annotations}])
    assert "annotations.ideal=reference" in cli("preview", "--golden", path).output
    (case,), _ = read([{"id": 1, "answer": "Noon."}], path, **{"annotations.ideal": "reference"})
    assert has(case, reference=["Noon.", "At 12."])
