import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from closedform import InputError
from validation.files import limits, read_table

CLEAN = "height,weight\n1.62,54.25\n1.805,-81.5\n1.75,1077.125\n"
VALUES = [[1.62, 54.25], [1.805, -81.5], [1.75, 1077.125]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, *columns, saved_as="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(saved_as))
        return read_table(path, list(columns) or None, **options)

    return read


def with_first_column(name, *cells):
    lines = zip([name, *cells], CLEAN.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in lines)


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1077", "1.077"),
    "thousands spaces": GERMAN.replace("1077", "1\u00a0077"),
    "thousands commas": CLEAN.replace("1077.125", '"1,077.125"'),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "    ").replace("\n", "\n  "),
    "space after comma": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,\n"),
    "title": "People\n\n" + CLEAN,
    "padded title": "People,\n,\n" + CLEAN,
    "title with a semicolon": "People; 2024\n" + CLEAN,
    "title with a comma": "People, 2024\n" + GERMAN,
    "Excel's hint": "sep=;\n" + GERMAN,
    "comments": "# made by hand, twice\n" + CLEAN + "# the end\n",
    "comments as wide as a row": CLEAN + "# the end, at last\n",
    "many comments": CLEAN.replace("weight\n", "weight\n" + "# note\n" * 300),
    "savetxt's header": "# " + CLEAN,
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-", "−"),
    "spaces in names": CLEAN.replace("height,weight", " height , weight "),
    "pandas' index": with_first_column("", 0, 1, 2),
    "filtered index": with_first_column("Unnamed: 0", 4, 9, 17),
    "concatenated index": with_first_column("", 0, 1, 0),
    "identifiers with a gap": with_first_column("id", 7, "NA", 3),
    "shuffled count": with_first_column("Obs", 12, 10, 11),
    "filtered count": with_first_column("row", 2, 5, 6),
    "R's row names": '"height" "weight"\n"1" 1.62 54.25\n"2" 1.805 -81.5\n"3" 1.75 1077.125\n',
    "identifiers": with_first_column("Subject ID", 104, 33, 78),
    "text": with_first_column("name", "Zoë", '"Bob, Jr.\nthe second"', "#3; a|b"),
    "dates": with_first_column("day", "2024-01-05", "05.02.2024", "3/3/24"),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_tables_as_people_save_them_equal_the_clean_one(read, text):
    table = read(text)
    assert list(table.columns) == ["height", "weight"]
    assert table.to_numpy().tolist() == VALUES


