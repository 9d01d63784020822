from pathlib import Path

import pytest

from ragjury import InputError
from ragjury._core.settings import Settings
from ragjury._readers import file_io
from ragjury._readers.corpus import read_corpus_with_notes
from ragjury._readers.documents import read_document
from ragjury._readers.files import read_table

ENGLISH = "1,The quick brown fox jumps over the lazy dog\n"
TEXTS = [
    ("utf-8", "서울 café 😀", None),
    ("utf-8-sig", "서울 café 😀", None),
    ("utf-16", "서울 café 😀", "UTF-16"),
    ("utf-16-le", "plain", "UTF-16"),
    ("utf-16-be", "서울 café 😀", "UTF-16"),
    ("utf-32", "서울 café 😀", "UTF-32"),
    ("cp1252", "“Café” à Zürich", "Windows-1252"),
    ("cp1252", "it’s", "Windows-1252"),
    ("cp949", "서울은 한국의 수도입니다", "CP949"),
    ("gbk", "北京是中国的首都", "GB18030"),
    ("cp932", "東京は日本の首都です", "Shift JIS"),
    ("ascii", "plain", None),
]


def read(path):
    return read_table(path, lambda name: name in ("id", "answer"))


@pytest.mark.parametrize(("encoding", "text", "name"), TEXTS)
@pytest.mark.parametrize(
    ("rows_before", "is_streamed"),
    [(0, False), (7_000, False), (300, True)],
    ids=["at once", "after 300 KB", "in a later block"],
)
def test_the_text_is_right_wherever_it_comes(
    write, monkeypatch, encoding, text, name, rows_before, is_streamed
):
    if is_streamed:
        monkeypatch.setattr(file_io, "IN_MEMORY_BYTES", 1001)
    content = f"id,answer\n{ENGLISH * rows_before}2,{text}\n{ENGLISH * 100}"
    table = read(write("a.csv", content.encode(encoding)))
    assert len(table.rows) == rows_before + 101
    assert table.rows[rows_before][1]["answer"] == text
    assert [name in note for note in table.notes] == ([True] if name else [])


@pytest.mark.parametrize("text", ["a\0b\0", "\x1b[1mbold\x1b[0m", "\x02\x03"])
def test_ascii_with_control_characters_is_text(write, text):
    table = read(write("a.csv", f"id,answer\n1,{text}".encode()))
    assert table.rows[0][1]["answer"] == text.replace("\0", "")


@pytest.mark.parametrize(
    "content",
    [
        "id,answer\n1,서울\n2,부산".encode("utf-16")[:-1],
        b"id,answer\n1,x\n2,\x81 \x8d \x90\n",
        b"id,answer\n1,x\n2,\x01\x02\xfe\x03\x04",
    ],
    ids=["cut short", "no encoding", "binary"],
)
def test_bytes_that_do_not_decode_are_refused_at_their_row(write, content):
    with pytest.raises(InputError, match=r"a\.csv, row 3: the text is damaged.*Save it as UTF-8"):
        read(write("a.csv", content))


def test_a_streamed_file_that_changes_its_encoding_is_refused_at_that_row(write, monkeypatch):
    monkeypatch.setattr(file_io, "IN_MEMORY_BYTES", 1001)
    content = f"id,answer\n0,café\n{ENGLISH * 100}".encode() + "2,café au lait\n".encode("cp1252")
    with pytest.raises(InputError, match="row 103: the text is damaged"):
        read(write("a.csv", content))


def test_a_corpus_notes_the_files_of_each_encoding(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    for name, encoding in [("a.txt", "cp1252"), ("b.md", "cp1252"), ("c.txt", "utf-8")]:
        (folder / name).write_text("Crème brûlée", encoding)
    documents, [note] = read_corpus_with_notes(folder)
    assert list(documents.values()) == ["Crème brûlée"] * 3
    assert "a.txt" in note
    assert "b.md" in note
    assert "c.txt" not in note
    assert "Windows-1252" in note


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_read_as_windows_saves_them(tmp_path, encoding):
    (path := tmp_path / "ragjury.toml").write_bytes('primary = ["précision"]\r\n'.encode(encoding))
    assert read_document(path, Settings).primary == ("précision",)


def test_settings_may_have_old_mac_line_ends(write):
    path = write("ragjury.toml", b'# Ours\rprimary = ["mrr"]\r')
    assert read_document(Path(path), Settings).primary == ("mrr",)


@pytest.mark.parametrize(
    ("name", "line", "advice"),
    [
        ("a.toml", "scheduler = “secret”", "straight quotes"),
        ("a.json", '{"scheduler": “secret”}', "straight quotes"),
        ("a.toml", 'scheduler =\xa0"secret"', "no-break space"),
        ("a.toml", r'scheduler = "C:\Users\secret"', "with / in place of"),
        ("a.toml", "```toml", "Remove the lines"),
    ],
)
def test_a_pasted_line_is_explained_without_being_quoted(write, name, line, advice):
    with pytest.raises(InputError, match=f"line 2.*{advice}") as raised:
        read_document(Path(write(name, f"\n{line}\n")), Settings)
    assert "secret" not in str(raised.value)
