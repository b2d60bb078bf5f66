import bz2
import datetime as dt
import gzip
import hashlib
import io
import lzma
import sys
import tracemalloc
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter

from planner.core.errors import InputError
from planner.core.scenario import InputFormat
from planner.files.parsing import size
from planner.files.tables import read_table

CLEAN = "case_id,score,city\n007,0.5,Zürich\nNA,0.25,Málaga\n1234567890123456789,1,Köln\n"
EXPECT = ["case_id", "score"]


@pytest.fixture
def read(tmp_path):
    def read(content, expect=EXPECT, **settings):
        path = tmp_path / "cases.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, InputFormat(**settings), expect)

    return read


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def clean_frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"case_id": str}, keep_default_na=False)


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows text": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no last line end": CLEAN.rstrip(),
    "title": "Überblick, January\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "trailing separator on the header": CLEAN.replace("city", "city,"),
    "other spellings": CLEAN.replace("case_id,score", " Case ID ,SCORE"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("Köln", '"Köln"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(cases=CLEAN),
    "parquet": clean_frame().to_parquet(),
    "parquet with an index": clean_frame().set_index("case_id").to_parquet(),
    "workbook": workbook(
        Notes=[["Read me"]],
        Data=[["Title"], [], list(clean_frame()), [], *clean_frame().to_numpy().tolist()],
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(read, form):
    table = read(FORMS[form])
    assert table.text("case_id").tolist() == ["007", "NA", "1234567890123456789"]
    assert table.numbers("score").tolist() == [0.5, 0.25, 1]
    assert table.text("city").tolist() == ["Zürich", "Málaga", "Köln"]
    assert len(table.cells.columns) == 3


def test_a_title_is_skipped_without_expected_names(read):
    assert list(read("January\n\n" + CLEAN, expect=()).cells) == ["case_id", "score", "city"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_in_the_last_row_of_a_long_file(read, encoding):
    text = "case_id,score\n" + "A,1\n" * 100_000 + "café,1\n"
    assert read(text.encode(encoding)).text("case_id").iloc[-1] == "café"


@pytest.mark.parametrize("rows", [0, 200])
@pytest.mark.parametrize("word", ["café", "Zoë", "£", "Ångström", "Hélène", "Größe", "Nº 4"])
def test_one_accented_word_in_windows_text(read, word, rows):
    text = "case_id,score\n" + "".join(f"z{row},0.1\n" for row in range(rows)) + f"{word},1\n"
    assert read(text.encode("cp1252")).text("case_id").iloc[-1] == word


@pytest.mark.parametrize("value", ["\ud800", 10**5000], ids=["half a character", "5,001 digits"])
def test_an_object_that_no_file_could_hold_is_located(value):
    with pytest.raises(InputError, match=r"row 1, column 'note': .* cannot be written as text"):
        read_table(pd.DataFrame({"note": pd.Series(["fine", value], dtype=object)}))


def test_the_encoding_can_be_named(read):
    data = "case_id\nŁódź\n".encode("cp1250")
    assert read(data, encoding="cp1250").text("case_id").tolist() == ["Łódź"]
    with pytest.raises(InputError, match=r"input\.encoding"):
        read(data, encoding="utf-8")


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    table = read_table("-")
    assert (table.source, len(table)) == ("standard input", 3)
    assert table.digest == hashlib.sha256(FORMS["gzip"]).hexdigest()


@pytest.mark.parametrize(
    "content",
    [
        "Title\n\ncase_id,score\nA,1\n\nB,high\n",
        'Title\n\ncase_id,score\n"A\nA",1\n,\nB,high\n',
        workbook(S=[[], ["Title"], ["case_id", "score"], ["A", 1], [], ["B", "high"]]),
    ],
    ids=["regular", "irregular", "workbook"],
)
def test_rows_are_numbered_as_in_a_spreadsheet(read, content):
    with pytest.raises(InputError, match=r"cases\.csv, row 6, column 'score': 'high' is not a"):
        read(content).numbers("score")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("case_id,score\nA,1\nB,0,5\n", "row 3: 'B,0,5' does not fit the header's 2 columns"),
        ("case_id,score,\nA,1,\nB,0,5\n", "row 3: 'B,0,5' does not fit"),
        ("case_id,score\nA,0,5\nB,0,5\n", "row 2: 'A,0,5' does not fit"),
        ("case_id,score,city\nA,1\n", "row 2: 'A,1' does not fit"),
        ('case_id,score,note\nA,1,"oops\nB,1,x\n', "row 2: a quoted cell does not end"),
        (FORMS["gzip"][:-9], "cannot be unpacked"),
        (FORMS["workbook"][:-99], "cannot be unpacked"),
        (FORMS["parquet"][:-9], "cannot be read as Parquet"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "cannot be read as a workbook"),
        (zipped(a=CLEAN, b=CLEAN), "holds 2 files"),
        (bytes(range(256)), "not readable text"),
        (",".join(f"c{i}" for i in range(2001)), "limit of 2,000 columns"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_paths_that_are_not_local_files(tmp_path):
    for path in tmp_path, tmp_path / "absent.csv", "a\0":
        with pytest.raises(InputError, match="cannot be read"):
            read_table(path)
    (tmp_path / "a.csv").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match="only local files"):
        read_table((tmp_path / "a.csv").as_uri())


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped(a=data)])
def test_a_file_past_the_size_limit_is_refused_unread(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(size, "MAX_BYTES", 1_000_000)
    (tmp_path / "big").write_bytes(pack(bytes(30_000_000)))
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_table(tmp_path / "big")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


def test_a_stray_cell_in_the_far_corner_of_a_sheet(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "case_id")
        sheet.write("XFD9000", "x")
    with pytest.raises(InputError, match="reaches XFD9000"):
        read(file.getvalue())


def test_names_that_differ_only_in_spelling(read):
    table = read("Score,SCORE,score_2\n1,2,3\n")
    assert (table.find("SCORE"), table.find("Score 2"), table.find("x")) == (
        "SCORE",
        "score_2",
        None,
    )
    with pytest.raises(InputError, match="could be the column 'Score' or 'SCORE'"):
        table.find("score")
    with pytest.raises(InputError, match=r"no column 'scor_2' \(why\). Did you mean 'score_2'"):
        table.require("scor_2", "why")


def test_several_sheets_need_the_setting(read):
    book = workbook(Old=[EXPECT, ["A", 1]], New=[EXPECT, ["B", 1]])
    with pytest.raises(InputError, match=r"input\.sheet': 'Old'"):
        read(book)
    assert read(book, sheet="New").text("case_id").tolist() == ["B"]
    with pytest.raises(InputError, match="Did you mean 'New'"):
        read(book, sheet="Neww")


def test_a_workbook_may_mix_typed_cells_with_text(read):
    rows = [[17, 1.234, dt.datetime(2027, 3, 4, 23, 59)], ["007", "1,5", "31/01/2027"]]
    table = read(workbook(S=[[*EXPECT, "date"], *rows, [2, 3, 46391]]))
    assert table.text("case_id").tolist() == ["17", "007", "2"]
    assert table.numbers("score").tolist() == [1.234, 1.5, 3]
    assert table.dates("date").astype(str).tolist() == ["2027-03-04", "2027-01-31", "2027-01-04"]


def test_a_dataframe_of_many_types_is_read_and_left_alone():
    frame = pd.DataFrame(
        {
            "whole": [7.0, np.nan],
            "long": [1234567890123456789, 2],
            "nullable": pd.array([None, 3], dtype="Int64"),
            "money": [Decimal("1.234"), None],
            "kind": pd.Categorical(["x", None]),
            "mixed": ["a", 2.0],
            "flag": pd.array([True, None], dtype="boolean"),
            "when": pd.to_datetime(["2027-01-04 23:30", None]).tz_localize("America/New_York"),
            "lists": [[1, 2], []],
        },
        pd.Index(["A", "B"], name="case_id"),
    )
    before = frame.copy()
    table = read_table(frame)
    texts = [table.text(name).tolist() for name in ("case_id", "whole", "long", "kind", "mixed")]
    assert texts == [["A", "B"], ["7", ""], ["1234567890123456789", "2"], ["x", ""], ["a", "2"]]
    np.testing.assert_equal(table.numbers("nullable"), [np.nan, 3])
    np.testing.assert_equal(table.numbers("money"), [1.234, np.nan])
    np.testing.assert_equal(table.flags("flag"), [1, np.nan])
    assert table.dates("when").astype(str).tolist() == ["2027-01-04", "NaT"]
    assert len(table.digest) == 64
    pd.testing.assert_frame_equal(frame, before)


def test_the_hash_of_a_dataframe_follows_its_values_only():
    def digest(*ids):
        return read_table(pd.DataFrame({"id": ids})).digest

    sliced = read_table(pd.DataFrame({"id": ["x", "ab", "c"]}).iloc[1:]).digest
    assert sliced == digest("ab", "c")
    assert len({sliced, digest("a", "bc"), digest(1, 2), digest(1, 3)}) == 4


@pytest.mark.parametrize("form", ["clean", "gzip", "parquet"])
def test_the_row_limit(read, monkeypatch, form):
    monkeypatch.setattr(size, "MAX_ROWS", 3)
    assert len(read(FORMS[form])) == 3
    monkeypatch.setattr(size, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        read(FORMS[form])


def test_one_endless_cell_is_not_called_empty(read):
    with pytest.raises(InputError, match="does not start like a table"):
        read("x" * 200_000)


def test_closed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(InputError, match="Standard input is closed"):
        read_table("-")
