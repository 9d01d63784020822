"""Large, odd and damaged files."""

import gzip
import io
import json
import tracemalloc
import zipfile
from contextlib import suppress
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ragjury
from ragjury import InputError, _spool
from ragjury._readers import file_io, joining, limits
from ragjury._readers.sheet import read_sheet
from ragjury._writers import write_rows
from tests.support.samples import OTHER_TOOLS_FILES, numbered

EXTENSIONS = (".csv", ".jsonl", ".json", ".xlsx", ".parquet")


def read(path):
    pairing = joining.split(read_sheet(path, "x"))
    return [case | output for case, output in pairing.rows]


TEXT = (
    st.text("aé수😀 ,;|'\"\\\n\t=[]{}1.-", min_size=1, max_size=12).filter(str.strip).map(str.strip)
)
ROWS = st.lists(
    st.fixed_dictionaries(
        {"question": TEXT, "answer": TEXT | st.just("None"), "contexts": st.lists(TEXT, max_size=3)}
        | {"reference": st.lists(TEXT, min_size=1, max_size=2), "answerable": st.booleans()}
        | {"context_ids": st.lists(st.sampled_from(["007", "a,b", "2005.11400"]), max_size=2)}
        | {"latency_ms": st.integers(0, 10**6).map(lambda n: n / 8)}
    ),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("extension", EXTENSIONS)
@settings(max_examples=30)
@given(rows=ROWS)
def test_what_is_written_reads_back_the_same(extension, rows):
    rows = [{"id": f"0{n}"} | row for n, row in enumerate(rows)]
    write_rows(rows, path := Path(f"cases{extension}"))
    assert read(path) == read(rows)


KEYS = st.sampled_from(
    [
        "id",
        "question",
        "answer",
        "context",
        "data",
        "paragraphs",
        "qas",
        "results",
        "provider",
        "prompt",
        "testCases",
        "input",
        "output",
        "timestamp",
        "resourceSpans",
        "supporting_facts",
        "case_id",
        "expected_flags",
        "user_input",
        "faithfulness",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)


@settings(max_examples=300)
@given(
    content=st.binary(max_size=60)
    | VALUES.map(lambda value: json.dumps(value).encode())
    | st.sampled_from(
        [text.encode() for text in OTHER_TOOLS_FILES.values()]
        + [b"1 Q0 a 1 1.0 x\n", b"PAR1", b"PK\3\4"]
    ),
    damage=st.tuples(st.integers(0, 90), st.binary(max_size=2)),
    extension=st.sampled_from([*EXTENSIONS, "", ".gz"]),
)
def test_any_bytes_give_cases_or_a_clear_error(content, damage, extension):
    at, noise = damage
    content = gzip.compress(content, mtime=0) if extension == ".gz" else content
    Path(f"any{extension}").write_bytes(content[:at] + noise + content[at + len(noise) :])
    with suppress(InputError):
        assert all(case["id"] for case in read(f"any{extension}"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "encoding"),
    [("a.jsonl", "utf-8"), ("a.csv", "utf-16"), ("a.csv", "cp949"), ("a.parquet", None)],
)
def test_a_streamed_file_gives_the_same_run(monkeypatch, name, encoding):
    write_rows(numbered(60, "서울은 수도 {n}"), Path(name))
    if encoding:
        Path(name).write_text(Path(name).read_text("utf-8-sig"), encoding)
    whole = ragjury.evaluate(name).cases()
    monkeypatch.setattr(file_io, "IN_MEMORY_BYTES", 1001)
    monkeypatch.setattr(_spool, "MEMORY_BYTES", 5000)
    assert read_sheet(name, "x").table.rows.is_on_disk
    assert ragjury.evaluate(name).cases().equals(whole)


@pytest.mark.slow
def test_a_large_file_is_not_held_in_memory(write, monkeypatch):
    monkeypatch.setattr(file_io, "IN_MEMORY_BYTES", 2**16)
    monkeypatch.setattr(_spool, "MEMORY_BYTES", 2**16)
    write("big.jsonl", [{"id": n, "contexts": [f"{n} " + "x" * 2**20]} for n in range(60)])
    tracemalloc.start()
    pairing = joining.split(read_sheet("big.jsonl", "x"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(pairing.rows.outputs[59]["contexts"][0]) > 2**20
    assert peak < 20 * 2**20


@pytest.mark.slow
def test_past_a_limit_a_file_is_refused(write):
    with Path("huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", "x"
    book.save("sparse.xlsx")
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**27)
    for path, message in [
        ("huge.csv", "the file is over the limit of 4,096 MB"),
        (write("bomb.csv.gz", gzip.compress(b"x" * 2**27, 6)), "unpacked, it is over"),
        (write("bomb.xlsx", bomb.getvalue()), "unpacked, it is over"),
        ("sparse.xlsx", "column XFD"),
        (
            write("long.csv", "id,answer\n1," + "x" * (2**24 + 1)),
            "row 2, column 'answer': a text is over",
        ),
        (write("deep.jsonl", '{"id": 1, "a": ' + "[" * 60 + "]" * 60 + "}"), "nested more than 50"),
    ]:
        with pytest.raises(InputError, match=message):
            read(path)


@pytest.mark.parametrize(
    "cell",
    ["1" + "%" * 5_000, "['" + '\\"' * 400_000],
    ids=["percent signs", "a quote that is never closed"],
)
def test_a_tag_that_only_begins_like_a_number_or_a_list_is_text(cell):
    preview = ragjury.preview([{"id": 1, "answer": "At six.", "note": cell}])
    assert preview["first_cases"][0]["note"] == cell


def test_a_passage_that_only_begins_like_a_printed_document_is_text():
    passage = "page_content='" + "' metadata={" * 60_000
    preview = ragjury.preview([{"id": 1, "contexts": passage}])
    assert preview["first_cases"][0]["contexts"] == [passage]


@pytest.mark.slow
def test_thousands_of_columns_are_accounted_for():
    tags = {f"c{number}": {"a": 0.5} if number % 2 else "some words" for number in range(3_000)}
    (file,) = ragjury.preview([{"id": 1, "answer": "At six."} | tags])["files"]
    assert len(file["columns"]) == 3_002


def test_what_no_database_can_store_is_dropped_from_json_inside_a_cell():
    broken = json.dumps({"text": "At\0 six.\ud800"})
    row = {
        "id": 1,
        "answer": {"output": broken},
        "history": [{"from": "human", "value": broken}],
        "metrics": json.dumps({"f1\0": 0.5, "\ud800": 0.5}),
    }
    text = json.dumps(dict(ragjury.preview([row])), ensure_ascii=False)
    assert "\\u0000" not in text.replace("\\\\", "")
    assert "\ud800" not in text
