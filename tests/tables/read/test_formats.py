import bz2
import csv
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from widemargin.tables.cells import Spelling, quantities, texts
from widemargin.tables.read import grid
from widemargin.tables.read.formats import Source, read_chunks
from widemargin.tables.survey import kind_of

ROWS = [[f"{i}.5", ["Zürich", "Oslo, sør"][i % 2], "yes" if i % 3 else "no"] for i in range(12)]
NAMES = ["size", "city", "sold"]


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


CLEAN = written([NAMES, *ROWS])
COMMAS = [[size.replace(".", ","), *rest] for size, *rest in ROWS]


def read(path, content=None, names=(), **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return pd.concat(list(read_chunks(Source(path, **options), names, lambda _: None)))


def assert_is_the_table(table, names=NAMES):
    assert table.columns[:3].tolist() == names
    size, city, sold = (table[name] for name in names)
    columns = (
        quantities(size, "number", Spelling()),
        texts(city, Spelling()),
        texts(sold, Spelling()),
    )
    assert [[str(a), b, c] for a, b, c in zip(*columns, strict=True)] == ROWS


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": written([NAMES, *ROWS], delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 without its mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "decimal commas": written([NAMES, *COMMAS], delimiter=";"),
    "title": "Sales, by city\n\n" + written([NAMES, *COMMAS], delimiter=";"),
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "padded details": "Sales,,\nYear:,2024,\n" + CLEAN,
    "dashes for units": CLEAN.replace("sold\n", "sold\n-,,\n"),
    "export details": "# Exported: 2024-06-17\n# By: Ann\n" + CLEAN,
    "sep line": "sep=|\n" + written([NAMES, *ROWS], delimiter="|"),
    "empty rows": CLEAN.replace("\n3", "\n\n,,\n  \n3") + ",,\n",
    "padded cells": CLEAN.replace(".5,", ".5 , ").replace("size,", " size , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,,\nSource: a survey\n",
    "all quoted": written([NAMES, *ROWS], quoting=csv.QUOTE_ALL),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it(tmp_path, form):
    assert_is_the_table(read(tmp_path / "销售 [1].CSV", SAVED[form]))


@pytest.mark.parametrize("content", [written(ROWS), "|junk\n" + written(COMMAS, delimiter=";")])
def test_no_header(tmp_path, content):
    assert_is_the_table(read(tmp_path / "a.data", content), ["column 1", "column 2", "column 3"])


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("p,x\ne,x\np,y\n", 3),
        ("class,cap\ne,x\np,y\n", 2),
        ("0,1,2,y\n5,3,1,a\n", 1),
        ("id,2019,2020\n1,3,4\n", 1),
        (",x,y\n0,1.5,a\n1,2.5,b\n", 2),
        ("1,,\n1,2,3\n1,2,3\n", 3),
        ("a,1,\nb,2,3\nc,4,5\n", 3),
        ("1,a\n2,NA\n", 2),
        ("x,y\n1.5,y\n2.5,n\n", 2),
        ("1,5;2,5\n3,5;4,5\n", 2),
        ("31/01/2024,a\n01/02/2024,b\n", 2),
    ],
)
def test_a_header_is_told_from_data(tmp_path, content, rows):
    assert len(read(tmp_path / "a.csv", content)) == rows


def test_an_expected_name_finds_the_header_below_a_title_as_wide(tmp_path):
    assert_is_the_table(read(tmp_path / "a.csv", "Sales,,Page 1\n" + CLEAN, names=["SOLD"]))


@pytest.mark.parametrize(
    ("content", "options", "shape"),
    [
        ("A,\nB,\nA,2\nB,3\n", {"skip": 0, "header": False}, (4, 2)),
        ("x,z,\n1.5,1,a\n2.5,2,b\n", {"skip": 0}, (2, 3)),
        ("w,x,z,\n0,1.5,1,a\n0,2.5,2,b\n", {}, (2, 4)),
    ],
)
def test_a_first_row_with_empty_last_cells_can_be_kept(tmp_path, content, options, shape):
    assert read(tmp_path / "a.csv", content, **options).shape == shape


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_digits_in_utf_16_without_its_mark_are_read_or_name_the_option(tmp_path, encoding):
    text = "x,y\n1.5,a\n2.5,b\n3.5,a\n4.5,b\n"
    clean = read(tmp_path / "clean.csv", text)
    assert read(tmp_path / "a.csv", text.encode(encoding), encoding=encoding).equals(clean)
    try:
        is_helped = read(tmp_path / "a.csv").equals(clean)
    except ValueError as error:
        is_helped = f"--encoding {encoding}" in str(error)
    assert is_helped


def test_a_header_with_numbers_gets_a_notice(tmp_path):
    (tmp_path / "a.csv").write_text("about 3,4\n5,6\n")
    notices = []
    list(read_chunks(Source(tmp_path / "a.csv"), (), notices.append))
    assert "--no-header" in notices[0]


def test_a_table_from_r(tmp_path):
    rows = [NAMES, *([number, *row] for number, row in enumerate(ROWS, 1))]
    table = read(tmp_path / "a.txt", written(rows, delimiter=" ", quoting=csv.QUOTE_ALL))
    assert_is_the_table(table.drop(columns="column 1"))


def test_an_accent_far_into_a_windows_file(tmp_path):
    content = "a,b\n" + f"1,{'x' * 999}\n" * 2500 + "2,Größe\n"
    assert read(tmp_path / "a.csv", content.encode("cp1252"))["b"].iloc[-1] == "Größe"


def test_compressed_files(tmp_path):
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        assert_is_the_table(read(tmp_path / f"a.csv.{suffix}", module.compress(CLEAN.encode())))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("inner.csv", CLEAN)
    assert_is_the_table(read(tmp_path / "a.zip"))


