"""Every remedy that a message suggests must work: the command succeeds, and the message goes."""

import json
import re
import shlex

import pytest
from click.testing import CliRunner

from ragjury._cli import main

QA = "id,question,reference\n1,When does it open?,Six\n2,Is there a sauna?,No\n"
ANSWERS = "id,answer\n1,Six\n2,No\n"


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


# For each situation: words of its message, the file of outputs, and any golden files.
SITUATIONS = {
    "own headers": (
        "needs an id or a question",
        "Ticket,Bot said,Passages\n7,Six,It opens at six.\n",
    ),
    "no answer": ("nothing to evaluate", "Prompt,Bot said,Correct reply\nWhen?,a,a\n"),
    "a name twice": ("two columns have this name", "id,answer,answer\n1,Six,Seven\n"),
    "totals": ("looks like a row of totals", "id,answer,cost\n1,Six,2\nTotal,,2\n"),
    "no hint in a name": ("needs something", "x,y\nWhen does it open?,It opens at six.\n"),
    "an answer inside": ("needs something", lines({"id": 1, "log": {"reply": "Six"}})),
    "no question": ("recognised as the question", "id,Kundenfrage,answer\n1,Wann?,Sechs\n"),
    "no reference": ("recognised as the reference", "question,answer,Soll\nWann?,Sechs,Sechs\n"),
    "no reference in the golden set": (
        "recognised as the reference",
        ANSWERS,
        "id,question,Soll\n1,A?,x\n2,B?,y\n",
    ),
    "answers as a golden set": (
        "recognised as the reference",
        ANSWERS,
        "id,question,response\n1,A?,x\n2,B?,y\n",
    ),
    "no ids of passages": (
        "recognised as the context_ids",
        'question,answer,Docs found\nA?,a,"d1, d2"\n',
    ),
    "two answers": ("could be the answer", "question,answer,Bot answer\nWhen?,Six,Ten\n"),
    "two questions": ("could be the question", "question,query,answer\nWhen?,opening hours,Six\n"),
    "one name twice": ("means the same as", "id,answer,Answer\n1,Six,Ten\n"),
    "a misspelt field": ("Was reference meant", "question,answer,refrence\nWhen?,Six,Six\n"),
    "a score": ("look like scores", "question,answer,vibes,gut(mode=a)\nWhen?,Six,0.5,3\n"),
    "a score of faults": (
        "counts as better",
        "question,answer,hallucination_score\nWhen?,Six,0.5\n",
    ),
    "a time": ("states no unit", "question,answer,latency\nWhen?,Six,2.5\n"),
    "nan": ("the placeholder nan", "question,answer,reference\nWhen?,Six,nan\nWhy?,So,So\n"),
    "a placeholder": (
        "may be a placeholder",
        "question,answer,reference\nWhen?,Six,TODO\nWhy?,So,So\n",
    ),
    "empty answers": ("is empty in 1 row", "question,answer\nWhen?,Six\nWhy?,\n"),
    "an empty column": ("empty in every row", "question,answer,Bot said\nWhen?,,Six\n"),
    "an empty id": ("every row needs one", "id,question,answer\n1,When?,Six\n,Why?,So\n"),
    "an empty question": ("every row needs one", "question,answer\nWhen?,Six\n,So\n"),
    "an id twice": ("is also in row 2", "id,Nr,question,answer\n1,7,When?,Six\n1,8,Why?,So\n"),
    "a wrapped answer": ("the text inside it", lines({"id": 1, "answer": '{"response": "Six"}'})),
    "json as an answer": ("all of it is read", lines({"id": 1, "answer": '{"said": "Six"}'})),
    "an object as an answer": ("expected text", lines({"id": 1, "answer": {"said": "Six"}})),
    "a list as an answer": ("expected text", lines({"id": 1, "answer": ["Six", "Ten"]})),
    "escapes": ("has escapes", "id,answer\n1,caf\\u00e9\n"),
    "passages that were split": ("are split into", "id,contexts\n1,It opens.;It shuts.\n"),
    "passages that were not": ("read as one passage", 'id,contexts\n1,"It opens\n\nIt shuts"\n'),
    "passages under an odd key": (
        "no usual key",
        lines({"id": 1, "answer": "a", "contexts": [{"txt": "It opens."}]}),
    ),
    "a list that was cut": ("starts as a list", "id,answer,contexts\n1,Six,['It opens\n"),
    "a bad number": ("expected a number", "id,answer,cost\n1,Six,free\n"),
    "two lists of rows": (
        "not the rows in",
        json.dumps({"a": [{"id": 1, "answer": "x"}], "b": [{"id": 1, "answer": "y"}]}),
    ),
    "other ids": (
        "No id in",
        "id,question,answer\n8,When does it open?,Six\n9,Is there a sauna?,No\n",
        QA,
    ),
    "the ids in a tag": ("No id in", "id,Nr,answer\n8,1,Six\n9,2,No\n", QA),
    "the ids in a golden tag": ("No id in", ANSWERS, "Nr,question,reference\n1,A?,x\n2,B?,y\n"),
    "no key but a tag": ("needs an id or a question", "x,answer\n1,Six\n2,No\n", QA),
    "shifted ids": (
        "ask other questions",
        "id,question,answer\n2,When does it open?,Six\n1,Is there a sauna?,No\n",
        QA,
    ),
    "repeats under another name": (
        "number them in a column named repeat",
        "id,trial,question,answer,reference\n1,0,When?,Six,a\n1,1,When?,No,a\n2,0,Who?,I,b\n",
    ),
    "repeats that contradict": (
        "is a repeat of the same case",
        "id,repeat,question,answer,reference\n1,0,When?,Six,a\n1,1,Who?,I,b\n",
    ),
    "a question twice": (
        "golden cases ask this question",
        "Nr,question,answer\n1,When?,Six\n2,When?,No\n",
        "id,question,reference\n1,When?,a\n2,When?,b\n",
    ),
    "answer or reference": ("needs something", "x,y,z\nWhen is it?,It is at six.,It is at ten.\n"),
    "several systems": ("needs something", "question,old_answer,new_answer\nWhen?,Six,Ten\n"),
    "classes": ("needs something", "text,tipo_esperado,prediccion\nHow so?,a,a\nWhy so?,a,b\n"),
    "only a prediction": (
        "nothing to evaluate",
        "question,expected_intent,guess\nWhen?,hours,hours\n",
    ),
    "no prediction": (
        "as the predicted 'risk'",
        lines({"id": 1, "answer": "a", "response": {"risk_flag": True, "cached": True}}),
        "id,question,expected_risk\n1,A?,no\n",
    ),
    "no expected label": ("as the expected 'team'", "id,predicted_team\n1,a\n", "id,owner\n1,a\n"),
    "two flags": (
        "could be the answerable",
        "question,answer,should_be_answerable,answerable\nWhen?,Six,true,false\n",
    ),
    "nan among ids": ("the placeholder nan", "id,context_ids,relevant_ids\n1,a,['nan']\n2,a,a\n"),
    "a copied label": (
        "counts as predicted",
        "id,answer,intent\n1,Six,a\n",
        "id,question,intent\n1,A?,a\n",
    ),
    "a perfect label": (
        "so it is kept as a tag",
        "id,answer,topic\n1,Six,a\n",
        "id,question,topic\n1,A?,a\n",
    ),
    "a clash": ("another golden file gives", ANSWERS, QA, "id,reference\n1,Ten\n"),
    "golden files with other ids": (
        "cannot be joined",
        ANSWERS,
        QA,
        "id,question,relevant_ids\n8,When does it open?,d1\n9,Is there a sauna?,d2\n",
    ),
}