REFUSED = {
    "empty cell": (CLEAN.replace("1.805", ""), "row 3, column 'height'.*empty"),
    "NaN": (CLEAN.replace("-81.5", "NaN"), "row 3, column 'weight'.*'NaN'"),
    "overflow": (CLEAN.replace("-81.5", "1e999"), "row 3, column 'weight'"),
    "word": ("Title\n\n" + CLEAN.replace("\n1.75", "\n\n \nabout 2"), "row 8, column 'height'"),
    "error cell": (CLEAN.replace("1.805", "#N/A"), "row 3, column 'height'"),
    "too narrow for Excel": (CLEAN.replace("1.805", "####"), "row 3, column 'height'"),
    "missing first row": (CLEAN.replace("1.62,54.25", "NA,NA"), "row 2, column 'height'"),
    "units row": (CLEAN.replace("weight\n", "weight\nm,kg\n"), "row 2.*--header-row"),
    "repeated header": (CLEAN + CLEAN, "row 5, column 'height'"),
    "short row": (CLEAN.replace("1.805,", ""), "row 3: expected 2 cells, but found 1"),
    "long row": (CLEAN.replace("1.805", "1,805"), "row 3: expected 2 cells, but found 3"),
    "no header": (CLEAN.partition("\n")[2], "no header.*--no-header"),
    "no header, with text": ("Bob,1.5\nAnn,2.5\n", "no header"),
    "no header, missing first": ("Bob,NA\nAnn,2.5\nEve,3\n", "no header"),
    "title and no header": ("People\n1.5,2\n2.5,7\n", "1 name.*2 cells"),
    "ambiguous comma": ('a,b\n"1,234",5\n"2,345",7\n', "row 2, column 'a'.*ambiguous"),
    "ambiguous point": ("a;b\n1.234;5\n999;7\n", "row 2, column 'a'.*ambiguous"),
    "mixed marks": ("a;b\n1,5;5\n2.5;7\n3,5;2\n", "row 3, column 'a'.*one decimal mark"),
    "row counter": (with_first_column("n", 1, 2, 3), "'n' counts the rows"),
    "row counter as floats": (with_first_column("n", "0.00", "1.00", "2.00"), "counts the rows"),
    "unnamed column": ("a,,b\n1.5,2,3\n4,5,6\n", "column 2 holds numbers but has no name"),
    "shared name": ("a,a\n1.5,2\n4,5\n", "2 entries that match 'a'"),
    "labelled total": (with_first_column("who", "a", "b", "Total"), "row 4.*totals"),
    "total below an index": (with_first_column("id", 1, 2, "Total"), "row 4.*totals"),
    "bare total": ("a,b\n2,1\n2,5\n7,1\n1,1\n12,8\n", "row 6.*totals"),
    "stray quote": ('a,b\n5,x\n2,"y\n3,z\n4,w\n', "row 3: a quote"),
    "stray quote near the top": ('a,b\n1.5,2\n"3.5,4\n5,6\n', "quote seems to be left open"),
    "missing in one column": ('a\n2.5\n""\n3\n', "row 3: every cell is empty"),
    "empty file": ("", "is empty"),
    "header alone": ("a,b\n", "no rows of numbers"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_a_doubtful_table_gets_a_message_that_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_settle_what_the_file_leaves_open(read):
    assert read("a;b\n1,234;5\n", decimal=",")["a"][0] == 1.234
    assert read("a;b\n1,234;5\n", decimal=".")["a"][0] == 1234
    assert read("a\n1,5\n2,5\n", decimal=",")["a"].tolist() == [1.5, 2.5]
    assert read("1.5,2\n3,4\n", header=None).to_dict("list") == {"x1": [1.5, 3], "x2": [2, 4]}
    assert read("2019,2020\n5,6\n", header=1).to_dict("list") == {"2019": [5], "2020": [6]}
    assert read("size,mass\n" + CLEAN, header=2).to_numpy().tolist() == VALUES
    assert read(with_first_column("n", 1, 2, 3), "n")["n"].tolist() == [1, 2, 3]


def test_another_column_settles_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n", "a")["a"][0] == 1234
    assert read("a;b\n1.234;0.5\n", "a")["a"][0] == 1.234


def test_a_single_column_below_a_title(read):
    assert read("My data\n\nspeed\n2.5\n3.5\n").to_dict("list") == {"speed": [2.5, 3.5]}


def test_columns_come_in_the_order_and_spelling_asked_for(read):
    table = read(CLEAN.upper(), "weight", ...)
    assert list(table.columns) == ["weight", "HEIGHT"]
    assert table["weight"][0] == 54.25
    assert read("v,V\n2,3\n", "V")["V"][0] == 3
    with pytest.raises(InputError, match=r"no column 'age'.*'height', 'weight'"):
        read(CLEAN, "age")
    with pytest.raises(InputError, match="by name, but got 1"):
        read(CLEAN, 1)


def test_a_bad_cell_in_a_column_that_was_not_asked_for_does_no_harm(read):
    assert len(read(CLEAN.replace("54.25", "?"), "height")) == 3


@pytest.mark.parametrize("name", ["obs", "Index", "row"])
def test_measurements_are_data_whatever_they_are_called(read, name):
    assert read(with_first_column(name, 2.5, 0.25, 4))[name].tolist() == [2.5, 0.25, 4]


@pytest.mark.parametrize(
    ("name", "cells", "sign"),
    [
        ("obs", (3, 8, 20), "does not count the rows"),
        ("row", (9, 2, 5), "does not count the rows"),
        ("patient_id", (4, 4, 7), "values repeat"),
        ("id", (2.5, 3.5, 1.25), "fractions"),
        ("Unnamed: 0", (2.5, 3.5, 1.25), "fractions"),
    ],
)
def test_a_column_that_may_be_an_index_is_left_to_the_user(read, name, cells, sign):
    text = with_first_column(name, *cells)
    with pytest.raises(InputError, match=f"{name!r}.*{sign}.*--columns"):
        read(text)
    assert read(text, name, ...)[name].tolist() == list(cells)
    assert read(text, "height", "weight").to_numpy().tolist() == VALUES


def test_whatever_is_left_out_is_noted(read):
    notes = " ".join(read("Title\nid,who,x\n7,a,1.5\n9,b,2.5\n").attrs["notes"])
    assert all(words in notes for words in ["row 2", "index: 'id'", "text: 'who'"])
    assert "Blank lines" in read("a\n2.5\n\n3\n").attrs["notes"][0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(read, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read("größe\n1.5\n", saved_as=encoding)
    assert read("größe\n1.5\n", saved_as=encoding, encoding=encoding)["größe"][0] == 1.5


@pytest.mark.parametrize("last", ["© 2024", "# © 2024", "2.5,©"])
def test_the_encoding_is_checked_to_the_end(read, last):
    text = "a,b\n" + "1.5,x\n" * 5000 + last
    with pytest.raises(InputError, match="--encoding"):
        read(text, saved_as="cp1252")


def test_a_wide_table_below_many_rows_of_settings(read):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 30))).add_prefix("x")
    settings = "".join(f"setting,{k}\n" for k in range(10))
    assert read(settings + wide.to_csv(index=False)).equals(wide)
    assert read(2 * wide.to_csv(index=False), header=42).equals(wide)


@pytest.mark.parametrize("limit", ["MAX_TEXT_BYTES", "MAX_COLUMNS", "MAX_DATA_COLUMNS"])
def test_limits_are_enforced(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="limit"):
        read(CLEAN)


finite = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(finite, finite), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_floats_round_trip_exactly(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    frame = pd.DataFrame([(0.5, 0.25), *rows[:3]], columns=["a", "b"])
    frame.to_csv(path, sep=delimiter, decimal="," if delimiter == ";" else ".")
    np.testing.assert_array_equal(read_table(path, ["a", "b"]), frame)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    style=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " ."]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    form=st.sampled_from(["{!r}", "{:.6g}", "{:.2f}", "{:.25e}"]),
    place=st.tuples(st.integers(1, 249), st.integers(0, 1)),
    odd=st.sampled_from([None, "+4", '"7"', "−2", "NA", "nan", "1e999", "0x10", "1_0", "5e", "x"]),
    blank_row=st.integers(0, 251),
)
def test_an_odd_cell_anywhere_is_read_as_python_would_or_named(
    tmp_path_factory, style, line_end, form, place, odd, blank_row
):
    (delimiter, mark), (row, column) = style, place
    values = np.random.default_rng(row).normal(size=(250, 2)).tolist()
    cells = [[form.format(value) for value in pair] for pair in values]
    cells[row][column] = odd or cells[row][column]
    lines = [delimiter.join(pair).replace(".", mark) for pair in ["ab", *cells]]
    lines.insert(blank_row, "")
    path = tmp_path_factory.getbasetemp() / "odd.csv"
    path.write_bytes(line_end.join(lines).encode())
    if odd in (None, "+4", '"7"', "−2"):
        expected = [[float(cell.strip('"').replace("−", "-")) for cell in pair] for pair in cells]
        assert read_table(path).to_numpy().tolist() == expected
    else:
        where = f"row {row + 2 + (blank_row <= row + 1)}, column '{'ab'[column]}'"
        with pytest.raises(InputError, match=f"{where}.*found '{odd}'"):
            read_table(path)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*'ab12.,,;;\t"# \n\n\n\0-', "1.5", "\r"]), max_size=30).map("".join),
    st.sampled_from(["auto", None, 1, 3]),
)
def test_any_text_gives_finite_numbers_or_a_message(tmp_path_factory, text, header):
    path = tmp_path_factory.getbasetemp() / "junk.csv"
    path.write_text(text)
    try:
        table = read_table(path, header=header)
    except InputError:
        return
    assert table.size
    assert np.isfinite(table.to_numpy()).all()