def test_excel_with_a_cover_sheet_and_a_title(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Cover": ["By Ann", "June"]}).to_excel(book, sheet_name="About", index=False)
        pd.read_csv(io.StringIO(CLEAN)).to_excel(book, sheet_name="Data", index=False, startrow=2)
        book.sheets["Data"]["A1"] = "Sales"
    assert_is_the_table(read(tmp_path / "a.xlsx"))
    assert read(tmp_path / "a.xlsx", sheet="data").index[0] == 4
    with pytest.raises(ValueError, match="'About', 'Data'"):
        read(tmp_path / "a.xlsx", sheet="Other")


def test_a_workbooks_dates_are_dates(tmp_path):
    moments = pd.to_datetime(["1970-01-02 00:00", "1970-02-01 12:00"])
    pd.DataFrame({"day": moments, "x": 1}).to_excel(tmp_path / "a.xlsx", index=False)
    days = read(tmp_path / "a.xlsx")["day"]
    assert kind_of(days, Spelling(), "", print) == "date"
    assert quantities(days, "date", Spelling(day_first=True)).tolist() == [1, 31.5]


def test_parquet_without_its_index(tmp_path):
    pd.read_csv(io.StringIO(CLEAN)).set_axis([*range(11), 50]).to_parquet(tmp_path / "a.parquet")
    assert_is_the_table(table := read(tmp_path / "a.parquet"))
    assert table.shape == (12, 3)


def test_arff_with_strings_dates_and_codes(tmp_path):
    head = "% a comment\n@RELATION r\n@attribute size\treal\n@attribute city string\n"
    head += "@attribute sold {yes, no}\n@attribute 'on day' date \"yyyy-MM-dd\"\n@data\n"
    rows = "".join(f"{a},'{b}',{c},2024-01-31\n" for a, b, c in ROWS)
    assert_is_the_table(table := read(tmp_path / "a.arff", head + rows))
    assert table["sold"].dtype == "category"
    with pytest.raises(ValueError, match="line 20 is not valid ARFF"):
        read(tmp_path / "a.arff", head + rows + "1,a,maybe,?\n")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "a,b\n", "no rows"),
        ("a.csv", CLEAN.replace("3.5,", "3,5,"), "line 5 has 4 cells"),
        ("a.csv", CLEAN.replace("4.5,Zürich,", "4.5,"), "line 6 has 2 cells"),
        ("a.csv", 'a,b\n1,x\n2,"y\n3,z\n', "line 3 opens a quotation mark"),
        ("a.json", '[{"a": 1, "b": 2}]', "JSON is not read"),
        ("a.xlsx", CLEAN, "not a workbook.*--input-format csv"),
    ],
)
def test_a_broken_file_names_its_fault(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / name, content)


@pytest.mark.parametrize(
    ("content", "lines", "count"),
    [
        ("a,b\n1,x\na,b\n2,y\n,\n3,z\n", [2, 4, 6], 2),
        ("a,b\n1,x\n\n2,y\n,\n,\n", [2, 4], 0),
        ("0,1,2,a\n5,5,5,b\n0,1,2,a\n", [2, 3], 0),
    ],
)
def test_rows_skipped_within_a_table_get_a_notice(tmp_path, content, lines, count):
    (tmp_path / "a.csv").write_text(content)
    notices = []
    (table,) = read_chunks(Source(tmp_path / "a.csv"), ["a"], notices.append)
    assert table.index.tolist() == lines
    notice = f"Skipped empty rows or repeated headers: {count}, the first at line 3."
    assert notices == [notice] * bool(count)


def test_chunks_lose_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_CELLS", 1)
    table = read(
        tmp_path / "a.csv", "n,b,c\n" + "".join(f"{i},x,y\n" for i in range(600)) + "Sum,,\n"
    )
    assert table["n"].tolist() == [str(i) for i in range(600)]


CELL = st.text("ab ,;\t|\"'\né=", max_size=6).map(lambda cell: f"x{cell}x")


@given(
    st.lists(st.tuples(st.integers(0, 99).map(str), CELL, CELL), min_size=1, max_size=20),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_is_written_is_read(tmp_path_factory, rows, delimiter, encoding, ending):
    content = written([NAMES, *rows], delimiter=delimiter, lineterminator=ending).encode(encoding)
    table = read(tmp_path_factory.getbasetemp() / "any.csv", content)
    assert table.columns.tolist() == NAMES
    assert list(table.itertuples(index=False, name=None)) == rows


@given(
    st.lists(st.lists(st.integers(10, 9999), min_size=3, max_size=3), min_size=2, max_size=9),
    st.sampled_from([",.", ";,", "\t,", "|."]),
    st.sampled_from([[], [["Sales"]], [["Sales", "", ""], ["", "", ""], ["By:", "Ann", ""]]]),
    st.booleans(),
)
def test_numbers_are_found_under_any_title(tmp_path_factory, values, marks, title, has_header):
    rows = [[f"{value}{marks[1]}5" for value in row] for row in values]
    content = written(title + [NAMES] * has_header + rows, delimiter=marks[0])
    table = read(tmp_path_factory.getbasetemp() / "any.csv", content)
    assert table.to_numpy().tolist() == rows
    assert (table.columns.tolist() == NAMES) == has_header


@pytest.mark.parametrize("content", ["a b\n1 2\n", "1;2024-01-31 10:30\n", "1,10:30\n"])
def test_a_table_without_an_extension_is_not_libsvm(tmp_path, content):
    (tmp_path / "data").write_text(content)
    assert Source(tmp_path / "data").resolved_format() == "csv"
