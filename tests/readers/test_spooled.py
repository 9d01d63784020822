"""A file whose rows are kept on disk is read just as one in memory is."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragjury import ServiceError, _spool
from ragjury._core.workspace import open_workspace
from ragjury._features.runs import read_drafts
from ragjury._readers.shown import shown_as
from ragjury._spool import Spool
from ragjury._store.bulk import digest, digest_of_list
from ragjury._store.schema import to_json

GOLDEN = [
    {"id": n, "question": f"Q {n}?", "reference": f"R {n}", "intent": "ab"[n % 2]} for n in range(6)
]
CHAT = [{"role": "user", "content": "Hi?"}, {"role": "assistant", "content": "Hello."}]
SOURCES = {
    "shuffled, with a stray and a gap": (
        [{"id": n, "answer": f"A {n}", "intent": "a"} for n in (4, 9, 0, 2, 1, 5)],
        GOLDEN,
    ),
    "on questions, asked twice": (
        [{"question": f"q {n % 6}?", "answer": f"A {n}"} for n in range(9)],
        GOLDEN,
    ),
    "repeats with a varying tag": (
        [
            GOLDEN[n] | {"repeat": repeat, "seed": f"s{repeat}", "answer": "A", "pred_intent": "a"}
            for repeat in (1, 0)
            for n in range(3)
        ],
        None,
    ),
    "messages": ([{"id": n, "messages": CHAT} for n in range(3)], None),
}


@pytest.mark.parametrize(("outputs", "golden"), SOURCES.values(), ids=SOURCES)
def test_rows_on_disk_give_the_same_draft(monkeypatch, outputs, golden):
    def read():
        (draft,) = read_drafts(open_workspace(), outputs, golden)
        return list(draft.answered), list(draft.pairing.golden), draft.pairing.all_notes

    in_memory = read()
    monkeypatch.setattr(_spool, "MEMORY_BYTES", 0)
    assert read() == in_memory


@pytest.mark.slow
@settings(max_examples=30)
@given(st.lists(st.text(max_size=40) | st.integers() | st.lists(st.none(), max_size=2)), st.data())
def test_a_spool_acts_as_a_list(items, data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_spool, "MEMORY_BYTES", 2_000)
        patch.setattr(_spool, "_BLOCK_BYTES", 30)
        spool = Spool(items)
        order = data.draw(st.permutations(range(-len(items), len(items))))
        assert [spool[position] for position in order] == [items[position] for position in order]
        spool.append("last")
        assert (list(spool), spool[1::2]) == ([*items, "last"], [*items, "last"][1::2])


def test_a_workbooks_formatted_cell_survives_on_disk(monkeypatch):
    monkeypatch.setattr(_spool, "MEMORY_BYTES", 0)
    spool = Spool([{"a": 1}, {"a": shown_as(0.15, "15%")}])
    assert spool.is_on_disk
    assert (spool[1]["a"].text, list(spool)) == ("15%", [{"a": 1}, {"a": 0.15}])


def test_a_missing_temporary_folder_is_named_as_the_cause(monkeypatch):
    monkeypatch.setattr(_spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", "nowhere")
    with pytest.raises(ServiceError, match="temporary folder"):
        Spool([1])


@pytest.mark.parametrize("size", [0, 1, 5_001])
def test_a_list_hashed_in_pieces_has_the_digest_that_stores_hold(size):
    items = [(f"é{n}", "Q?") for n in range(size)]
    assert digest_of_list(iter(items)) == digest(to_json(items))
