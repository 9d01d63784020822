"""BLEU, chrF, METEOR, rankings and label metrics against the libraries that define them."""

import random
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import pytrec_eval
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import word_tokenize
from nltk.translate.meteor_score import meteor_score
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a
from sklearn import metrics as sklearn
from sklearn.preprocessing import MultiLabelBinarizer

import ragjury
from ragjury.ranking import score_rankings
from ragjury.text import bleu_tokens
from tests.support.scoring import scores

PIECES = [*"abA 12.,-'\n(/$", "..", "&amp;", "&lt;", "<skipped>", "-\n", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_bleu_splits_as_sacrebleu(text):
    assert bleu_tokens(text) == Tokenizer13a()(text.rstrip()).split()


def random_cases(words, size=400):
    rng = random.Random(3)

    def text(least):
        return " ".join(rng.choices(words, k=rng.randint(least, rng.choice([3, 40]))))

    return [
        {"answer": text(0), "reference": [text(1) for _ in range(rng.randint(1, 3))]}
        for _ in range(size)
    ]


@pytest.mark.parametrize(
    ("name", "theirs"), [("bleu", sacrebleu.sentence_bleu), ("chrf", sacrebleu.sentence_chrf)]
)
def test_equal_to_sacrebleu(name, theirs):
    cases = random_cases([*"abc", "The", "the", "cat,", "sat.", "3.5", "1,0", "4-2", "a..5", "x's"])
    expected = [theirs(case["answer"], case["reference"]).score / 100 for case in cases]
    assert [result.value for result in scores(name, cases)] == pytest.approx(expected)


def test_meteor_equals_nltk():
    cases = random_cases(["cat", "cats", "The", "the", "running,", "runs", "don't", "(a)"], 100)
    expected = [
        meteor_score(
            [word_tokenize(text, preserve_line=True) for text in case["reference"]],
            word_tokenize(case["answer"], preserve_line=True),
            wordnet=SimpleNamespace(synsets=lambda word: []),
        )
        for case in cases
    ]
    results = scores("meteor", cases, overlap={"synonyms": False})
    assert [score.value for score in results] == pytest.approx(expected)


def test_rankings_from_lists_equal_pytrec_eval():
    rng = random.Random(5)
    gold = [{d: rng.randint(-1, 3) for d in rng.sample("abcdefghij", 4)} for _ in range(300)]
    ranked = [rng.choices("abcdefghijkl", k=rng.randint(1, 12)) for _ in gold]
    names = {"recall@3": "recall_3", "precision@9": "P_9", "hit@1": "success_1"}
    names |= {"ndcg@4": "ndcg_cut_4", "mrr": "recip_rank", "map": "map"}
    qrels = {str(q): grades for q, grades in enumerate(gold) if max(grades.values()) > 0}
    expected = pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(
        {q: {d: -float(ranked[int(q)].index(d)) for d in ranked[int(q)]} for q in qrels}
    )
    for name, values in score_rankings(gold, ranked, names).items():
        theirs = [expected.get(str(q), {}).get(names[name], np.nan) for q in range(300)]
        assert list(values) == pytest.approx(theirs, nan_ok=True), name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([["a"]], [], ["mrr"]), "1 queries"),
        ((["a"], [["a"]], ["mrr"]), "not one text"),
        (([["a"]], [{"a"}], ["mrr"]), "no order"),
        (([None], [["a"]], ["mrr"]), "list of ids"),
        (([["a"]], [["a"]], ["recall@0"]), "No ranking metric"),
    ],
)
def test_bad_rankings_are_explained(arguments, cause):
    with pytest.raises(ragjury.InputError, match=cause):
        score_rankings(*arguments)


def by_sklearn(expected, predicted, kind):
    if kind == "sets":
        both = MultiLabelBinarizer().fit([*expected, *predicted])
        expected, predicted = both.transform(expected), both.transform(predicted)
    average = "binary" if kind == "yes or no" else "macro"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {
            "x.accuracy": sklearn.accuracy_score(expected, predicted),
            "x.macro_f1": sklearn.f1_score(expected, predicted, average="macro"),
            "x.micro_f1": sklearn.f1_score(expected, predicted, average="micro"),
            "x.precision": sklearn.precision_score(expected, predicted, average=average),
            "x.recall": sklearn.recall_score(expected, predicted, average=average),
        }


@pytest.mark.parametrize("kind", ["classes", "yes or no", "sets"])
def test_label_metrics_and_their_slices_equal_scikit_learn(kind, database):
    rng = random.Random(7)

    def draw(names):
        if kind == "sets":
            return rng.sample(names, rng.randint(0, 3))
        return rng.random() < 0.3 if kind == "yes or no" else rng.choice(names)

    rows = []
    for n in range(1_100):  # more than one batch
        expected = draw("abcde" if n % 50 else "fgh")
        predicted = expected if rng.random() < 0.6 else draw("abcdz")
        rows.append({"id": n, "expected_x": expected, "predicted_x": predicted, "part": n % 25})
    document = ragjury.evaluate(rows, metrics="labels").to_dict(by="part")
    for reported, part in ((document, rows), (document["slices"]["part"]["1"], rows[1::25])):
        sides = ([row[name] for row in part] for name in ("expected_x", "predicted_x"))
        values = {name: metric["value"] for name, metric in reported["metrics"].items()}
        assert values == pytest.approx(by_sklearn(*sides, kind))
        assert all(m["low"] < m["value"] < m["high"] for m in reported["metrics"].values())
