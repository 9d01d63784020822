"""A corpus is imported, changed and searched alike on both databases."""

import random
from concurrent.futures import ThreadPoolExecutor

import bm25s
import pytest

import ragjury
from ragjury import InputError
from ragjury._features.corpus.terms import search_terms
from ragjury._readers import limits
from tests.support.samples import HOSTILE


def found(query):
    return [hit.id for hit in ragjury.corpus.search("c", query).hits]


def test_after_any_changes_the_scores_are_those_of_bm25s(workspace, write):
    rng = random.Random(0)
    words = [f"word{n}" for n in range(30)]
    for turn in range(8):
        file = f"{turn % 3}.jsonl"
        rows = [
            {"id": f"{file} {n}", "text": " ".join(rng.choices(words, k=rng.randint(1, 25)))}
            for n in range(rng.randint(5, 20))
        ]
        ragjury.corpus.add(write(file, rows), "c")
    ragjury.corpus.remove("c", "1.jsonl")

    passages = ragjury.corpus.load("c")
    reference = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
    texts = passages.document + " " + passages.text
    reference.index(list(map(search_terms, texts)), show_progress=False)
    for query in ("word1", "word2 word29 word7"):
        scores = zip(passages.index, reference.get_scores(query.split()), strict=True)
        hits = ragjury.corpus.search("c", query, top=99).hits
        assert {hit.id: hit.score for hit in hits} == pytest.approx(
            {key: score for key, score in scores if score}, rel=1e-5
        )
        assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_a_word_is_found_in_any_form(workspace):
    texts = {
        "en": "Refunded at the Café.",
        "ko": "연차휴가는 매년 주어진다.",
        "short": "물을 마신다.",
        "odd": HOSTILE,
    }
    ragjury.corpus.add(texts, "c")
    assert found("refunds") == found("CAFE") == ["en"]
    assert found("휴가를") == ["ko"]
    assert found("물이") == ["short"]
    assert found(HOSTILE + "\0")[0] == "odd"
    assert found("?!") == found("absent") == []


def test_an_import_replaces_its_own_files_and_removes_others_only_if_asked(workspace, cli, write):
    for name in "abc":
        write(f"docs/{name}.md", f"# One\n\nFirst of {name}.\n\n# Two\n\nSecond of {name}.")
    ragjury.corpus.add("docs", "c")
    before = set(ragjury.corpus.load("c").index)
    write("new/a.md", "# Zero\n\nNew.\n\n# One\n\nFirst of a.\n\n# Two\n\nChanged.")
    write("new/b.md", "")
    change = ragjury.corpus.add("new", "c")
    assert (change["updated"], change["documents"]) == (["a.md"], 3)
    assert len(before - set(ragjury.corpus.load("c").index)) == 1

    change = ragjury.corpus.add("new", "c", replace=True)
    # The file that could not be read this time stays as it was.
    assert (change["unchanged"], change["removed"], change["documents"]) == (["a.md"], ["c.md"], 2)
    assert change["skipped"] == [{"file": "b.md", "reason": "b.md is empty."}]
    assert [key.partition("#")[0] for key in found("second")] == ["b.md"]


def test_what_cannot_be_imported_changes_nothing(workspace, write, monkeypatch):
    ragjury.corpus.add(write("a.csv", "id,text\n1,One"), "c")
    with pytest.raises(InputError, match=r"b\.csv has the id '1', which a\.csv has already"):
        ragjury.corpus.add(write("b.csv", "id,text\n1,Two"), "c")
    with pytest.raises(InputError, match="Cannot read nowhere"):
        ragjury.corpus.add("nowhere", "other")
    monkeypatch.setattr(limits, "CORPUS_PASSAGES", 1)
    with pytest.raises(InputError, match="over the limit of 1 passages"):
        ragjury.corpus.add(write("b.txt", "Two"), "c")
    assert ragjury.corpus.list().corpora == [{"corpus": "c", "documents": 1, "passages": 1}]


def test_imports_at_the_same_time_all_arrive(workspace, write):
    files = [write(f"{n}.txt", f"shared own{n}") for n in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda file: ragjury.corpus.add(file, "c"), files))
    assert len(found("shared")) == 4


def test_deleting_a_corpus_leaves_its_dataset(workspace):
    ragjury.corpus.add({"a": "One"}, "c")
    ragjury.datasets.create("gold", corpus="c")
    ragjury.corpus.delete("c")
    assert ragjury.datasets.attention("gold")["corpus"] is None
    with pytest.raises(InputError, match="None has been imported yet"):
        found("One")


def test_chunks_from_python_add_up(workspace):
    ragjury.corpus.add({"a": "One", "b": "Two"}, "c")
    ragjury.corpus.add({"b": "Deux", "c": "Three"}, "c")
    assert dict(ragjury.corpus.load("c").text) == {"a": "One", "b": "Deux", "c": "Three"}
    assert (found("two"), found("deux")) == ([], ["b"])