def messages(arguments):
    """The exit status, and each message with the options of each of its remedies."""
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    found = {}
    for message in re.split(r"^(?=Note: |Error: |Warning: )", result.output, flags=re.MULTILINE):
        text = message.partition("\n")[0]
        found[text] = [
            shlex.split(options) for options in re.findall(r"\n  .*?, add (--.*)", message)
        ]
    return result.exit_code, found


def follow_each_remedy(arguments, words):
    _, found = messages(arguments)
    (remedies,) = [remedies for text, remedies in found.items() if words in text]
    assert remedies
    for options in remedies:
        status, after = messages([*arguments, *options])
        assert status == 0, after
        assert not [text for text in after if words in text], options


@pytest.mark.parametrize("situation", SITUATIONS.values(), ids=SITUATIONS)
def test_each_remedy_works(write, situation):
    words, outputs, *golden = situation
    golden_options = [f"--golden={write(f'gold {n}.txt', text)}" for n, text in enumerate(golden)]
    follow_each_remedy(["preview", write("out.txt", outputs), *golden_options], words)


def test_the_remedies_of_evaluate_and_of_a_datasets_import_work(write, cli):
    follow_each_remedy(["evaluate", write("out.csv", SITUATIONS["own headers"][1])], "needs an id")
    follow_each_remedy(
        ["dataset", "import", write("de.csv", "Frage,Soll\nWann?,Sechs\n")], "needs an id"
    )

    cli("dataset", "import", write("pool.csv", QA))
    write("more.csv", "id,question,reference\n1,What does a towel cost?,Two\n2,Any gym?,No\n")
    follow_each_remedy(["dataset", "import", "more.csv", "--name=pool", "--add"], "would replace")
    assert cli("dataset", "export", "pool", "all.csv", "--json")["cases"] == 4


def test_no_remedy_makes_a_second_question_the_answer(write):
    _, found = messages(["evaluate", write("a.csv", "query,input\njacket,I need a jacket\n")])
    assert not any(found.values())


def test_no_remedy_makes_the_answer_its_own_reference(write):
    rows = [{"x": "When does it open?", "Bot said": '{"response": "At six."}', "y": "At six."}]
    _, found = messages(["preview", write("a.jsonl", rows)])
    options = [option for remedies in found.values() for remedy in remedies for option in remedy]
    assert "Bot said=answer" in options
    assert "Bot said.response=reference" not in options
    _, found = messages(["preview", write("b.csv", "question,answer,y\nWhen?,At six.,At six.\n")])
    assert not any(found.values())


def test_a_file_previewed_as_a_golden_set_offers_the_option_for_its_other_list(cli, write):
    asked = [{"question": "When?", "reference": "Noon."}]
    answered = [{"question": "When?", "answer": "Noon."}]
    path = write("both.json", json.dumps({"tests": asked, "results": answered}))
    assert "add --sheet results" in cli("preview", path).output
    assert "golden set, " not in cli("preview", path, "--sheet", "results").output