def class_list(names=(), footer=()):
    marks = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (30, 3)), columns=list("abc"))
    marks.index = pd.Index([*(f"pupil {i}" for i in range(30 - len(names))), *names], name="who")
    summaries = pd.DataFrame({label: marks.round(1).agg(how) for label, how in footer}).T
    return marks.round(1).to_csv() + "\n" + summaries.round(2).to_csv(header=False)


@pytest.mark.parametrize(
    "footer",
    [
        [("Mean", "mean"), ("SD", "std")],
        [("Total", "sum"), ("Count", "count")],
        [("Min", "min"), ("Max", "max")],
        [("Std. dev.", "std"), ("N", "count")],
        [("Median", "median"), ("Best", "max")],
        [("Class average", "median")],
        [("Mittelwert", "mean"), ("Streuung", "std")],
        [("Summe", "sum"), ("Anzahl", "count")],
    ],
    ids=lambda footer: footer[0][0],
)
def test_no_footer_is_read_as_data(read, footer):
    with pytest.raises(InputError, match=r"row 33 .* summary"):
        read(class_list(footer=footer))


@pytest.mark.parametrize(
    "names", [["Max"], ["SD", "TN"], ["Min", "Ann", "Max"], ["average"] * 2, ["above average"]]
)
def test_names_that_resemble_a_footer_are_data(read, names):
    assert len(read(class_list(names))) == 30


def test_a_column_with_units_is_told_to_drop_them(read):
    with pytest.raises(InputError, match="plain numbers"):
        read("a,b\n1.5,46%\n2.5,90%\n", "b")
